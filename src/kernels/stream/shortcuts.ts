// The maps that typed arrays do by themselves: copies of long runs, and fills. Writes with gaps are among them,
// since the gaps would have to be copied in and out.
import { DTYPES, type NumberArray } from "../../core/dtype.js";
import { sizeOf } from "../../core/shape.js";
import { checkReadable } from "../../core/storage.js";
import {
  broadcastSteps,
  coalesce,
  forEachPosition,
  isContiguous,
  relayout,
  type View,
  type Walk,
} from "../../core/view.js";
import { conversion, type Formula } from "../../formulas/formula.js";
import type { Shortcut } from "../../language/ir.js";
import { mapPlainly } from "../plain/map.js";

/** Shorter runs than this take longer to start than to copy. */
const LEAST_RUN_BYTES = 512;
/** The same for a loop over entries. */
const LEAST_LOOP = 16;

function bytesOf({ storage }: View): Uint8Array {
  checkReadable("copy", storage);
  const { buffer, byteOffset, byteLength } = storage.array;
  return new Uint8Array(buffer, byteOffset, byteLength);
}

/** Copies one entry at a time, along the last axis unless that is short. */
function copyEntries(source: View, target: View, { shape, steps }: Walk): boolean {
  const { itemsize } = DTYPES[target.dtype];
  if ([source, target].some(({ storage }) => storage.array.BYTES_PER_ELEMENT !== itemsize)) return false;
  for (const { storage } of [source, target]) checkReadable("copy", storage);
  const [from, to] = [source, target].map(({ storage }) => storage.array as NumberArray);
  const axis = shape[shape.length - 1] >= LEAST_LOOP ? shape.length - 1 : shape.indexOf(Math.max(...shape));
  const [length, fromStep, toStep] = [shape[axis], steps[0][axis], steps[1][axis]];
  forEachPosition(shape.with(axis, 1), steps, [source.offset, target.offset], ([start, place]) => {
    for (let i = 0; i < length; i++) to[place + i * toStep] = from[start + i * fromStep];
  });
  return true;
}

function copyRuns(source: View, target: View): boolean {
  const { shape, steps } = coalesce(target.shape, [broadcastSteps(source, target.shape), target.steps]);
  const last = shape.length - 1;
  const size = DTYPES[target.dtype].itemsize;
  const bytes = shape[last] * size;
  if (bytes < LEAST_RUN_BYTES || steps.some((own) => own[last] !== 1)) {
    return (!isContiguous(target) || sizeOf(shape) < LEAST_RUN_BYTES) && copyEntries(source, target, { shape, steps });
  }
  const [from, to] = [source, target].map(bytesOf);
  forEachPosition(shape.with(last, 1), steps, [source.offset, target.offset], ([start, place]) =>
    to.set(from.subarray(start * size, start * size + bytes), place * size),
  );
  return true;
}

function fill(formula: Formula, scalars: readonly number[], target: View): boolean {
  const { storage, dtype, offset, shape } = target;
  if (dtype !== storage.dtype || DTYPES[dtype].width > 1) return false;
  checkReadable("fill", storage);
  const first = relayout(target, [], []);
  mapPlainly(formula, scalars, [], [first]);
  if (!isContiguous(target)) return copyRuns(first, target);
  const array = storage.array as NumberArray;
  array.fill(array[offset], offset, offset + sizeOf(shape));
  return true;
}

/** The shortcut for a map's kernel, if its formula only copies, or gives one number. */
export function shortcutFor(formula: Formula): Shortcut | undefined {
  const { inputs, lines, results } = formula;
  if (results.length > 1) return undefined;
  const [{ op, value }] = lines;
  if (inputs.length === 1 && formula.key === conversion(results[0].dtype, results[0].dtype).key) {
    return (argument) => copyRuns(argument("inputs", 0) as View, argument("outputs", 0) as View);
  }
  if (lines.length > 1 || op !== "scalar" || value !== 0) return undefined;
  return (argument) => fill(formula, [argument("scalars", 0) as number], argument("outputs", 0) as View);
}
