// The kernel of each primitive, by its name. A fused op that has none here runs as its composite, still on the GPU.
import type { Call } from "../../dispatch/primitive.js";
import type { Mapping } from "../../formulas/mapping.js";
import type { ReduceParams } from "../../kernels/reduce.js";
import type { Gpu } from "../gpu.js";
import { attention, attentionGradient, MOST_HEAD_WIDTH } from "./attention.js";
import { convolution, convolutionGradient } from "./convolution.js";
import { checkIndices, gather, scatter } from "./indexing.js";
import { embed, join, map } from "./map.js";
import { matmul } from "./matmul.js";
import { argReduce, reduce } from "./reduce.js";
import { argsort, cumsum, iota, random } from "./sequences.js";

/** Each queues the work of a call. */
export const KERNELS: Readonly<Record<string, (gpu: Gpu, call: never) => void>> = {
  map: (gpu, { params, inputs, outputs }: Call<Mapping>) => map(gpu, params, inputs, outputs),
  reduce: (gpu, { params, inputs, outputs }: Call<ReduceParams>) => reduce(gpu, params, inputs, outputs[0]),
  concatenate: join,
  "convolution gradient": convolutionGradient,
  "attention gradient": attentionGradient,
  argReduce,
  argsort,
  attention,
  checkIndices,
  convolution,
  cumsum,
  embed,
  gather,
  iota,
  matmul,
  random,
  scatter,
};

/** Whether there is a kernel for a primitive with these inputs. */
export function supports({ primitive: { name }, inputs }: Pick<Call, "primitive" | "inputs">): boolean {
  if (name === "attention") return inputs.slice(0, 3).every(({ shape }) => shape[shape.length - 1] <= MOST_HEAD_WIDTH);
  return name in KERNELS;
}
