// Which frequency lies where.
import { checkInteger, checkNumber } from "../../core/checks.js";
import { getDefaultDtype } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { type Axes, checkAxes, checkShape } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { tensor } from "../../ops/creation.js";
import { roll } from "../../ops/joining.js";
import { asTensor } from "../../ops/operands.js";

function shifted(op: string, given: TensorLike, chosen: Axes | undefined, direction: number): Tensor {
  const x = asTensor(op, given);
  const axes = checkAxes(op, chosen, x);
  return roll(
    x,
    axes.map((axis) => direction * (x.shape[axis] >> 1)),
    axes,
  );
}

/** Moves frequency 0 to the middle of the given axes, or of all. */
export const fftshift = (x: TensorLike, axes?: Axes): Tensor => shifted("fftshift", x, axes, 1);
/** The inverse of `fftshift`. */
export const ifftshift = (x: TensorLike, axes?: Axes): Tensor => shifted("ifftshift", x, axes, -1);

/** The frequency of each entry of a transform of `n` samples that are `d` apart, in the default dtype. */
export function fftfreq(n: number, d = 1): Tensor {
  checkShape("fftfreq", [checkInteger("fftfreq", "n", n, 1)]);
  if (checkNumber("fftfreq", "d", d) === 0) throw misuse("fftfreq")`the spacing d must not be 0`;
  return tensor(
    Float64Array.from({ length: n }, (_, i) => (2 * i < n ? i : i - n) / (n * d)),
    { dtype: getDefaultDtype() },
  );
}
