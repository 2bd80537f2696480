// The singular value decomposition of Golub and Kahan: reflections to a real bidiagonal matrix, then implicit QR steps.
import { factorQr, Reflections, triangleIn } from "./householder.js";
import { ascendingOrder, deflate, prepare } from "./iteration.js";
import { Matrix } from "./matrix.js";
import { productOf } from "./products.js";
import { Rotations } from "./rotations.js";
import { divideRows } from "./rows.js";
import { lengthOf, scalar } from "./scalars.js";

/** Reduces a square matrix to its diagonal and the entries above that, which it adds to `d` and `e`. */
function bidiagonalize(a: Matrix, d: number[], e: number[]): [left: Reflections, right: Reflections] {
  const { rows: n, isComplex } = a;
  const left = new Reflections(n, n, isComplex);
  const right = new Reflections(n - 1, n, isComplex, 1);
  const scratch = Matrix.empty(1, n, isComplex);
  const columns = a.H;
  for (let i = 0; i < n; i++) {
    d.push(left.choose(i, columns.row(i, i)));
    if (i === n - 1) break;
    const rest = a.block(i, i + 1);
    left.applyLeft(i, rest, scratch.row(0, i + 1));
    e.push(right.choose(i, rest.row(0)));
    right.applyRight(i, rest.block(1, 0));
  }
  return [left, right];
}

/** With a 0 on the diagonal, rotations push the entry beside it along its row, or up its column, and out. */
function clearBeside(d: number[], e: number[], zero: number, end: number, rotations: Rotations | null): void {
  const step = Math.sign(end - zero);
  const besideAt = (i: number): number => (step > 0 ? i : i - 1);
  let carried = e[besideAt(zero)];
  d[zero] = 0;
  e[besideAt(zero)] = 0;
  for (let i = zero + step; carried !== 0; i += step) {
    const length = lengthOf(d[i], carried);
    const cos = d[i] / length;
    const sin = carried / length;
    d[i] = length;
    rotations?.rotate(i, zero, cos, sin);
    if (i === end) return;
    carried = -sin * e[besideAt(i)];
    e[besideAt(i)] *= cos;
  }
}

/** One step on Bᵀ B without forming it, shifted by the eigenvalue of its last 2 × 2 block that is nearer the corner. */
function qrStep(
  d: number[],
  e: number[],
  low: number,
  high: number,
  left: Rotations | null,
  right: Rotations | null,
): void {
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
    right?.rotate(i, i + 1, cos, sin);
    lead = cos * d[i] + sin * e[i];
    bulge = sin * d[i + 1];
    const above = cos * e[i] - sin * d[i];
    const next = cos * d[i + 1];

    length = lengthOf(lead, bulge);
    cos = length === 0 ? 1 : lead / length;
    sin = length === 0 ? 0 : bulge / length;
    left?.rotate(i, i + 1, cos, sin);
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

/** Brings a bidiagonal matrix to its diagonal. */
function iterate(op: string, d: number[], e: number[], left: Rotations | null, right: Rotations | null): void {
  deflate(op, d, e, (low, high, floor) => {
    let zero = high;
    while (zero >= low && Math.abs(d[zero]) > floor) zero--;
    if (zero < low) qrStep(d, e, low, high, left, right);
    else if (zero < high) clearBeside(d, e, zero, high, left);
    else clearBeside(d, e, zero, low, right);
  });
}

/** A matrix that is not wide, scaled, as Q and a square. Q is `null` where it is the identity. */
function squared(op: string, a: Matrix): { scale: number; q: Reflections | null; square: Matrix } {
  const isTall = a.rows > a.columns;
  const copy = (isTall ? a.H : a).copy();
  const scale = prepare(op, copy);
  const q = isTall ? factorQr(copy) : null;
  return { scale, q, square: isTall ? triangleIn(copy, a.columns) : copy };
}

const descendingOrder = (d: readonly number[]): number[] => ascendingOrder(d.map((value) => -Math.abs(value)));

/** The descending singular values of a matrix that is not empty. */
export function singularValuesOf(op: string, a: Matrix): number[] {
  const { scale, square } = squared(op, a.rows < a.columns ? a.T : a);
  const d: number[] = [];
  const e: number[] = [];
  bidiagonalize(square, d, e);
  iterate(op, d, e, null, null);
  return descendingOrder(d).map((i) => Math.abs(d[i]) * scale);
}

/** A = U S Vᴴ, as Uᴴ, the descending singular values, and Vᴴ. */
export type Singular = [uH: Matrix, values: number[], vH: Matrix];

/** The reduced decomposition of a matrix that is not empty. */
export function decomposeSingular(op: string, a: Matrix): Singular {
  if (a.rows < a.columns) return decomposeSingular(op, a.H).reverse() as Singular;
  const { scale, q, square } = squared(op, a);
  const n = a.columns;
  const d: number[] = [];
  const e: number[] = [];
  const [left, right] = bidiagonalize(square, d, e).map((reflections) => new Rotations(reflections.basis(n)));
  iterate(op, d, e, left, right);
  const vH = right.finish();
  for (let i = 0; i < n; i++) if (d[i] < 0) divideRows(vH.row(i), scalar(-1));
  const order = descendingOrder(d);
  const uH = left.finish().pickRows(order);
  return [q ? productOf(uH, q.basis(n)) : uH, order.map((i) => Math.abs(d[i]) * scale), vH.pickRows(order)];
}
