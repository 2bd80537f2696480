// Slices as NumPy writes them, such as "1:-1:2".
import { BoundedCache } from "../core/cache.js";
import { misuse, quote } from "../core/errors.js";
import { type Stretch, wholeAxis } from "../core/slicing.js";

const SLICE = /^\s*([+-]?\d+)?\s*:\s*([+-]?\d+)?\s*(?::\s*([+-]?\d+)?\s*)?$/;

/** The three numbers of a slice. A bound that is left out is infinite, in its direction. */
interface Bounds {
  readonly start: number;
  readonly stop: number;
  readonly step: number;
}

function boundsOf(op: string, text: string): Bounds {
  const match = text.length < 100 && SLICE.exec(text);
  if (!match) {
    throw misuse(op)`${quote(text)} is not a slice such as "1:-1:2" or "...". Give each axis its own argument.`;
  }
  const step = Number(match[3] ?? 1);
  if (step === 0) throw misuse(op)`the step of the slice ${quote(text)} must not be 0`;
  return { start: Number(match[1] ?? -step * Infinity), stop: Number(match[2] ?? step * Infinity), step };
}

const parsed = /* @__PURE__ */ new BoundedCache<Bounds>(2 ** 18, () => 48);

/** A bound as a place on the axis, or just outside it. */
function clamped(bound: number, step: number, length: number): number {
  const least = step > 0 ? 0 : -1;
  return Math.min(Math.max(bound < 0 ? bound + length : bound, least), length + least) | 0;
}

/** The entries of an axis that a slice takes. */
export function parseSlice(op: string, text: string, length: number): Stretch {
  if (text === ":") return wholeAxis(length);
  const { start, stop, step } = parsed.obtain(text, () => boundsOf(op, text));
  const first = clamped(start, step, length);
  return { start: first, step, length: Math.max(0, Math.ceil((clamped(stop, step, length) - first) / step)) };
}
