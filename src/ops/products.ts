// Products of vectors, matrices and tensors. Invalid entries count as zero.

import { strict } from "../core/calls.js";
import { checkInteger } from "../core/checks.js";
import { DTYPES, Kind } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { broadcastPair, checkAxes, range, sameShape, sizeOf } from "../core/shape.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import { broadcast, permute, reshape } from "../primitives/layout.js";
import { product } from "../primitives/matmul.js";
import { mul } from "./binary.js";
import { OVER_VALID_TERMS, reshapeMasked, underMasks } from "./masks.js";
import { promoted } from "./operands.js";
import { throughFloat64 } from "./promotion.js";

const isFloatTensor = (x: TensorLike): x is Tensor => x instanceof Tensor && DTYPES[x.dtype].kind === Kind.float;

/** Operands of a product as tensors. Floats keep their dtypes, since kernels convert them as they read. */
export const asFactors = (op: string, operands: readonly TensorLike[]): readonly Tensor[] =>
  operands.every(isFloatTensor) ? operands : promoted(op, operands);

/** The product of unmasked stacks of matrices that `asFactors` gave, whose leading axes broadcast. */
export function multiplyStacks(a: Tensor, b: Tensor): Tensor {
  if (b.ndim === 2) {
    // One tall product, whose gradient for `b` needs no sum over the stack.
    const rows = a.shape.slice(0, -1);
    return reshape(product(reshape(a, [sizeOf(rows), b.shape[0]]), b), [...rows, b.shape[1]]);
  }
  const batch = broadcastPair(a.shape.slice(0, -2), b.shape.slice(0, -2)) as number[];
  const [left, right] = [a, b].map((x) => broadcast(x, [...batch, ...x.shape.slice(-2)]));
  return product(left, right);
}

/** The same for two matrices or vectors. */
function multiplyMatrices(a: Tensor, b: Tensor): Tensor {
  const y = product(a.ndim > 1 ? a : reshape(a, [1, a.size]), b.ndim > 1 ? b : reshape(b, [b.size, 1]));
  return a.ndim > 1 && b.ndim > 1 ? y : reshape(y, a.ndim > 1 || b.ndim > 1 ? [y.size] : []);
}

/** The matrix product. Leading axes broadcast, and a vector counts as a row on the left and a column on the right. */
export const matmul = /* @__PURE__ */ strict("matmul", (a: TensorLike, b: TensorLike): Tensor => {
  const precise = throughFloat64("matmul", [a, b], matmul);
  if (precise) return precise;
  const [x, y] = asFactors("matmul", [a, b]);
  if (x.ndim === 0 || y.ndim === 0) throw misuse("matmul")`cannot multiply ${x} by ${y}: use mul() for a number`;
  const columns = x.shape[x.ndim - 1];
  const rows = y.shape[Math.max(y.ndim - 2, 0)];
  if (columns !== rows) {
    throw misuse("matmul")`cannot multiply ${x} by ${y}: ${columns} columns, ${rows} rows. Is a transpose missing?`;
  }
  if (x.ndim <= 2 && y.ndim <= 2 && !x.invalid && !y.invalid) return multiplyMatrices(x, y);
  const batch = broadcastPair(x.shape.slice(0, -2), y.shape.slice(0, -2));
  if (!batch) throw misuse("matmul")`cannot multiply ${x} by ${y}: their leading axes do not broadcast`;
  const shape = [...batch, ...x.shape.slice(-2, -1), ...(y.ndim > 1 ? y.shape.slice(-1) : [])];
  return underMasks(OVER_VALID_TERMS, [x, y], (left, right) =>
    reshape(
      multiplyStacks(x.ndim > 1 ? left : reshape(left, [1, rows]), y.ndim > 1 ? right : reshape(right, [rows, 1])),
      shape,
    ),
  );
});

function contractAxes(op: string, x: Tensor, y: Tensor, own: readonly number[], others: readonly number[]): Tensor {
  const sizesOf = (z: Tensor, axes: readonly number[]): number[] => axes.map((axis) => z.shape[axis]);
  if (!sameShape(sizesOf(x, own), sizesOf(y, others))) {
    throw misuse(op)`axes ${own} of ${x} do not match axes ${others} of ${y}`;
  }
  const rows = range(x.ndim).filter((i) => !own.includes(i));
  const columns = range(y.ndim).filter((i) => !others.includes(i));
  const asMatrix = (z: Tensor, down: readonly number[], across: readonly number[]): Tensor =>
    reshape(permute(z, [...down, ...across]), [sizeOf(sizesOf(z, down)), sizeOf(sizesOf(z, across))]);
  return underMasks(OVER_VALID_TERMS, [x, y], (left, right) =>
    reshape(multiplyStacks(asMatrix(left, rows, own), asMatrix(right, others, columns)), [
      ...sizesOf(x, rows),
      ...sizesOf(y, columns),
    ]),
  );
}

/** Sums products over the last `axes` (2) axes of `a` and the first of `b`, or over two lists of axes. */
export const tensordot = /* @__PURE__ */ strict(
  "tensordot",
  (a: TensorLike, b: TensorLike, axes?: number | readonly (number | readonly number[])[]): Tensor => {
    const precise = throughFloat64("tensordot", [a, b], (x, y) => tensordot(x, y, axes));
    if (precise) return precise;
    const [x, y] = asFactors("tensordot", [a, b]);
    if (Array.isArray(axes) && axes.length === 2) {
      const [own, others] = [x, y].map((z, i) => checkAxes("tensordot", [axes[i]].flat(), z));
      return contractAxes("tensordot", x, y, own, others);
    }
    const count = checkInteger("tensordot", "axes, unless it is two lists,", axes ?? 2, 0);
    if (count > Math.min(x.ndim, y.ndim)) throw misuse("tensordot")`${x} and ${y} do not both have ${count} axes`;
    return contractAxes("tensordot", x, y, range(x.ndim).slice(x.ndim - count), range(count));
  },
);

/** NumPy's `dot`: sums products over the last axis of `a` and the last but one of `b`. Nothing is conjugated. */
export const dot = /* @__PURE__ */ strict("dot", (a: TensorLike, b: TensorLike): Tensor => {
  const precise = throughFloat64("dot", [a, b], dot);
  if (precise) return precise;
  const [x, y] = asFactors("dot", [a, b]);
  if (x.ndim === 0 || y.ndim === 0) return mul(x, y);
  if (x.ndim <= 2 && y.ndim <= 2 && x.shape[x.ndim - 1] === y.shape[0]) return matmul(x, y);
  return contractAxes("dot", x, y, [x.ndim - 1], [Math.max(y.ndim - 2, 0)]);
});

/** The matrix of each element of `a` times each element of `b`. */
export const outer = /* @__PURE__ */ strict("outer", (a: TensorLike, b: TensorLike): Tensor => {
  const [x, y] = promoted("outer", [a, b]);
  return mul(reshapeMasked(x, [x.size, 1]), reshapeMasked(y, [y.size]));
});
