// The parts of storages that are copied in and out of the memory.
import { DTYPES, type NumberArray } from "../../core/dtype.js";
import { builtin } from "../../core/platform.js";
import { sameShape, sizeOf } from "../../core/shape.js";
import { checkReadable, type Storage } from "../../core/storage.js";
import { extentOf, forEachPosition, isContiguous, type View } from "../../core/view.js";

/** Copying a gap of this many elements costs about as much as starting another copy. */
const LONGEST_COPIED_GAP = 256;

/** Runs of neighbouring entries of a storage's array, which together hold a view. */
export interface Footprint {
  readonly storage: Storage;
  /** The first entry, and the one after the last. */
  readonly start: number;
  readonly end: number;
  /** The entries in each run. */
  readonly length: number;
  /** The axes along which runs repeat, and their steps in entries. Empty where there is one run. */
  readonly shape: readonly number[];
  readonly steps: readonly number[];
  /** Whether the runs hold entries that are not the view's. */
  readonly hasGaps: boolean;
}

const NO_AXES: readonly number[] = [];

/** The footprint for a view, or `null` if the view is empty. */
export function footprintOf(view: View): Footprint | null {
  const size = sizeOf(view.shape);
  if (size === 0) return null;
  const { storage } = view;
  const { width } = DTYPES[view.dtype];
  const [first, after] = extentOf(view);
  const [start, end] = [first * width, after * width];
  if (isContiguous(view)) {
    return { storage, start, end, length: end - start, shape: NO_AXES, steps: NO_AXES, hasGaps: false };
  }
  const axes = view.shape.map((count, axis) => ({ count, step: Math.abs(view.steps[axis]) * width }));
  const [shape, steps]: number[][] = [[], []];
  let length = width;
  let hasGaps = false;
  for (const { count, step } of axes.sort((a, b) => a.step - b.step)) {
    if (count === 1) continue;
    if (step <= length + LONGEST_COPIED_GAP) {
      hasGaps ||= step > length;
      length += (count - 1) * step;
    } else {
      shape.unshift(count);
      steps.unshift(step);
    }
  }
  return { storage, start, end, length, shape, steps, hasGaps };
}

/** Whether two footprints of a storage may share an entry. */
export const overlaps = (a: Footprint, b: Footprint): boolean => a.start < b.end && b.start < a.end;

/** Whether `outer` is sure to hold every entry of `inner`, a footprint of the same storage. */
export function covers(outer: Footprint, inner: Footprint): boolean {
  if (outer.shape.length === 0) return outer.start <= inner.start && inner.end <= outer.end;
  if (outer.start !== inner.start || outer.length !== inner.length) return false;
  return sameShape(outer.shape, inner.shape) && sameShape(outer.steps, inner.steps);
}

/** From this many bytes on, a call into Node costs less than it saves. */
const LEAST_BYTES_FOR_NODE = 16_384;

const { versions } = builtin<NodeJS.Process>("process") ?? {};
/** Bun and Deno have a `Buffer` too, but not this speed. */
const nodeBuffer =
  versions?.bun || versions?.deno ? undefined : builtin<typeof import("node:buffer")>("buffer")?.Buffer;

/** V8 copies shared memory a word at a time. Node's `fill` is twice as fast. */
function copyAll(target: NumberArray, source: NumberArray): void {
  if (!nodeBuffer || source.byteLength < LEAST_BYTES_FOR_NODE) target.set(source);
  else {
    const [to, from] = [target, source].map(({ buffer, byteOffset, byteLength }) =>
      nodeBuffer.from(buffer, byteOffset, byteLength),
    );
    to.fill(from);
  }
}

/** Copies a footprint between its storage's array and `buffer`, where entry 0 of the array would be at byte `origin`. */
export function copyFootprint(footprint: Footprint, inward: boolean, buffer: ArrayBufferLike, origin: number): void {
  const { storage, start, end, length, shape, steps } = footprint;
  checkReadable("wasm", storage);
  const facts = DTYPES[storage.dtype];
  const array = storage.array as NumberArray;
  const inside = new facts.Array(buffer, origin + (start * facts.itemsize) / facts.width, end - start) as NumberArray;
  const outside = inside.length === array.length ? array : array.subarray(start, end);
  const [target, source] = inward ? [inside, outside] : [outside, inside];
  if (shape.length === 0) copyAll(target, source);
  else forEachPosition(shape, [steps], [0], ([at]) => target.set(source.subarray(at, at + length), at));
}
