/** The number that a flag of the command line was given. It must be at least `least`. */
export function numberIn<Name extends string>(flags: Record<NoInfer<Name>, string>, name: Name, least: number): number {
  const value = Number(flags[name]);
  if (!(value >= least)) throw new Error(`--${name} must be a number from ${least} up, got ${flags[name]}`);
  return value;
}

/** From now on, an error that ends the program shows its message alone, unless DEBUG is set. */
export function reportErrorsBriefly(): void {
  if (process.env.DEBUG) return;
  process.on("uncaughtException", (error) => {
    console.error(error.message);
    process.exit(1);
  });
}
