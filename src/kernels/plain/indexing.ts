import { DTYPES, isHalf, type NumberArray } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { HALF } from "../../core/half.js";
import { sizeOf } from "../../core/shape.js";
import { coalesce, forEachPosition, partView, type View } from "../../core/view.js";

/** What indices may be. */
export interface IndexRange {
  /** What to blame for one that is not. */
  readonly op: string;
  readonly length: number;
  /** Whether a negative index counts from the end. */
  readonly wraps: boolean;
}

/** `checkIndicesKernel` for row-major views, now. */
export function checkIndicesPlainly({ op, length, wraps }: IndexRange, given: View, output: View): void {
  const { array } = given.storage;
  const checked = output.storage.array as Int32Array;
  const decode = isHalf(given.dtype) ? HALF[given.dtype].decode : null;
  for (let i = 0, size = sizeOf(given.shape); i < size; i++) {
    const stored = array[given.offset + i];
    const index = decode ? decode(stored as number) : Number(stored);
    if (!Number.isInteger(index)) throw misuse(op)`an index must be a whole number, got ${index}`;
    if (index >= length || index < (wraps ? -length : 0)) {
      throw misuse(op)`index ${decode ? index : stored} is out of range for an axis of length ${length}`;
    }
    checked[output.offset + i] = index < 0 ? index + length : index;
  }
}

/** What passes between a table and a list: `take` reads the table, and the others write it. */
export type Move = "take" | "put" | "sum" | "max";

/** From this length on, the built-in copy between arrays repays making a subarray. */
export const LEAST_BULK = 64;

function moveReals(move: Move, axis: number, table: View, indices: View, list: View): void {
  const entries = table.storage.array as NumberArray;
  const items = list.storage.array as NumberArray;
  const picks = indices.storage.array as Int32Array;
  const reach = table.steps[axis];
  const decode = isHalf(list.dtype) ? HALF[list.dtype].decode : null;
  const walk = coalesce(list.shape, [table.steps.with(axis, 0), indices.steps, list.steps]);
  const length = walk.shape.pop() as number;
  const [entryStep, pickStep, itemStep] = walk.steps.map((steps) => steps[walk.shape.length]);
  const isBulk = length >= LEAST_BULK && pickStep === 0 && entryStep === 1 && itemStep === 1;
  forEachPosition(walk.shape, walk.steps, [table.offset, indices.offset, list.offset], ([first, pick, start]) => {
    const row = first + picks[pick] * reach;
    if (isBulk && move === "take") return items.set(entries.subarray(row, row + length), start);
    if (isBulk && move === "put") return entries.set(items.subarray(start, start + length), row);
    for (let i = 0; i < length; i++) {
      const entry = first + i * entryStep + picks[pick + i * pickStep] * reach;
      const item = start + i * itemStep;
      if (move === "take") items[item] = entries[entry];
      else if (move === "put") entries[entry] = items[item];
      else if (move === "sum") entries[entry] += decode ? decode(items[item]) : items[item];
      else entries[entry] = Math.max(entries[entry], items[item]);
    }
  });
}

/** `moveKernel` in plain loops, now. The table of a sum is no 16-bit float. */
export function movePlainly(move: Move, axis: number, table: View, indices: View, list: View): void {
  for (let part = 0; part < DTYPES[table.dtype].width; part++) {
    moveReals(move, axis, partView(table, part), indices, partView(list, part));
  }
}
