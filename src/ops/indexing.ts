import { misuse } from "../core/errors.js";
import { broadcastsTo, type Shape, sameShape } from "../core/shape.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import { broadcast, reshape } from "../primitives/layout.js";
import { replaced, select, selectedShape } from "../primitives/selection.js";
import { entriesAt, viewAt } from "./fast-indexing.js";
import { type Index, planIndex } from "./index-plan.js";
import { filledWith, fullMaskOf, masked, reshapeMasked } from "./masks.js";
import { asDtype, asTensor } from "./operands.js";
import { viewOf } from "./shape.js";
import { where } from "./where.js";

/**
 * NumPy's indexing, with slices as strings. Numbers, slices, `null` and `"..."` give a view; arrays give a copy.
 * @example x.get(0, "1:-1:2", null, "...", [2, 0])
 */
export function get(x: TensorLike, ...index: Index[]): Tensor {
  const source = asTensor("get", x);
  const quick = viewAt("get", source, index) ?? entriesAt(source, index);
  if (quick) return quick;
  // Under a mask of all axes, the places in row-major order are quicker to find than those along each axis.
  const mask = source.ndim > 1 ? loneMaskOf(source, index) : null;
  if (mask?.ndim === source.ndim) return get(reshapeMasked(source, [source.size]), reshapeMasked(mask, [mask.size]));
  const { selection, picks } = planIndex("get", source, index);
  return viewOf(source, (y) => select(y, selection, picks));
}

/** The index, if it is one bool tensor over the first axes. */
export function loneMaskOf(x: Tensor, index: readonly Index[]): Tensor | null {
  const [mask] = index;
  const isLone = index.length === 1 && mask instanceof Tensor && mask.dtype === "bool";
  return isLone && sameShape(mask.shape, x.shape.slice(0, mask.ndim)) ? mask : null;
}

/** The value broadcast to what an index selects. As in NumPy, it may have more axes if those have length 1. */
export function fitted(op: string, value: Tensor, shape: Shape): Tensor {
  const trimmed = value.shape.slice(Math.max(value.ndim - shape.length, 0));
  if (
    !broadcastsTo(trimmed, shape) ||
    !sameShape(
      value.shape.filter((size) => size !== 1),
      trimmed.filter((size) => size !== 1),
    )
  ) {
    throw misuse(op)`the value ${value} does not broadcast to the selected shape ${shape}`;
  }
  return broadcast(reshape(value, trimmed), shape);
}

/** The condition for one value under a mask. That needs no shape that depends on values, so it can be compiled. */
export const alignedTo = (x: Tensor, mask: Tensor): Tensor =>
  reshape(
    filledWith(mask, 0),
    x.shape.map((size, axis) => (axis < mask.ndim ? size : 1)),
  );

/** A new tensor with the entries at an index replaced. Gradients reach both `x` and the value. */
export function withEntries(x: TensorLike, value: TensorLike, ...index: Index[]): Tensor {
  const source = asTensor("with", x);
  const given = asDtype("with", value, source.dtype, source.device);
  const mask = given.ndim === 0 && loneMaskOf(source, index);
  if (mask) return where(alignedTo(source, mask), given, source);
  const { selection, picks } = planIndex("with", source, index);
  const shape = selectedShape(selection, picks);
  const replace = (old: Tensor, values: Tensor): Tensor =>
    replaced(old, selection, picks, fitted("with", values, shape));
  const invalid = (source.invalid || given.invalid) && replace(fullMaskOf(source), fullMaskOf(given));
  return masked(replace(masked(source, null), masked(given, null)), invalid);
}
