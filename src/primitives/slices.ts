// Taking evenly spaced entries, and its reverse.

import { type Shape, type Spec, sizeOf } from "../core/shape.js";
import { marginsOf, type Stretch, sliceView, wholeAxis } from "../core/slicing.js";
import { apply } from "../dispatch/apply.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { fillingWith, NO_SCALARS } from "../formulas/mapping.js";
import { copyKernel, mapKernel } from "../kernels/map.js";
import { addition, total } from "./arithmetic.js";
import type { Kernels } from "./catalog.js";
import { kernelPrimitive, viewPrimitive } from "./define.js";
import { allBatched, onFirst } from "./layout.js";

const slicePrimitive: Primitive<readonly Stretch[]> = /* @__PURE__ */ viewPrimitive("slice", {
  view: (x, stretches) => [sliceView(x, stretches)],
  gradient: ([dy], { params, inputs }) => [
    embed(dy as Tensor, { stretches: params, shape: (inputs[0] as Spec).shape }),
  ],
  sumOfReads: (reads, { shape }) =>
    embedAll(
      reads.map(({ cotangent }) => cotangent),
      { shape, places: reads.map(({ params }) => params) },
    ),
  tangent: onFirst(slice),
  batch: ([x], stretches, _, size) => [slice(x, [wholeAxis(size), ...stretches])],
});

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
const embedPrimitive: Primitive<Embedding> = /* @__PURE__ */ kernelPrimitive("embed", {
  infer: ([{ dtype }], { shape }) => [{ shape, dtype }],
  kernel([x], [y], { stretches, filler = 0 }) {
    const isMostly = 2 * sizeOf(x.shape) > sizeOf(y.shape) && stretches.every(({ step }) => step === 1);
    for (const part of isMostly ? marginsOf(y, stretches) : [y]) mapKernel(fillingWith(filler, y.dtype), [], [part]);
    copyKernel(x, sliceView(y, stretches));
  },
  gradient: ([dy], { params }) => [slice(dy as Tensor, params.stretches)],
  tangent: ([dx], { params }) => [embed(dx as Tensor, { ...params, filler: 0 })],
  batch: ([x], { shape, stretches, filler }, _, size) => [
    embed(x, { shape: [size, ...shape], stretches: [wholeAxis(size), ...stretches], filler }),
  ],
});

/** The reverse of `slice`. */
export const embed = (x: Tensor, embedding: Embedding): Tensor => apply(embedPrimitive, [x], embedding)[0];

/** Adds each input into its slice of a tensor of zeros. */
const embedAllPrimitive: Primitive<Kernels["embedAll"]> = /* @__PURE__ */ kernelPrimitive("embedAll", {
  infer: ([{ dtype }], { shape }) => [{ shape, dtype }],
  kernel(inputs, [y], { places }) {
    mapKernel(fillingWith(0, y.dtype), [], [y]);
    for (const [i, stretches] of places.entries()) {
      const part = sliceView(y, stretches);
      mapKernel({ formula: addition(y.dtype), scalars: NO_SCALARS }, [part, inputs[i]], [part]);
    }
  },
  composite: (inputs, { shape, places }) => [
    total(inputs.map((x, i) => embed(x, { shape, stretches: places[i] }))) as Tensor,
  ],
  gradient: ([dy], { params, inputs }) => inputs.map((input, i) => input && slice(dy as Tensor, params.places[i])),
  tangent: (tangents, { params: { shape, places } }) => [
    embedAll(
      tangents.filter((dx) => dx !== null),
      { shape, places: places.filter((_, i) => tangents[i]) },
    ),
  ],
  batch: (inputs, { shape, places }, isBatched, size) => [
    embedAll(allBatched(inputs, isBatched, size), {
      shape: [size, ...shape],
      places: places.map((stretches) => [wholeAxis(size), ...stretches]),
    }),
  ],
});

function embedAll(parts: readonly Tensor[], params: Kernels["embedAll"]): Tensor {
  if (parts.length === 1) return embed(parts[0], { shape: params.shape, stretches: params.places[0] });
  return apply(embedAllPrimitive, parts, params)[0];
}
