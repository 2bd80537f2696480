// The GPU's kernel for each primitive.
import type { Call } from "../../dispatch/primitive.js";
import type { DeviceCatalog } from "../../primitives/catalog.js";
import type { Gpu } from "../gpu.js";
import { attention, attentionGradient, MOST_HEAD_WIDTH } from "./attention.js";
import { convolution, convolutionGradient } from "./convolution.js";
import { checkIndices, gather, scatter } from "./indexing.js";
import { embed, join, map, mosaic } from "./map.js";
import { matmul } from "./matmul.js";
import { argReduce, reduce } from "./reduce.js";
import { argsort, cumsum, iota, random } from "./sequences.js";

/** Queues the work of a call. */
type GpuKernel<Params> = (gpu: Gpu, call: Call<Params>) => void;

/** With `null`, the primitive runs as its composite, still on the GPU, or is refused if it has none. */
const KERNELS: { readonly [Name in keyof DeviceCatalog]: GpuKernel<DeviceCatalog[Name]> | null } = {
  map: (gpu, { params, inputs, outputs }) => map(gpu, params, inputs, outputs),
  reduce: (gpu, { params, inputs, outputs }) => reduce(gpu, params, inputs, outputs[0]),
  argReduce,

  matmul,
  dequantize: null,
  correlate: null,

  concatenate: join,
  mosaic,
  embed,
  embedAll: null,

  checkIndices,
  gather,
  scatter,
  pick: null,
  replace: null,

  iota,
  cumsum,
  scan: null,

  argsort,
  sort: null,
  topk: null,
  searchsorted: null,

  effect(gpu, { outputs: [y], params: { dtype, compute, subject } }) {
    gpu.write(y.storage, dtype === "int32" ? Int32Array.from(compute(subject)) : Float32Array.from(compute(subject)));
  },
  check: null,
  random,

  softmax: null,
  "softmax gradient": null,
  logSoftmax: null,
  "logSoftmax gradient": null,
  crossEntropy: null,
  "crossEntropy gradient": null,

  normalize: null,
  "normalize gradient": null,

  attention,
  "attention gradient": attentionGradient,
  quantizedLinear: null,
  "quantizedLinear gradient": null,

  convolution,
  "convolution gradient": convolutionGradient,
  "transposed convolution": null,
  "transposed convolution gradient": null,
  pooling: null,
  "pooling gradient": null,
};

/** The kernel for a primitive with these inputs, if there is one. */
export function kernelOf({
  primitive: { name },
  inputs,
}: Pick<Call, "primitive" | "inputs">): GpuKernel<unknown> | null {
  const isTooWide = ({ shape }: Call["inputs"][number]): boolean => shape[shape.length - 1] > MOST_HEAD_WIDTH;
  if (name === "attention" && inputs.slice(0, 3).some(isTooWide)) return null;
  // A primitive is defined under its name in the catalog, which gives both it and its kernel their parameters.
  return (KERNELS as Record<string, GpuKernel<never> | null>)[name] as GpuKernel<unknown> | null;
}
