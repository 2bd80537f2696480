// Householder reflections, which act on rows from the right. Many at once are applied as matrix products.
import { isLarge, Matrix } from "./matrix.js";
import { addProduct, productOf } from "./products.js";
import { combineRows, divideRows, reflectRows, subtractOuter } from "./rows.js";
import { conjugate, lengthOf, over, type Scalar, scalar, times } from "./scalars.js";
import { normOf } from "./scaling.js";
import { solveUpper } from "./triangular.js";

const PANEL_ROWS = 32;
/** Up to so many rows, single reflections beat the products of a panel. */
const MOST_SINGLY = 24;

/** A sequence of reflections I − τ vᴴv, where vector number `i` is 0 before entry `i + shift`, and 1 there. */
export class Reflections {
  declare readonly count: number;
  declare private readonly shift: number;
  declare private readonly vectors: Matrix;
  declare private readonly taus: Matrix;

  constructor(count: number, length: number, isComplex: boolean, shift = 0) {
    this.count = count;
    this.shift = shift;
    this.vectors = Matrix.zeros(count, length, isComplex);
    this.taus = Matrix.zeros(1, count, isComplex);
  }

  /** Vector `i`, from its 1 on. */
  vector(i: number): Matrix {
    return this.vectors.row(i, i + this.shift);
  }

  tau(i: number): Scalar {
    return this.taus.get(0, i);
  }

  /** Chooses reflection `i` so that it leaves only the first entry of a row, and returns what that becomes. It is real. */
  choose(i: number, x: Matrix): number {
    if (x.columns === 1 && !x.isComplex) return x.re(0, 0);
    const v = this.vector(i).assign(x);
    const { re, im } = v.get(0, 0);
    v.set(0, 0, 1);
    const tail = v.row(0, 1);
    const rest = lengthOf(normOf(tail), im);
    // Subnormal numbers have too few bits to make a reflection that is orthogonal.
    if (rest < 2 ** -1000) return re;
    const image = (re < 0 ? 1 : -1) * lengthOf(re, rest);
    divideRows(tail, scalar(re - image, im));
    this.taus.set(0, i, (image - re) / image, im / image);
    return image;
  }

  /** Multiplies the rows of a matrix by reflection `i`. It has as many columns as the vector has entries. */
  applyRight(i: number, target: Matrix): void {
    reflectRows(target, this.vector(i), this.tau(i));
  }

  /** Multiplies the columns by the inverse of reflection `i`. `scratch` is a row as long as the target's, to work in. */
  applyLeft(i: number, target: Matrix, scratch: Matrix): void {
    const tau = this.tau(i);
    if (tau.re === 0 && tau.im === 0) return;
    const v = this.vector(i);
    combineRows(target, v, scratch);
    divideRows(scratch, over(scalar(1), conjugate(tau)));
    subtractOuter(target, v, scratch);
  }

  /** The triangle T with which a panel of reflections multiplies out to I − Vᴴ T V. */
  private triangleOf(v: Matrix, first: number): Matrix {
    const inverse = productOf(v, v.H);
    const t = Matrix.identity(v.rows, v.rows, v.isComplex);
    for (let i = 0; i < v.rows; i++) {
      // T⁻¹ has the overlaps above its diagonal and 1 / τ on it. With each row times its τ, a τ of 0 does no harm.
      const tau = this.tau(first + i);
      for (let j = i + 1; j < v.rows; j++) inverse.put(i, j, times(tau, inverse.get(i, j)));
      inverse.set(i, i, 1);
      t.put(i, i, tau);
    }
    solveUpper(inverse, t);
    return t;
  }

  /** Multiplies whole rows by the product of `count` reflections from `first` on, or by its inverse. */
  applyPanel(target: Matrix, first: number, count: number, isInverse: boolean): void {
    if (target.rows <= MOST_SINGLY || !isLarge(target.rows * target.columns)) {
      for (let done = 0; done < count; done++) {
        const i = isInverse ? first + count - 1 - done : first + done;
        reflectRows(target.block(0, i + this.shift), this.vector(i), isInverse ? conjugate(this.tau(i)) : this.tau(i));
      }
      return;
    }
    const v = this.vectors.block(first, first + this.shift, count);
    const t = this.triangleOf(v, first);
    const part = target.block(0, first + this.shift);
    addProduct(part, productOf(productOf(part, v.H), isInverse ? t.H : t), v, -1);
  }

  /** The first `count` rows of the inverse of the product of all the reflections. */
  basis(count: number): Matrix {
    const rows = Matrix.identity(count, this.vectors.columns, this.vectors.isComplex);
    // Where they go singly, each reflection can leave out the rows that are still those of the identity.
    const panel = count <= MOST_SINGLY ? 1 : PANEL_ROWS;
    for (let first = panel * (Math.ceil(this.count / panel) - 1); first >= 0; first -= panel) {
      this.applyPanel(rows.block(first + this.shift, 0), first, Math.min(panel, this.count - first), true);
    }
    return rows;
  }
}

/**
 * A = Q R, with LAPACK's signs. Takes Aᴴ and leaves Rᴴ in its lower triangle. Qᴴ is the `basis` of the result. Rows
 * beyond the first `count` choose no reflections, and are only multiplied by Q.
 */
export function factorQr(columns: Matrix, count = Math.min(columns.rows, columns.columns)): Reflections {
  const reflections = new Reflections(count, columns.columns, columns.isComplex);
  for (let first = 0; first < count; first += PANEL_ROWS) {
    const end = Math.min(first + PANEL_ROWS, count);
    for (let i = first; i < end; i++) {
      columns.set(i, i, reflections.choose(i, columns.row(i, i)));
      reflections.applyRight(i, columns.block(i + 1, i, end - i - 1));
    }
    if (end < columns.rows) reflections.applyPanel(columns.block(end, 0), first, end - first, false);
  }
  return reflections;
}

/** The R that `factorQr` left behind, with `count` rows. */
export const triangleIn = (columns: Matrix, count: number): Matrix =>
  columns.H.block(0, 0, count).copy().clearBelowDiagonal();
