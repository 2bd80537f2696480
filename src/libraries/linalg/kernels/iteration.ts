// What the QR iterations for eigenvalues and for singular values share.
import { misuse } from "../../../core/errors.js";
import type { Matrix } from "./matrix.js";
import { normalize } from "./scaling.js";

/** Two or three steps for each value are usual. */
const MOST_STEPS_EACH = 60;

/**
 * Calls `step` on the last block whose entries beside the diagonal all matter, until none does. `floor` is a size
 * below which an entry is rounding, whatever its neighbours.
 */
export function deflate(
  op: string,
  d: number[],
  e: number[],
  step: (low: number, high: number, floor: number) => void,
): void {
  let largest = Math.abs(d[d.length - 1]);
  for (let i = 0; i < e.length; i++) largest = Math.max(largest, Math.abs(d[i]), Math.abs(e[i]));
  const floor = (Number.EPSILON / 16) * largest;
  const matters = (i: number): boolean =>
    Math.abs(e[i]) > Math.max(floor, (Number.EPSILON / 2) * (Math.abs(d[i]) + Math.abs(d[i + 1])));
  for (let high = d.length - 1, steps = 0; high > 0; ) {
    let low = high;
    while (low > 0 && matters(low - 1)) low--;
    if (low > 0) e[low - 1] = 0;
    if (low === high) high--;
    else if (steps++ < MOST_STEPS_EACH * d.length) step(low, high, floor);
    else throw misuse(op)`the iteration did not converge in ${steps} steps`;
  }
}

/** Scales a matrix that is to be iterated on, and returns what undoes that. */
export function prepare(op: string, a: Matrix): number {
  const scale = normalize(a);
  if (Number.isNaN(scale)) throw misuse(op)`the matrix holds NaN or an infinity, so the iteration cannot converge`;
  return scale;
}

/** The places of some values in ascending order. An insertion sort is quickest for few, and negligible for many. */
export function ascendingOrder(values: readonly number[]): number[] {
  const order: number[] = [];
  for (let i = 0; i < values.length; i++) {
    let place = i;
    order.push(i);
    for (; place > 0 && values[order[place - 1]] > values[i]; place--) order[place] = order[place - 1];
    order[place] = i;
  }
  return order;
}
