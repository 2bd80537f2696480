// Reductions that skip NaN. Each masks it, and leaves the rest to the reduction that skips invalid entries.

import { strict } from "../../core/calls.js";
import { isInexact, isLaneType } from "../../core/dtype.js";
import type { Axes } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import type { Expr } from "../../formulas/expr.js";
import type { Reduction } from "../../kernels/plain/reduce.js";
import { broadcast } from "../../primitives/layout.js";
import { copy, formulaByDtypes } from "../../primitives/map.js";
import { reduceFormula } from "../../primitives/reduce.js";
import { filledWith, masked, unionOf } from "../masks.js";
import { asTensor } from "../operands.js";
import { all, max, min, type ReduceOptions, type ReductionOp, reduction, sum } from "../reductions.js";
import { ifInRange } from "../scaling.js";
import { mean, std, type VarianceOptions, variance } from "../statistics.js";
import { isnan } from "../unary.js";

/**
 * Runs a reduction with NaN masked. A result without a term is `otherwise`, unless all its entries were masked anyway.
 */
export function withoutNan(
  x: Tensor,
  axis: Axes | undefined,
  keepdims: boolean | undefined,
  reduceValid: (x: Tensor) => Tensor,
  otherwise = Number.NaN,
): Tensor {
  if (!isInexact(x.dtype)) return reduceValid(x);
  const result = filledWith(reduceValid(masked(x, unionOf([isnan(masked(x, null)), x.invalid], x.shape))), otherwise);
  if (!x.invalid || x.size === 0) return result;
  return masked(result, copy(broadcast(all(x.invalid, axis, { keepdims }), result.shape)));
}

function skippingNan<Options extends ReduceOptions>(
  op: string,
  whole: ReductionOp<Options>,
  otherwise?: number,
): ReductionOp<Options> {
  return strict(op, (x: TensorLike, axis?: Axes, options?: Options) =>
    withoutNan(asTensor(op, x), axis, options?.keepdims, (valid) => whole(valid, axis, options), otherwise),
  );
}

/** A sum or an extreme, in one pass with a neutral number for NaN. A result that is not finite is found again with masks. */
function neutralizing(op: string, kind: Reduction, whole: ReductionOp, neutral: number): ReductionOp {
  const formulaFor = formulaByDtypes(op, (x: Expr) => x.isNaN().select(neutral, x));
  const carefully = skippingNan(op, whole, kind === "sum" ? 0 : Number.NaN);
  return reduction(op, (x, axes) => {
    const isPlain = isLaneType(x.dtype) && !x.invalid && x.size > 0;
    const result = isPlain ? ifInRange(x, () => reduceFormula(kind, formulaFor([x]), [x], axes)) : null;
    return result ?? carefully(x, axes, { keepdims: true });
  });
}

/** The sum of the entries that are not NaN; 0 if there is none. */
export const nansum: ReductionOp = /* @__PURE__ */ neutralizing("nansum", "sum", sum, 0);
/** The smallest entry that is not NaN; NaN if there is none. */
export const nanmin: ReductionOp = /* @__PURE__ */ neutralizing("nanmin", "min", min, Infinity);
/** The largest entry that is not NaN; NaN if there is none. */
export const nanmax: ReductionOp = /* @__PURE__ */ neutralizing("nanmax", "max", max, -Infinity);
/** The mean of the entries that are not NaN; NaN if there is none. */
export const nanmean: ReductionOp = /* @__PURE__ */ skippingNan("nanmean", mean);
/** The variance of the entries that are not NaN; NaN if there are no more than `ddof`. */
export const nanvar: ReductionOp<VarianceOptions> = /* @__PURE__ */ skippingNan("nanvar", variance);
/** The standard deviation of the entries that are not NaN; NaN if there are no more than `ddof`. */
export const nanstd: ReductionOp<VarianceOptions> = /* @__PURE__ */ skippingNan("nanstd", std);
