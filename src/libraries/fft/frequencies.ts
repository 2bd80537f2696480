// Which frequency lies where.
import { strict } from "../../core/calls.js";
import { checkInteger, checkNumber } from "../../core/checks.js";
import { getDefaultDtype } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { type Axes, checkAxes, checkShape } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { type Expr, scalar } from "../../formulas/expr.js";
import { asTensor } from "../../ops/operands.js";
import { roll } from "../../ops/repeating.js";
import { cast, mapper } from "../../primitives/map.js";
import { iota } from "../../primitives/sequences.js";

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
export const fftshift = /* @__PURE__ */ strict(
  "fftshift",
  (x: TensorLike, axes?: Axes): Tensor => shifted("fftshift", x, axes, 1),
);
/** The inverse of `fftshift`. */
export const ifftshift = /* @__PURE__ */ strict(
  "ifftshift",
  (x: TensorLike, axes?: Axes): Tensor => shifted("ifftshift", x, axes, -1),
);

/** Entries from the first negative one on lie a whole period lower. */
const frequencyOf = /* @__PURE__ */ mapper("fftfreq", (entry: Expr) => {
  const [i, firstNegative, n, duration] = [entry.cast("float64"), ...[0, 1, 2].map((j) => scalar(j, "float64"))];
  return i.less(firstNegative).select(i, i.sub(n)).div(duration);
});

function frequencies(op: string, n: number, d: number, hasNegatives: boolean): Tensor {
  checkShape(op, [checkInteger(op, "n", n, 1)]);
  if (checkNumber(op, "d", d) === 0) throw misuse(op)`the spacing d must not be 0`;
  const entries = iota(hasNegatives ? n : (n >> 1) + 1, "cpu");
  return cast(frequencyOf([entries], [hasNegatives ? n / 2 : n, n, n * d]), getDefaultDtype());
}

/** The frequency of each entry of a transform of `n` samples that are `d` (1) apart, in the default dtype. */
export const fftfreq = /* @__PURE__ */ strict(
  "fftfreq",
  (n: number, d?: number): Tensor => frequencies("fftfreq", n, d ?? 1, true),
);
/** The same for `rfft`. */
export const rfftfreq = /* @__PURE__ */ strict(
  "rfftfreq",
  (n: number, d?: number): Tensor => frequencies("rfftfreq", n, d ?? 1, false),
);
