// The primitives that only rearrange elements. Most give views.
import { checkSize, range, type Shape, type Spec, sameShape } from "../core/shape.js";
import { broadcastSteps, narrowView, permuteView, relayout, reshapeView, type View } from "../core/view.js";
import { apply } from "../dispatch/apply.js";
import type { Derivatives, Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { copyKernel, mapKernel } from "../kernels/map.js";
import { copy, fillingWith, zerosBeside, zerosFor } from "./map.js";

/** For a primitive of one input: what a rule is when it does the same to the derivative. */
const onFirst =
  <Params>(op: (x: Tensor, params: Params) => Tensor) =>
  ([x]: Derivatives, { params }: { params: Params }): Derivatives => [op(x as Tensor, params)];

const reshapePrimitive: Primitive<Shape> = {
  name: "reshape",
  view(x, shape) {
    const view = sameShape(x.shape, shape) ? x : reshapeView(x, shape);
    return view && [view];
  },
  composite: ([x], shape) => [reshape(copy(x), shape)],
  gradient: ([dy], { inputs }) => [reshape(dy as Tensor, (inputs[0] as Spec).shape)],
  tangent: onFirst(reshape),
  batch: ([x], shape, _, size) => [reshape(x, [size, ...shape])],
};

/** The same elements in row-major order under another shape: a view where that is possible. */
export function reshape(x: Tensor, shape: Shape): Tensor {
  if (sameShape(x.shape, shape)) return x;
  return apply(reshapePrimitive, [x], shape)[0];
}

const permutePrimitive: Primitive<readonly number[]> = {
  name: "transpose",
  view: (x, order) => [permuteView(x, order)],
  gradient: ([dy], { params }) => [permute(dy as Tensor, inverseOrder(params))],
  tangent: onFirst(permute),
  batch: ([x], order) => [permute(x, [0, ...order.map((axis) => axis + 1)])],
};

/** The order of axes that undoes another. */
export const inverseOrder = (order: readonly number[]): number[] => order.map((_, axis) => order.indexOf(axis));

/** A view with the axes in another order. */
export function permute(x: Tensor, order: readonly number[]): Tensor {
  return order.every((axis, i) => axis === i) ? x : apply(permutePrimitive, [x], order)[0];
}

/** A view with one axis in another place. */
export const moveAxis = (x: Tensor, from: number, to: number): Tensor =>
  permute(x, range(x.ndim).toSpliced(from, 1).toSpliced(to, 0, from));

/** A view with the last two axes exchanged. */
export const swapLast = (x: Tensor): Tensor => moveAxis(x, x.ndim - 1, x.ndim - 2);

const broadcastPrimitive: Primitive<Shape> = {
  name: "broadcastTo",
  view: (x, shape) => [relayout(x, shape, broadcastSteps(x, shape))],
  gradient: (cotangents) => cotangents,
  tangent: onFirst(broadcast),
  batch([x], shape, _, size) {
    const aligned = reshape(x, [size, ...Array(shape.length + 1 - x.ndim).fill(1), ...x.shape.slice(1)]);
    return [broadcast(aligned, [size, ...shape])];
  },
};

/** A view that repeats elements to fill a shape. */
export function broadcast(x: Tensor, shape: Shape): Tensor {
  if (sameShape(x.shape, shape)) return x;
  checkSize("broadcastTo", shape);
  return apply(broadcastPrimitive, [x], shape)[0];
}

const holdPrimitive: Primitive<null> = { name: "detach", view: (x) => [x], batch: ([x]) => [hold(x)] };

/** A view through which no derivative passes. */
export const hold = (x: Tensor): Tensor => apply(holdPrimitive, [x], null)[0];

/** Evenly spaced entries along one axis. */
export interface Stretch {
  readonly start: number;
  readonly step: number;
  readonly length: number;
}

/** All of an axis. */
export const wholeAxis = (length: number): Stretch => ({ start: 0, step: 1, length });

/** The part of a view that has these stretches, one for each axis. */
export function sliceView(x: View, stretches: readonly Stretch[]): View {
  const shape = stretches.map(({ length }) => length);
  const start = stretches.reduce((sum, stretch, axis) => sum + stretch.start * x.steps[axis], x.offset);
  const steps = stretches.map(({ step, length }, axis) => (length > 1 ? step : 1) * x.steps[axis]);
  return relayout(x, shape, steps, shape.includes(0) ? x.offset : start);
}

const slicePrimitive: Primitive<readonly Stretch[]> = {
  name: "slice",
  view: (x, stretches) => [sliceView(x, stretches)],
  gradient: ([dy], { params, inputs }) => [
    embed(dy as Tensor, { stretches: params, shape: (inputs[0] as Spec).shape }),
  ],
  tangent: onFirst(slice),
  batch: ([x], stretches, _, size) => [slice(x, [wholeAxis(size), ...stretches])],
};

/** A view of some entries along each axis. */
export function slice(x: Tensor, stretches: readonly Stretch[]): Tensor {
  const isWhole = stretches.every(({ step, length }, axis) => step === 1 && length === x.shape[axis]);
  return isWhole ? x : apply(slicePrimitive, [x], stretches)[0];
}

/** A view of `length` entries along one axis. */
export const narrow = (x: Tensor, axis: number, start: number, length: number, step = 1): Tensor =>
  slice(x, x.shape.map(wholeAxis).with(axis, { start, step, length }));

/** Where `embed` puts its input. */
export interface Embedding {
  readonly shape: Shape;
  readonly stretches: readonly Stretch[];
  /** What is everywhere else; 0 by default. */
  readonly filler?: number;
}

/** Puts its input into a slice of a constant tensor. */
export const embedPrimitive: Primitive<Embedding> = {
  name: "embed",
  infer: ([{ dtype }], { shape }) => [{ shape, dtype }],
  kernel([x], [y], { stretches, filler = 0 }) {
    mapKernel(fillingWith(filler, y.dtype), [], [y]);
    copyKernel(x, sliceView(y, stretches));
  },
  gradient: ([dy], { params }) => [slice(dy as Tensor, params.stretches)],
  tangent: ([dx], { params }) => [embed(dx as Tensor, { ...params, filler: 0 })],
  batch: ([x], { shape, stretches, filler }, _, size) => [
    embed(x, { shape: [size, ...shape], stretches: [wholeAxis(size), ...stretches], filler }),
  ],
};

/** The reverse of `slice`. */
export const embed = (x: Tensor, embedding: Embedding): Tensor => apply(embedPrimitive, [x], embedding)[0];

/** How an axis is divided. */
export interface Partition {
  readonly axis: number;
  readonly lengths: readonly number[];
}

/** Views of the parts. */
export function partViews(whole: View, { axis, lengths }: Partition): View[] {
  let end = 0;
  return lengths.map((length) => {
    end += length;
    return narrowView(whole, axis, length > 0 ? end - length : 0, length);
  });
}

const splitPrimitive: Primitive<Partition> = {
  name: "split",
  view: partViews,
  gradient: (cotangents, { params, outputs }) => [
    join(
      cotangents.map((dy, i) => dy ?? zerosBeside(outputs[i], cotangents)),
      params.axis,
    ),
  ],
  tangent: ([dx], { params }) => cut(dx as Tensor, params.axis, params.lengths),
  batch: ([x], { axis, lengths }) => cut(x, axis + 1, lengths),
};

/** Views of consecutive parts that together cover an axis. */
export const cut = (x: Tensor, axis: number, lengths: readonly number[]): readonly Tensor[] =>
  apply(splitPrimitive, [x], { axis, lengths });

/** Joins its inputs along an axis. */
export const joinPrimitive: Primitive<Partition> = {
  name: "concatenate",
  infer: ([{ shape, dtype }], { axis, lengths }) => [
    {
      shape: shape.with(
        axis,
        lengths.reduce((a, b) => a + b),
      ),
      dtype,
    },
  ],
  kernel(inputs, [y], partition) {
    for (const [i, part] of partViews(y, partition).entries()) copyKernel(inputs[i], part);
  },
  variant: ({ axis }) => axis,
  gradient: ([dy], { params }) => cut(dy as Tensor, params.axis, params.lengths),
  tangent: (tangents, { inputs, params }) => [
    join(
      inputs.map((x, i) => tangents[i] ?? zerosFor(x, x.device)),
      params.axis,
    ),
  ],
  batch: (inputs, { axis }, isBatched, size) => [join(allBatched(inputs, isBatched, size), axis + 1)],
};

/** The reverse of `cut`, for tensors of one dtype. */
export const join = (parts: readonly Tensor[], axis: number): Tensor =>
  apply(joinPrimitive, parts, { axis, lengths: parts.map((x) => x.shape[axis]) })[0];

/** The inputs of a batching rule, each with the batch axis. */
export function allBatched(inputs: readonly Tensor[], isBatched: readonly boolean[], size: number): Tensor[] {
  return inputs.map((x, i) => (isBatched[i] ? x : broadcast(x, [size, ...x.shape])));
}

/** Another tensor for the same view, with a place of its own in the graph. */
export const sameAgain = (x: Tensor): Tensor => apply(reshapePrimitive, [x], x.shape)[0];
