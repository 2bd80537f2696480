// What public functions do about arguments that they do not take.
import { isPlainObject } from "./checks.js";
import { misuse } from "./errors.js";

type AnyFunction = (...args: never[]) => unknown;

const arities = /* @__PURE__ */ new WeakMap<AnyFunction, number>();

/** How many arguments a `strict` function takes. Any other function takes what it is given, and checks that itself. */
export const arityOf = (f: AnyFunction): number => arities.get(f) ?? Infinity;

/** Throws if there is an object of options among the arguments beyond the first `arity`. */
export function refuseOptions(op: string, args: readonly unknown[], arity: number): void {
  for (let i = arity; i < args.length; i++) {
    const extra = args[i];
    if (!isPlainObject(extra) || Object.keys(extra).length === 0) continue;
    // A callback over an object's values is given the value, its key and the object.
    const key = args[i - 1];
    if (i > arity && typeof key === "string" && key in extra) continue;
    throw misuse(op)`it does not take the options ${extra}`;
  }
}

/**
 * A public function that refuses an object of options beyond its parameters. Other extra arguments are dropped, so
 * that it can be given to `map` or `reduce`. The parameters are counted by `f.length`, so none may have a default.
 * @example export const tril = strict("tril", (x: TensorLike, k?: number): Tensor => triangle(x, k ?? 0));
 */
export function strict<F extends AnyFunction>(op: string, f: F): F {
  const arity = f.length;
  const checked = (...args: never[]): unknown => {
    if (args.length > arity) refuseOptions(op, args, arity);
    return f(...args);
  };
  arities.set(checked, arity);
  return checked as F;
}

const warned = /* @__PURE__ */ new Set<string>();

/** Prints a warning, the first time that it is asked to. */
export function warnOnce(message: string): void {
  if (!warned.has(message)) console.warn(`Pullback: ${message}`);
  warned.add(message);
}
