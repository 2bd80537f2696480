// The GPU's kernel for each primitive.
import type { Call } from "../../dispatch/primitive.js";
import type { DeviceCatalog } from "../../primitives/catalog.js";
import type { Recorder } from "../recorder.js";
import { attention, attentionGradient, MOST_HEAD_WIDTH } from "./attention.js";
import {
  convolution,
  convolutionGradient,
  transposedConvolution,
  transposedConvolutionGradient,
} from "./convolution.js";
import { checkIndices, gather, pick, replace, scatter } from "./indexing.js";
import { map } from "./map.js";
import { matmul } from "./matmul.js";
import { normalize, normalizeGradient } from "./normalize.js";
import { concatenate, embed, mosaic } from "./pieces.js";
import { pooling, poolingGradient } from "./pooling.js";
import { dequantize, quantizedLinear, quantizedLinearGradient } from "./quantized.js";
import { argReduce, reduce } from "./reduce.js";
import { argsort, cumsum, iota, random } from "./sequences.js";
import { crossEntropy, crossEntropyGradient, softmax, softmaxGradient } from "./softmax.js";

/** Lists the dispatches of a call. */
type GpuKernel<Params> = (gpu: Recorder, call: Call<Params>) => void;

/** With `null`, the primitive runs as its composite, still on the GPU, or is refused if it has none. */
const KERNELS: { readonly [Name in keyof DeviceCatalog]: GpuKernel<DeviceCatalog[Name]> | null } = {
  map: (gpu, { params, inputs, outputs }) => map(gpu, params, inputs, outputs),
  reduce: (gpu, { params, inputs, outputs }) => reduce(gpu, params, inputs, outputs[0]),
  argReduce,

  matmul,
  dequantize,
  correlate: null,

  concatenate,
  mosaic,
  embed,
  embedAll: null,

  checkIndices,
  gather,
  scatter,
  pick,
  replace,

  iota,
  cumsum,
  scan: null,

  argsort,
  sort: null,
  topk: null,
  searchsorted: null,

  // The host gives its numbers, which are then written to the device.
  effect: () => {},
  check: null,
  random,

  softmax: softmax(false),
  "softmax gradient": softmaxGradient(false),
  logSoftmax: softmax(true),
  "logSoftmax gradient": softmaxGradient(true),
  crossEntropy,
  "crossEntropy gradient": crossEntropyGradient,

  normalize,
  "normalize gradient": normalizeGradient,

  attention,
  "attention gradient": attentionGradient,
  quantizedLinear,
  "quantizedLinear gradient": quantizedLinearGradient,

  convolution,
  "convolution gradient": convolutionGradient,
  "transposed convolution": transposedConvolution,
  "transposed convolution gradient": transposedConvolutionGradient,
  pooling,
  "pooling gradient": poolingGradient,
};

/** The kernel for a primitive with these inputs, if there is one. */
export function kernelOf({
  primitive: { name },
  inputs,
}: Pick<Call, "primitive" | "inputs">): GpuKernel<unknown> | null {
  const isTooWide = ({ shape }: Call["inputs"][number]): boolean => shape[shape.length - 1] > MOST_HEAD_WIDTH;
  if (name === "attention" && inputs.slice(0, 3).some(isTooWide)) return null;
  // A primitive is defined under its name in the catalog, which gives both it and its kernel their parameters.
  return ((KERNELS as Record<string, GpuKernel<never> | null>)[name] as GpuKernel<unknown> | undefined) ?? null;
}
