// Cutting an axis into parts, and its reverse.

import { type Partition, partViews } from "../core/slicing.js";
import { apply } from "../dispatch/apply.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { joinKernel } from "../kernels/join.js";
import { zerosBeside, zerosFor } from "./constants.js";
import { kernelPrimitive, viewPrimitive } from "./define.js";
import { allBatched } from "./layout.js";

const splitPrimitive: Primitive<Partition> = /* @__PURE__ */ viewPrimitive("split", {
  view: partViews,
  gradient: (cotangents, { params, outputs }) => [
    join(
      cotangents.map((dy, i) => dy ?? zerosBeside(outputs[i], cotangents)),
      params.axis,
    ),
  ],
  tangent: ([dx], { params }) => cut(dx as Tensor, params.axis, params.lengths),
  batch: ([x], { axis, lengths }) => cut(x, axis + 1, lengths),
});

/** Views of consecutive parts that together cover an axis. */
export const cut = (x: Tensor, axis: number, lengths: readonly number[]): readonly Tensor[] =>
  apply(splitPrimitive, [x], { axis, lengths });

/** Joins its inputs along an axis. */
const joinPrimitive: Primitive<Partition> = /* @__PURE__ */ kernelPrimitive("concatenate", {
  infer([{ shape, dtype }], { axis, lengths }) {
    const length = lengths.reduce((a, b) => a + b);
    return [{ shape: shape.with(axis, length), dtype }];
  },
  kernel: (inputs, [y], partition) => joinKernel(partition, inputs, y),
  gradient: ([dy], { params }) => cut(dy as Tensor, params.axis, params.lengths),
  tangent: (tangents, { inputs, params }) => [
    join(
      inputs.map((x, i) => tangents[i] ?? zerosFor(x, x.device)),
      params.axis,
    ),
  ],
  batch: (inputs, { axis }, isBatched, size) => [join(allBatched(inputs, isBatched, size), axis + 1)],
});

/** The reverse of `cut`, for tensors of one dtype. */
export const join = (parts: readonly Tensor[], axis: number): Tensor =>
  apply(joinPrimitive, parts, { axis, lengths: parts.map((x) => x.shape[axis]) })[0];
