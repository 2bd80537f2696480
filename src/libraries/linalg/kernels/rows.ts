// The steps of the factorizations that are too thin for a matrix product. Each works on whole rows, whose entries are
// neighbours, by a kernel or for a small matrix by plain loops. Vectors are matrices of one row.
import { range } from "../../../core/shape.js";
import { kernelFor } from "../../../engines/kernel-cache.js";
import { type Arguments, launch } from "../../../engines/launch.js";
import { eachRow, rowBlocks, sumRow } from "../../../kernels/rows/rows.js";
import { sweep } from "../../../kernels/stream/sweep.js";
import type { KernelBuilder } from "../../../language/builder.js";
import type { Int } from "../../../language/values.js";
import { divide, dot, reflectRealRows, subtractMultiple } from "./loops.js";
import { isLarge, Matrix } from "./matrix.js";
import { assign, conjugated, dividingBy, type Entries, eachBand, lessProduct, Place, product } from "./planes.js";
import { type Scalar, times } from "./scalars.js";

/** Emits `target -= factor × source` along a row. */
export function emitSubtraction(k: KernelBuilder, length: Int, target: Place, factor: Entries, source: Place): void {
  sweep(k, length, 4 / factor.length, (span) =>
    target.write(span, lessProduct(target.read(span), factor, source.read(span))),
  );
}

const emitDot = (k: KernelBuilder, length: Int, a: Place, b: Place): Entries =>
  sumRow(k, length, 3 * a.planes.length ** 2, a.planes.length, (span) =>
    product(a.read(span), conjugated(b.read(span))),
  );

/** What the code for one row has at hand. */
interface RowCode {
  readonly k: KernelBuilder;
  readonly row: Int;
  readonly entries: Place;
  readonly length: Int;
  vector(name: string, access?: "input" | "output"): Place;
  scalar(name: string): Entries;
}

function launchRows(
  name: string,
  access: "input" | "update",
  matrix: Matrix,
  named: Arguments,
  body: (code: RowCode) => void,
): void {
  const { parts, rows, columns, rowStep } = matrix;
  const kernel = kernelFor(name, "float64", `${parts.length}`, (k) =>
    eachRow(k, (row, _, length) =>
      body({
        k,
        row,
        entries: Place.of(k, access, "matrix", parts.length).at(row.mul(k.int("rowStep"))),
        length,
        vector: (own, how = "input") => Place.of(k, how, own, parts.length),
        scalar: (own) => parts.map((_, part) => k.number(own, part)),
      }),
    ),
  );
  const blocks = rowBlocks(rows, columns);
  launch(kernel, blocks.blocks, 2 * parts.length ** 2 * rows * columns, { matrix: parts, rowStep }, named, blocks);
}

/** One pass over a real matrix is little work for each entry, so it takes many to repay a launch. */
const isWide = ({ rows, columns, isComplex }: Matrix): boolean => isLarge((rows * columns) / (isComplex ? 1 : 3));

/** Multiplies each row by the reflection I − τ vᴴv. */
export function reflectRows(matrix: Matrix, v: Matrix, tau: Scalar): void {
  if (tau.re === 0 && tau.im === 0) return;
  if (isWide(matrix)) {
    launchRows(
      "reflect",
      "update",
      matrix,
      { v: v.parts, tau: [tau.re, tau.im] },
      ({ k, entries, length, vector, scalar }) =>
        emitSubtraction(
          k,
          length,
          entries,
          product(emitDot(k, length, entries, vector("v")), scalar("tau")),
          vector("v"),
        ),
    );
  } else if (!matrix.isComplex) reflectRealRows(matrix, v, tau.re);
  else {
    for (let i = 0, at = matrix.offset; i < matrix.rows; i++, at += matrix.rowStep) {
      const { re, im } = times(dot(matrix, at, v, v.offset, v.columns), tau);
      subtractMultiple(matrix, at, v, v.offset, v.columns, re, im);
    }
  }
}

/** Writes v times the conjugate transpose of the matrix to `products`. */
export function dotRows(matrix: Matrix, v: Matrix, products: Matrix): Matrix {
  if (isWide(matrix)) {
    launchRows(
      "dots",
      "input",
      matrix,
      { v: v.parts, products: products.parts },
      ({ k, row, entries, length, vector }) =>
        vector("products", "output")
          .at(row)
          .store(emitDot(k, length, vector("v"), entries), 1),
    );
  } else
    for (let i = 0; i < matrix.rows; i++) products.put(0, i, dot(v, v.offset, matrix, matrix.place(i, 0), v.columns));
  return products;
}

/** The sum of the squared sizes in a vector. */
export const squaredLength = (v: Matrix): number =>
  isWide(v) ? dotRows(v, v, Matrix.empty(1, 1, v.isComplex)).re(0, 0) : dot(v, v.offset, v, v.offset, v.columns).re;

/** Takes off vᴴw, and with `isMirrored` also wᴴv. */
export function subtractOuter(matrix: Matrix, v: Matrix, w: Matrix, isMirrored = false): void {
  if (isWide(matrix)) {
    const name = isMirrored ? "symmetric update" : "outer update";
    launchRows(name, "update", matrix, { v: v.parts, w: w.parts }, ({ k, row, entries, length, vector }) => {
      const pairs = (isMirrored ? ["vw", "wv"] : ["vw"]).map(([left, right]) => ({
        factor: conjugated(vector(left).at(row).loadSplat()),
        source: vector(right),
      }));
      sweep(k, length, 2, (span) =>
        entries.write(
          span,
          pairs.reduce((rest, { factor, source }) => lessProduct(rest, factor, source.read(span)), entries.read(span)),
        ),
      );
    });
    return;
  }
  for (let i = 0, at = matrix.offset; i < matrix.rows; i++, at += matrix.rowStep) {
    subtractMultiple(matrix, at, w, w.offset, w.columns, v.re(0, i), -v.im(0, i));
    if (isMirrored) subtractMultiple(matrix, at, v, v.offset, v.columns, w.re(0, i), -w.im(0, i));
  }
}

/** Divides every entry by a number. */
export function divideRows(matrix: Matrix, { re, im }: Scalar): void {
  if (isWide(matrix)) {
    launchRows("divide", "update", matrix, { divisor: [re, im] }, ({ k, entries, length, scalar }) => {
      const divided = dividingBy(scalar("divisor"));
      sweep(k, length, 2, (span) => entries.write(span, divided(entries.read(span))));
    });
  } else for (let i = 0; i < matrix.rows; i++) divide(matrix, matrix.place(i, 0), 1, matrix.columns, re, im);
}

const BAND_VECTORS = 4;

/** A block takes a band of columns, and keeps their sums in registers. */
function buildCombination(k: KernelBuilder, parts: number): void {
  eachBand(k, k.int("columns"), BAND_VECTORS, (first, vectors, count) => {
    const sums = range(vectors).map(() => range(parts).map(() => k.constant(0).variable()));
    const entries = Place.of(k, "input", "matrix", parts).at(first).variable();
    const weights = Place.of(k, "input", "v", parts);
    k.for(0, k.int("rows"), 1, (row) => {
      const weight = weights.at(row).loadSplat();
      for (const [v, sum] of sums.entries()) assign(sum, lessProduct(sum, weight, entries.at(v * k.lanes).load(count)));
      entries.advance(k.int("rowStep"));
    });
    const result = Place.of(k, "output", "result", parts).at(first);
    for (const [v, sum] of sums.entries())
      result.at(v * k.lanes).store(
        sum.map((part) => part.neg()),
        count,
      );
  });
}

/** Writes v times the matrix to `result`. */
export function combineRows(matrix: Matrix, v: Matrix, result: Matrix): void {
  const { rows, columns, rowStep } = matrix;
  if (isWide(matrix)) {
    const { parts } = matrix;
    const kernel = kernelFor("combination", "float64", `${parts.length}`, (k) => buildCombination(k, parts.length));
    const named = { matrix: parts, v: v.parts, result: result.parts, rows, columns, rowStep };
    launch(kernel, Math.ceil(columns / (BAND_VECTORS * kernel.lanes)), 2 * parts.length ** 2 * rows * columns, named);
    return;
  }
  result.fill(0);
  for (let i = 0; i < rows; i++)
    subtractMultiple(result, result.offset, matrix, matrix.place(i, 0), columns, -v.re(0, i), -v.im(0, i));
}
