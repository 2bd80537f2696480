// General eigenproblems: balance, reflect to Hessenberg form, iterate to Schur's, and substitute for the vectors.
import { balance } from "./balance.js";
import { offsetsOfBlock, rotationFor } from "./blocks.js";
import { Reflections } from "./householder.js";
import { prepare } from "./iteration.js";
import { divide, dot, rotateRows } from "./loops.js";
import { Matrix } from "./matrix.js";
import { productOf } from "./products.js";
import { Rotations } from "./rotations.js";
import { lengthOf, plus, type Scalar, scaled, sizeOfScalar } from "./scalars.js";
import { normOf } from "./scaling.js";
import { iterateToSchur } from "./schur.js";

function reduceToHessenberg(a: Matrix): Reflections {
  const { rows: n, isComplex } = a;
  const reflections = new Reflections(Math.max(n - 2, 0), n, isComplex, 1);
  const scratch = Matrix.empty(1, n, isComplex);
  const columns = a.H;
  for (let i = 0; i < n - 2; i++) {
    a.set(i + 1, i, reflections.choose(i, columns.row(i, i + 1)));
    for (let row = i + 2; row < n; row++) a.set(row, i, 0);
    reflections.applyLeft(i, a.block(i + 1, i + 1), scratch.row(0, i + 1));
    reflections.applyRight(i, a.block(0, i + 1));
  }
  return reflections;
}

const startsBlock = (h: Matrix, i: number): boolean => i + 1 < h.rows && h.roughSize(i + 1, i) !== 0;

function eigenvaluesIn(h: Matrix): Scalar[] {
  const values: Scalar[] = [];
  while (values.length < h.rows) {
    const i = values.length;
    if (!startsBlock(h, i)) values.push(h.get(i, i));
    else for (const offset of offsetsOfBlock(h, i)) values.push(plus(h.get(i + 1, i + 1), offset));
  }
  return values;
}

/** Schur's T = Zᴴ A Z and Zᴴ. A rotation makes each 2 × 2 block that the iteration left triangular. */
function triangularForm(a: Matrix, h: Matrix, basis: Matrix, isComplex: boolean): [t: Matrix, zH: Matrix] {
  const similar = productOf(productOf(basis, a), basis.H);
  const t = isComplex === a.isComplex ? similar : similar.copy(true);
  const zH = isComplex === a.isComplex ? basis : basis.copy(true);
  for (let i = 0; i < h.rows; i++) {
    if (!startsBlock(h, i)) continue;
    const [cos, { re, im }] = rotationFor(offsetsOfBlock(h, i)[0], h.get(i + 1, i));
    rotateRows(t, i, i + 1, cos, re, im);
    rotateRows(t.T, i, i + 1, cos, re, -im);
    rotateRows(zH, i, i + 1, cos, re, im);
  }
  return [t, zH];
}

/** An entry beyond this is scaled back, before the next division can overflow. */
const MOST_ENTRY = 1e50;

/** Writes the conjugate of a triangular matrix's eigenvector `k` to a row of zeros. */
function substitute(t: Matrix, values: readonly Scalar[], k: number, x: Matrix): void {
  // Where an eigenvalue repeats, a gap as small as its rounding stands in for 0.
  const least = Math.max(Number.EPSILON * sizeOfScalar(values[k]), 1e-200);
  x.set(0, k, 1);
  for (let i = k - 1; i >= 0; i--) {
    const re = values[k].re - values[i].re;
    const im = values[k].im - values[i].im;
    const isTied = Math.abs(re) + Math.abs(im) < least;
    x.put(0, i, dot(x, x.place(0, i + 1), t, t.place(i, i + 1), k - i));
    divide(x, x.place(0, i), 1, 1, isTied ? least : re, isTied ? 0 : -im);
    if (x.roughSize(0, i) > MOST_ENTRY) divide(x, x.place(0, i), 1, k + 1 - i, x.roughSize(0, i), 0);
  }
}

/** Gives a vector length 1, and makes its largest entry real and positive. */
function normalizeVector(v: Matrix): void {
  const norm = normOf(v);
  let pivot = 0;
  let largest = 0;
  for (let i = 0; i < v.columns; i++) {
    const size = lengthOf(v.re(0, i), v.im(0, i));
    if (size <= largest) continue;
    pivot = i;
    largest = size;
  }
  divide(v, v.offset, 1, v.columns, (v.re(0, pivot) / largest) * norm, (v.im(0, pivot) / largest) * norm);
  v.set(0, pivot, largest / norm);
}

/**
 * Writes the eigenvalues of a square matrix and, if they are wanted, its eigenvectors as columns of length 1. Those of a
 * real matrix are exactly real, or come in exactly conjugate pairs.
 */
export function decomposeGeneral(op: string, given: Matrix, values: Matrix, vectors?: Matrix): void {
  const n = given.rows;
  const a = given.copy();
  const scale = prepare(op, a);
  const { order, scales } = balance(a);
  const h = vectors ? a.copy() : a;
  const reflections = reduceToHessenberg(h);
  const rotations = vectors ? new Rotations(reflections.basis(n)) : null;
  iterateToSchur(op, h, rotations);
  const found = eigenvaluesIn(h);
  for (let i = 0; i < n; i++) values.put(0, i, scaled(found[i], scale));
  if (!vectors || !rotations) return;

  const mirrors = (k: number): boolean => !a.isComplex && found[k].im < 0;
  const isComplex = a.isComplex || found.some(({ im }) => im !== 0);
  const [t, zH] = triangularForm(a, h, rotations.finish(), isComplex);
  const xH = Matrix.zeros(n, n, isComplex);
  for (let k = 0; k < n; k++) if (!mirrors(k)) substitute(t, found, k, xH.row(k));
  const vH = productOf(xH, zH);
  for (let k = 0; k < n; k++) {
    const v = vH.row(mirrors(k) ? k - 1 : k);
    const turn = a.isComplex || found[k].im > 0 ? -1 : Math.sign(-found[k].im);
    if (!mirrors(k)) {
      for (let i = 0; i < n; i++) v.set(0, i, v.re(0, i) * scales[i], turn === 0 ? 0 : v.im(0, i) * scales[i]);
      normalizeVector(v);
    }
    for (let i = 0; i < n; i++) vectors.set(order[i], k, v.re(0, i), turn * v.im(0, i) + 0);
  }
}
