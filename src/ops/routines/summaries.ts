// Weighted means, ranges and counts.

import { type DType, inexactOf, promote } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { broadcastsTo, checkAxes, sameShape } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { Complex, type Value } from "../../formulas/complex.js";
import type { Expr } from "../../formulas/expr.js";
import { checkEverywhere } from "../../primitives/effects.js";
import { formulaSum, reduce } from "../../primitives/reduce.js";
import { div, logicalOr, mul, notEqual, sub } from "../binary.js";
import { filledWith, masked, reshapeMasked, unionOf } from "../masks.js";
import { asDtype, asTensor, converted } from "../operands.js";
import { computingDtype } from "../promotion.js";
import { extremeOf, type ReduceOptions, type ReductionOp, reduction, sum, termsOf } from "../reductions.js";
import { hasValuesNow, isInRange, leastSafeSum, scaleAlong, scaleForCount } from "../scaling.js";
import { broadcastTo, transpose } from "../shape.js";
import { mean } from "../statistics.js";
import { abs } from "../unary.js";

/** The options of `average`. */
export interface AverageOptions extends ReduceOptions {
  /** One for each entry along the reduced axes, or with as many axes as the tensor. */
  weights?: TensorLike | null;
}

/** The weights with as many axes as `x`, and whole along those that are reduced, in whose order they come. */
function alignedWeights(x: Tensor, axes: readonly number[], weights: Tensor): Tensor {
  if (sameShape(weights.shape, x.shape)) return weights;
  const lengths = axes.map((axis) => x.shape[axis]);
  const lined = x.shape.map((length, axis) => (axes.includes(axis) ? length : 1));
  if (sameShape(weights.shape, lengths)) {
    const order = axes.toSorted((a, b) => a - b).map((axis) => axes.indexOf(axis));
    return reshapeMasked(transpose(weights, order), lined);
  }
  if (weights.ndim === x.ndim && broadcastsTo(weights.shape, x.shape)) return broadcastTo(weights, x.shape);
  throw misuse("average")`the weights ${weights} must have the shape of ${x}, or that of its axes ${axes}`;
}

const sumOfProducts = /* @__PURE__ */ formulaSum("mul", (a: Value, b: Value) =>
  a instanceof Complex ? a.mul(b as Complex) : a.mul(b as Expr),
);

function weightedMean(x: Tensor, axes: readonly number[], given: Tensor): Tensor {
  const mask = unionOf([x.invalid, given.invalid], x.shape);
  const [values, weights] = [x, given].map((y) => filledWith(masked(y, mask), 0));
  const isEmpty = mask && x.size > 0 ? reduce("min", mask, axes) : null;
  const sumsOf = (scaled: Tensor): Tensor[] => [sumOfProducts([values, scaled], axes), reduce("sum", scaled, axes)];
  let sums = hasValuesNow(x) ? sumsOf(weights) : null;
  if (!sums?.every((total) => isInRange(abs(total), leastSafeSum(x.dtype)))) {
    sums = sumsOf(mul(mul(weights, scaleAlong(weights, axes)), scaleForCount(4 * termsOf(x, axes))));
  }
  checkEverywhere("average", logicalOr(notEqual(sums[1], 0), isEmpty ?? false), "the weights must not sum to 0");
  return div(masked(sums[0], isEmpty), sums[1]);
}

/**
 * The mean of the valid entries, with `weights` if they are given.
 * @example pb.average(x, 0, { weights: errors.pow(-2) })
 */
export const average: ReductionOp<AverageOptions> = /* @__PURE__ */ reduction<AverageOptions>(
  "average",
  (x, axes, { weights }, given) => {
    if (weights === undefined || weights === null) return mean(x, axes, { keepdims: true });
    const dtypes: DType[] = [x.dtype, ...(Array.isArray(weights) ? [] : [asTensor("average", weights).dtype])];
    const dtype = inexactOf(dtypes.reduce(promote));
    const working = computingDtype(dtype, dtypes, x.device);
    const order = Array.isArray(given) ? checkAxes("average", given, x) : axes;
    const aligned = alignedWeights(x, order, asDtype("average", weights, working, x.device));
    return converted(weightedMean(converted(x, working), axes, aligned), dtype);
  },
  ["weights"],
);

/** The largest entry less the smallest, in the tensor's dtype. */
export const ptp: ReductionOp = /* @__PURE__ */ reduction("ptp", (x, axes) => {
  if (x.dtype === "bool") throw misuse("ptp")`it is not defined for bool. Use astype().`;
  return sub(extremeOf("ptp", "max", x, axes), extremeOf("ptp", "min", x, axes));
});

/** How many valid entries are not 0, as int64. */
export const countNonzero: ReductionOp = /* @__PURE__ */ reduction("countNonzero", (x, axes) =>
  sum(converted(x, "bool"), axes, { keepdims: true }),
);
