// Small expressions on stacks of matrices, which the derivative rules are written in.
import { isComplex } from "../../core/dtype.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { eye } from "../../ops/ranges.js";
import "../../ops/methods.js";
import { stopGradient, swapLast } from "../../primitives/layout.js";

/** The numbers of rows and of columns. */
export const sizesOf = ({ shape }: Tensor): [rows: number, columns: number] => [
  shape[shape.length - 2],
  shape[shape.length - 1],
];

/** The conjugate, at no cost for real numbers. */
export const conjugateOf = (a: Tensor): Tensor => (isComplex(a.dtype) ? a.conj() : a);
/** The real part, at no cost for real numbers. */
export const realPart = (a: Tensor): Tensor => (isComplex(a.dtype) ? a.real() : a);

/** The conjugate transpose. */
export const adjoint = (a: Tensor): Tensor => conjugateOf(swapLast(a));
/** (a + aᴴ) / 2. */
export const hermitianPart = (a: Tensor): Tensor => a.div(2).add(adjoint(a).div(2));
/** (a − aᴴ) / 2. */
export const skewPart = (a: Tensor): Tensor => a.div(2).sub(adjoint(a).div(2));

/** The diagonal of each matrix. */
export const diagonalOf = (a: Tensor): Tensor => a.diagonal({ axis1: -2, axis2: -1 });
/** The trace of a × b. */
export const traceOfProduct = (a: Tensor, b: Tensor): Tensor => swapLast(a).mul(b).sum([-2, -1]);

/** Each vector as a matrix of one row, which scales columns when it is multiplied elementwise. */
export const asRow = (values: Tensor): Tensor => values.unsqueeze(-2);
/** Each number as a matrix. */
export const asEntry = (x: Tensor): Tensor => x.reshape([...x.shape, 1, 1]);

/** The size of each matrix's largest entry as a constant matrix, or 1 where it has none. */
export function scaleOf(a: Tensor): Tensor | number {
  if (a.size === 0) return 1;
  const largest = stopGradient(a).abs().max([-2, -1], { keepdims: true });
  return largest.maskedFill(largest.equal(0), 1);
}

/** Bools that are true on the diagonal of a matrix as wide as `a`. */
export const onDiagonal = (a: Tensor): Tensor => eye(a.shape[a.ndim - 1], { dtype: "bool" });

/** The upper triangular X with a real diagonal for which X + Xᴴ = a + aᴴ. */
export const upperHalf = (a: Tensor): Tensor => {
  const hermitian = hermitianPart(a);
  return hermitian.triu().add(hermitian.triu(1));
};

/**
 * Complex vectors in columns are unique only up to a factor of size 1. These factors, as a row, make the largest entry
 * of each real and positive, which gives them derivatives that finite differences confirm.
 */
export function phasesOf(vectors: Tensor): Tensor {
  if (vectors.size === 0) return vectors.sum(-2, { keepdims: true });
  const largest = vectors.takeAlongAxis(stopGradient(vectors).abs().argmax(-2, { keepdims: true }), -2);
  return largest.conj().div(largest.abs());
}
