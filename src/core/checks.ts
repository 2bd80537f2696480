import { misuse, quote } from "./errors.js";

/** Whether a value is an object literal, as options and trees of tensors are. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

const NO_OPTIONS = Object.freeze({});
const spelling = (name: string): string => name.replaceAll("_", "").toLowerCase();

/** Returns the options, or an empty object for none. Throws on anything but an object with known keys. */
export function checkOptions<T extends object>(
  op: string,
  options: T | undefined,
  known: readonly (keyof T & string)[],
): Partial<T> {
  if (options === undefined) return NO_OPTIONS;
  if (!isPlainObject(options)) {
    throw misuse(op)`expected an options object such as { ${known[0]}: … }, got ${quote(options)}`;
  }
  for (const key in options) {
    if ((known as readonly string[]).includes(key)) continue;
    const close = known.find((name) => spelling(name) === spelling(key));
    const hint = close ? `Did you mean "${close}"?` : `The options are: ${known.join(", ") || "none"}.`;
    throw misuse(op)`unknown option ${quote(key)}. ${hint}`;
  }
  return options;
}

/** Returns the value if it is one of the choices. */
export function checkChoice<const T>(op: string, what: string, value: unknown, choices: readonly T[]): T {
  if (choices.includes(value as T)) return value as T;
  throw misuse(op)`${what} must be one of ${choices.map(quote).join(", ")}; got ${quote(value)}`;
}

/** Returns the value if it is a whole number, and no less than `least`. */
export function checkInteger(op: string, what: string, value: unknown, least = -Infinity): number {
  if (Number.isSafeInteger(value) && (value as number) >= least) return (value as number) + 0;
  throw misuse(op)`${what} must be a whole number${least > -Infinity ? ` from ${least} up` : ""}, got ${quote(value)}`;
}

/** Returns the value if it is a number from `least` to `most`. NaN is refused. */
export function checkNumber(op: string, what: string, value: unknown, least = -Infinity, most = Infinity): number {
  if (typeof value === "number" && value >= least && value <= most) return value;
  const range = least > -Infinity || most < Infinity ? ` from ${least} to ${most}` : "";
  throw misuse(op)`${what} must be a number${range}, got ${quote(value)}`;
}

/** Returns the value if it is a boolean, and `fallback` if it is absent. */
export function checkFlag(op: string, what: string, value: unknown, fallback = false): boolean {
  if (value === undefined) return fallback;
  if (typeof value === "boolean") return value;
  throw misuse(op)`${what} must be true or false, got ${quote(value)}`;
}

/** Throws unless the value is a function. */
export function checkFunction(op: string, value: unknown): void {
  if (typeof value !== "function") throw misuse(op)`expected a function, got ${quote(value)}`;
}

/** Calls a function whose work must be done when it returns. */
export function callSynchronously<T>(op: string, work: () => T): T {
  checkFunction(op, work);
  const isAsync = Object.prototype.toString.call(work) === "[object AsyncFunction]";
  const result = isAsync ? undefined : work();
  if (isAsync || isBuiltin(result, Promise)) {
    throw misuse(op)`the function must not be async: what follows an await would escape it`;
  }
  return result as T;
}

/** `instanceof` for a built-in class, which also holds for a value from another realm: a frame, `vm` or Jest. */
export function isBuiltin<T>(value: unknown, kind: { readonly name: string; readonly prototype: T }): value is T {
  return (value as { [Symbol.toStringTag]?: string } | null | undefined)?.[Symbol.toStringTag] === kind.name;
}
