// The QR iteration on a Hessenberg matrix. Each step works only on the block that has yet to converge, so in the end
// the matrix is right in the blocks along its diagonal, and nowhere else.
import { misuse } from "../../../core/errors.js";
import { complexStep, followersFor, realStep } from "./bulges.js";
import type { Matrix } from "./matrix.js";
import type { Rotations } from "./rotations.js";

/** Two or three steps for each value are usual. */
const MOST_STEPS_EACH = 300;
/** After so many steps without progress, an arbitrary shift breaks a cycle. */
const PATIENCE = 10;

/** Whether the entry below the diagonal in a row is only rounding beside its neighbours. */
function isNegligible(h: Matrix, i: number, high: number): boolean {
  const beside = h.roughSize(i - 1, i - 1) + h.roughSize(i, i);
  const farther = beside || (i > 1 ? h.roughSize(i - 1, i - 2) : 0) + (i < high ? h.roughSize(i + 1, i) : 0);
  return h.roughSize(i, i - 1) <= Math.max(Number.EPSILON * farther, 1e-290);
}

/** Iterates until the blocks along the diagonal have one row or two. Between them, the entry below it is then 0. */
export function iterateToSchur(op: string, h: Matrix, rotations: Rotations | null): void {
  const followers = followersFor(h, rotations);
  for (let high = h.rows - 1, steps = 0; high > 0; ) {
    let low = high;
    while (low > 0 && !isNegligible(h, low, high)) low--;
    if (low > 0) h.set(low, low - 1, 0);
    if (high - low < 2) {
      high = low - 1;
      steps = 0;
    } else if (++steps > MOST_STEPS_EACH) throw misuse(op)`the iteration did not converge in ${steps} steps`;
    else (h.isComplex ? complexStep : realStep)(h, low, high, steps % PATIENCE === 0, followers);
  }
}
