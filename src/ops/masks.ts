// Masks are lowered here, above the primitives: to selections, which stop NaN and gradients alike.

import { context } from "../context.js";
import { strict } from "../core/calls.js";
import { isInexact } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { integerRangeOf } from "../core/limits.js";
import { broadcastShapes, type Shape, sameShape } from "../core/shape.js";
import { isContiguous } from "../core/view.js";
import { mayBeDifferentiated } from "../dispatch/no-grad.js";
import { alias, type Tensor, type TensorLike } from "../dispatch/tensor.js";
import { Complex, type Value } from "../formulas/complex.js";
import type { Expr } from "../formulas/expr.js";
import { choose, chooseWhere, not, replaceWhere } from "../primitives/arithmetic.js";
import { broadcastConstant } from "../primitives/constants.js";
import { broadcast, reshape } from "../primitives/layout.js";
import { cast, copy, mapper } from "../primitives/map.js";
import { asDtype, asTensor } from "./operands.js";

/** The same values and history with this mask, or none. */
export function masked(x: Tensor, mask: Tensor | null): Tensor {
  context.watcher?.notice(x);
  return x.invalid === mask ? x : alias(x, mask);
}

/** Throws for a masked tensor, in an op that has no meaning for one. */
export function refuseMask(op: string, x: Tensor): Tensor {
  if (x.invalid) throw misuse(op)`it has no meaning for a masked tensor. Use x.filled(value) to drop the mask.`;
  return x;
}

const either = mapper("logicalOr", (a: Expr, b: Expr) => a.or(b));

/** True where the entry is valid. */
export const validityOf = (x: Tensor): Tensor =>
  x.invalid ? not(x.invalid) : broadcastConstant({ shape: x.shape, dtype: "bool" }, 1, x.device);

/** A tensor's mask, or one that marks nothing. */
export const fullMaskOf = (x: Tensor): Tensor =>
  x.invalid ?? broadcastConstant({ shape: x.shape, dtype: "bool" }, 0, x.device);

/** Marks what any of the masks does. `null` if there is none. */
export function unionOf(masks: readonly (Tensor | null)[], shape: Shape): Tensor | null {
  const union = masks.reduce((a, b) => (a && b && a !== b ? either([a, b]) : (a ?? b)), null);
  return union && broadcast(union, shape);
}

const held = (x: Value): Value =>
  x instanceof Complex ? x.map((part) => part.call("stopGradient")) : x.call("stopGradient");
const blocking = mapper("mask", (x: Value, mask: Expr) => choose(mask, held(x), x));

/** The same values, but no gradient passes where the mask is set. The result may be broadcast to the mask's shape. */
export const stopGradientWhere = (x: Tensor, mask: Tensor): Tensor =>
  isInexact(x.dtype) && mayBeDifferentiated(x) ? blocking([x, mask]) : x;

/** The values with a number for each invalid entry. */
export const filledWith = (x: Tensor, value: number): Tensor => (x.invalid ? replaceWhere(x, x.invalid, value) : x);

/** The values, with each invalid entry at the end of the dtype's range that a "max" or "min" never prefers. */
export function filledForExtreme(x: Tensor, kind: "max" | "min"): Tensor {
  if (!x.invalid || isInexact(x.dtype)) return filledWith(x, kind === "max" ? -Infinity : Infinity);
  const [least, beyond] = x.dtype === "bool" ? [0, 2] : integerRangeOf(x.dtype);
  return filled(x, kind === "max" ? least : BigInt(beyond) - 1n);
}

type Compute = (...operands: Tensor[]) => Tensor;

/** What an op means for operands that have masks. */
export interface MaskRule {
  /** The mask of the result. Unless the result is a view, it shares no memory with that of an operand. */
  maskOf(operands: readonly Tensor[], compute: Compute): Tensor;
  /** An operand as the op sees it: without a mask, and so that no invalid entry reaches a valid result or a gradient. */
  lower(x: Tensor, maskOfResult: Tensor): Tensor;
}

/**
 * Gives an op that knows nothing of masks its meaning for them. An op that is made of public ops needs none.
 * @example underMasks(skipping(0), [x], (terms) => runningSum(terms))
 */
export function underMasks(rule: MaskRule, operands: readonly Tensor[], compute: Compute): Tensor {
  if (!operands.some((x) => x.invalid)) return compute(...operands);
  const mask = rule.maskOf(operands, compute);
  return masked(compute(...operands.map((x) => rule.lower(x, mask))), mask);
}

/** For an op that only moves entries about: their masks move with them. */
const MOVING: MaskRule = {
  maskOf: (operands, move) => move(...operands.map(fullMaskOf)),
  lower: (x) => masked(x, null),
};

/** For an elementwise op: the result is invalid where any of some masks is set, by default the operands' own. */
export const pointwise = (op: string, masks?: readonly (Tensor | null)[]): MaskRule => ({
  maskOf(operands) {
    const given = masks ?? operands.map((x) => x.invalid);
    const union = unionOf(given, broadcastShapes(op, operands)) as Tensor;
    const isOwn = isContiguous(union) && !given.some((mask) => mask?.storage === union.storage);
    return isOwn ? union : copy(union);
  },
  lower: (x, mask) => stopGradientWhere(masked(x, null), mask),
});

/** For an op whose result has the shape of its operand: invalid entries count as `neutral`, and stay invalid. */
export const skipping = (neutral: number): MaskRule => ({
  maskOf: ([x]) => copy(fullMaskOf(x)),
  lower: (x) => filledWith(x, neutral),
});

/** As `skipping`, for the largest or smallest entries so far. */
export const skippingForExtreme = (kind: "max" | "min"): MaskRule => ({
  ...skipping(0),
  lower: (x) => filledForExtreme(x, kind),
});

const isNone = mapper("equal", (count: Expr) => count.equal(0));

/** For an op that is linear in each operand: invalid entries count as 0, and a result with no valid term is invalid. */
export const OVER_VALID_TERMS: MaskRule = {
  maskOf: (operands, contract) => isNone([contract(...operands.map((x) => cast(validityOf(x), "float32")))]),
  lower: (x) => filledWith(x, 0),
};

/** Rearranges a tensor, and its mask in the same way. */
export const rearranged = (x: Tensor, move: (x: Tensor) => Tensor): Tensor =>
  x.invalid ? underMasks(MOVING, [x], move) : move(x);

/** `reshape` for a tensor that may have a mask. */
export const reshapeMasked = (x: Tensor, shape: Shape): Tensor => rearranged(x, (y) => reshape(y, shape));

/** A copy of a mask that a caller gave for `x`. */
export function checkMask(op: string, given: TensorLike, x: Tensor): Tensor {
  const mask = asDtype(op, given, "bool", x.device);
  if (!sameShape(mask.shape, x.shape)) throw misuse(op)`a mask must have the shape of ${x}, got shape ${mask.shape}`;
  if (mask.device !== x.device) throw misuse(op)`the mask is on ${mask.device} and the tensor on ${x.device}`;
  return copy(filledWith(mask, 1));
}

/**
 * A copy with more entries marked invalid, where the mask is true. Those get a gradient of 0.
 * @example x.withMask(x.isnan()).mean()
 */
export const withMask = /* @__PURE__ */ strict("withMask", (x: TensorLike, mask: TensorLike): Tensor => {
  const source = asTensor("withMask", x);
  const union = unionOf([checkMask("withMask", mask, source), source.invalid], source.shape) as Tensor;
  const values = stopGradientWhere(source, union);
  return masked(values === source ? copy(source) : values, union);
});

/** A copy without a mask, with `value` for each invalid entry. */
export const filled = /* @__PURE__ */ strict("filled", (x: TensorLike, value: TensorLike): Tensor => {
  const source = asTensor("filled", x);
  const filler = refuseMask("filled", asDtype("filled", value, source.dtype, source.device));
  const result = chooseWhere(fullMaskOf(source), filler, source);
  if (!sameShape(result.shape, source.shape)) throw misuse("filled")`${filler} does not broadcast to ${source}`;
  return result;
});
