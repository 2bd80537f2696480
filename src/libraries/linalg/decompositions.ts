// Cholesky, QR, eigenvalues and singular values. Each has a tangent rule, of which its gradient is the transpose.
import { checkChoice, checkFlag, checkOptions } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import { apply } from "../../dispatch/apply.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { concatenate } from "../../ops/joining.js";
import { eye } from "../../ops/ranges.js";
import { swapLast } from "../../primitives/layout.js";
import { throughReal } from "./complex.js";
import { factorCholesky } from "./kernels/cholesky.js";
import { decomposeSymmetric } from "./kernels/eigh.js";
import { factorQr } from "./kernels/householder.js";
import { Matrix } from "./kernels/matrix.js";
import { decomposeSingular } from "./kernels/svd.js";
import { asMatrices, factorization } from "./stacks.js";
import { solved } from "./systems.js";

const symmetricPart = (a: Tensor): Tensor => a.add(swapLast(a)).div(2);
const diagonalOf = (a: Tensor): Tensor => a.diagonal({ axis1: -2, axis2: -1 });

/** 1 / (values[j] − values[i]) in row i and column j, and 0 on the diagonal. */
function inverseGaps(values: Tensor): Tensor {
  const isDiagonal = eye(values.shape[values.ndim - 1], { dtype: "bool" });
  return values
    .unsqueeze(-2)
    .sub(values.unsqueeze(-1))
    .maskedFill(isDiagonal, 1)
    .reciprocal()
    .maskedFill(isDiagonal, 0);
}

/** From the upper triangle of A to the U of Uᵀ U. */
const choleskyPrimitive = factorization({
  name: "cholesky",
  shapes: (shapes) => shapes,
  compute([a]) {
    const done = factorCholesky(a);
    if (done < a.rows) throw misuse("cholesky")`the matrix is not positive definite, which shows at its row ${done}`;
    return [a.clearBelowDiagonal()];
  },
  tangent([da], { outputs: [u] }) {
    const divided = (x: Tensor): Tensor => solved(swapLast(u), x, { op: "cholesky", part: "lower" });
    const inner = divided(swapLast(divided(symmetricPart(da))));
    return [inner.triu().add(inner.triu(1)).div(2).matmul(u)];
  },
});

/**
 * The lower triangular L for which L Lᴴ = a, or with `upper` its conjugate transpose. Only that triangle of `a` is
 * read.
 */
export function cholesky(a: TensorLike, options?: { upper?: boolean }): Tensor {
  const upper = checkFlag("cholesky", "upper", checkOptions("cholesky", options, ["upper"]).upper);
  const turn = (x: Tensor): Tensor => (upper ? x : swapLast(x));
  const matrices = asMatrices("cholesky", [a], { isSquare: true, takesComplex: true });
  return throughReal(matrices, (x) => turn(apply(choleskyPrimitive, [turn(x)], null)[0])).contiguous();
}

/** For a matrix with no more columns than rows. */
const qrPrimitive = factorization({
  name: "qr",
  shapes: ([[rows, columns]]) => [
    [rows, columns],
    [columns, columns],
  ],
  compute([a]) {
    const [qT, r] = factorQr(Matrix.from(a.T));
    return [qT.T, r];
  },
  tangent([da], { outputs: [q, r] }) {
    const moved = swapLast(solved(swapLast(r), swapLast(da), { op: "qr's derivative", part: "lower" }));
    const inner = swapLast(q).matmul(moved);
    const growth = inner.triu().add(swapLast(inner).triu(1));
    return [moved.sub(q.matmul(growth)), growth.matmul(r)];
  },
});

/** The reduced a = q r, where q has orthonormal columns and r is upper triangular. */
export function qr(a: TensorLike): [q: Tensor, r: Tensor] {
  const [x] = asMatrices("qr", [a], {});
  const [rows, columns] = x.shape.slice(-2);
  const [q, r] = apply(qrPrimitive, [x.get("...", `:${rows}`)], null);
  return [q, rows < columns ? concatenate([r, swapLast(q).matmul(x.get("...", `${rows}:`))], -1) : r];
}

/** From the upper triangle. */
const eighPrimitive = factorization({
  name: "eigh",
  shapes: ([shape]) => [[shape[0]], shape],
  compute([a]) {
    const [values, vectors] = decomposeSymmetric(a);
    return [values, vectors.T];
  },
  tangent([da], { outputs: [values, vectors] }) {
    const inner = swapLast(vectors).matmul(symmetricPart(da)).matmul(vectors);
    return [diagonalOf(inner), vectors.matmul(inner.mul(inverseGaps(values)))];
  },
});

/**
 * The ascending eigenvalues of a symmetric matrix, and its eigenvectors as columns. Only the lower triangle is read, or
 * with "U" the upper.
 */
export function eigh(a: TensorLike, options?: { UPLO?: "L" | "U" }): [values: Tensor, vectors: Tensor] {
  const side = checkChoice("eigh", "UPLO", checkOptions("eigh", options, ["UPLO"]).UPLO ?? "L", ["L", "U"]);
  const [x] = asMatrices("eigh", [a], { isSquare: true });
  return [...apply(eighPrimitive, [side === "U" ? x : swapLast(x)], null)] as [Tensor, Tensor];
}

const svdPrimitive = factorization<string>({
  name: "svd",
  shapes([[rows, columns]]) {
    const count = Math.min(rows, columns);
    return [[rows, count], [count], [count, columns]];
  },
  compute([a], op) {
    const [uT, values, vT] = decomposeSingular(op, a);
    return [uT.T, values, vT];
  },
  tangent([da], { outputs: [u, values, vT] }) {
    const inner = swapLast(u).matmul(da).matmul(swapLast(vT));
    const gaps = inverseGaps(values.square());
    const across = values.unsqueeze(-2);
    // One side turns within the span of its vectors and, if it has more rows than columns, out of it.
    const turned = (vectors: Tensor, own: Tensor, image: () => Tensor): Tensor => {
      const within = vectors.matmul(symmetricPart(own.mul(across)).mul(2).mul(gaps));
      return vectors.shape.at(-2) === vectors.shape.at(-1)
        ? within
        : within.add(image().sub(vectors.matmul(own)).div(across));
    };
    const du = turned(u, inner, () => da.matmul(swapLast(vT)));
    const dv = turned(swapLast(vT), swapLast(inner), () => swapLast(da).matmul(u));
    return [du, diagonalOf(inner), swapLast(dv)];
  },
});

/** The decomposition of a checked stack, on behalf of an op. */
export const singularOf = (op: string, a: Tensor): readonly Tensor[] => apply(svdPrimitive, [a], op);

/** The reduced a = u diag(s) vh, with the singular values s in descending order. */
export function svd(a: TensorLike): [u: Tensor, s: Tensor, vh: Tensor] {
  return [...singularOf("svd", asMatrices("svd", [a], {})[0])] as [Tensor, Tensor, Tensor];
}
