// The singular value decomposition of Golub and Kahan: reflections to a bidiagonal matrix, then implicit QR steps.
import { range } from "../../../core/shape.js";
import { factorQr, Reflections } from "./householder.js";
import { deflate, prepare } from "./iteration.js";
import { Matrix } from "./matrix.js";
import { lengthOf, Rotations } from "./rotations.js";
import { reflectRows, subtractOuter } from "./rows.js";

/** Reduces a square matrix to its diagonal `d` and the entries `e` above that. Returns Uᵀ and Vᵀ. */
function bidiagonalize(a: Matrix, d: Float64Array, e: Float64Array): Matrix[] {
  const n = a.rows;
  const left = new Reflections(n, n);
  const right = new Reflections(n - 1, n, 1);
  for (let i = 0; i < n; i++) {
    d[i] = left.choose(i, a.T.row(i, i));
    if (i === n - 1) break;
    const [u, rest] = [left.vector(i), a.block(i, i + 1)];
    const w = Matrix.product(u, rest);
    for (let j = 0; j < w.columns; j++) w.data[j] *= left.taus[i];
    subtractOuter(rest, u, w);
    e[i] = right.choose(i, rest.row(0));
    reflectRows(rest.block(1, 0), right.vector(i), right.taus[i]);
  }
  return [left.basis(n), right.basis(n)];
}

/** With a 0 on the diagonal, rotations push the entry beside it along its row, or up its column, and out. */
function clearBeside(d: Float64Array, e: Float64Array, zero: number, end: number, rotations: Rotations): void {
  const step = Math.sign(end - zero);
  const besideAt = (i: number): number => (step > 0 ? i : i - 1);
  let carried = e[besideAt(zero)];
  d[zero] = 0;
  e[besideAt(zero)] = 0;
  for (let i = zero + step; carried !== 0; i += step) {
    const length = lengthOf(d[i], carried);
    const [cos, sin] = [d[i] / length, carried / length];
    d[i] = length;
    rotations.rotate(i, zero, cos, sin);
    if (i === end) return;
    carried = -sin * e[besideAt(i)];
    e[besideAt(i)] *= cos;
  }
}

/** One step on Bᵀ B without forming it, shifted by the eigenvalue of its last 2 × 2 block that is nearer the corner. */
function qrStep(d: Float64Array, e: Float64Array, low: number, high: number, left: Rotations, right: Rotations): void {
  const corner = d[high] ** 2 + e[high - 1] ** 2;
  const coupling = d[high - 1] * e[high - 1];
  const gap = (d[high - 1] ** 2 + (high - 1 > low ? e[high - 2] ** 2 : 0) - corner) / 2;
  const shift = corner - coupling * (coupling / (gap + (gap < 0 ? -1 : 1) * lengthOf(gap, coupling)));
  let lead = d[low] ** 2 - shift;
  let bulge = d[low] * e[low];
  for (let i = low; i < high; i++) {
    let length = lengthOf(lead, bulge);
    let cos = length === 0 ? 1 : lead / length;
    let sin = length === 0 ? 0 : bulge / length;
    if (i > low) e[i - 1] = length;
    right.rotate(i, i + 1, cos, sin);
    lead = cos * d[i] + sin * e[i];
    bulge = sin * d[i + 1];
    const above = cos * e[i] - sin * d[i];
    const next = cos * d[i + 1];

    length = lengthOf(lead, bulge);
    cos = length === 0 ? 1 : lead / length;
    sin = length === 0 ? 0 : bulge / length;
    left.rotate(i, i + 1, cos, sin);
    d[i] = length;
    lead = cos * above + sin * next;
    e[i] = lead;
    d[i + 1] = cos * next - sin * above;
    if (i + 1 < high) {
      bulge = sin * e[i + 1];
      e[i + 1] *= cos;
    }
  }
}

/** A = U S Vᵀ, as Uᵀ, the descending singular values, and Vᵀ. */
export type Singular = [uT: Matrix, values: Float64Array, vT: Matrix];

function decomposeSquare(op: string, a: Matrix): Singular {
  const n = a.rows;
  const scale = prepare(op, a);
  const d = new Float64Array(n);
  const e = new Float64Array(n - 1);
  const [left, right] = bidiagonalize(a, d, e).map((basis) => new Rotations(basis));
  deflate(op, d, e, (low, high, floor) => {
    let zero = high;
    while (zero >= low && Math.abs(d[zero]) > floor) zero--;
    if (zero < low) qrStep(d, e, low, high, left, right);
    else if (zero < high) clearBeside(d, e, zero, high, left);
    else clearBeside(d, e, zero, low, right);
  });
  const [uT, vT] = [left.finish(), right.finish()];
  for (const i of range(n)) if (d[i] < 0) for (let j = 0; j < n; j++) vT.set(i, j, -vT.get(i, j));
  const order = range(n).sort((i, j) => Math.abs(d[j]) - Math.abs(d[i]));
  return [uT.pickRows(order), Float64Array.from(order, (i) => Math.abs(d[i]) * scale), vT.pickRows(order)];
}

/** The reduced decomposition of a matrix that is not empty, which is left as it is. */
export function decomposeSingular(op: string, a: Matrix): Singular {
  if (a.rows === a.columns) return decomposeSquare(op, Matrix.from(a));
  if (a.rows < a.columns) return decomposeSingular(op, a.T).reverse() as Singular;
  const [qT, r] = factorQr(Matrix.from(a.T));
  const [uT, values, vT] = decomposeSquare(op, r);
  return [Matrix.product(uT, qT), values, vT];
}
