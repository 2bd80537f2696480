// Reverse mode as functions of functions.
import { ReverseLevel } from "../autodiff/reverse.js";
import { callSynchronously, checkFlag, checkFunction, checkInteger, checkOptions } from "../core/checks.js";
import { isComplex, isInexact } from "../core/dtype.js";
import { misuse, quote } from "../core/errors.js";
import { Tensor } from "../dispatch/tensor.js";
import { masked } from "../ops/masks.js";
import { type AnyFunction, finished, flattenPrimals, seedsFor } from "./differentiate.js";
import { flattenTree, type MapTree } from "./tree.js";

function pullbackOf(
  op: string,
  f: AnyFunction,
  primals: readonly unknown[],
  hasAux = false,
): [unknown, (cotangent: unknown) => unknown[]] {
  const { tensors, rebuild } = flattenPrimals(op, f, primals);
  const level = new ReverseLevel();
  const watched = tensors.map((x) => level.watch(x));
  const results = flattenTree(
    op,
    level.run(() => callSynchronously(op, () => f(...(rebuild(watched) as never[])))),
  );
  const value = results.rebuild(results.tensors.map((y) => masked(level.innerOf(y), y.invalid)));
  if (hasAux && !(Array.isArray(value) && value.length === 2)) {
    throw misuse(op)`with hasAux, the function must return [result, aux], got ${quote(value)}`;
  }
  const pullback = (cotangent: unknown): unknown[] => {
    // The tensors of an aux come last, and get no seed.
    const seeds = seedsFor(op, hasAux ? (value as unknown[])[0] : value, cotangent);
    return rebuild(finished(level.pullBack(results.tensors, seeds, watched), tensors, seeds)) as unknown[];
  };
  return [value, pullback];
}

/**
 * The result of `f`, and a function from its cotangent to an array of the gradient of each argument.
 * @example const [y, pullback] = pb.vjp((x) => x.sin(), x); const [dx] = pullback(pb.onesLike(y));
 */
export function vjp<Args extends unknown[], Result>(
  f: (...args: MapTree<Args, Tensor> & unknown[]) => Result,
  ...primals: Args
): [Result, (cotangent: MapTree<Result, Tensor | number>) => MapTree<Args, Tensor>] {
  return pullbackOf("vjp", f, primals) as never;
}

/** Which arguments to differentiate by: one, by default the first, or a list. */
export type Argnums = number | readonly number[];

/** The derivative by the chosen arguments: a tree like the one argument, or an array of them. */
export type Derivative<Args extends readonly unknown[], Chosen extends Argnums> = Chosen extends number
  ? MapTree<Args[Chosen], Tensor>
  : { -readonly [K in keyof Chosen]: MapTree<Args[Chosen[K] & number], Tensor> };

/** Makes a function that gives `f`'s result and its pullback to the chosen arguments. */
export function withPullback(
  op: string,
  f: AnyFunction,
  options?: { argnums?: Argnums },
): (args: readonly unknown[], hasAux?: boolean) => [unknown, (cotangent: unknown) => unknown] {
  checkFunction(op, f);
  const { argnums = 0 } = checkOptions(op, options, ["argnums"]);
  const chosen = [argnums].flat().map((index) => checkInteger(op, "argnums", index, 0));
  if (new Set(chosen).size < chosen.length) throw misuse(op)`argnums ${chosen} repeats an argument`;
  return (args, hasAux) => {
    if (chosen.some((index) => index >= args.length)) {
      throw misuse(op)`argnums is ${argnums}, but there are ${args.length} arguments`;
    }
    const partial = (...own: unknown[]): unknown =>
      f(...(args.map((arg, i) => (chosen.includes(i) ? own[chosen.indexOf(i)] : arg)) as never[]));
    const [value, pullback] = pullbackOf(
      op,
      partial,
      chosen.map((index) => args[index]),
      hasAux,
    );
    return [value, (cotangent) => (typeof argnums === "number" ? pullback(cotangent)[0] : pullback(cotangent))];
  };
}

/** The options of `grad` and `valueAndGrad`. */
export interface GradOptions<Chosen extends Argnums = Argnums> {
  argnums?: Chosen;
  /** Whether the function returns `[scalar, aux]`. The aux, any tree, is passed on and not differentiated. */
  hasAux?: boolean;
}

/** Makes a function that gives `f`'s result and its gradient. */
function withGradient(
  op: string,
  f: AnyFunction,
  options?: GradOptions,
): (...args: unknown[]) => [value: unknown, gradient: unknown] {
  const { argnums, hasAux } = checkOptions(op, options, ["argnums", "hasAux"]);
  checkFlag(op, "hasAux", hasAux);
  const run = withPullback(op, f, { argnums });
  return (...args) => {
    const [result, pullback] = run(args, hasAux);
    const value = hasAux ? (result as unknown[])[0] : result;
    if (!(value instanceof Tensor) || value.ndim > 0 || !isInexact(value.dtype) || isComplex(value.dtype)) {
      throw misuse(op)`the function must return a real 0-d float tensor, got ${quote(value)}.
        Use sum(), or pb.jacobian().`;
    }
    return [result, pullback(1)];
  };
}

/**
 * A function that gives `f`'s scalar result and its gradient, or with `hasAux` `[[result, aux], gradient]`. It leaves
 * every `grad` alone.
 */
export function valueAndGrad<Args extends unknown[] = Tensor[], Aux = unknown, const Chosen extends Argnums = 0>(
  f: (...args: Args) => readonly [Tensor, Aux],
  options: GradOptions<Chosen> & { hasAux: true },
): (...args: Args) => [[Tensor, Aux], Derivative<Args, Chosen>];
export function valueAndGrad<Args extends unknown[] = Tensor[], const Chosen extends Argnums = 0>(
  f: (...args: Args) => Tensor,
  options?: GradOptions<Chosen> & { hasAux?: false },
): (...args: Args) => [Tensor, Derivative<Args, Chosen>];
export function valueAndGrad(f: AnyFunction, options?: GradOptions): AnyFunction {
  return withGradient("valueAndGrad", f, options);
}

/**
 * A function that gives the gradient of `f`'s scalar result, or with `hasAux` `[gradient, aux]`. It can itself be
 * differentiated.
 * @example const curvature = pb.grad(pb.grad((x: pb.Tensor) => x.tanh()));
 */
export function grad<Args extends unknown[] = Tensor[], Aux = unknown, const Chosen extends Argnums = 0>(
  f: (...args: Args) => readonly [Tensor, Aux],
  options: GradOptions<Chosen> & { hasAux: true },
): (...args: Args) => [Derivative<Args, Chosen>, Aux];
export function grad<Args extends unknown[] = Tensor[], const Chosen extends Argnums = 0>(
  f: (...args: Args) => Tensor,
  options?: GradOptions<Chosen> & { hasAux?: false },
): (...args: Args) => NoInfer<Derivative<Args, Chosen>>;
export function grad(f: AnyFunction, options?: GradOptions): AnyFunction {
  const both = withGradient("grad", f, options);
  return (...args) => {
    const [value, gradient] = both(...args);
    return options?.hasAux ? [gradient, (value as unknown[])[1]] : gradient;
  };
}
