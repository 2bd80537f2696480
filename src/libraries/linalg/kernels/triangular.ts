// Triangular systems, by halving: all but a thin band along the diagonal is matrix products.
import { range } from "../../../core/shape.js";
import { kernelFor } from "../../../engines/kernel-cache.js";
import { launch } from "../../../engines/launch.js";
import type { KernelBuilder } from "../../../language/builder.js";
import { divide, subtractMultiple } from "./loops.js";
import { isLarge, type Matrix } from "./matrix.js";
import { assign, dividingBy, eachBand, lessProduct, Place } from "./planes.js";
import { addProduct } from "./products.js";

const MOST_DIRECT_ROWS = 64;
/** For so few right-hand sides, a product gains nothing on the substitution. */
const FEW_COLUMNS = 2;
/** How many accumulators a block has. */
const VECTORS = 8;

/** Forward substitution. A block takes a few vectors of columns, and keeps a row of them in registers. */
function buildSubstitution(k: KernelBuilder, parts: number, hasUnitDiagonal: boolean): void {
  eachBand(k, k.int("columns"), VECTORS / parts, (first, vectors, count) => {
    const start = Place.of(k, "update", "sides", parts).at(first);
    k.for(0, k.int("rows"), 1, (i) => {
      const own = start.at(i.mul(k.int("sidesStep")));
      const earlier = start.variable();
      const entry = Place.of(k, "input", "triangle", parts)
        .at(i.mul(k.int("rowStep")))
        .variable();
      const coefficient = () =>
        entry.loadSplat().map((part, isImaginary) => (isImaginary ? part.mul(k.number("sign")) : part));
      const sums = range(vectors).map((v) =>
        own
          .at(v * k.lanes)
          .load(count)
          .map((part) => part.variable()),
      );
      k.for(0, i, 1, () => {
        const factor = coefficient();
        for (const [v, sum] of sums.entries())
          assign(sum, lessProduct(sum, factor, earlier.at(v * k.lanes).load(count)));
        entry.advance(k.int("columnStep"));
        earlier.advance(k.int("sidesStep"));
      });
      const divided = hasUnitDiagonal ? null : dividingBy(coefficient());
      for (const [v, sum] of sums.entries()) own.at(v * k.lanes).store(divided?.(sum) ?? sum, count);
    });
  });
}

/** Substitution by plain loops, from the first row down or from the last row up. */
function substitute(triangle: Matrix, sides: Matrix, isUpper: boolean, hasUnitDiagonal: boolean): void {
  const { rows, columns } = sides;
  for (let done = 0; done < rows; done++) {
    const i = isUpper ? rows - 1 - done : done;
    const at = sides.place(i, 0);
    for (let j = isUpper ? i + 1 : 0, end = j + done; j < end; j++) {
      subtractMultiple(sides, at, sides, sides.place(j, 0), columns, triangle.re(i, j), triangle.im(i, j));
    }
    if (!hasUnitDiagonal) divide(sides, at, 1, columns, triangle.re(i, i), triangle.im(i, i));
  }
}

const isSmall = ({ rows, columns }: Matrix): boolean =>
  rows * columns === 0 || !isLarge((rows * rows * (columns + 2)) / 4);

/** Where to halve a size, so that the first part is a whole number of register tiles. */
export const halfOf = (size: number): number => 8 * Math.ceil(size / 16);

/** Overwrites `sides` with the solution of a system that has the lower triangle of any view. */
export function solveLower(triangle: Matrix, sides: Matrix, hasUnitDiagonal = false): void {
  const { rows, columns } = sides;
  if (isSmall(sides)) substitute(triangle, sides, false, hasUnitDiagonal);
  else if (rows <= MOST_DIRECT_ROWS || columns <= FEW_COLUMNS) {
    const { parts, rowStep, columnStep, sign } = triangle;
    const kernel = kernelFor("substitution", "float64", `${parts.length} ${hasUnitDiagonal}`, (k) =>
      buildSubstitution(k, parts.length, hasUnitDiagonal),
    );
    const named = {
      triangle: parts,
      rowStep,
      columnStep,
      sign,
      sides: sides.parts,
      sidesStep: sides.rowStep,
      rows,
      columns,
    };
    launch(kernel, Math.ceil((columns * parts.length) / (VECTORS * kernel.lanes)), 2 * rows * rows * columns, named);
  } else {
    const half = halfOf(rows);
    const top = sides.block(0, 0, half);
    const bottom = sides.block(half, 0);
    solveLower(triangle.block(0, 0, half, half), top, hasUnitDiagonal);
    addProduct(bottom, triangle.block(half, 0, rows - half, half), top, -1);
    solveLower(triangle.block(half, half), bottom, hasUnitDiagonal);
  }
}

/** The same for the upper triangle, which is the lower one of the system in reverse order. */
export function solveUpper(triangle: Matrix, sides: Matrix): void {
  if (isSmall(sides)) substitute(triangle, sides, true, false);
  else solveLower(triangle.upsideDown.T.upsideDown.T, sides.upsideDown);
}
