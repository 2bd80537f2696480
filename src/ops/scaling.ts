// Keeps sums and products in range on the way to a result that fits. Scaling by a power of two changes no digit, but it
// costs passes over the data, so the plain way is tried first wherever its result can be read.
import { context } from "../context.js";
import { type DType, epsilonOf } from "../core/dtype.js";
import { floatRangeOf } from "../core/limits.js";
import { type Tensor, tensorOf } from "../dispatch/tensor.js";
import type { Expr } from "../formulas/expr.js";
import { stopGradient } from "../primitives/layout.js";
import { mapper } from "../primitives/map.js";
import { reduce } from "../primitives/reduce.js";
import { filledWith } from "./masks.js";
import { abs } from "./unary.js";
import { dataOf } from "./values.js";

/** A sum of at least this size has lost nothing that matters to terms that underflowed. */
export const leastSafeSum = (dtype: DType): number => floatRangeOf(dtype).smallestNormal / epsilonOf(dtype) ** 2;

/** Whether the results of ops on a tensor have values that can be read now. */
export const hasValuesNow = (x: Tensor): boolean => x.device === "cpu" && !context.tracer;

/** Whether all numbers of a float32, float64 or complex tensor are finite and no less than `least`. */
export function isInRange(x: Tensor, least = -Number.MAX_VALUE): boolean {
  // Under `vmap`, this is the whole batch.
  let inner = x;
  while (inner.box) inner = inner.box.inner;
  const values = dataOf("isInRange", tensorOf(inner)) as Float64Array;
  for (let i = 0; i < values.length; i++) if (!(values[i] >= least && values[i] < Infinity)) return false;
  return true;
}

/** The result of `plainly`, if its values can be read and are in range. */
export function ifInRange(x: Tensor, plainly: () => Tensor, least?: number): Tensor | null {
  const result = hasValuesNow(x) ? plainly() : null;
  return result && isInRange(result, least) ? result : null;
}

/** A power of two that keeps a sum of `count` finite numbers finite. */
export const scaleForCount = (count: number): number => 2 ** -Math.ceil(Math.log2(Math.max(count, 1)));

const inversePower = mapper("scale", (size: Expr) => {
  const most = -Math.log2(floatRangeOf(size.dtype).smallestNormal);
  const exponent = size.call("log2").call("floor").call("minimum", most).call("maximum", -most);
  return size.greater(0).and(size.less(Infinity)).select(exponent.neg().call("exp2"), 1);
});

/** The powers of two that bring the largest valid entry along axes near to 1. They count as constant. */
export const scaleAlong = (x: Tensor, axes: readonly number[]): Tensor =>
  inversePower([reduce("max", abs(stopGradient(filledWith(x, 0))), axes)]);
