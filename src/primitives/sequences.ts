// The primitives that go along an axis in order: counting, running sums and sorting.

import type { Device } from "../core/storage.js";
import { apply } from "../dispatch/apply.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { onHost } from "../engines/launch.js";
import { argsortPlainly, cumsumPlainly } from "../kernels/plain/sequences.js";
import { kernelPrimitive, WITHOUT_INPUTS } from "./define.js";
import { alongAxis } from "./families.js";

/** Counts from 0. */
const iotaPrimitive: Primitive<{ readonly length: number; readonly device: Device }> = /* @__PURE__ */ kernelPrimitive(
  "iota",
  {
    infer: (_, { length }) => [{ shape: [length], dtype: "int32" }],
    device: ({ device }) => device,
    kernel: (_, [y], { length }) =>
      onHost([], [y], () => {
        const { array } = y.storage;
        for (let i = 0; i < length; i++) array[y.offset + i] = i;
      }),
    isConstant: true,
    ...WITHOUT_INPUTS,
  },
);

/** The int32 vector 0, 1, …, length − 1. */
export const iota = (length: number, device: Device): Tensor => apply(iotaPrimitive, [], { length, device })[0];

/** Running sums, from the start of an axis or from its end. */
export const cumsumPrimitive: Primitive<{ readonly axis: number; readonly backward: boolean }> =
  /* @__PURE__ */ alongAxis("cumsum", {
    infer: ([x]) => [x],
    kernel: ([x], [y], { axis, backward }) => onHost([x], [y], () => cumsumPlainly(axis, backward, x, y)),
    gradient: ([dy], { params }) => apply(cumsumPrimitive, [dy as Tensor], { ...params, backward: !params.backward }),
    tangent: ([dx], { params }) => apply(cumsumPrimitive, [dx as Tensor], params),
  });

/** The indices of a stable sort, in which NaN is the largest value. */
export const argsortPrimitive: Primitive<{ readonly axis: number; readonly descending: boolean }> =
  /* @__PURE__ */ alongAxis("argsort", {
    infer: ([{ shape }]) => [{ shape, dtype: "int32" }],
    kernel: ([x], [y], { axis, descending }) => onHost([x], [y], () => argsortPlainly(axis, descending, x, y)),
    isConstant: true,
  });
