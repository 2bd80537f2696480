import { inexactOf } from "../../core/dtype.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { converted, promoted, refuseComplex, workingDtype } from "../../ops/operands.js";

/** An operand that may be left out. */
export type Optional = TensorLike | null | undefined;

/**
 * Promotes the operands that are given to real floats of at least 32 bits, computes, and gives the result the dtype
 * that they promote to. Absent operands arrive as `null`.
 */
export function inFloats(
  op: string,
  operands: readonly Optional[],
  compute: (first: Tensor, ...others: (Tensor | null)[]) => Tensor,
): Tensor {
  const isGiven = (x: Optional, i: number): boolean => i === 0 || (x !== undefined && x !== null);
  const tensors = promoted(op, operands.filter(isGiven) as TensorLike[]);
  const dtype = inexactOf(refuseComplex(op, tensors[0]).dtype);
  const [first, ...others] = operands.map((x, i) =>
    isGiven(x, i) ? converted(tensors.shift() as Tensor, workingDtype(dtype)) : null,
  );
  return converted(compute(first as Tensor, ...others), dtype);
}

/** The operands that are there. */
export const present = (operands: readonly (Tensor | null)[]): Tensor[] => operands.filter((x) => x !== null);
