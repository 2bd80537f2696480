// Numbers that describe a matrix: its norms, its condition and its rank. And the inner product of vectors.

import { strict } from "../../core/calls.js";
import { checkChoice, checkFlag, checkOptions } from "../../core/checks.js";
import { epsilonOf, realOf, widestOf } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { checkAxis } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { refuseMask } from "../../ops/masks.js";
import { asDtype, converted, promoted } from "../../ops/operands.js";
import { where } from "../../ops/where.js";
import { stopGradient } from "../../primitives/layout.js";
import { cast } from "../../primitives/map.js";
import { asEntry, conjugateOf, sizesOf } from "./algebra.js";
import { eigvalsh } from "./eigen.js";
import { onMatrix, operandsOf } from "./operands.js";
import { singularValues } from "./singular.js";
import { inverseOf } from "./systems.js";

/**
 * "fro" is the root of the sum of squares, and "nuc" the sum of the singular values. 2 is the largest singular value,
 * 1 the largest sum of sizes down a column, and Infinity that along a row. Their negatives are the smallest.
 */
export type MatrixOrder = "fro" | "nuc" | 1 | -1 | 2 | -2 | (number & {});

const ORDERS = ["fro", "nuc", 1, -1, 2, -2, Infinity, -Infinity] as const;

function normOf(op: string, a: Tensor, order: MatrixOrder): Tensor {
  if (order === "fro") return a.norm([-2, -1]);
  const isSpectral = order === "nuc" || Math.abs(order) === 2;
  const sizes = isSpectral ? singularValues(op, a) : a.abs().sum(Math.abs(order) === 1 ? -2 : -1);
  if (order === "nuc" || sizes.shape.at(-1) === 0) return sizes.sum(-1);
  return order > 0 ? sizes.max(-1) : sizes.min(-1);
}

/** The norm of a matrix, by default Frobenius'. */
export function matrixNorm(a: TensorLike, options?: { ord?: MatrixOrder; keepdims?: boolean }): Tensor {
  const op = "matrixNorm";
  const { ord = "fro", keepdims } = checkOptions(op, options, ["ord", "keepdims"]);
  const [norm] = onMatrix(op, a, "any", (x) => [normOf(op, x, checkChoice(op, "ord", ord, ORDERS))]);
  return checkFlag(op, "keepdims", keepdims) ? asEntry(norm) : norm;
}

/**
 * The condition number: the norm of order `p` (2) times that of the inverse, which is Infinity for a singular matrix.
 * Only the orders 2 and −2 take a matrix that is not square.
 */
export function cond(a: TensorLike, options?: { p?: MatrixOrder | null }): Tensor {
  const order = checkChoice("cond", "p", checkOptions("cond", options, ["p"]).p ?? 2, ORDERS);
  const isSpectral = order === 2 || order === -2;
  return onMatrix("cond", a, isSpectral ? "any" : "square", (given) => {
    if (sizesOf(given).includes(0)) throw misuse("cond")`${given} is empty`;
    // The norm of the inverse may be out of range for float32 where the product is not.
    const x = converted(given, widestOf(given.dtype));
    if (isSpectral) {
      const values = singularValues("cond", x);
      const [largest, smallest] = [values.get("...", 0), values.get("...", -1)];
      return [where(largest.equal(0), Infinity, order > 0 ? largest.div(smallest) : smallest.div(largest))];
    }
    const inverse = inverseOf(null, x);
    const isSingular = inverse.isinf().any([-2, -1]);
    const inverseNorm = normOf("cond", where(asEntry(isSingular), 1, inverse), order);
    return [where(isSingular, Infinity, normOf("cond", x, order).mul(inverseNorm))];
  })[0];
}

/** The options of `matrixRank`. */
export interface RankOptions {
  /** Singular values up to this count as 0. */
  tol?: TensorLike | null;
  /** Or those up to this times the largest: by default the dtype's precision times the larger size. */
  rtol?: TensorLike | null;
  /** Whether to read only the lower triangle, of a symmetric or Hermitian matrix. */
  hermitian?: boolean;
}

/** The number of singular values that are not 0 but for rounding, as int32. */
export function matrixRank(a: TensorLike, options?: RankOptions): Tensor {
  const op = "matrixRank";
  const { tol = null, rtol = null, hermitian } = checkOptions(op, options, ["tol", "rtol", "hermitian"]);
  if (tol !== null && rtol !== null) throw misuse(op)`give tol or rtol, not both`;
  const isHermitian = checkFlag(op, "hermitian", hermitian);
  const matrix = stopGradient(operandsOf(op, [a], isHermitian ? "square" : "any").tensors[0]);
  const x = cast(matrix, widestOf(matrix.dtype));
  const values = isHermitian ? eigvalsh(x).abs() : singularValues(op, x);
  const share = rtol ?? epsilonOf(matrix.dtype) * Math.max(...sizesOf(x));
  const given = refuseMask(op, asDtype(op, tol ?? share, realOf(x.dtype), x.device)).unsqueeze(-1);
  const least = tol !== null || values.size === 0 ? given : given.mul(values.max(-1, { keepdims: true }));
  return values.greater(least).sum(-1).astype("int32");
}

/**
 * The inner products of vectors along an axis, by default the last. The first operand is conjugated, the other axes
 * broadcast, and masked entries count as 0.
 */
export const vecdot = /* @__PURE__ */ strict("vecdot", (a: TensorLike, b: TensorLike, axis?: number): Tensor => {
  const [x, y] = promoted("vecdot", [a, b]).map((z) => z.moveaxis(checkAxis("vecdot", axis ?? -1, z), -1));
  if (x.shape.at(-1) !== y.shape.at(-1))
    throw misuse("vecdot")`the vectors have ${x.shape.at(-1)} and ${y.shape.at(-1)} entries`;
  return conjugateOf(x).unsqueeze(-2).matmul(y.unsqueeze(-1)).squeeze([-2, -1]);
});
