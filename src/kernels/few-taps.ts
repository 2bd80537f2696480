// Sliding sums with so few weights that a matrix product would spend its time on packing the windows.
import { isLaneType, type LaneType } from "../core/dtype.js";
import { sizeOf } from "../core/shape.js";
import type { View } from "../core/view.js";
import { kernelFor } from "../engines/kernel-cache.js";
import { launch } from "../engines/launch.js";
import type { KernelBuilder } from "../language/builder.js";
import { contiguousView } from "./map.js";
import { repaysKernel } from "./stream/choice.js";
import { sweep } from "./stream/sweep.js";

const MOST_TAPS = 16;
/** How many sums a block makes. They stay in the nearest cache while one tap after another is added. */
const BLOCK_SUMS = 1024;

function build(k: KernelBuilder): void {
  const [length, taps] = [k.int("length"), k.int("taps")];
  const row = k.block().div(k.int("blocksInRow"));
  const first = k.block().mod(k.int("blocksInRow")).mul(BLOCK_SUMS);
  const count = length.sub(first).min(BLOCK_SUMS);
  const source = k.input("x").at(row.mul(length.add(taps).sub(1)).add(first));
  const target = k.output("y").at(row.mul(length).add(first));
  sweep(k, count, 4, (span) => span.store(target, 0));
  k.for(0, taps, 1, (tap) => {
    const weight = k.input("weights").at(row.mul(taps).add(tap)).loadSplat();
    const shifted = source.at(tap);
    sweep(k, count, 4, (span) => span.store(target, span.load(shifted).mulAdd(weight, span.load(target))));
  });
}

/** Whether `fewTapsKernel` is the better way to these sums. */
export const hasFewTaps = (weights: View, y: View): boolean =>
  isLaneType(y.dtype) && weights.shape[weights.shape.length - 1] <= MOST_TAPS && repaysKernel(sizeOf(y.shape));

/** Writes the weighted sum of each window along the last axis to the row-major `y`. The other axes are equal. */
export function fewTapsKernel(x: View, weights: View, y: View): void {
  const [size, length, taps] = [sizeOf(y.shape), y.shape[y.shape.length - 1], weights.shape[y.shape.length - 1]];
  if (size === 0) return;
  const blocksInRow = Math.ceil(length / BLOCK_SUMS);
  const named = { x: contiguousView(x), weights: contiguousView(weights), y, length, taps, blocksInRow };
  launch(kernelFor("few taps", y.dtype as LaneType, "", build), (size / length) * blocksInRow, 2 * taps * size, named);
}
