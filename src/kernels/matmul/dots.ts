// Products as dot products, with vectors along the depth: for few rows, which would not repay packing the right factor.
import { range } from "../../core/shape.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int } from "../../language/values.js";
import { eachStrip, type Matrix, type Product, shifted, stripOf, times } from "./tile.js";

/** Columns that are worked on together. */
export const DOT_COLUMNS = 4;

/** Like `multiply`, for factors in both of which entries along the depth are neighbours. */
export function multiplyByDots(
  k: KernelBuilder,
  product: Omit<Product, "b">,
  b: Matrix,
  afterStrip?: (row: Int, height: Int) => void,
): void {
  const { a, c, rows, columns, depth, adds } = product;
  const tile = (row: Int, height: number, column: Int, width: number): void => {
    const lefts = range(height).map((i) => shifted(a, row.add(i), 0).start);
    const rights = range(width).map((j) => shifted(b, 0, column.add(j)).start);
    const sums = lefts.map(() => rights.map(() => k.constant(0).variable()));
    k.eachVector(depth, (p, count) => {
      const factors = lefts.map((left) => left.at(p).load(count));
      for (const [j, right] of rights.entries()) {
        const values = right.at(p).load(count);
        for (const [i, factor] of factors.entries()) sums[i][j].set(factor.mulAdd(values, sums[i][j]));
      }
    });
    for (const [i, sumsOfRow] of sums.entries()) {
      const place = stripOf(product, row).at(times(i, c.rowStep)).at(column);
      for (const sum of sumsOfRow) sum.set(sum.sumLanes());
      if (adds) {
        k.if(adds.greater(0), () => {
          for (const [j, sum] of sumsOfRow.entries()) sum.set(sum.add(place.at(j).loadSplat()));
        });
      }
      for (const [j, sum] of sumsOfRow.entries()) place.at(j).store(sum, 1);
    }
  };
  const strip = (row: Int, height: number): void =>
    eachStrip(k, columns, [DOT_COLUMNS, 1], (column, width) => tile(row, height, column, width));
  eachStrip(k, rows, k.target.name === "avx512" ? [4, 2, 1] : [2, 1], strip, afterStrip);
}
