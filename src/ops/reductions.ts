// Reductions that are one primitive, or a few. Invalid entries are skipped.

import { strict } from "../core/calls.js";
import { checkFlag, checkOptions } from "../core/checks.js";
import { isComplex, isInexact, widestOf } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { type Axes, checkAxes, range, sizeOf } from "../core/shape.js";
import { wholeAxis } from "../core/slicing.js";
import { apply } from "../dispatch/apply.js";
import { mayBeDifferentiated } from "../dispatch/no-grad.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { type Expr, scalar } from "../formulas/expr.js";
import { withDerivative } from "../formulas/rules.js";
import { permute, reshape, stopGradient } from "../primitives/layout.js";
import { cast, copy, mapper } from "../primitives/map.js";
import { cut, join } from "../primitives/partition.js";
import { argReducePrimitive, keptShape, reduce, reduceAs, sumDtypeOf } from "../primitives/reduce.js";
import { embed } from "../primitives/slices.js";
import { mul } from "./binary.js";
import { filledForExtreme, filledWith, masked, rearranged, reshapeMasked } from "./masks.js";
import { asTensor, refuseComplex } from "./operands.js";

/** The options of a reduction. */
export interface ReduceOptions {
  /** Whether the reduced axes stay, with length 1. */
  keepdims?: boolean;
}

/** An op that reduces some axes, or all of them. */
export type ReductionOp<Options = ReduceOptions> = (x: TensorLike, axis?: Axes, options?: Options) => Tensor;

/** As in NumPy, a 0-d tensor may be reduced along its axis 0 or -1. */
export function reducedAxes(op: string, axis: Axes | undefined, x: Tensor): number[] {
  if (axis === undefined || axis === null) return range(x.ndim);
  return x.ndim === 0 && (axis === 0 || axis === -1) ? [] : checkAxes(op, axis, x).sort((a, b) => a - b);
}

/** How many elements go into each result. */
export const termsOf = (x: Tensor, axes: readonly number[]): number => sizeOf(axes.map((axis) => x.shape[axis]));

/** True for each result that has no valid entry; `null` for an unmasked tensor. */
function emptinessOf(x: Tensor, axes: readonly number[]): Tensor | null {
  return x.invalid && termsOf(x, axes) > 0 ? reduce("min", x.invalid, axes) : null;
}

/**
 * Makes a reduction from a function that keeps the axes, which it gets in ascending order and then as they were given.
 * A result that has no mask yet is invalid if all its inputs were.
 */
export function reduction<Options extends ReduceOptions = ReduceOptions>(
  op: string,
  compute: (x: Tensor, axes: readonly number[], options: Partial<Options>, given?: Axes) => Tensor,
  extraOptions: readonly (keyof Options & string)[] = [],
): ReductionOp<Options> {
  const known = ["keepdims" as const, ...extraOptions];
  return strict(op, (given, axis, options) => {
    const x = asTensor(op, given);
    const axes = reducedAxes(op, axis, x);
    const checked = checkOptions<Options>(op, options, known);
    const keepdims = checkFlag(op, "keepdims", checked.keepdims);
    const values = compute(x, axes, checked, axis);
    const kept = x.invalid ? masked(values, values.invalid ?? emptinessOf(x, axes)) : values;
    if (keepdims) return kept;
    return reshapeMasked(kept, axes.length === x.ndim ? [] : x.shape.filter((_, i) => !axes.includes(i)));
  });
}

/** The sum. That of integers or bools is int64. */
export const sum: ReductionOp = reduction("sum", (x, axes) => reduce("sum", filledWith(x, 0), axes));

/** Pads an axis with ones to a length. */
const paddedWithOnes = (x: Tensor, length: number): Tensor =>
  embed(x, { shape: x.shape.with(0, length), stretches: x.shape.map(wholeAxis), filler: 1 });

/** Multiplies halves together in turn, so that the gradient needs no division and is right at 0. */
function productByHalves(x: Tensor, axes: readonly number[]): Tensor {
  const dtype = sumDtypeOf(x);
  const shape = keptShape(x.shape, axes);
  const order = [...axes, ...range(x.ndim).filter((axis) => !axes.includes(axis))];
  const values = cast(masked(filledWith(x, 1), null), widestLike(x));
  let factors = reshape(permute(values, order), [termsOf(x, axes), sizeOf(shape)]);
  if (factors.shape[0] === 0) factors = paddedWithOnes(factors, 1);
  while (factors.shape[0] > 1) {
    const half = factors.shape[0] >> 1;
    const odd = factors.shape[0] & 1;
    const [first, second, last] = cut(factors, 0, [half, half, odd]);
    factors = odd ? join([mul(first, second), last], 0) : mul(first, second);
  }
  return reshape(copy(factors, dtype), shape);
}

/** The product. */
export const prod: ReductionOp = reduction("prod", (x, axes) =>
  mayBeDifferentiated(x) || isComplex(x.dtype) ? productByHalves(x, axes) : reduce("prod", filledWith(x, 1), axes, 1),
);

/** The dtype in which long products are least likely to overflow on the way to a result that fits. */
function widestLike(x: Tensor): Tensor["dtype"] {
  return isInexact(x.dtype) && x.device === "cpu" ? widestOf(x.dtype) : sumDtypeOf(x);
}

const amplified = withDerivative(
  (x: Expr, _factor: Expr) => x,
  (d, _, _x, factor) => [d.mul(factor), null],
);

/** Where valid entries tie with the filler of the invalid ones, they take back its shares of the gradient. */
const sparingFillers = mapper("share", (extreme: Expr, fillers: Expr) => {
  const [filler, terms] = [scalar(0, extreme.dtype), scalar(1, "float64")];
  const factor = terms.div(terms.sub(fillers.cast("float64")).call("maximum", 1));
  return amplified(extreme, extreme.equal(filler).select(factor.cast(extreme.dtype), 1));
});

/** The largest or smallest valid entry along axes, which stay. */
export function extremeOf(op: string, kind: "max" | "min", x: Tensor, axes: readonly number[]): Tensor {
  if (termsOf(refuseComplex(op, x), axes) === 0) throw misuse(op)`${x} has no element along axes ${axes}`;
  const extreme = reduce(kind, filledForExtreme(x, kind), axes);
  if (!x.invalid || !isInexact(x.dtype) || !mayBeDifferentiated(x)) return extreme;
  return sparingFillers(
    [extreme, reduce("sum", x.invalid, axes)],
    [kind === "max" ? -Infinity : Infinity, termsOf(x, axes)],
  );
}

/** The largest value, or NaN if there is one. Tied entries share the gradient. */
export const max: ReductionOp = reduction("max", (x, axes) => extremeOf("max", "max", x, axes));
/** The smallest value, or NaN if there is one. Tied entries share the gradient. */
export const min: ReductionOp = reduction("min", (x, axes) => extremeOf("min", "min", x, axes));

const logical = (op: string, kind: "max" | "min", neutral: number): ReductionOp =>
  reduction(op, (x, axes) => reduceAs(kind, filledWith(x, neutral), "bool", axes, neutral));

/** Whether any element is true, or not 0. */
export const any: ReductionOp = logical("any", "max", 0);
/** Whether every element is true, or not 0. */
export const all: ReductionOp = logical("all", "min", 1);

const isValidExtreme = mapper("reaches", (x: Expr, extreme: Expr, mask: Expr) =>
  x.equal(extreme).or(x.isNaN()).and(mask.not()),
);

/** An op that finds a place along one axis, or in the flattened tensor. */
export type SearchOp = (x: TensorLike, axis?: number | null, options?: ReduceOptions) => Tensor;

function search(kind: "max" | "min"): SearchOp {
  const op = `arg${kind}`;
  const along = reduction(op, (source, axes) => {
    const isFlat = axes.length !== 1;
    const x = rearranged(source, (y) => (isFlat ? reshape(stopGradient(y), [y.size]) : stopGradient(y)));
    const axis = isFlat ? 0 : axes[0];
    if (refuseComplex(op, x).shape[axis] === 0) throw misuse(op)`${source} has no element along axes ${axes}`;
    const candidates = x.invalid && isValidExtreme([x, extremeOf(op, kind, x, [axis]), x.invalid]);
    const [places] = apply(argReducePrimitive, [candidates ?? x], { kind: candidates ? "max" : kind, axis });
    return reshape(places, keptShape(source.shape, axes));
  });
  return strict(op, (x, axis, options) => {
    if (Array.isArray(axis)) throw misuse(op)`axis must be one number or null, got ${axis}`;
    return along(x, axis, options);
  });
}

/** The int32 index of the first largest entry, or of the first NaN. */
export const argmax: SearchOp = search("max");
/** The int32 index of the first smallest entry, or of the first NaN. */
export const argmin: SearchOp = search("min");
