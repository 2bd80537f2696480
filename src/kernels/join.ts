import { DTYPES, type NumberArray } from "../core/dtype.js";
import { sizeOf } from "../core/shape.js";
import { type Partition, partViews } from "../core/slicing.js";
import { isContiguous, type View } from "../core/view.js";
import { onHost } from "../engines/launch.js";
import { copyKernel } from "./map.js";

/** A part with fewer elements than this is copied before a launch has begun. */
const LEAST_LAUNCHED = 512;
/** The launches for more parts than this are planned anew at each call, which takes far longer. */
const MANY_PARTS = { count: 32, leastLaunched: 16_384 };
/** The same for the built-in copy between arrays. */
const LEAST_BULK = 32;

function copyRun(source: NumberArray, from: number, output: NumberArray, to: number, length: number): void {
  if (length >= LEAST_BULK) output.set(length === source.length ? source : source.subarray(from, from + length), to);
  else for (let i = 0; i < length; i++) output[to + i] = source[from + i];
}

/** Joins parts along an axis. */
export function joinKernel(partition: Partition, parts: readonly View[], output: View): void {
  const size = sizeOf(output.shape);
  if (size === 0) return;
  const least = parts.length > MANY_PARTS.count ? MANY_PARTS.leastLaunched : LEAST_LAUNCHED;
  if (size >= least * parts.length || !isContiguous(output) || !parts.every(isContiguous)) {
    for (const [i, place] of partViews(output, partition).entries()) copyKernel(parts[i], place);
    return;
  }
  const { axis, lengths } = partition;
  const { width } = DTYPES[output.dtype];
  const rows = sizeOf(output.shape.slice(0, axis));
  const rowStep = (width * size) / rows;
  const inner = rowStep / output.shape[axis];
  onHost(parts, [output], () => {
    const joined = output.storage.array as NumberArray;
    for (let i = 0, start = output.offset * width; i < parts.length; start += lengths[i++] * inner) {
      const { storage, offset } = parts[i];
      const length = lengths[i] * inner;
      for (let row = 0; row < rows; row++) {
        copyRun(storage.array as NumberArray, offset * width + row * length, joined, start + row * rowStep, length);
      }
    }
  });
}
