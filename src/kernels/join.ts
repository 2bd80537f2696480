import { DTYPES, type NumberArray } from "../core/dtype.js";
import { sizeOf } from "../core/shape.js";
import { type Partition, partViews } from "../core/slicing.js";
import { isContiguous, type View } from "../core/view.js";
import { onHost } from "../engines/launch.js";
import { copyKernel } from "./map.js";

/** A part with fewer elements than this is copied before a launch has begun. */
const LEAST_LAUNCHED = 512;
/** The same for the built-in copy between arrays. */
const LEAST_BULK = 32;

/** Copies a row-major part into the output, where its rows start at `start` and are `rowStep` apart. */
function copyPart(part: View, rows: number, output: NumberArray, start: number, rowStep: number): void {
  const { width } = DTYPES[part.dtype];
  const source = part.storage.array as NumberArray;
  const length = (sizeOf(part.shape) * width) / rows;
  for (let row = 0, from = part.offset * width, to = start; row < rows; row++, from += length, to += rowStep) {
    if (length >= LEAST_BULK) output.set(source.subarray(from, from + length), to);
    else for (let i = 0; i < length; i++) output[to + i] = source[from + i];
  }
}

/** Joins parts along an axis. */
export function joinKernel(partition: Partition, parts: readonly View[], output: View): void {
  const size = sizeOf(output.shape);
  if (size === 0) return;
  if (size >= LEAST_LAUNCHED * parts.length || ![output, ...parts].every(isContiguous)) {
    for (const [i, place] of partViews(output, partition).entries()) copyKernel(parts[i], place);
    return;
  }
  const { axis, lengths } = partition;
  const { width } = DTYPES[output.dtype];
  const rows = sizeOf(output.shape.slice(0, axis));
  const inner = (width * size) / (rows * output.shape[axis]);
  onHost(parts, [output], () => {
    for (let i = 0, start = output.offset * width; i < parts.length; start += lengths[i++] * inner) {
      copyPart(parts[i], rows, output.storage.array as NumberArray, start, (width * size) / rows);
    }
  });
}
