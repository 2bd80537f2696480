// One step of the QR iteration on a Hessenberg block: a rotation makes a bulge, and the next ones chase it out.
import { offsetsOfBlock, rotationFor } from "./blocks.js";
import { rotateRows } from "./loops.js";
import { isLarge, type Matrix } from "./matrix.js";
import { type Log, logFor, Rotations } from "./rotations.js";
import { lengthOf, minus, plus, scalar } from "./scalars.js";

/** How many rows a bulge travels before the rest of the block catches up. A complex step costs plain loops more. */
const STRETCH = { real: 40, complex: 24 };

/** What the rotations of every step are passed on to. */
export interface Followers {
  readonly vectors: Rotations | null;
  /** For the two sides of a window, in a matrix that is large enough for windows. */
  readonly logs: readonly Log[] | null;
}

/** The followers for an iteration on `h`. */
export function followersFor(h: Matrix, vectors: Rotations | null): Followers {
  const hasWindows = h.rows > 2 * STRETCH.complex && isLarge(h.rows * h.rows);
  return { vectors, logs: hasWindows ? [0, 1].map(() => logFor(2 * STRETCH.real + 1)) : null };
}

/**
 * The part of a block that a bulge is passing through. Only there must rotations act at once. The columns to its right
 * and the rows above it get them later, many at a time, from a kernel.
 */
class Window {
  /** Rotations from row `start` up to `end` belong to it. They act on the rows and columns from `start` to `last`. */
  readonly end: number;
  readonly last: number;
  private readonly right: Rotations | null = null;
  private readonly above: Rotations | null = null;

  private readonly vectors: Rotations | null;

  constructor(
    h: Matrix,
    low: number,
    high: number,
    readonly start: number,
    { vectors, logs }: Followers,
  ) {
    this.vectors = vectors;
    const stretch = h.isComplex ? STRETCH.complex : STRETCH.real;
    this.end = logs && high - low >= 2 * stretch ? Math.min(start + stretch, high) : high;
    this.last = Math.min(this.end + 2, high);
    const size = this.last + 1 - start;
    if (this.last < high) this.right = new Rotations(h.block(start, this.last + 1, size, high - this.last), logs?.[0]);
    if (start > low) this.above = new Rotations(h.T.block(start, low, size, start - low), logs?.[1]);
  }

  /** Passes on a rotation of a row and the next. */
  note(row: number, cos: number, re: number, im: number): void {
    const own = row - this.start;
    this.right?.rotate(own, own + 1, cos, re, im);
    this.above?.rotate(own, own + 1, cos, re, -im);
    this.vectors?.rotate(row, row + 1, cos, re, im);
  }

  close(): void {
    this.right?.finish();
    this.above?.finish();
  }
}

/** One step with a single shift, on a complex block. */
export function complexStep(h: Matrix, low: number, high: number, isStuck: boolean, followers: Followers): void {
  const offset = isStuck ? scalar(0.75 * h.roughSize(high, high - 1)) : offsetsOfBlock(h, high - 1)[1];
  const shift = plus(h.get(high, high), offset);
  const columns = h.T;
  for (let i = low; i < high; ) {
    const window = new Window(h, low, high, i, followers);
    for (const { start, end, last } = window; i < end; i++) {
      const from = Math.max(i - 1, low);
      const [cos, { re, im }] = rotationFor(i === low ? minus(h.get(i, i), shift) : h.get(i, from), h.get(i + 1, from));
      rotateRows(h.block(i, from, 2, last + 1 - from), 0, 1, cos, re, im);
      if (i > low) h.set(i + 1, from, 0);
      rotateRows(columns.block(i, start, 2, Math.min(i + 2, high) + 1 - start), 0, 1, cos, re, -im);
      window.note(i, cos, re, im);
    }
    window.close();
  }
}

/** Rotates the last two of three lines that lie `gap` apart, and then the first two. */
function rotateThree(
  data: Float64Array,
  start: number,
  gap: number,
  step: number,
  count: number,
  angles: Float64Array,
): void {
  const lowerCos = angles[0];
  const lowerSin = angles[1];
  const cos = angles[2];
  const sin = angles[3];
  for (let left = count, at = start; left > 0; left--, at += step) {
    const x = data[at];
    const y = data[at + gap];
    const z = data[at + 2 * gap];
    const middle = lowerCos * y + lowerSin * z;
    data[at] = cos * x + sin * middle;
    data[at + gap] = cos * middle - sin * x;
    data[at + 2 * gap] = lowerCos * z - lowerSin * y;
  }
}

const angles = /* @__PURE__ */ new Float64Array(4);

/** Notes the rotation that takes (x, y) to a multiple of (1, 0), and returns that multiple. */
function noteAngle(at: number, x: number, y: number): number {
  const length = lengthOf(x, y);
  angles[at] = length === 0 ? 1 : x / length;
  angles[at + 1] = length === 0 ? 0 : y / length;
  return length;
}

/** Notes the rotations that clear the column before row `i` below that row, and clears it. */
function aimAtBulge(h: Matrix, i: number, high: number): void {
  const hasThree = i + 2 <= high;
  const below = hasThree ? noteAngle(0, h.re(i + 1, i - 1), h.re(i + 2, i - 1)) : h.re(i + 1, i - 1);
  h.set(i, i - 1, noteAngle(2, h.re(i, i - 1), below));
  h.set(i + 1, i - 1, 0);
  if (hasThree) h.set(i + 2, i - 1, 0);
}

/** Applies the noted rotations to the rows and columns from `i` on. At the last row but one, there is only one. */
function moveBulge(h: Matrix, i: number, high: number, window: Window): void {
  const { start, last } = window;
  if (i + 2 <= high) {
    rotateThree(h.data, h.place(i, i), h.rowStep, 1, last + 1 - i, angles);
    rotateThree(h.data, h.place(start, i), 1, h.rowStep, Math.min(i + 3, high) + 1 - start, angles);
    window.note(i + 1, angles[0], angles[1], 0);
  } else {
    rotateRows(h.block(i, i, 2, 2), 0, 1, angles[2], angles[3], 0);
    rotateRows(h.T.block(i, start, 2, high + 1 - start), 0, 1, angles[2], angles[3], 0);
  }
  window.note(i, angles[2], angles[3], 0);
}

/** Francis' step on a real block of three rows or more. Its two shifts are real or conjugate, so all stays real. */
export function realStep(h: Matrix, low: number, high: number, isStuck: boolean, followers: Followers): void {
  // The shifts are the eigenvalues of [[a, b], [c, d]].
  const jolt = h.roughSize(high, high - 1) + h.roughSize(high - 1, high - 2);
  const d = h.re(high, high) + (isStuck ? 0.75 * jolt : 0);
  const a = isStuck ? d : h.re(high - 1, high - 1);
  const b = isStuck ? -0.4375 * jolt : h.re(high - 1, high);
  const c = isStuck ? jolt : h.re(high, high - 1);
  const corner = h.re(low, low);
  const below = h.re(low + 1, low);
  const x = (corner - a) * ((corner - d) / below) - b * (c / below) + h.re(low, low + 1);
  noteAngle(2, x, noteAngle(0, corner - a + (h.re(low + 1, low + 1) - d), h.re(low + 2, low + 1)));
  for (let i = low; i < high; ) {
    const window = new Window(h, low, high, i, followers);
    for (; i < window.end; i++) {
      if (i > low) aimAtBulge(h, i, high);
      moveBulge(h, i, high, window);
    }
    window.close();
  }
}
