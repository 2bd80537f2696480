// Scaled dot-product attention. Scores exist for one strip of queries at a time, in local memory, and the backward
// pass computes them again: so memory grows with the length of the sequences, not with its square.
import { DTYPES, type DType, type LaneType } from "../../core/dtype.js";
import { roundUp, sizeOf } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch, temporary } from "../../engines/launch.js";
import { storedAs } from "../../language/ir.js";
import { copyKernel } from "../map.js";
import { leadOf } from "../matmul/lookahead.js";
import { packedSize } from "../matmul/pack.js";
import { copyOfStack, orderOf, rowMajor, stackArguments } from "../matmul/stack.js";
import { buildBackward } from "./backward.js";
import { BLOCK_ROWS, buildForward } from "./forward.js";
import type { Name, Variant } from "./head.js";
import { findRuns, KEY_BLOCK, STRIP_ROWS } from "./runs.js";

/** How scores become weights. */
export interface Attending {
  readonly scale: number;
  readonly isCausal: boolean;
  /** Where this is above 0, the last input is the key of the draw that drops weights. */
  readonly dropoutP: number;
}

/** Up to this many queries do not repay a packed copy of the keys. */
const FEW_QUERIES = 4;

/** The dtype that attention computes in, and keeps its statistics in. */
export const attentionLaneType = (dtype: DType): LaneType => (dtype === "float64" ? dtype : "float32");

/** The inputs by name: queries, keys and values, then a mask and the key of a draw where there are such. */
export function attentionInputs<T>(
  inputs: readonly T[],
  { dropoutP }: Attending,
): { q: T; k: T; v: T; mask?: T; dropoutKey?: T } {
  const [q, k, v, mask] = dropoutP > 0 ? inputs.slice(0, -1) : inputs;
  return { q, k, v, mask, dropoutKey: dropoutP > 0 ? inputs[inputs.length - 1] : undefined };
}

type Matrices = Partial<Record<Name, View>>;

function launchHeads(
  pass: "forward" | "backward",
  attending: Attending,
  inputs: readonly View[],
  read: Matrices,
  written: Matrices,
): void {
  const { scale, isCausal, dropoutP } = attending;
  const { q, v, mask, dropoutKey } = attentionInputs(inputs, attending);
  const [[queries, depth], [keys, width]] = [q.shape.slice(-2), v.shape.slice(-2)];
  const heads = sizeOf(q.shape.slice(0, -2));
  const named = Object.entries({ ...read, ...written, ...(mask && { mask, runs: findRuns(mask) }) }) as [Name, View][];
  const packsKeys = pass === "backward" || queries > FEW_QUERIES;
  const variant: Variant = {
    views: named.map(([name, view]) => ({
      name,
      type: storedAs(view.dtype),
      order: orderOf(view),
      isWritten: name in written,
    })),
    batchRank: q.shape.length - 2,
    isCausal,
    drops: dropoutP > 0,
    isWide: Math.min(depth, width) >= 64,
    packsKeys,
  };
  const build = pass === "forward" ? buildForward : buildBackward;
  const kernel = kernelFor(`attention ${pass}`, attentionLaneType(q.dtype), JSON.stringify(variant), (k) =>
    build(k, variant),
  );
  const { lanes } = kernel;
  const parts = pass === "forward" ? Math.ceil(queries / BLOCK_ROWS) : 1;
  const keyBlocks = Math.ceil(keys / KEY_BLOCK);
  const scoreStep = keyBlocks * KEY_BLOCK + lanes;
  const stripRows = Math.min(queries, STRIP_ROWS);
  const { steps, dtype } = read.k as View;
  launch(
    kernel,
    heads * parts,
    heads * (queries + 4) * keys * (depth + width + 40),
    stackArguments(named.map(([, view]) => view)),
    { scale, queries, keys, depth, width, parts, keyBlocks, scoreStep },
    { lead: leadOf(depth, steps[steps.length - 2], DTYPES[dtype].itemsize) },
    { dropoutKey, dropoutP: Math.fround(dropoutP), dropoutScale: dropoutP < 1 ? 1 / (1 - dropoutP) : 0 },
    {
      isPacked: keyBlocks,
      kPanels: packedSize(depth, keys, KEY_BLOCK, lanes),
      vPanels: packedSize(width, keys, KEY_BLOCK, lanes),
      scores: stripRows * scoreStep,
      slopes: stripRows * scoreStep,
      strip: stripRows * roundUp(Math.max(depth, width), lanes),
      levels: stripRows,
      factors: scoreStep + 2 * lanes,
    },
  );
}

/**
 * The queries, keys and values have equal leading axes, and each its own float dtype: float64 for all or for none. A
 * mask has the scores' shape, with bools to keep or floats to add. The outputs are the result, and two numbers for each
 * query that the gradient needs.
 */
export function attentionKernel(attending: Attending, inputs: readonly View[], [y, statistics]: readonly View[]): void {
  const [q, k, v] = inputs.slice(0, 3).map(rowMajor);
  launchHeads("forward", attending, inputs, { q, k, v }, { y, statistics });
}

/** Writes the gradients of the queries, keys and values that have a view for theirs. */
export function attentionGradientKernel(
  attending: Attending,
  cotangent: View,
  inputs: readonly View[],
  outputs: readonly View[],
  gradients: readonly (View | null)[],
): void {
  const dtype = attentionLaneType(inputs[0].dtype);
  const widened = (view: View): View => (view.dtype === dtype ? rowMajor(view) : copyOfStack(view, dtype));
  const [q, k, v, y, statistics, dy] = [...inputs.slice(0, 3), ...outputs, cotangent].map(widened);
  const targets = [q, k, v].map(({ shape }, i) =>
    gradients[i]?.dtype === dtype ? gradients[i] : temporary(dtype, shape),
  );
  const [dq, dk, dv] = targets;
  launchHeads("backward", attending, inputs, { q, k, v, y, statistics, dy }, { dq, dk, dv });
  for (const [i, target] of targets.entries()) {
    if (gradients[i] && gradients[i] !== target) copyKernel(target, gradients[i]);
  }
}
