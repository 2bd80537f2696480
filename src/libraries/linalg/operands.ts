// What the functions of linear algebra make of their arguments.
import { complexOf, type DType, inexactOf, isComplex, isInexact, realOf, widestOf } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { broadcastPair } from "../../core/shape.js";
import { Tensor, type TensorLike } from "../../dispatch/tensor.js";
import { refuseMask } from "../../ops/masks.js";
import "../../ops/methods.js";
import { asDtype, converted, promoted, workingDtype } from "../../ops/operands.js";
import { broadcast, reshape } from "../../primitives/layout.js";
import { cast } from "../../primitives/map.js";

/** Checked operands, and the way back from them. */
export interface Operands {
  /** Floats of one dtype, of at least 32 bits. */
  readonly tensors: readonly Tensor[];
  /** That of real results, or of complex ones for complex operands. */
  readonly dtype: DType;
}

/** Throws unless a tensor is a matrix or a stack of them, without a mask. */
export function checkMatrix(op: string, a: Tensor, form: "square" | "any"): Tensor {
  const { shape, ndim } = refuseMask(op, a);
  if (ndim >= 2 && (form === "any" || shape[ndim - 1] === shape[ndim - 2])) return a;
  throw misuse(op)`expected a ${form === "square" ? "square " : ""}matrix or a stack of them, got ${a}`;
}

const isIntegral = (x: TensorLike): boolean => x instanceof Tensor && !isInexact(x.dtype);

/** The first operand must be a matrix or a stack of them. Integers become float64, which holds them exactly. */
export function operandsOf(op: string, given: readonly TensorLike[], form: "square" | "any"): Operands {
  const common = promoted(op, given);
  checkMatrix(op, common[0], form);
  const dtype = workingDtype(inexactOf(common[0].dtype));
  const isWidened = !isInexact(common[0].dtype) || given.some(isIntegral);
  const tensors = common.map((x, i) =>
    refuseMask(op, isWidened ? asDtype(op, given[i], widestOf(dtype), x.device) : converted(x, dtype)),
  );
  return { tensors, dtype };
}

/** A result with the precision that the operands had. */
export const rounded = (x: Tensor, { dtype }: Operands): Tensor =>
  cast(x, isComplex(x.dtype) ? complexOf(dtype) : realOf(dtype));

/** A function of one stack of matrices, with its checks and the rounding of its results. */
export function onMatrix<const Results extends readonly Tensor[]>(
  op: string,
  a: TensorLike,
  form: "square" | "any",
  f: (a: Tensor) => Results,
): { -readonly [I in keyof Results]: Tensor } {
  const operands = operandsOf(op, [a], form);
  return f(operands.tensors[0]).map((x) => rounded(x, operands)) as { -readonly [I in keyof Results]: Tensor };
}

/** A matrix and a right-hand side as stacks with equal leading axes. As in NumPy, `b` is a vector only if it has one axis. */
export function alignSides(op: string, a: Tensor, b: Tensor): [a: Tensor, b: Tensor] {
  const sides = b.ndim === 1 ? reshape(b, [b.size, 1]) : b;
  const batch = broadcastPair(a.shape.slice(0, -2), sides.shape.slice(0, -2));
  if (!batch || sides.shape[sides.ndim - 2] !== a.shape[a.ndim - 2]) {
    throw misuse(op)`the right-hand side ${b} does not match the matrix ${a}`;
  }
  if (batch.length === 0) return [a, sides];
  return [broadcast(a, batch.concat(a.shape.slice(-2))), broadcast(sides, batch.concat(sides.shape.slice(-2)))];
}

/** A solution as a vector again, if the right-hand side was one. */
export const shapedLike = (b: Tensor, x: Tensor): Tensor => (b.ndim === 1 ? reshape(x, x.shape.slice(0, -1)) : x);
