import type { Device } from "../core/storage.js";
import { apply } from "../dispatch/apply.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { iotaKernel } from "../kernels/iota.js";
import type { Kernels } from "./catalog.js";
import { kernelPrimitive, WITHOUT_INPUTS } from "./define.js";

/** Counts from 0. */
const iotaPrimitive: Primitive<Kernels["iota"]> = /* @__PURE__ */ kernelPrimitive("iota", {
  infer: (_, { length }) => [{ shape: [length], dtype: "int32" }],
  device: ({ device }) => device,
  kernel: (_, [y]) => iotaKernel(y),
  isConstant: true,
  batch: WITHOUT_INPUTS.batch,
});

/** The int32 vector 0, 1, …, length − 1. */
export const iota = (length: number, device: Device): Tensor => apply(iotaPrimitive, [], { length, device })[0];
