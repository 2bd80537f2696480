// The pseudo-inverse and least squares. Their derivatives do not pass through the singular vectors, which have none
// where singular values are equal.
import { checkNumber, checkOptions } from "../../core/checks.js";
import { epsilonOf, isComplex } from "../../core/dtype.js";
import { apply } from "../../dispatch/apply.js";
import type { Primitive } from "../../dispatch/primitive.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { hold, swapLast } from "../../primitives/layout.js";
import { asReal, throughReal } from "./complex.js";
import { singularOf } from "./decompositions.js";
import { asMatrices, factorization } from "./stacks.js";
import { withSides } from "./systems.js";

/** Gives its second input, which is the pseudo-inverse of the first, the derivative of one of constant rank. */
const pinvPrimitive: Primitive<null> = factorization({
  name: "pinv",
  shapes: ([, inverse]) => [inverse],
  compute: ([, inverse]) => [inverse],
  tangent([da], { inputs: [a], outputs: [p] }) {
    const left = p.matmul(swapLast(p)).matmul(swapLast(da));
    const right = swapLast(da).matmul(swapLast(p)).matmul(p);
    const outside = left.sub(left.matmul(a).matmul(p)).add(right.sub(p.matmul(a).matmul(right)));
    return [outside.sub(p.matmul(da).matmul(p))];
  },
});

/** The options of `pinv` and `lstsq`. */
export interface CutoffOptions {
  /**
   * Singular values up to this times the largest count as 0. By default, the dtype's precision times the larger size.
   */
  rcond?: number | null;
}

/** The pseudo-inverse as two factors, without derivatives. */
function inverseFactors(
  op: string,
  a: Tensor,
  options?: CutoffOptions,
): { left: Tensor; right: Tensor; values: Tensor; counts: Tensor } {
  const usual = epsilonOf(a.dtype) * Math.max(...a.shape.slice(-2));
  const rcond = checkNumber(op, "rcond", checkOptions(op, options, ["rcond"]).rcond ?? usual, 0);
  const [u, values, vT] = singularOf(op, a);
  const counts = values.greater(values.get("...", ":1").mul(rcond));
  const inverses = hold(values).reciprocal().maskedFill(counts.logicalNot(), 0);
  return { left: swapLast(hold(vT)).mul(inverses.unsqueeze(-2)), right: swapLast(hold(u)), values, counts };
}

/** The pseudo-inverse of Moore and Penrose. */
export function pinv(a: TensorLike, options?: CutoffOptions): Tensor {
  return throughReal(asMatrices("pinv", [a], { takesComplex: true }), (x) => {
    const { left, right } = inverseFactors("pinv", x, options);
    return apply(pinvPrimitive, [x, left.matmul(right)], null)[0];
  });
}

/**
 * The shortest x that makes a x − b smallest. Also returns the squared residual of each column of `b` (empty unless
 * `a` has more rows than columns), the rank of `a`, and its singular values.
 */
export function lstsq(
  a: TensorLike,
  b: TensorLike,
  options?: CutoffOptions,
): [x: Tensor, residuals: Tensor, rank: Tensor, s: Tensor] {
  const [matrix, sides] = asMatrices("lstsq", [a, b], { takesComplex: true });
  const real = isComplex(matrix.dtype) ? asReal(matrix) : matrix;
  const { left, right, values, counts } = inverseFactors("lstsq", real, options);
  const solveReal = (y: Tensor): Tensor => {
    const viaInverse = apply(pinvPrimitive, [real, left.matmul(right)], null)[0].matmul(y);
    // Applying the factors in turn keeps the residual small. The other term is 0, and has the derivative.
    return left.matmul(right.matmul(hold(y))).add(viaInverse.sub(hold(viaInverse)));
  };
  const x = withSides("lstsq", matrix, sides, (_, y) => throughReal([y], solveReal));
  const asColumns = (y: Tensor): Tensor => (sides.ndim === 1 ? y.unsqueeze(-1) : y);
  const squares = matrix.matmul(asColumns(x)).sub(asColumns(sides)).abs().square().sum(-2);
  // The real form has each singular value twice.
  const distinct = (y: Tensor): Tensor => (real === matrix ? y : y.get("...", "::2").contiguous());
  const residuals =
    (matrix.shape.at(-2) as number) > (matrix.shape.at(-1) as number) ? squares : squares.get("...", ":0");
  return [x, residuals, distinct(counts).sum(-1).astype("int32"), distinct(values)];
}
