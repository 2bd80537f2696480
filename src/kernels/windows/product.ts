// The product of filters and patches. A small output ends with a few places that would leave most of a vector idle, as
// the 49th of 7 × 7 does. Those are taken as dot products instead, with vectors along the depth.
import type { KernelBuilder } from "../../language/builder.js";
import type { Target } from "../../language/ir.js";
import type { Int, Pointer } from "../../language/values.js";
import { multiplyByDots } from "../matmul/dots.js";
import { shifted } from "../matmul/matrix-pointer.js";
import { multiply, type Panels, type Product, type RegisterTile, stripOf, tileFor } from "../matmul/tile.js";

/** Filters mostly come in eights. */
export const filterTile = (target: Target): RegisterTile =>
  target.registers >= 32 && !target.multipliesByLane
    ? { heights: [8, 2, 1], vectors: 3, edges: [2, 1] }
    : tileFor(target, Infinity);

/** The most places that are worth taking as dot products of this depth. */
export const mostLeftOver = (lanes: number, depth: number): number => Math.min(lanes / 4, depth / (4 * lanes));

/**
 * Like `multiply`, for a right factor whose panels follow each other along its rows. With `rowOf`, which finds those
 * rows, the columns beyond the last whole vector go through the local "leftOver".
 */
export function multiplyFilters(
  k: KernelBuilder,
  given: Omit<Product, "b"> & { readonly b: Omit<Panels, "panelStep"> },
  rowOf: ((i: Int) => Pointer) | null,
  afterStrip?: (row: Int, height: Int, strip: Pointer) => void,
): void {
  const tile = filterTile(k.target);
  const product: Product = { ...given, b: { ...given.b, panelStep: tile.vectors * k.lanes }, approach: "prefetch" };
  const { a, c, columns, depth, adds, rowBias } = product;
  if (!rowOf) {
    multiply(k, tile, product, (row, height) => afterStrip?.(row, height, stripOf(product, row)));
    return;
  }
  const whole = columns.and(-k.lanes);
  const few = columns.sub(whole);
  k.for(0, few, 1, (column) => {
    const to = k.local("leftOver").at(column.mul(depth));
    k.for(0, depth, 1, (i) => to.at(i).store(rowOf(i).at(whole.add(column)).loadSplat()));
  });
  multiply(k, tile, { ...product, columns: whole }, (row, height) => {
    const strip = stripOf(product, row);
    const corner = { ...c, start: strip.at(whole) };
    if (rowBias && adds) {
      k.if(adds.equal(0), () =>
        k.for(0, height, 1, (i) => shifted(corner, i, 0).start.store(rowBias.at(row.add(i)).loadSplat(), few)),
      );
    }
    multiplyByDots(k, {
      a: shifted(a, row, 0),
      b: { start: k.local("leftOver"), rowStep: 1, columnStep: depth },
      c: corner,
      rows: height,
      columns: few,
      depth,
      adds: rowBias ? k.counter(1) : adds,
      lookahead: { lead: k.counter(0), isDense: true },
    });
    afterStrip?.(row, height, strip);
  });
}
