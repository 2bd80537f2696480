// The maps that typed arrays do by themselves: copies of long runs, and fills.
import { DTYPES, type NumberArray } from "../../core/dtype.js";
import { sizeOf } from "../../core/shape.js";
import { checkReadable } from "../../core/storage.js";
import { broadcastSteps, coalesce, forEachPosition, isContiguous, relayout, type View } from "../../core/view.js";
import { conversion, type Formula } from "../../formulas/formula.js";
import type { Shortcut } from "../../language/ir.js";
import { mapPlainly } from "../plain/map.js";

/** Shorter runs than this take longer to start than to copy. */
const LEAST_RUN_BYTES = 512;

function bytesOf({ storage }: View): Uint8Array {
  checkReadable("copy", storage);
  const { buffer, byteOffset, byteLength } = storage.array;
  return new Uint8Array(buffer, byteOffset, byteLength);
}

function copyRuns(source: View, target: View): boolean {
  const { shape, steps } = coalesce(target.shape, [broadcastSteps(source, target.shape), target.steps]);
  const last = shape.length - 1;
  const size = DTYPES[target.dtype].itemsize;
  const bytes = shape[last] * size;
  if (bytes < LEAST_RUN_BYTES || steps.some((own) => own[last] !== 1)) return false;
  const [from, to] = [source, target].map(bytesOf);
  forEachPosition(shape.with(last, 1), steps, [source.offset, target.offset], ([start, place]) =>
    to.set(from.subarray(start * size, start * size + bytes), place * size),
  );
  return true;
}

function fill(formula: Formula, scalars: readonly number[], target: View): boolean {
  const { storage, dtype, offset, shape } = target;
  if (!isContiguous(target) || dtype !== storage.dtype || DTYPES[dtype].width > 1) return false;
  checkReadable("fill", storage);
  mapPlainly(formula, scalars, [], [relayout(target, [], [])]);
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
