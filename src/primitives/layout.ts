// The primitives that give all the elements another layout.

import { checkSize, range, type Shape, type Spec, sameShape } from "../core/shape.js";
import { broadcastView, permuteView, reshapeView } from "../core/view.js";
import { apply } from "../dispatch/apply.js";
import type { Derivatives, Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { viewPrimitive } from "./define.js";
import { copy } from "./map.js";

/** For a primitive of one input: what a rule is when it does the same to the derivative. */
export const onFirst =
  <Params>(op: (x: Tensor, params: Params) => Tensor) =>
  ([x]: Derivatives, { params }: { params: Params }): Derivatives => [op(x as Tensor, params)];

/** Gives the same elements in the same order under another shape. */
export const reshapePrimitive: Primitive<Shape> = /* @__PURE__ */ viewPrimitive("reshape", {
  view(x, shape) {
    const view = sameShape(x.shape, shape) ? x : reshapeView(x, shape);
    return view && [view];
  },
  composite: ([x], shape) => [reshape(copy(x), shape)],
  gradient: ([dy], { inputs }) => [reshape(dy as Tensor, (inputs[0] as Spec).shape)],
  tangent: onFirst(reshape),
  batch: ([x], shape, _, size) => [reshape(x, [size, ...shape])],
});

/** The same elements in row-major order under another shape: a view where that is possible. */
export function reshape(x: Tensor, shape: Shape): Tensor {
  if (sameShape(x.shape, shape)) return x;
  return apply(reshapePrimitive, [x], shape)[0];
}

/** `reshape` inside an op. No program can ask for its gradient, so the gradient of a few entries skips forming it. */
export function internalReshape(x: Tensor, shape: Shape): Tensor {
  const y = reshape(x, shape);
  if (y !== x && y.variable) y.variable.isInternal = true;
  return y;
}

const permutePrimitive: Primitive<readonly number[]> = /* @__PURE__ */ viewPrimitive("transpose", {
  view: (x, order) => [permuteView(x, order)],
  gradient: ([dy], { params }) => [permute(dy as Tensor, inverseOrder(params))],
  tangent: onFirst(permute),
  batch: ([x], order) => [permute(x, [0, ...order.map((axis) => axis + 1)])],
});

/** The order of axes that undoes another. */
const inverseOrder = (order: readonly number[]): number[] => order.map((_, axis) => order.indexOf(axis));

/** A view with the axes in another order. */
export function permute(x: Tensor, order: readonly number[]): Tensor {
  return order.every((axis, i) => axis === i) ? x : apply(permutePrimitive, [x], order)[0];
}

/** A view with one axis in another place. */
export const moveAxis = (x: Tensor, from: number, to: number): Tensor =>
  permute(x, range(x.ndim).toSpliced(from, 1).toSpliced(to, 0, from));

/** A view with the last two axes exchanged. */
export const swapLast = (x: Tensor): Tensor => moveAxis(x, x.ndim - 1, x.ndim - 2);

const broadcastPrimitive: Primitive<Shape> = /* @__PURE__ */ viewPrimitive("broadcastTo", {
  view: (x, shape) => [broadcastView(x, shape)],
  gradient: (cotangents) => cotangents,
  tangent: onFirst(broadcast),
  batch: ([x], shape, _, size, vmap) => [broadcast(vmap.withEntryRank(x, shape.length), [size, ...shape])],
});

/** A view that repeats elements to fill a shape. */
export function broadcast(x: Tensor, shape: Shape): Tensor {
  if (sameShape(x.shape, shape)) return x;
  checkSize("broadcastTo", shape);
  return apply(broadcastPrimitive, [x], shape)[0];
}

/** The identity, through which no derivative passes. */
export const stopGradientPrimitive: Primitive<null> = /* @__PURE__ */ viewPrimitive("detach", {
  view: (x) => [x],
  isConstant: true,
  batch: ([x]) => [stopGradient(x)],
});

/** A view through which no derivative passes. */
export const stopGradient = (x: Tensor): Tensor => apply(stopGradientPrimitive, [x], null)[0];

/** Another tensor for the same view, with a place of its own in the graph. */
export const identityView = (x: Tensor): Tensor => apply(reshapePrimitive, [x], x.shape)[0];

/** The inputs of a batching rule, each with the batch axis. */
export function allBatched(inputs: readonly Tensor[], isBatched: readonly boolean[], size: number): Tensor[] {
  return inputs.map((x, i) => (isBatched[i] ? x : broadcast(x, [size, ...x.shape])));
}
