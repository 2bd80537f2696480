// The elementwise ops that choose among their operands.
import { strict } from "../core/calls.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import type { Expr } from "../formulas/expr.js";
import { binary, elementwise, type Operand } from "./elementwise.js";
import { type MaskRule, masked, pointwise } from "./masks.js";
import { asDtype, asTensor } from "./operands.js";

/** The result has the mask of the chosen branch, and of the condition. */
function ofChosenBranch(...operands: Operand[]): MaskRule {
  const [unknown, ...masks] = operands.map((x) => (x instanceof Tensor ? x.invalid : null));
  const holds = operands[0] instanceof Tensor ? masked(operands[0], null) : operands[0];
  const chosen = masks.some(Boolean) ? where(holds, masks[0] ?? false, masks[1] ?? false) : null;
  return pointwise("where", [unknown, chosen]);
}

const selector = (name: string): ReturnType<typeof elementwise> =>
  elementwise({
    name,
    conditions: 1,
    real: (holds, a, b) => holds.select(a, b),
    complex: (holds, a, b) => a.where(holds as unknown as Expr, b),
    masks: ofChosenBranch,
  });
const [select, fill] = ["where", "maskedFill"].map(selector);

/**
 * `a` where the condition holds, else `b`. The result has the mask of the chosen branch, and of the condition.
 * @example pb.where(x.greater(0), x, 0)
 */
export const where = strict(
  "where",
  (condition: TensorLike, a: TensorLike, b: TensorLike): Tensor => select(condition, a, b),
);

/** A copy of the same dtype with `value` where the condition holds. All three broadcast. */
export const maskedFill = strict("maskedFill", (x: TensorLike, condition: TensorLike, value: TensorLike): Tensor => {
  const source = asTensor("maskedFill", x);
  return fill(condition, asDtype("maskedFill", value, source.dtype, source.device), source);
});

// On a bound the gradient goes to x, as in PyTorch.
const raise = (x: Expr, low: Expr): Expr => low.isNaN().select(low, x.less(low).select(low, x));
const lower = (x: Expr, high: Expr): Expr => high.isNaN().select(high, x.greater(high).select(high, x));
const atLeast = binary("clip", undefined, raise, undefined, { bounds: [null, "lower"] });
const atMost = binary("clip", undefined, lower, undefined, { bounds: [null, "upper"] });
const between = elementwise({
  name: "clip",
  real: (x, low, high) => lower(raise(x, low), high),
  bounds: [null, "lower", "upper"],
});

/** The elements moved to within bounds, either of which may be `null`. */
export const clip = /* @__PURE__ */ strict(
  "clip",
  (x: TensorLike, min: TensorLike | null, max?: TensorLike | null): Tensor => {
    max ??= null;
    if (min === null || min === undefined) return max === null ? atMost(x, x) : atMost(x, max);
    return max === null ? atLeast(x, min) : between(x, min, max);
  },
);
