// The symmetric eigenproblem: reflections to a tridiagonal matrix, then QR steps with Wilkinson's shift.
import { misuse } from "../../core/errors.js";
import { range } from "../../core/shape.js";
import { Reflections } from "./householder.js";
import { Matrix } from "./matrix.js";
import { lengthOf, Rotations } from "./rotations.js";
import { dotRows, subtractSymmetric } from "./rows.js";

/** Two or three steps for each value are usual. */
export const MOST_STEPS_EACH = 60;

function tridiagonalize(a: Matrix, diagonal: Float64Array, beside: Float64Array): Reflections {
  const n = a.rows;
  const [reflections, room] = [new Reflections(n - 1, n, 1), Matrix.empty(1, n)];
  for (let i = 0; i < n - 1; i++) {
    diagonal[i] = a.get(i, i);
    beside[i] = reflections.choose(i, a.row(i, i + 1));
    const [v, tau, rest, w] = [reflections.vector(i), reflections.taus[i], a.block(i + 1, i + 1), room.row(0, i + 1)];
    dotRows(rest, v, w);
    let overlap = 0;
    for (let j = 0; j < v.columns; j++) overlap += v.get(0, j) * w.get(0, j);
    for (let j = 0; j < v.columns; j++) w.set(0, j, tau * (w.get(0, j) - (tau / 2) * overlap * v.get(0, j)));
    subtractSymmetric(rest, v, w);
  }
  diagonal[n - 1] = a.get(n - 1, n - 1);
  return reflections;
}

/** One implicit step on the entries from `low` to `high`: a rotation makes a bulge, and the next ones chase it out. */
function qrStep(d: Float64Array, e: Float64Array, low: number, high: number, rotations: Rotations): void {
  const gap = (d[high - 1] - d[high]) / 2;
  const shift = d[high] - e[high - 1] * (e[high - 1] / (gap + (gap < 0 ? -1 : 1) * lengthOf(gap, e[high - 1])));
  let lead = d[low] - shift;
  let bulge = e[low];
  for (let i = low; i < high; i++) {
    const length = lengthOf(lead, bulge);
    const cos = length === 0 ? 1 : lead / length;
    const sin = length === 0 ? 0 : bulge / length;
    if (i > low) e[i - 1] = length;
    const mixed = (d[i + 1] - d[i]) * sin + 2 * cos * e[i];
    d[i] += sin * mixed;
    d[i + 1] -= sin * mixed;
    e[i] = cos * mixed - e[i];
    lead = e[i];
    if (i + 1 < high) {
      bulge = sin * e[i + 1];
      e[i + 1] *= cos;
    }
    rotations.rotate(i, i + 1, cos, sin);
  }
}

/**
 * Calls `step` on the last block whose entries beside the diagonal all matter, until none does. `floor` is a size
 * below which an entry is rounding, whatever its neighbours.
 */
export function deflate(
  op: string,
  d: Float64Array,
  e: Float64Array,
  step: (low: number, high: number, floor: number) => void,
): void {
  const floor =
    (Number.EPSILON / 16) * d.reduce((largest, value, i) => Math.max(largest, Math.abs(value), Math.abs(e[i] ?? 0)), 0);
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
  const scale = a.normalize();
  if (Number.isNaN(scale)) throw misuse(op)`the matrix holds NaN or an infinity, so the iteration cannot converge`;
  return scale;
}

/** The ascending eigenvalues of the symmetric matrix that has the upper triangle of `a`, and its eigenvectors as rows. */
export function decomposeSymmetric(a: Matrix): [values: Float64Array, vectors: Matrix] {
  const n = a.rows;
  for (let i = 0; i < n; i++) for (let j = 0; j < i; j++) a.set(i, j, a.get(j, i));
  const [scale, d, e] = [prepare("eigh", a), new Float64Array(n), new Float64Array(n - 1)];
  const rotations = new Rotations(tridiagonalize(a, d, e).basis(n));
  deflate("eigh", d, e, (low, high) => qrStep(d, e, low, high, rotations));
  const order = range(n).sort((i, j) => d[i] - d[j]);
  return [Float64Array.from(order, (i) => d[i] * scale), rotations.finish().pickRows(order)];
}
