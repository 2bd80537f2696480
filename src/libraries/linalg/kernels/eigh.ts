// Hermitian eigenproblems: reflections to a real tridiagonal matrix, then implicit QR steps.
import { Reflections } from "./householder.js";
import { ascendingOrder, deflate, prepare } from "./iteration.js";
import { dot, subtractMultiple } from "./loops.js";
import { Matrix } from "./matrix.js";
import { Rotations } from "./rotations.js";
import { divideRows, dotRows, subtractOuter } from "./rows.js";
import { conjugate, lengthOf, over, scalar, scaled, times } from "./scalars.js";

/** Adds the entries on and beside the diagonal to the lists. */
function tridiagonalize(a: Matrix, diagonal: number[], beside: number[]): Reflections {
  const n = a.rows;
  const reflections = new Reflections(n - 1, n, a.isComplex, 1);
  const scratch = Matrix.empty(1, n, a.isComplex);
  for (let i = 0; i < n - 1; i++) {
    diagonal.push(a.re(i, i));
    beside.push(reflections.choose(i, a.row(i, i + 1)));
    const tau = reflections.tau(i);
    if (tau.re === 0 && tau.im === 0) continue;
    const v = reflections.vector(i);
    const rest = a.block(i + 1, i + 1);
    const w = dotRows(rest, v, scratch.row(0, i + 1));
    divideRows(w, over(scalar(1), conjugate(tau)));
    const overlap = scaled(times(tau, dot(w, w.offset, v, v.offset, v.columns)), 0.5);
    subtractMultiple(w, w.offset, v, v.offset, v.columns, overlap.re, 0);
    subtractOuter(rest, v, w, true);
  }
  diagonal.push(a.re(n - 1, n - 1));
  return reflections;
}

/** One implicit step on the entries from `low` to `high`: a rotation makes a bulge, and the next ones chase it out. */
function qrStep(d: number[], e: number[], low: number, high: number, rotations: Rotations | null): void {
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
    rotations?.rotate(i, i + 1, cos, sin);
  }
}

/**
 * Writes the ascending eigenvalues of the Hermitian matrix that has the upper triangle of `upper`, and if they are
 * wanted its eigenvectors as columns.
 */
export function decomposeHermitian(op: string, upper: Matrix, values: Matrix, vectors?: Matrix): void {
  const a = upper.copy();
  for (let i = 0; i < a.rows; i++) {
    for (let j = 0; j < i; j++) a.set(i, j, a.re(j, i), -a.im(j, i));
    a.set(i, i, a.re(i, i));
  }
  const scale = prepare(op, a);
  const d: number[] = [];
  const e: number[] = [];
  const reflections = tridiagonalize(a, d, e);
  const rotations = vectors ? new Rotations(reflections.basis(a.rows)) : null;
  deflate(op, d, e, (low, high) => qrStep(d, e, low, high, rotations));
  const order = ascendingOrder(d);
  for (let i = 0; i < order.length; i++) values.set(0, i, d[order[i]] * scale);
  if (rotations) vectors?.assign(rotations.finish().pickRows(order).H);
}
