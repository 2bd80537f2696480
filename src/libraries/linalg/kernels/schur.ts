// The QR iteration on a Hessenberg matrix. Each step works only on the block that has yet to converge, so in the end
// the matrix is right in the blocks along its diagonal, and nowhere else.
import { misuse } from "../../../core/errors.js";
import { rotateRows } from "./loops.js";
import type { Matrix } from "./matrix.js";
import type { Rotations } from "./rotations.js";
import { lengthOf, minus, over, plus, rootOf, type Scalar, scalar, scaled, sizeOfScalar, times } from "./scalars.js";

/** Two or three steps for each value are usual. */
const MOST_STEPS_EACH = 300;
/** After so many steps without progress, an arbitrary shift breaks a cycle. */
const PATIENCE = 10;

/** The eigenvalues of the 2 × 2 block at a row, less its last entry. The first is the larger. */
export function offsetsOfBlock(h: Matrix, i: number): [far: Scalar, near: Scalar] {
  const half = scaled(minus(h.get(i, i), h.get(i + 1, i + 1)), 0.5);
  const unit =
    Math.abs(half.re) + Math.abs(half.im) + Math.sqrt(h.roughSize(i, i + 1)) * Math.sqrt(h.roughSize(i + 1, i));
  if (unit === 0) return [half, half];
  const [p, b, c] = [half, h.get(i, i + 1), h.get(i + 1, i)].map((x) => over(x, scalar(unit)));
  const coupling = times(b, c);
  const root = rootOf(plus(times(p, p), coupling));
  const far = p.re * root.re + p.im * root.im < 0 ? minus(p, root) : plus(p, root);
  return [scaled(far, unit), scaled(over(coupling, far), -unit)];
}

/** The rotation that takes (x, y) to a multiple of (1, 0). */
export function rotationFor(x: Scalar, y: Scalar): [cos: number, sin: Scalar] {
  const size = sizeOfScalar(x);
  const length = lengthOf(size, sizeOfScalar(y));
  if (length === 0) return [1, y];
  const sin = scalar(y.re / length, -y.im / length);
  return [size / length, size === 0 ? sin : times(sin, over(x, scalar(size)))];
}

/** One step with a single shift, on a complex block. */
function complexStep(h: Matrix, low: number, high: number, isStuck: boolean, rotations: Rotations | null): void {
  const offset = isStuck ? scalar(0.75 * h.roughSize(high, high - 1)) : offsetsOfBlock(h, high - 1)[1];
  const shift = plus(h.get(high, high), offset);
  const columns = h.T;
  for (let i = low; i < high; i++) {
    const from = Math.max(i - 1, low);
    const [cos, { re, im }] = rotationFor(i === low ? minus(h.get(i, i), shift) : h.get(i, from), h.get(i + 1, from));
    rotateRows(h.block(i, from, 2, high + 1 - from), 0, 1, cos, re, im);
    if (i > low) h.set(i + 1, from, 0);
    rotateRows(columns.block(i, low, 2, Math.min(i + 2, high) + 1 - low), 0, 1, cos, re, -im);
    rotations?.rotate(i, i + 1, cos, re, im);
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

/** Francis' step on a real block of three rows or more. Its two shifts are real or conjugate, so all stays real. */
function realStep(h: Matrix, low: number, high: number, isStuck: boolean, rotations: Rotations | null): void {
  const { data, rowStep } = h;
  // The shifts are the eigenvalues of [[a, b], [c, d]].
  const jolt = h.roughSize(high, high - 1) + h.roughSize(high - 1, high - 2);
  const d = h.re(high, high) + (isStuck ? 0.75 * jolt : 0);
  const a = isStuck ? d : h.re(high - 1, high - 1);
  const b = isStuck ? -0.4375 * jolt : h.re(high - 1, high);
  const c = isStuck ? jolt : h.re(high, high - 1);
  const corner = h.re(low, low);
  const below = h.re(low + 1, low);
  let x = (corner - a) * ((corner - d) / below) - b * (c / below) + h.re(low, low + 1);
  let y = corner - a + (h.re(low + 1, low + 1) - d);
  let z = h.re(low + 2, low + 1);
  for (let i = low; i < high; i++) {
    const hasThree = i + 2 <= high;
    const length = noteAngle(2, x, hasThree ? noteAngle(0, y, z) : y);
    if (i > low) {
      h.set(i, i - 1, length);
      h.set(i + 1, i - 1, 0);
      if (hasThree) h.set(i + 2, i - 1, 0);
    }
    if (hasThree) {
      rotateThree(data, h.place(i, i), rowStep, 1, high + 1 - i, angles);
      rotateThree(data, h.place(low, i), 1, rowStep, Math.min(i + 3, high) + 1 - low, angles);
      rotations?.rotate(i + 1, i + 2, angles[0], angles[1]);
      x = h.re(i + 1, i);
      y = h.re(i + 2, i);
      z = i + 3 <= high ? h.re(i + 3, i) : 0;
    } else {
      rotateRows(h.block(i, i, 2, 2), 0, 1, angles[2], angles[3], 0);
      rotateRows(h.T.block(i, low, 2, high + 1 - low), 0, 1, angles[2], angles[3], 0);
    }
    rotations?.rotate(i, i + 1, angles[2], angles[3]);
  }
}

/** Whether the entry below the diagonal in a row is only rounding beside its neighbours. */
function isNegligible(h: Matrix, i: number, high: number): boolean {
  const beside = h.roughSize(i - 1, i - 1) + h.roughSize(i, i);
  const farther = beside || (i > 1 ? h.roughSize(i - 1, i - 2) : 0) + (i < high ? h.roughSize(i + 1, i) : 0);
  return h.roughSize(i, i - 1) <= Math.max(Number.EPSILON * farther, 1e-290);
}

/** Iterates until the blocks along the diagonal have one row or two. Between them, the entry below it is then 0. */
export function iterateToSchur(op: string, h: Matrix, rotations: Rotations | null): void {
  for (let high = h.rows - 1, steps = 0; high > 0; ) {
    let low = high;
    while (low > 0 && !isNegligible(h, low, high)) low--;
    if (low > 0) h.set(low, low - 1, 0);
    if (high - low < 2) [high, steps] = [low - 1, 0];
    else if (++steps > MOST_STEPS_EACH) throw misuse(op)`the iteration did not converge in ${steps} steps`;
    else (h.isComplex ? complexStep : realStep)(h, low, high, steps % PATIENCE === 0, rotations);
  }
}
