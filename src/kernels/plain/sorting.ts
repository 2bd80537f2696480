import type { View } from "../../core/view.js";
import { type Run, transformLines } from "./runs.js";

/** Whether `a` is greater than `b`, where NaN is the greatest. */
const exceeds = (a: number | bigint, b: number | bigint): boolean => a > b || (Number.isNaN(a) && !Number.isNaN(b));

/** Merges neighbouring sorted runs of `width` indices. Among equals the earlier stays first. */
function mergeRuns(line: Run, descending: boolean, width: number, from: Int32Array, to: Int32Array): void {
  for (let start = 0; start < from.length; start += 2 * width) {
    const middle = Math.min(start + width, from.length);
    const end = Math.min(start + 2 * width, from.length);
    let left = start;
    let right = middle;
    let at = start;
    while (left < middle && right < end) {
      const a = line[from[left]];
      const b = line[from[right]];
      to[at++] = (descending ? exceeds(b, a) : exceeds(a, b)) ? from[right++] : from[left++];
    }
    while (left < middle) to[at++] = from[left++];
    while (right < end) to[at++] = from[right++];
  }
}

/** Writes the indices of a stable sort along an axis, or the values in that order, now. */
export function sortPlainly(
  axis: number,
  descending: boolean,
  x: View,
  output: View,
  wanted: "indices" | "values",
): void {
  let order = new Int32Array(x.shape[axis]);
  let spare = new Int32Array(x.shape[axis]);
  transformLines([x], [output], axis, ([line], [answer]) => {
    for (let i = 0; i < order.length; i++) order[i] = i;
    for (let width = 1; width < order.length; width *= 2) {
      mergeRuns(line, descending, width, order, spare);
      [order, spare] = [spare, order];
    }
    for (let i = 0; i < order.length; i++) answer[i] = wanted === "values" ? line[order[i]] : order[i];
  });
}
