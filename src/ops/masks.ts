// Masks are lowered here, above the primitives: to selections, which stop NaN and gradients alike.
import { context } from "../context.js";
import { strict } from "../core/calls.js";
import { isInexact } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { type Shape, sameShape } from "../core/shape.js";
import { isWatched } from "../dispatch/no-grad.js";
import { alias, type Tensor, type TensorLike } from "../dispatch/tensor.js";
import { Complex, type Value } from "../formulas/complex.js";
import type { Expr } from "../formulas/expr.js";
import { choose, replaceWhere } from "../primitives/arithmetic.js";
import { broadcast, reshape } from "../primitives/layout.js";
import { copy, mapper, spread } from "../primitives/map.js";
import { asDtype, asTensor } from "./operands.js";

/** The same values and history with this mask, or none. */
export function masked(x: Tensor, mask: Tensor | null): Tensor {
  context.tracer?.notice(x);
  return x.invalid === mask ? x : alias(x, mask);
}

/** Throws for a masked tensor, in an op that has no meaning for one. */
export function refuseMask(op: string, x: Tensor): Tensor {
  if (x.invalid) throw misuse(op)`it has no meaning for a masked tensor. Use x.filled(value) to drop the mask.`;
  return x;
}

const either = mapper("logicalOr", (a: Expr, b: Expr) => a.or(b));
const opposite = mapper("logicalNot", (a: Expr) => a.not());

/** True where the entry is valid. */
export const validityOf = (x: Tensor): Tensor =>
  x.invalid ? opposite([x.invalid]) : spread({ shape: x.shape, dtype: "bool" }, 1, x.device);

/** A tensor's mask, or one that marks nothing. */
export const fullMaskOf = (x: Tensor): Tensor => x.invalid ?? spread({ shape: x.shape, dtype: "bool" }, 0, x.device);

/** Marks what any of the masks does. `null` if there is none. */
export function unionOf(masks: readonly (Tensor | null)[], shape: Shape): Tensor | null {
  const union = masks.reduce((a, b) => (a && b && a !== b ? either([a, b]) : (a ?? b)), null);
  return union && broadcast(union, shape);
}

const held = (x: Value): Value => (x instanceof Complex ? x.map((part) => part.call("hold")) : x.call("hold"));
const blocking = mapper("mask", (x: Value, mask: Expr) => choose(mask, held(x), x));

/** The same values, but no gradient passes where the mask is set. The result may be broadcast to the mask's shape. */
export const shielded = (x: Tensor, mask: Tensor): Tensor =>
  isInexact(x.dtype) && isWatched(x) ? blocking([x, mask]) : x;

/** The values with a number for each invalid entry. */
export const filledWith = (x: Tensor, value: number): Tensor => (x.invalid ? replaceWhere(x, x.invalid, value) : x);

/** Rearranges a tensor, and its mask in the same way. */
export function rearranged(x: Tensor, move: (x: Tensor) => Tensor): Tensor {
  return x.invalid ? masked(move(masked(x, null)), move(x.invalid)) : move(x);
}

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
 * The tensor with more entries marked invalid, where the mask is true. Those get a gradient of 0.
 * @example x.withMask(x.isnan()).mean()
 */
export const withMask = /* @__PURE__ */ strict("withMask", (x: TensorLike, mask: TensorLike): Tensor => {
  const source = asTensor("withMask", x);
  const union = unionOf([checkMask("withMask", mask, source), source.invalid], source.shape) as Tensor;
  return masked(shielded(source, union), union);
});

/** Of [x, mask, value]: the value where the mask is set, else x. */
export const substitute = mapper("filled", (x: Value, mask: Expr, value: Value) => choose(mask, value, x));

/** A copy without a mask, with `value` for each invalid entry. */
export const filled = /* @__PURE__ */ strict("filled", (x: TensorLike, value: TensorLike): Tensor => {
  const source = asTensor("filled", x);
  const filler = refuseMask("filled", asDtype("filled", value, source.dtype, source.device));
  const result = substitute([source, fullMaskOf(source), filler]);
  if (!sameShape(result.shape, source.shape)) throw misuse("filled")`${filler} does not broadcast to ${source}`;
  return result;
});
