// The derivatives of eigenvectors and singular vectors divide by the gaps between their values. Where two values tie,
// the quotient is 0 if the function demonstrably ignores how their vectors turn into each other. Otherwise it stays NaN
// or infinite, since the true limit depends on derivatives that a rule is never told.
import { epsilonOf } from "../../core/dtype.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { where } from "../../ops/where.js";
import { stopGradient, swapLast } from "../../primitives/layout.js";
import { asRow, onDiagonal } from "./algebra.js";

/** a / b, and 0 where `isVoid`. */
const quotient = (a: Tensor, b: Tensor, isVoid: Tensor): Tensor => where(isVoid, 0, a.div(where(isVoid, 1, b)));

/** a / b, and 0 where both are 0. */
export const ratio = (a: Tensor, b: Tensor): Tensor => quotient(a, b, a.equal(0).logicalAnd(b.equal(0)));

/** values[j] − values[i], in row i and column j. */
const gapsOf = (values: Tensor): Tensor => asRow(values).sub(values.unsqueeze(-1));

/** For a tangent: each entry over its gap, and 0 on the diagonal. */
export const overGaps = (couplings: Tensor, values: Tensor): Tensor =>
  ratio(where(onDiagonal(values), 0, couplings), gapsOf(values));

/**
 * The same for a gradient. `sizes` are those of the vectors' cotangents, in their own basis. A tie is void if the
 * function does not use its two vectors, or if it uses no values and turning the two changes nothing.
 */
export function overGapsInReverse(couplings: Tensor, values: Tensor, sizes: Tensor, usesValues: boolean): Tensor {
  const gaps = gapsOf(values);
  const constant = stopGradient(sizes);
  const lengths = constant.sum(-2, { keepdims: true });
  const both = lengths.add(swapLast(lengths));
  const epsilon = epsilonOf(values.dtype);
  const scale = stopGradient(values).abs().max(-1, { keepdims: true }).unsqueeze(-1);
  const isUnused = (): Tensor => constant.add(swapLast(constant)).equal(0);
  const isNegligible = (x: Tensor, bound: Tensor): Tensor => x.abs().lessEqual(bound);
  const isVoid = usesValues
    ? gaps.equal(0).logicalAnd(isUnused())
    : isNegligible(gaps, scale.mul(epsilon ** (2 / 3))).logicalAnd(isNegligible(couplings, both.mul(8 * epsilon)));
  return quotient(couplings, gaps, isVoid.logicalOr(onDiagonal(values)));
}
