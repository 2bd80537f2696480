// Triangular systems, by halving: all but a thin band along the diagonal is matrix products.
import { range } from "../../../core/shape.js";
import { kernelFor } from "../../../engines/kernel-cache.js";
import { launch } from "../../../engines/launch.js";
import type { KernelBuilder } from "../../../language/builder.js";
import type { Int } from "../../../language/values.js";
import type { Matrix } from "./matrix.js";

const MOST_DIRECT_ROWS = 64;
const VECTORS = 8;

/** Forward substitution. A block takes a few vectors of columns, and keeps a row of them in registers. */
function buildSubstitution(k: KernelBuilder, hasUnitDiagonal: boolean): void {
  const solve = (first: Int, vectors: number, count?: Int): void => {
    const start = k.update("sides").at(first);
    k.for(0, k.int("rows"), 1, (i) => {
      const own = start.at(i.mul(k.int("sidesStep")));
      const earlier = start.variable();
      const entry = k
        .input("triangle")
        .at(i.mul(k.int("rowStep")))
        .variable();
      const sums = range(vectors).map((v) =>
        own
          .at(v * k.lanes)
          .load(count)
          .variable(),
      );
      k.for(0, i, 1, () => {
        const factor = entry.loadSplat();
        for (const [v, sum] of sums.entries()) sum.set(factor.negMulAdd(earlier.at(v * k.lanes).load(count), sum));
        entry.advance(k.int("columnStep"));
        earlier.advance(k.int("sidesStep"));
      });
      for (const [v, sum] of sums.entries()) {
        own.at(v * k.lanes).store(hasUnitDiagonal ? sum : sum.div(entry.loadSplat()), count);
      }
    });
  };
  const first = k.block().mul(VECTORS * k.lanes);
  const end = k.int("columns");
  k.if(
    end.sub(first).greaterEqual(VECTORS * k.lanes),
    () => solve(first, VECTORS),
    () => k.for(first, end, k.lanes, (column) => solve(column, 1, end.sub(column).min(k.lanes))),
  );
}

/** Where to halve a size, so that the first part is a whole number of register tiles. */
export const halfOf = (size: number): number => 8 * Math.ceil(size / 16);

/**
 * Overwrites `sides` with the solution of a system that has the lower triangle of `triangle`, which may be transposed.
 */
export function solveLower(triangle: Matrix, sides: Matrix, hasUnitDiagonal = false): void {
  const { rows, columns } = sides;
  if (rows === 0) return;
  if (rows <= MOST_DIRECT_ROWS) {
    const kernel = kernelFor("substitution", "float64", `${hasUnitDiagonal}`, (k) =>
      buildSubstitution(k, hasUnitDiagonal),
    );
    const { rowStep, columnStep } = triangle;
    const named = { triangle, rowStep, columnStep, sides, sidesStep: sides.rowStep, rows, columns };
    launch(kernel, Math.ceil(columns / (VECTORS * kernel.lanes)), 2 * rows * rows * columns, named);
    return;
  }
  const half = halfOf(rows);
  const top = sides.block(0, 0, half);
  const bottom = sides.block(half, 0);
  solveLower(triangle.block(0, 0, half, half), top, hasUnitDiagonal);
  bottom.subtractProduct(triangle.block(half, 0, rows - half, half), top);
  solveLower(triangle.block(half, half), bottom, hasUnitDiagonal);
}

/** The same for the upper triangle, which is the lower one of the system in reverse order. */
export function solveUpper(triangle: Matrix, sides: Matrix): void {
  solveLower(triangle.upsideDown.T.upsideDown.T, sides.upsideDown);
}
