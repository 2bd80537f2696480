// Ops that give the same elements another shape. Most return views.
import { strict } from "../core/calls.js";
import { checkFlag, checkOptions } from "../core/checks.js";
import { misuse } from "../core/errors.js";
import { type Axes, broadcastsTo, checkAxes, checkAxis, checkShape, range, type Shape, sizeOf } from "../core/shape.js";
import { wholeAxis } from "../core/slicing.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { takeChecked } from "../primitives/indexing.js";
import * as layout from "../primitives/layout.js";
import { slice } from "../primitives/slices.js";
import { masked, rearranged, validityOf } from "./masks.js";
import { asTensor } from "./operands.js";
import { nonzero } from "./take.js";

/** Rearranges an operand and its mask. The result is never the operand itself, whose name and mask are its own. */
export function viewOf(x: Tensor, move: (x: Tensor) => Tensor): Tensor {
  const y = rearranged(x, move);
  return y === x ? masked(layout.identityView(x), x.invalid) : y;
}

const reshaped = (x: Tensor, shape: Shape): Tensor => viewOf(x, (y) => layout.reshape(y, shape));
const permuted = (x: Tensor, order: readonly number[]): Tensor => viewOf(x, (y) => layout.permute(y, order));

/** The elements in row-major order under another shape, in which one size may be -1. A view where that is possible. */
export function reshape(x: TensorLike, ...shape: readonly number[] | readonly [Shape]): Tensor {
  const source = asTensor("reshape", x);
  const sizes = (shape.length === 1 && Array.isArray(shape[0]) ? shape[0] : shape) as Shape;
  const free = sizes.indexOf(-1);
  if (free !== sizes.lastIndexOf(-1)) throw misuse("reshape")`only one size may be -1, got ${sizes}`;
  const known = checkShape("reshape", free < 0 ? sizes : sizes.with(free, 1));
  const rest = source.size / sizeOf(known);
  if (free < 0 ? sizeOf(known) !== source.size : !Number.isInteger(rest)) {
    throw misuse("reshape")`the ${source.size} elements of ${source} do not make shape ${sizes}`;
  }
  return reshaped(source, free < 0 ? known : known.with(free, rest));
}

/** The elements as a vector. With `applyMask`, only the valid ones. */
export const flatten = /* @__PURE__ */ strict("flatten", (x: TensorLike, options?: { applyMask?: boolean }): Tensor => {
  const source = asTensor("flatten", x);
  if (typeof options === "number")
    throw misuse("flatten")`it joins all axes. To keep the first, use reshape(x.shape[0], -1).`;
  const applyMask = checkFlag("flatten", "applyMask", checkOptions("flatten", options, ["applyMask"]).applyMask);
  const flat = reshaped(source, [source.size]);
  return applyMask && flat.invalid ? takeChecked(masked(flat, null), nonzero(validityOf(flat))[0], 0) : flat;
});

/** The gradient as a vector. With `applyMask`, only that of the valid entries. */
export function gradFlatten(x: Tensor, options?: { applyMask?: boolean }): Tensor {
  if (!x.grad) throw misuse("gradFlatten")`${x} does not require a gradient`;
  return masked(flatten(masked(x.grad, x.invalid), options), null);
}

/** A view with the axes in the given order, or reversed. */
export function transpose(x: TensorLike, permutation?: readonly number[] | null, ...others: []): Tensor {
  const source = asTensor("transpose", x);
  const given = permutation ?? range(source.ndim).reverse();
  if (!Array.isArray(given) || others.some((other) => other !== undefined)) {
    throw misuse("transpose")`expected an array of all axes, such as [1, 0]. To exchange two axes, use swapaxes(a, b).`;
  }
  const order = permutation ? checkAxes("transpose", given, source) : given;
  if (order.length !== source.ndim) throw misuse("transpose")`${permutation} does not list every axis of ${source}`;
  return permuted(source, order);
}

/** A view with two axes exchanged. */
export const swapaxes = /* @__PURE__ */ strict("swapaxes", (x: TensorLike, a: number, b: number): Tensor => {
  const source = asTensor("swapaxes", x);
  const [first, second] = [a, b].map((axis) => checkAxis("swapaxes", axis, source));
  return permuted(source, range(source.ndim).with(first, second).with(second, first));
});

/** A view with some axes in new places, and the others in their order. */
export const moveaxis = /* @__PURE__ */ strict(
  "moveaxis",
  (x: TensorLike, from: number | readonly number[], to: number | readonly number[]): Tensor => {
    const source = asTensor("moveaxis", x);
    const [sources, targets] = [from, to].map((axes) => checkAxes("moveaxis", [axes].flat(), source));
    if (sources.length !== targets.length) throw misuse("moveaxis")`${from} and ${to} differ in length`;
    const others = range(source.ndim).filter((axis) => !sources.includes(axis));
    return permuted(
      source,
      range(source.ndim).map((axis) => sources[targets.indexOf(axis)] ?? (others.shift() as number)),
    );
  },
);

/** A view without the given axes of length 1, or without all of them. */
export const squeeze = /* @__PURE__ */ strict("squeeze", (x: TensorLike, axis?: Axes): Tensor => {
  const source = asTensor("squeeze", x);
  const axes = checkAxes("squeeze", axis, source);
  if (axis !== undefined && axis !== null && axes.some((i) => source.shape[i] !== 1)) {
    throw misuse("squeeze")`axis ${axis} of ${source} does not have length 1`;
  }
  return reshaped(
    source,
    source.shape.filter((length, i) => length !== 1 || !axes.includes(i)),
  );
});

/** A view with a new axis of length 1. */
export const unsqueeze = /* @__PURE__ */ strict("unsqueeze", (x: TensorLike, axis: number): Tensor => {
  const source = asTensor("unsqueeze", x);
  const place = checkAxis("unsqueeze", axis, source, source.ndim + 1);
  return reshaped(source, checkShape("unsqueeze", source.shape.toSpliced(place, 0, 1)));
});

/** A view that repeats elements to fill a shape. It cannot be written. */
export const broadcastTo = /* @__PURE__ */ strict("broadcastTo", (x: TensorLike, shape: Shape): Tensor => {
  const source = asTensor("broadcastTo", x);
  const target = checkShape("broadcastTo", shape);
  if (!broadcastsTo(source.shape, target)) throw misuse("broadcastTo")`${source} does not broadcast to ${target}`;
  return viewOf(source, (y) => layout.broadcast(y, target));
});

/** A view with the given axes reversed, or all of them. */
export const flip = /* @__PURE__ */ strict("flip", (x: TensorLike, axis?: Axes): Tensor => {
  const source = asTensor("flip", x);
  const axes = checkAxes("flip", axis, source);
  const stretches = source.shape.map((length, i) =>
    axes.includes(i) ? { start: length - 1, step: -1, length } : wholeAxis(length),
  );
  return viewOf(source, (y) => slice(y, stretches));
});
