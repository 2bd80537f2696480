// Scaling by powers of two, which is exact, so that no square overflows or vanishes.
import type { Matrix } from "./matrix.js";
import { divideRows, squaredLength } from "./rows.js";
import { scalar } from "./scalars.js";

/** The size of the largest real or imaginary part, or NaN if there is one. */
export function largestOf(a: Matrix): number {
  let largest = 0;
  for (let i = 0; i < a.rows; i++) {
    for (let j = 0; j < a.columns; j++) {
      const re = Math.abs(a.re(i, j));
      const im = Math.abs(a.im(i, j));
      if (!(re <= largest && im <= largest)) largest = Math.max(largest, re, im);
    }
  }
  return largest;
}

/** Scales so that the largest entry is not far from 1. Returns what undoes that, or NaN unless all are finite. */
export function normalize(a: Matrix): number {
  const largest = largestOf(a);
  if (!Number.isFinite(largest)) return Number.NaN;
  if (largest === 0 || (largest > 2 ** -20 && largest < 2 ** 20)) return 1;
  const scale = 2 ** Math.min(Math.floor(Math.log2(largest)), 1023);
  divideRows(a, scalar(scale));
  return scale;
}

/** The Euclidean length of a vector. */
export function normOf(v: Matrix): number {
  const squares = squaredLength(v);
  if (squares > 1e-280 && squares < 1e280) return Math.sqrt(squares);
  const scaled = v.copy();
  return normalize(scaled) * Math.sqrt(squaredLength(scaled));
}
