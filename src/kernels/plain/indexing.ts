import type { NumberArray } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { coalesce, forEachPosition, relayout, type View } from "../../core/view.js";
import { transformLines } from "./runs.js";

/** What indices may be. */
export interface IndexRange {
  /** What to blame for one that is not. */
  readonly op: string;
  readonly length: number;
  /** Whether a negative index counts from the end. */
  readonly wraps: boolean;
}

/** Turns indices of any real dtype into int32 from 0 up, now. Throws for one that is not whole or is out of range. */
export function checkIndicesPlainly({ op, length, wraps }: IndexRange, given: View, output: View): void {
  const lift = (view: View): View => (view.shape.length > 0 ? view : relayout(view, [1], [1]));
  transformLines([lift(given)], [lift(output)], Math.max(given.shape.length - 1, 0), ([line], [checked]) => {
    for (let i = 0; i < line.length; i++) {
      const index = Number(line[i]);
      if (!Number.isInteger(index)) throw misuse(op)`an index must be a whole number, got ${index}`;
      if (index >= length || index < (wraps ? -length : 0)) {
        throw misuse(op)`index ${line[i]} is out of range for an axis of length ${length}`;
      }
      checked[i] = index < 0 ? index + length : index;
    }
  });
}

/** Picks elements along an axis of a real view, now. `indices` has the output's shape, and is in range. */
export function gatherPlainly(axis: number, x: View, indices: View, output: View): void {
  const [source, target] = [x.storage.array, output.storage.array] as NumberArray[];
  const picks = indices.storage.array as Int32Array;
  const reach = x.steps[axis];
  const walk = coalesce(output.shape, [x.steps.with(axis, 0), indices.steps, output.steps]);
  const length = walk.shape.pop() as number;
  const [sourceStep, pickStep, targetStep] = walk.steps.map((steps) => steps[walk.shape.length]);
  const copiesRows = length >= 64 && pickStep === 0 && sourceStep === 1 && targetStep === 1;
  forEachPosition(walk.shape, walk.steps, [x.offset, indices.offset, output.offset], ([from, pick, to]) => {
    if (copiesRows) target.set(source.subarray(from + picks[pick] * reach, from + picks[pick] * reach + length), to);
    else {
      for (let i = 0; i < length; i++) {
        target[to + i * targetStep] = source[from + i * sourceStep + picks[pick + i * pickStep] * reach];
      }
    }
  });
}

/** Adds values into a copy of a real view along an axis, or keeps the larger, now. Sums are taken in doubles. */
export function scatterPlainly(
  kind: "sum" | "max",
  axis: number,
  x: View,
  indices: View,
  values: View,
  output: View,
): void {
  transformLines([x, indices, values], [output], axis, (inputs, outputs) => {
    const [[base, picks, terms], [line]] = [inputs, outputs] as Float64Array[][];
    line.set(base);
    if (kind === "max") for (let i = 0; i < picks.length; i++) line[picks[i]] = Math.max(line[picks[i]], terms[i]);
    else if (x.dtype === "int32") {
      for (let i = 0; i < picks.length; i++) line[picks[i]] = (line[picks[i]] + terms[i]) | 0;
    } else for (let i = 0; i < picks.length; i++) line[picks[i]] += terms[i];
  });
}
