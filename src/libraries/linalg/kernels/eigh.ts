import { range } from "../../../core/shape.js";
import { Reflections } from "./householder.js";
import { deflate, prepare } from "./iteration.js";
import { Matrix } from "./matrix.js";
import { lengthOf, Rotations } from "./rotations.js";
import { dotRows, subtractSymmetric } from "./rows.js";

function tridiagonalize(a: Matrix, diagonal: Float64Array, beside: Float64Array): Reflections {
  const n = a.rows;
  const reflections = new Reflections(n - 1, n, 1);
  const room = Matrix.empty(1, n);
  for (let i = 0; i < n - 1; i++) {
    diagonal[i] = a.get(i, i);
    beside[i] = reflections.choose(i, a.row(i, i + 1));
    const v = reflections.vector(i);
    const tau = reflections.taus[i];
    const rest = a.block(i + 1, i + 1);
    const w = room.row(0, i + 1);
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
 * The ascending eigenvalues of the symmetric matrix that has the upper triangle of `a`, and its eigenvectors as rows.
 */
export function decomposeSymmetric(a: Matrix): [values: Float64Array, vectors: Matrix] {
  const n = a.rows;
  for (let i = 0; i < n; i++) for (let j = 0; j < i; j++) a.set(i, j, a.get(j, i));
  const scale = prepare("eigh", a);
  const d = new Float64Array(n);
  const e = new Float64Array(n - 1);
  const rotations = new Rotations(tridiagonalize(a, d, e).basis(n));
  deflate("eigh", d, e, (low, high) => qrStep(d, e, low, high, rotations));
  const order = range(n).sort((i, j) => d[i] - d[j]);
  return [Float64Array.from(order, (i) => d[i] * scale), rotations.finish().pickRows(order)];
}
