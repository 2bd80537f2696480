// Resampling along one axis: each place of the result is a weighted sum of a few entries, its taps.
import { range } from "../../core/shape.js";
import { fromArray } from "../../dispatch/devices.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { mul } from "../../ops/binary.js";
import { sum } from "../../ops/reductions.js";
import { takeChecked } from "../../primitives/indexing.js";

/** An entry along the axis, and its weight. */
export type Tap = readonly [index: number, weight: number];

/** The entries at indices that are in range. */
export const picked = (x: Tensor, axis: number, indices: readonly number[]): Tensor =>
  takeChecked(x, fromArray(Int32Array.from(indices), "int32", [indices.length], x.device), axis);

/** A weighted sum of entries for each list of taps. `x` is float32 or float64, and no list is empty. */
export function resampled(x: Tensor, axis: number, taps: readonly (readonly Tap[])[]): Tensor {
  const most = taps.reduce((count, own) => Math.max(count, own.length), 0);
  const table = range(most).flatMap((t) => taps.map((own): Tap => own[t] ?? [own[0][0], 0]));
  const shape = [most, taps.length];
  const indices = Int32Array.from(table, ([index]) => index);
  const weights = new (x.dtype === "float64" ? Float64Array : Float32Array)(table.map(([, weight]) => weight));
  const lined = [...shape, ...x.shape.slice(axis + 1).map(() => 1)];
  const entries = takeChecked(x, fromArray(indices, "int32", shape, x.device), axis);
  return sum(mul(entries, fromArray(weights, x.dtype, lined, x.device)), axis);
}

/** Keys' cubic convolution kernel, whose slope at a distance of 1 is `a`. */
export function cubicWeight(distance: number, a: number): number {
  const d = Math.abs(distance);
  if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? (((d - 5) * d + 8) * d - 4) * a : 0;
}

/** The kernel of linear interpolation. */
export const linearWeight = (distance: number): number => Math.max(1 - Math.abs(distance), 0);
