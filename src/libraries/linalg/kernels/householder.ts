// Householder reflections, which act on rows from the right. Many at once are applied as matrix products.
import { Matrix } from "./matrix.js";
import { reflectRows } from "./rows.js";

const PANEL_ROWS = 32;

/** A sequence of reflections I − τ vᵀv, where vector number `i` is 0 before entry `i + shift`, and 1 there. */
export class Reflections {
  private readonly vectors: Matrix;
  readonly taus: Float64Array;

  constructor(
    count: number,
    length: number,
    private readonly shift = 0,
  ) {
    this.vectors = Matrix.empty(count, length);
    this.vectors.data.fill(0);
    this.taus = new Float64Array(count);
  }

  /** Vector `i`, from its 1 on. */
  vector(i: number): Matrix {
    return this.vectors.row(i, i + this.shift);
  }

  /** Chooses reflection `i` so that it leaves only the first entry of a row, and returns what that becomes. */
  choose(i: number, x: Matrix): number {
    const [v, first] = [this.vector(i), x.get(0, 0)];
    let largest = 0;
    for (let j = 1; j < x.columns; j++) largest = Math.max(largest, Math.abs(x.get(0, j)));
    v.set(0, 0, 1);
    // Subnormal numbers have too few bits to make a reflection that is orthogonal.
    if (largest < 2 ** -1000) return first;
    let squares = 0;
    for (let j = 1; j < x.columns; j++) squares += (x.get(0, j) / largest) ** 2;
    const image = (first < 0 ? 1 : -1) * Math.hypot(first, largest * Math.sqrt(squares));
    for (let j = 1; j < x.columns; j++) v.set(0, j, x.get(0, j) / (first - image));
    this.taus[i] = (image - first) / image;
    return image;
  }

  /**
   * Multiplies rows by the product of `count` reflections from `first` on, which is I − Vᵀ T V, or by its transpose.
   */
  applyPanel(target: Matrix, first: number, count: number, isTransposed: boolean): void {
    if (target.rows === 0) return;
    const v = this.vectors.block(first, first + this.shift, count);
    const overlaps = Matrix.product(v, v.T);
    const t = Matrix.identity(count);
    for (let j = 0; j < count; j++) {
      t.set(j, j, this.taus[first + j]);
      for (let i = 0; i < j; i++) {
        let sum = 0;
        for (let p = i; p < j; p++) sum += t.get(i, p) * overlaps.get(p, j);
        t.set(i, j, -this.taus[first + j] * sum);
      }
    }
    const part = target.block(0, first + this.shift);
    part.subtractProduct(Matrix.product(Matrix.product(part, v.T), isTransposed ? t.T : t), v);
  }

  /** The first `count` columns of the product of all the reflections, as rows. */
  basis(count: number): Matrix {
    const rows = Matrix.identity(count, this.vectors.columns);
    const { length } = this.taus;
    for (let first = PANEL_ROWS * (Math.ceil(length / PANEL_ROWS) - 1); first >= 0; first -= PANEL_ROWS) {
      this.applyPanel(rows.block(first + this.shift, 0), first, Math.min(PANEL_ROWS, length - first), true);
    }
    return rows;
  }
}

/** The reduced A = Q R, with LAPACK's signs. Takes Aᵀ, which it overwrites, and returns Qᵀ and R. */
export function factorQr(columns: Matrix): [qT: Matrix, r: Matrix] {
  const count = Math.min(columns.rows, columns.columns);
  const reflections = new Reflections(count, columns.columns);
  for (let first = 0; first < count; first += PANEL_ROWS) {
    const end = Math.min(first + PANEL_ROWS, count);
    for (let i = first; i < end; i++) {
      columns.set(i, i, reflections.choose(i, columns.row(i, i)));
      reflectRows(columns.block(i + 1, i, end - i - 1), reflections.vector(i), reflections.taus[i]);
    }
    reflections.applyPanel(columns.block(end, 0), first, end - first, false);
  }
  return [reflections.basis(count), Matrix.from(columns.T.block(0, 0, count)).clearBelowDiagonal()];
}
