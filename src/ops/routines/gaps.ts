// Reductions that skip NaN. Each masks it, and leaves the rest to the reduction that skips invalid entries.
import { strict } from "../../core/calls.js";
import { isInexact } from "../../core/dtype.js";
import type { Axes } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { filledWith, masked, unionOf } from "../masks.js";
import { asTensor } from "../operands.js";
import { all, max, min, type ReduceOptions, type ReductionOp, sum } from "../reductions.js";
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
  return x.invalid && x.size > 0 ? masked(result, unionOf([all(x.invalid, axis, { keepdims })], result.shape)) : result;
}

function skippingNan<Options extends ReduceOptions>(
  op: string,
  reduction: ReductionOp<Options>,
  otherwise?: number,
): ReductionOp<Options> {
  return strict(op, (x: TensorLike, axis?: Axes, options?: Options) =>
    withoutNan(asTensor(op, x), axis, options?.keepdims, (valid) => reduction(valid, axis, options), otherwise),
  );
}

/** The sum of the entries that are not NaN; 0 if there is none. */
export const nansum: ReductionOp = /* @__PURE__ */ skippingNan("nansum", sum, 0);
/** The mean of the entries that are not NaN; NaN if there is none. */
export const nanmean: ReductionOp = /* @__PURE__ */ skippingNan("nanmean", mean);
/** The variance of the entries that are not NaN; NaN if there are no more than `ddof`. */
export const nanvar: ReductionOp<VarianceOptions> = /* @__PURE__ */ skippingNan("nanvar", variance);
/** The standard deviation of the entries that are not NaN; NaN if there are no more than `ddof`. */
export const nanstd: ReductionOp<VarianceOptions> = /* @__PURE__ */ skippingNan("nanstd", std);
/** The smallest entry that is not NaN; NaN if there is none. */
export const nanmin: ReductionOp = /* @__PURE__ */ skippingNan("nanmin", min);
/** The largest entry that is not NaN; NaN if there is none. */
export const nanmax: ReductionOp = /* @__PURE__ */ skippingNan("nanmax", max);
