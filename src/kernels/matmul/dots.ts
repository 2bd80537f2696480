// Products as dot products, with vectors along the depth: for few rows, which would not repay packing the right factor.
import { range } from "../../core/shape.js";
import type { KernelBuilder } from "../../language/builder.js";
import { STORED } from "../../language/ir.js";
import type { Int } from "../../language/values.js";
import { loadNumbers } from "../lane-values.js";
import { addProduct, addTerm, sumEach, zeroFor } from "./entries.js";
import { LINE_BYTES, type Lookahead, prefetcher, TILE_LINES } from "./lookahead.js";
import { cursor, type MatrixPointer, shifted, times } from "./matrix-pointer.js";
import { eachStrip, type Product, stripOf } from "./tile.js";

/** `c = a × b` for factors in both of which entries along the depth are neighbours. */
export interface Dots extends Omit<Product, "b"> {
  readonly b: MatrixPointer;
  readonly lookahead: Lookahead;
}

function dotTile(k: KernelBuilder, dots: Dots, row: Int, height: number, column: Int, width: number): void {
  const { a, b, c, depth, adds, lookahead } = dots;
  const left = cursor(shifted(a, row, 0).start, height, a.rowStep, k.lanes);
  const right = cursor(shifted(b, 0, column).start, width, b.columnStep, k.lanes);
  const sums = range(height).map(() => range(width).map(() => zeroFor(k, c.start)));
  const addProducts = (count?: Int): void => {
    const factors = range(height).map((i) => loadNumbers(left.line(i), 1, count));
    for (let j = 0; j < width; j++) {
      const values = loadNumbers(right.line(j), 1, count);
      for (const [i, factor] of factors.entries()) addProduct(sums[i][j], factor, values);
    }
  };
  const remaining = depth.variable();
  const vectorsInLine = k.target.isNative ? Math.min(4, LINE_BYTES / (k.lanes * STORED[b.start.stored].bytes)) : 1;
  const prefetch = prefetcher(lookahead, right.line(0), width, b.columnStep, vectorsInLine * k.lanes);
  for (const unroll of new Set([vectorsInLine, 1])) {
    k.while(remaining.greaterEqual(unroll * k.lanes), () => {
      if (unroll === vectorsInLine) prefetch();
      for (let pass = 0; pass < unroll; pass++) {
        addProducts();
        left.next();
        right.next();
      }
      left.settle();
      right.settle();
      remaining.set(remaining.sub(unroll * k.lanes));
    });
  }
  k.if(remaining.greater(0), () => {
    prefetch();
    addProducts(remaining);
  });

  for (const [i, sumsOfRow] of sums.entries()) {
    for (let j = 0; j < width; j += k.lanes) {
      const place = stripOf(dots, row).at(times(i, c.rowStep)).at(column).at(j);
      const count = width < k.lanes ? width : undefined;
      const totals = sumEach(k, sumsOfRow.slice(j, j + k.lanes)).variable();
      if (adds) k.if(adds.greater(0), () => addTerm(totals, loadNumbers(place, 1, count)));
      place.store(totals, count);
    }
  }
}

/** Like `multiply`. */
export function multiplyByDots(k: KernelBuilder, dots: Dots, afterStrip?: (row: Int, height: Int) => void): void {
  const strip = (row: Int, height: number): void =>
    eachStrip(k, dots.columns, [TILE_LINES, 1], (column, width) => dotTile(k, dots, row, height, column, width));
  eachStrip(k, dots.rows, k.target.registers >= 32 ? [4, 2, 1] : [2, 1], strip, afterStrip);
}
