// A complex matrix as a real one of twice the size, in which x + iy is the block [[x, −y], [y, x]]. That keeps sums,
// products and conjugate transposes, and so inverses and Cholesky factors.
import { isComplex } from "../../core/dtype.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { complex } from "../../ops/binary.js";
import { stack } from "../../ops/joining.js";

/** The real form of a stack of complex matrices. */
export function asReal(z: Tensor): Tensor {
  const re = z.real();
  const im = z.imag();
  const [rows, columns] = z.shape.slice(-2);
  const blocks = stack([stack([re, im.neg()], -1), stack([im, re], -1)], -3);
  return blocks.reshape([...z.shape.slice(0, -2), 2 * rows, 2 * columns]);
}

/** Applies a function of real matrices to real or complex ones. */
export function throughReal(matrices: readonly Tensor[], f: (...matrices: Tensor[]) => Tensor): Tensor {
  if (!isComplex(matrices[0].dtype)) return f(...matrices);
  const x = f(...matrices.map(asReal));
  return complex(x.get("...", "::2", "::2"), x.get("...", "1::2", "::2"));
}
