// Plain loops work on runs of doubles, or of bigints for int64, so that one loop serves every dtype.
import type { DType, NumberArray } from "../../core/dtype.js";
import { isHalf } from "../../core/dtype.js";
import { HALF } from "../../core/half.js";
import { forEachPosition, type View } from "../../core/view.js";

/** Real elements in the widest type of their kind. */
export type Run = Float64Array | BigInt64Array;

/** From this length on, the built-in conversion between arrays repays making a subarray. */
const LEAST_BULK = 96;

/** A run that can hold the elements of a dtype. */
export const makeRun = (dtype: DType, length: number): Run =>
  dtype === "int64" ? new BigInt64Array(length) : new Float64Array(length);

/** Reads `count` elements of a real view's storage, `step` apart from `start` on, into a run from `first` on. */
export function readRun(
  { storage, dtype }: View,
  start: number,
  step: number,
  count: number,
  run: Run,
  first = 0,
): void {
  const array = storage.array as NumberArray;
  const into = run as Float64Array;
  if (step === 1 && count >= LEAST_BULK) into.set(array.subarray(start, start + count), first);
  else if (step === 0 && count >= LEAST_BULK) into.fill(array[start], first, first + count);
  else if (array instanceof Float32Array) for (let i = 0; i < count; i++) into[first + i] = array[start + i * step];
  else if (array instanceof Float64Array) for (let i = 0; i < count; i++) into[first + i] = array[start + i * step];
  else for (let i = 0; i < count; i++) into[first + i] = array[start + i * step];
  if (isHalf(dtype)) for (let i = first; i < first + count; i++) into[i] = HALF[dtype].decode(into[i]);
}

/** The reverse of `readRun`. Floats are rounded and integers wrap; bools must be 0 or 1. */
export function writeRun({ storage, dtype }: View, start: number, step: number, count: number, run: Run): void {
  const array = storage.array as NumberArray;
  const from = run as Float64Array;
  if (isHalf(dtype)) {
    for (let i = 0; i < count; i++) array[start + i * step] = HALF[dtype].encode(from[i]);
  } else if (step === 1 && count >= LEAST_BULK) array.set(from.subarray(0, count), start);
  else if (array instanceof Float32Array) for (let i = 0; i < count; i++) array[start + i * step] = from[i];
  else if (array instanceof Float64Array) for (let i = 0; i < count; i++) array[start + i * step] = from[i];
  else for (let i = 0; i < count; i++) array[start + i * step] = from[i];
}

/**
 * Works on real views one line along `axis` at a time: reads the line of each input, calls `compute`, and writes
 * the line of each output. The views may differ in length along that axis only.
 */
export function transformLines(
  inputs: readonly View[],
  outputs: readonly View[],
  axis: number,
  compute: (inputs: readonly Run[], outputs: readonly Run[]) => void,
): void {
  const views = [...inputs, ...outputs];
  const runs = views.map((view) => makeRun(view.dtype, view.shape[axis]));
  const inputRuns = runs.slice(0, inputs.length);
  const outputRuns = runs.slice(inputs.length);
  const steps = views.map((view) => view.steps);
  const offsets = views.map((view) => view.offset);
  forEachPosition(outputs[0].shape.with(axis, 1), steps, offsets, (starts) => {
    for (let i = 0; i < inputs.length; i++) readRun(views[i], starts[i], steps[i][axis], runs[i].length, runs[i]);
    compute(inputRuns, outputRuns);
    for (let i = inputs.length; i < views.length; i++) {
      writeRun(views[i], starts[i], steps[i][axis], runs[i].length, runs[i]);
    }
  });
}
