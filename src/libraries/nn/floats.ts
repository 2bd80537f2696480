import { inexactOf } from "../../core/dtype.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { converted, promoted, refuseComplex, workingDtype } from "../../ops/operands.js";
import { computingDtype } from "../../ops/promotion.js";

/** An operand that may be left out. */
export type Optional = TensorLike | null | undefined;

type Compute = (first: Tensor, ...others: (Tensor | null)[]) => Tensor;

/** As `inFloats`, but the first operand stays a 16-bit float if it is one, for kernels that convert it themselves. */
export function besideFloats(op: string, operands: readonly Optional[], compute: Compute): Tensor {
  const isGiven = (x: Optional, i: number): boolean => i === 0 || (x !== undefined && x !== null);
  const tensors = promoted(op, operands.filter(isGiven) as TensorLike[]);
  const dtype = inexactOf(refuseComplex(op, tensors[0]).dtype);
  const first = tensors.shift() as Tensor;
  const working = computingDtype(dtype, [first.dtype], first.device);
  const others = operands.slice(1).map((x) => (isGiven(x, 1) ? converted(tensors.shift() as Tensor, working) : null));
  return converted(compute(first.dtype === dtype ? first : converted(first, working), ...others), dtype);
}

/**
 * Promotes the operands that are given to real floats of at least 32 bits, computes, and gives the result the dtype
 * that they promote to. Absent operands arrive as `null`.
 */
export const inFloats = (op: string, operands: readonly Optional[], compute: Compute): Tensor =>
  besideFloats(op, operands, (first, ...others) => compute(converted(first, workingDtype(first.dtype)), ...others));

/** The operands that are there. */
export const present = (operands: readonly (Tensor | null)[]): Tensor[] => operands.filter((x) => x !== null);
