import { strict } from "../core/calls.js";
import { misuse } from "../core/errors.js";
import { broadcastsTo } from "../core/shape.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import type { Expr } from "../formulas/expr.js";
import { binary, elementwise } from "./elementwise.js";
import { masked, shielded, unionOf } from "./masks.js";
import { asDtype, asTensor } from "./operands.js";

const select = elementwise({
  name: "where",
  conditions: 1,
  real: (holds, a, b) => holds.select(a, b),
  complex: (holds, a, b) => a.where(holds as unknown as Expr, b),
});

/**
 * `a` where the condition holds, else `b`. The result has the mask of the chosen branch, and of the condition.
 * @example pb.where(x.greater(0), x, 0)
 */
export const where = /* @__PURE__ */ strict("where", (condition: TensorLike, a: TensorLike, b: TensorLike): Tensor => {
  const operands = [condition, a, b];
  const [unknown, ...masks] = operands.map((x) => (x instanceof Tensor ? x.invalid : null));
  if (!unknown && !masks.some(Boolean)) return select(...operands);
  const [holds, ...branches] = operands.map((x) => (x instanceof Tensor ? masked(x, null) : x));
  const result = select(holds, ...branches);
  const chosen = masks.some(Boolean) ? select(holds, ...masks.map((mask) => mask ?? false)) : null;
  const mask = unionOf([unknown, chosen], result.shape) as Tensor;
  return masked(shielded(result, mask), mask);
});

/** A copy with `value` where the condition holds. */
export const maskedFill = /* @__PURE__ */ strict(
  "maskedFill",
  (x: TensorLike, condition: TensorLike, value: TensorLike): Tensor => {
    const source = asTensor("maskedFill", x);
    const holds = asDtype("maskedFill", condition, "bool", source.device);
    const filler = asDtype("maskedFill", value, source.dtype, source.device);
    if (![holds, filler].every(({ shape }) => broadcastsTo(shape, source.shape))) {
      throw misuse("maskedFill")`the condition ${holds} and the value ${filler} must broadcast to ${source}`;
    }
    return where(holds, filler, source);
  },
);

// On a bound the gradient goes to x, as in PyTorch.
const raise = (x: Expr, low: Expr): Expr => x.less(low).or(low.isNaN()).select(low, x);
const lower = (x: Expr, high: Expr): Expr => x.greater(high).or(high.isNaN()).select(high, x);
const [atLeast, atMost] = [raise, lower].map((limit) => binary("clip", undefined, limit));
const between = elementwise({ name: "clip", real: (x, low, high) => lower(raise(x, low), high) });

/** The elements moved to within bounds, either of which may be `null`. */
export const clip = /* @__PURE__ */ strict(
  "clip",
  (x: TensorLike, min: TensorLike | null, max?: TensorLike | null): Tensor => {
    max ??= null;
    if (min === null || min === undefined) return max === null ? atMost(x, x) : atMost(x, max);
    return max === null ? atLeast(x, min) : between(x, min, max);
  },
);
