// The float64 matrices that the factorizations work on in place.
import type { Storage } from "../../../core/storage.js";
import { allocateView, type View } from "../../../core/view.js";
import type { Expr } from "../../../formulas/expr.js";
import { defineFormula, perDtype } from "../../../formulas/formula.js";
import { NO_SCALARS } from "../../../formulas/mapping.js";
import { copyKernel } from "../../../kernels/map.js";
import { matmulKernel } from "../../../kernels/matmul/matmul.js";

const subtraction = perDtype((dtype) =>
  defineFormula("sub", [dtype, dtype], (product: Expr, old: Expr) => [old.sub(product)]),
);

/** A view of two axes. Unless it is transposed or reversed, the entries of a row are neighbours. */
export class Matrix implements View {
  readonly dtype = "float64";
  readonly data: Float64Array;
  readonly shape: readonly number[];
  readonly steps: readonly number[];

  private constructor(
    readonly storage: Storage,
    readonly offset: number,
    readonly rows: number,
    readonly columns: number,
    readonly rowStep: number,
    readonly columnStep: number,
  ) {
    this.data = storage.array as Float64Array;
    this.shape = [rows, columns];
    this.steps = [rowStep, columnStep];
  }

  /** With undefined contents. */
  static empty(rows: number, columns: number): Matrix {
    // Rows that are a large power of two apart would crowd into the same sets of the cache.
    const rowStep = columns % 128 === 0 ? columns + 8 : columns;
    return new Matrix(allocateView("float64", [rows, rowStep]).storage, 0, rows, columns, rowStep, 1);
  }

  /** A copy of a view of two axes. */
  static from(view: View): Matrix {
    const matrix = Matrix.empty(view.shape[0], view.shape[1]);
    copyKernel(view, matrix);
    return matrix;
  }

  /** With ones on the diagonal, and zeros elsewhere. */
  static identity(rows: number, columns = rows): Matrix {
    const matrix = Matrix.empty(rows, columns);
    matrix.data.fill(0);
    for (let i = 0; i < Math.min(rows, columns); i++) matrix.set(i, i, 1);
    return matrix;
  }

  /** `a × b`. */
  static product(a: Matrix, b: Matrix): Matrix {
    const matrix = Matrix.empty(a.rows, b.columns);
    matmulKernel(a, b, [matrix]);
    return matrix;
  }

  /** Where an entry is in `data`. */
  place(row: number, column: number): number {
    return this.offset + row * this.rowStep + column * this.columnStep;
  }

  get(row: number, column: number): number {
    return this.data[this.place(row, column)];
  }

  set(row: number, column: number, value: number): void {
    this.data[this.place(row, column)] = value;
  }

  /** The entries from a corner on, by default up to the far one. */
  block(row: number, column: number, rows = this.rows - row, columns = this.columns - column): Matrix {
    return new Matrix(this.storage, this.place(row, column), rows, columns, this.rowStep, this.columnStep);
  }

  /** One row, from a column on. */
  row(row: number, column = 0): Matrix {
    return this.block(row, column, 1);
  }

  get T(): Matrix {
    return new Matrix(this.storage, this.offset, this.columns, this.rows, this.columnStep, this.rowStep);
  }

  /** The rows in reverse order. */
  get upsideDown(): Matrix {
    return new Matrix(
      this.storage,
      this.place(this.rows - 1, 0),
      this.rows,
      this.columns,
      -this.rowStep,
      this.columnStep,
    );
  }

  /** Takes off `a × b`. Neither may overlap this matrix. */
  subtractProduct(a: Matrix, b: Matrix): void {
    matmulKernel(a, b, [this], { formula: subtraction(this.dtype), scalars: NO_SCALARS, inputs: [this] });
  }

  /** Zeroes the entries below the diagonal. */
  clearBelowDiagonal(): this {
    for (let row = 1; row < this.rows; row++) {
      this.data.fill(0, this.place(row, 0), this.place(row, Math.min(row, this.columns)));
    }
    return this;
  }

  /** The given rows, in their order. */
  pickRows(order: ArrayLike<number>): Matrix {
    const picked = Matrix.empty(order.length, this.columns);
    for (let i = 0; i < order.length; i++) {
      picked.data.set(
        this.data.subarray(this.place(order[i], 0), this.place(order[i], this.columns)),
        picked.place(i, 0),
      );
    }
    return picked;
  }

  /**
   * Scales by a power of two so that the largest entry is about 1 and no square overflows. Returns what undoes that.
   */
  normalize(): number {
    let largest = 0;
    for (let row = 0; row < this.rows; row++) {
      for (let at = this.place(row, 0), end = at + this.columns; at < end; at++) {
        largest = Math.max(largest, Math.abs(this.data[at]));
      }
    }
    if (!Number.isFinite(largest)) return Number.NaN;
    if (largest === 0 || (largest > 2 ** -20 && largest < 2 ** 20)) return 1;
    const scale = 2 ** Math.min(Math.floor(Math.log2(largest)), 1023);
    for (let at = 0; at < this.data.length; at++) this.data[at] /= scale;
    return scale;
  }
}

/** A matrix of one row. */
export function rowOf(values: ArrayLike<number>): Matrix {
  const matrix = Matrix.empty(1, values.length);
  matrix.data.set(values);
  return matrix;
}
