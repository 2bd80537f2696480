import type { Device } from "../core/storage.js";
import { apply } from "../dispatch/apply.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import type { Mapping } from "../formulas/mapping.js";
import { iotaKernel } from "../kernels/iota.js";
import type { Kernels } from "./catalog.js";
import { kernelPrimitive, WITHOUT_INPUTS } from "./define.js";

/** Counts from 0. */
const iotaPrimitive: Primitive<Kernels["iota"]> = /* @__PURE__ */ kernelPrimitive("iota", {
  infer: (_, { length, mapping }) => [{ shape: [length], dtype: mapping?.formula.results[0].dtype ?? "int32" }],
  device: ({ device }) => device,
  kernel: (_, [y], { mapping }) => iotaKernel(y, mapping),
  isConstant: true,
  batch: WITHOUT_INPUTS.batch,
});

/** The int32 vector 0, 1, …, length − 1. */
export const iota = (length: number, device: Device): Tensor => apply(iotaPrimitive, [], { length, device })[0];

/** What a mapping makes of 0, 1, …, length − 1 on the CPU, without those being stored. */
export const tabulate = (length: number, mapping: Mapping): Tensor =>
  apply(iotaPrimitive, [], { length, device: "cpu", mapping })[0];
