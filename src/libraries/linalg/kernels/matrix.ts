// The matrices that the factorizations work on in place. They are float64, and a complex one has a second plane for its
// imaginary parts. So each algorithm is written once for both kinds, and all heavy work is on real vectors.
import type { Storage } from "../../../core/storage.js";
import { allocateView, type View } from "../../../core/view.js";
import { temporary } from "../../../engines/launch.js";
import { copyKernel } from "../../../kernels/map.js";
import { repaysKernel } from "../../../kernels/stream/choice.js";
import { type Scalar, scalar } from "./scalars.js";

/** Whether a kernel beats a plain loop over so many entries. These loops are tighter than those of elementwise ops. */
export const isLarge = (entries: number): boolean => entries > 0 && repaysKernel(entries / 4);

/** Small matrices are cut from one array, since making an array takes longer than factoring one of them. */
const ARENA = { size: 2 ** 15, mostEach: 2 ** 11 };
let arena: Storage | undefined;
let arenaUsed = 0;

/** Ends the life of every matrix that `Matrix.empty` has made. */
export function forgetMatrices(): void {
  arenaUsed = 0;
}

/** A view of two axes. In one that `empty` made, the entries of a row are neighbours. As a `View` it is its real plane. */
export class Matrix implements View {
  // Declared, since a field that starts as undefined costs V8 a check of its type at every later use.
  declare readonly storage: Storage;
  declare readonly data: Float64Array;
  declare offset: number;
  declare readonly rows: number;
  declare readonly columns: number;
  declare readonly rowStep: number;
  declare readonly columnStep: number;
  /** How far each imaginary part lies beyond its real part; 0 in a real matrix. */
  declare readonly plane: number;
  /** -1 in a conjugated view, which may only be read. */
  declare readonly sign: number;

  constructor(
    storage: Storage,
    offset: number,
    rows: number,
    columns: number,
    rowStep: number,
    columnStep: number,
    plane: number,
    sign = 1,
  ) {
    this.storage = storage;
    this.data = storage.array as Float64Array;
    // One -0 or unboxed double among these would make V8 keep the field as a double in every matrix.
    this.offset = offset | 0;
    this.rows = rows | 0;
    this.columns = columns | 0;
    this.rowStep = rowStep | 0;
    this.columnStep = columnStep | 0;
    this.plane = plane | 0;
    this.sign = sign | 0;
  }

  /** With undefined contents. It lasts until the work on the present matrix of a stack ends. */
  static empty(rows: number, columns: number, isComplex: boolean): Matrix {
    // Rows that are a large power of two apart would crowd into the same sets of the cache.
    const rowStep = columns % 128 === 0 ? columns + 8 : columns;
    const plane = isComplex ? rows * rowStep + 1 : 0;
    const size = rows * rowStep + plane;
    if (size > ARENA.mostEach || arenaUsed + size > ARENA.size) {
      return new Matrix(temporary("float64", [size]).storage, 0, rows, columns, rowStep, 1, plane);
    }
    arena ??= allocateView("float64", [ARENA.size]).storage;
    arenaUsed += size;
    return new Matrix(arena, arenaUsed - size, rows, columns, rowStep, 1, plane);
  }

  static zeros(rows: number, columns: number, isComplex: boolean): Matrix {
    const matrix = Matrix.empty(rows, columns, isComplex);
    const { data, offset } = matrix;
    const end = offset + rows * matrix.rowStep + matrix.plane;
    if (end - offset > 64) data.fill(0, offset, end);
    else for (let at = offset; at < end; at++) data[at] = 0;
    return matrix;
  }

  /** With ones on the diagonal, and zeros elsewhere. */
  static identity(rows: number, columns: number, isComplex: boolean): Matrix {
    const matrix = Matrix.zeros(rows, columns, isComplex);
    for (let i = 0; i < Math.min(rows, columns); i++) matrix.set(i, i, 1);
    return matrix;
  }

  get dtype(): "float64" {
    return "float64";
  }

  get shape(): number[] {
    return [this.rows, this.columns];
  }

  get steps(): number[] {
    return [this.rowStep, this.columnStep];
  }

  get isComplex(): boolean {
    return this.plane !== 0;
  }

  /** Each plane as a real matrix, whatever the `sign`. */
  get parts(): Matrix[] {
    if (!this.isComplex) return [this];
    const { storage, offset, rows, columns, rowStep, columnStep } = this;
    return [0, this.plane].map((shift) => new Matrix(storage, offset + shift, rows, columns, rowStep, columnStep, 0));
  }

  /** Where an entry is in `data`. */
  place(row: number, column: number): number {
    return this.offset + row * this.rowStep + column * this.columnStep;
  }

  re(row: number, column: number): number {
    return this.data[this.place(row, column)];
  }

  im(row: number, column: number): number {
    return this.plane === 0 ? 0 : this.sign * this.data[this.place(row, column) + this.plane];
  }

  get(row: number, column: number): Scalar {
    return scalar(this.re(row, column), this.im(row, column));
  }

  /** |re| + |im|, which is the size of an entry to within √2. */
  roughSize(row: number, column: number): number {
    return Math.abs(this.re(row, column)) + Math.abs(this.im(row, column));
  }

  /** A real matrix drops `im`. */
  set(row: number, column: number, re: number, im = 0): void {
    const at = this.place(row, column);
    this.data[at + this.plane] = im;
    this.data[at] = re;
  }

  put(row: number, column: number, { re, im }: Scalar): void {
    this.set(row, column, re, im);
  }

  /** The entries from a corner on, by default up to the far one. */
  block(row: number, column: number, rows = this.rows - row, columns = this.columns - column): Matrix {
    const { storage, rowStep, columnStep, plane, sign } = this;
    return new Matrix(storage, this.place(row, column), rows, columns, rowStep, columnStep, plane, sign);
  }

  /** One row, from a column on. */
  row(row: number, column = 0): Matrix {
    return this.block(row, column, 1);
  }

  get T(): Matrix {
    const { storage, offset, rows, columns, rowStep, columnStep, plane, sign } = this;
    return new Matrix(storage, offset, columns, rows, columnStep, rowStep, plane, sign);
  }

  /** The conjugate transpose. */
  get H(): Matrix {
    const { storage, offset, rows, columns, rowStep, columnStep, plane, sign } = this;
    return new Matrix(storage, offset, columns, rows, columnStep, rowStep, plane, -sign);
  }

  /** The rows in reverse order. */
  get upsideDown(): Matrix {
    const { storage, rows, columns, rowStep, columnStep, plane, sign } = this;
    return new Matrix(storage, this.place(rows - 1, 0), rows, columns, -rowStep, columnStep, plane, sign);
  }

  /** A copy that may be overwritten. */
  copy(isComplex = this.isComplex): Matrix {
    return Matrix.empty(this.rows, this.columns, isComplex).assign(this);
  }

  /** Takes the entries of a matrix of the same shape. */
  assign(source: Matrix): this {
    const { rows, columns, data, columnStep } = this;
    const isReal = this.plane === 0 && source.plane === 0;
    if (rows * columns > 256 && isLarge(rows * columns) && (isReal || (source.sign > 0 && source.isComplex))) {
      for (const [i, part] of this.parts.entries()) copyKernel(source.parts[i], part);
      return this;
    }
    const { data: given, columnStep: givenStep } = source;
    for (let i = 0; i < rows; i++) {
      if (isReal) {
        let from = source.place(i, 0);
        for (let j = 0, to = this.place(i, 0); j < columns; j++, to += columnStep, from += givenStep)
          data[to] = given[from];
      } else for (let j = 0; j < columns; j++) this.set(i, j, source.re(i, j), source.im(i, j));
    }
    return this;
  }

  /** Gives every entry one value. */
  fill(value: number): void {
    const { rows, columns } = this;
    for (let i = 0; i < rows; i++) {
      if (columns > 64 && this.columnStep === 1 && this.plane === 0)
        this.data.fill(value, this.place(i, 0), this.place(i, columns));
      else for (let j = 0; j < columns; j++) this.set(i, j, value);
    }
  }

  /** Takes real numbers as its one row. */
  assignRow(values: readonly number[]): void {
    for (let j = 0; j < values.length; j++) this.set(0, j, values[j]);
  }

  /** Zeroes the entries below the diagonal. */
  clearBelowDiagonal(): this {
    for (let i = 1; i < this.rows; i++) this.block(i, 0, 1, Math.min(i, this.columns)).fill(0);
    return this;
  }

  /** A copy of the given rows, in their order. */
  pickRows(order: readonly number[]): Matrix {
    const { columns } = this;
    const picked = Matrix.empty(order.length, columns, this.isComplex);
    const isPlain = this.plane === 0 && this.columnStep === 1 && columns > 32;
    for (let i = 0; i < order.length; i++) {
      const row = order[i];
      if (isPlain)
        picked.data.set(this.data.subarray(this.place(row, 0), this.place(row, columns)), picked.place(i, 0));
      else for (let j = 0; j < columns; j++) picked.set(i, j, this.re(row, j), this.im(row, j));
    }
    return picked;
  }

  /** Exchanges two rows. */
  swapRows(a: number, b: number): void {
    const { data, columns, columnStep } = this;
    const distance = (b - a) * this.rowStep;
    for (let part = 0; part < (this.plane === 0 ? 1 : 2); part++) {
      for (let j = 0, at = this.place(a, 0) + part * this.plane; j < columns; j++, at += columnStep) {
        const own = data[at];
        data[at] = data[at + distance];
        data[at + distance] = own;
      }
    }
  }
}
