// The register tile: the innermost loops of matrix products, convolution and attention.
import { range } from "../../core/shape.js";
import type { KernelBuilder } from "../../language/builder.js";
import { STORED, type Target } from "../../language/ir.js";
import type { Int, IntLike, Pointer } from "../../language/values.js";
import { loadNumbers, type Numbers } from "../lane-values.js";
import { addProduct, addTerm, zeroFor } from "./entries.js";
import { prefetchRow } from "./lookahead.js";
import { type Cursor, cursor, type MatrixPointer, shifted, times } from "./matrix-pointer.js";

/** A right factor, in panels as wide as a tile. Within a row of a panel, columns are neighbours. */
export interface Panels {
  readonly start: Pointer;
  readonly rowStep: IntLike;
  readonly panelStep: IntLike;
  /** Whether the last vector of each row may be read whole. */
  readonly padded: boolean;
  /** Finds the rows of a panel, where they are not evenly spaced. */
  walk?(start: Pointer): Cursor;
  /** For panels that stream from memory: how many elements ahead of each row to prefetch. */
  readonly lead?: IntLike;
}

/** The sums that are kept in registers. */
export interface RegisterTile {
  /** The rows of a whole tile, then of the smaller ones that cover what is left, down to 1. */
  readonly heights: readonly number[];
  /** The width of a whole tile. */
  readonly vectors: number;
  /** The widths of the tiles that cover what is left, down to 1. The last vector of each may be partial. */
  readonly edges: readonly number[];
}

/** The tile for a product whose columns fill this many vectors: a taller one where they are few. */
export function tileFor({ registers, isNative }: Target, vectors: number): RegisterTile {
  if (!isNative) return { heights: [4, 1], vectors: 2, edges: [1] };
  if (registers < 32) return { heights: [6, 2, 1], vectors: 2, edges: [1] };
  return vectors < 4
    ? { heights: [8, 2, 1], vectors: 2, edges: [2, 1] }
    : { heights: [6, 2, 1], vectors: 4, edges: [2, 1] };
}

/** `c = a × b`, or `c += a × b`. The columns of `c` are neighbours. */
export interface Product {
  readonly a: MatrixPointer;
  readonly b: Panels;
  readonly c: MatrixPointer;
  /** Replaces the row step of `c` in finding where a strip starts. With 0, each strip takes the place of the last. */
  readonly stripStep?: Int;
  readonly rows: Int;
  readonly columns: Int;
  readonly depth: Int;
  /** Where this is above 0, the product is added to what `c` holds. */
  readonly adds?: Int;
  /** Set if `c` needs no prefetching. */
  readonly isCached?: boolean;
  /** One number for each row, which its sums start from. */
  readonly rowBias?: Pointer;
  /**
   * For a left factor that may be far from the cache. "prefetch" fetches the next strip of a row-major one while this
   * one is used. A function emits a copy of each strip, which is read in its place.
   */
  readonly approach?: "prefetch" | ((strip: MatrixPointer, height: number) => MatrixPointer);
  /** Row-major matrices of the shape of `c` that `afterStrip` will touch. Each tile fetches its part of them ahead. */
  readonly alongside?: readonly MatrixPointer[];
}

/** Where the strip of `c` that begins with `row` lies. */
export const stripOf = ({ c, stripStep }: Pick<Product, "c" | "stripStep">, row: Int): Pointer =>
  c.start.at(times(row, stripStep ?? c.rowStep));

/** Of native code only: V8 would move the loads of all passes to the top, and run out of registers. */
const UNROLL = 4;

/** A matrix whose columns are neighbours, used as a right factor where it lies. */
export const inPlace = (
  k: KernelBuilder,
  tile: RegisterTile,
  { start, rowStep }: MatrixPointer,
  padded = false,
): Panels => ({
  start,
  rowStep,
  panelStep: tile.vectors * k.lanes,
  padded,
});

/** One tile, at the start of the product's matrices. With a `count`, its last vector has that many columns. */
function multiplyTile(
  k: KernelBuilder,
  product: Product,
  height: number,
  vectors: number,
  count?: Int,
  upcoming?: Pointer,
): void {
  const { a, b, c, depth, adds, rowBias } = product;
  const countOf = (j: number): Int | undefined => (j === vectors - 1 ? count : undefined);
  const eachSum = (visit: (sum: Numbers, place: Pointer, count?: Int) => void): void => {
    const row = c.start.variable();
    for (const sumsOfRow of sums) {
      for (const [j, sum] of sumsOfRow.entries()) visit(sum, row.at(j * k.lanes), countOf(j));
      row.advance(c.rowStep);
    }
  };
  const sums = range(height).map((i) =>
    range(vectors).map(() => rowBias?.at(i).loadSplat().variable() ?? zeroFor(k, c.start)),
  );
  if (!count && !product.isCached) eachSum((_, place) => place.prefetch());

  const left = cursor(a.start, height, a.rowStep, a.columnStep);
  const right = b.walk?.(b.start) ?? cursor(b.start, vectors, k.lanes, b.rowStep);
  const loadRight = (j: number): Numbers => loadNumbers(right.line(j), 1, b.padded ? undefined : countOf(j));
  const addOnePass = (): void => {
    const row = range(vectors).map(loadRight);
    for (const [i, sumsOfRow] of sums.entries()) {
      const factor = loadNumbers(left.line(i), 0);
      for (const [j, sum] of sumsOfRow.entries()) addProduct(sum, factor, row[j]);
    }
    if (b.lead) prefetchRow(right.line(0).at(b.lead), vectors * k.lanes);
    left.next();
    right.next();
  };
  // One load from each row of `a` serves a pass for each lane. That leaves one register for `b`.
  const addPassesByLane = (): void => {
    const lines = left.takeVectors(k.lanes);
    for (let lane = 0; lane < k.lanes; lane++) {
      const factors = lines.map((line) => line.shuffle(() => lane));
      for (let j = 0; j < vectors; j++) {
        const entries = loadRight(j);
        for (const [i, factor] of factors.entries()) addProduct(sums[i][j], factor, entries);
      }
      right.next();
    }
  };
  const isByLane = k.target.multipliesByLane && a.columnStep === 1 && STORED[a.start.stored].kind === "float";
  const remaining = depth.variable();
  for (const unroll of height > 1 && k.target.isNative ? [UNROLL, 1] : [1]) {
    k.while(remaining.greaterEqual(unroll), () => {
      if (isByLane && unroll > 1) for (let pass = 0; pass < unroll; pass += k.lanes) addPassesByLane();
      else for (let pass = 0; pass < unroll; pass++) addOnePass();
      upcoming?.prefetch();
      upcoming?.advance(unroll);
      left.settle();
      right.settle();
      remaining.set(remaining.sub(unroll));
    });
  }
  if (adds) k.if(adds.greater(0), () => eachSum((sum, place, used) => addTerm(sum, loadNumbers(place, 1, used))));
  eachSum((sum, place, used) => place.store(sum, used));
}

/**
 * Covers `rows` with strips, each of the greatest of `heights` that fits. `strip` is built once for each height, and
 * `afterStrip` once in all.
 */
export function eachStrip(
  k: KernelBuilder,
  rows: Int,
  heights: readonly number[],
  strip: (row: Int, height: number) => void,
  afterStrip?: (row: Int, height: Int) => void,
): void {
  const [row, taken] = [k.counter(0), k.counter(0)];
  const choose = ([height, ...lower]: readonly number[]): void => {
    const take = (): void => {
      strip(row, height);
      taken.set(height);
    };
    if (lower.length === 0) take();
    else k.if(rows.sub(row).greaterEqual(height), take, () => choose(lower));
  };
  k.while(row.less(rows), () => {
    choose(heights);
    afterStrip?.(row, taken);
    row.set(row.add(taken));
  });
}

/**
 * Emits a product whose right factor fits the cache. Each sum is taken in order along the depth, so that its value
 * does not depend on the tile. `afterStrip` emits what is to be done with rows while they are fresh.
 */
export function multiply(
  k: KernelBuilder,
  tile: RegisterTile,
  product: Product,
  afterStrip?: (row: Int, height: Int) => void,
): void {
  const { a, b, c, columns, rowBias, approach } = product;
  const width = tile.vectors * k.lanes;
  const strip = (row: Int, height: number): void => {
    const right = b.start.variable();
    const target = stripOf(product, row).variable();
    const here: Product = {
      ...product,
      a: typeof approach === "function" ? approach(shifted(a, row, 0), height) : shifted(a, row, 0),
      b: { ...b, start: right },
      c: { ...c, start: target },
      rowBias: rowBias?.at(row),
    };
    const remaining = columns.variable();
    const move = (done: number, step: IntLike): void => {
      right.advance(step);
      target.advance(done);
      remaining.set(remaining.sub(done));
    };
    // Each tile fetches one row of the next strip.
    const ahead = approach === "prefetch" && height === tile.heights[0] ? k.counter(height) : null;
    k.while(remaining.greaterEqual(width), () => {
      for (const matrix of product.alongside ?? []) {
        const line = shifted(matrix, row, columns.sub(remaining)).start.variable();
        for (let i = 0; i < height; i++) {
          prefetchRow(line, width);
          line.advance(matrix.rowStep);
        }
      }
      multiplyTile(
        k,
        here,
        height,
        tile.vectors,
        undefined,
        ahead ? shifted(here.a, ahead, 0).start.variable() : undefined,
      );
      ahead?.set(ahead.add(1).min(2 * height - 1));
      move(width, b.panelStep);
    });
    for (const vectors of tile.edges) {
      const whole = (vectors - 1) * k.lanes;
      k.while(remaining.greater(whole), () => {
        multiplyTile(k, here, height, vectors, remaining.sub(whole).min(k.lanes));
        move(whole + k.lanes, whole + k.lanes);
      });
    }
  };
  eachStrip(k, product.rows, tile.heights, strip, afterStrip);
}
