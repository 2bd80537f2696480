// Products with a right factor of bfloat16 on a matrix unit, which multiplies nothing else. A wider left factor is
// split into terms, each a bfloat16, that add up to it exactly.
import { range, roundUp } from "../../core/shape.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Stored } from "../../language/ir.js";
import type { Int, IntVector, Pointer, Vector } from "../../language/values.js";
import { type MatrixPointer, shifted, times } from "./matrix-pointer.js";
import { type Panels, type Product, stripOf } from "./tile.js";

/** The rows of a register, and the words in each. */
const SIDE = 16;
/** The depth that one instruction covers, and the rows and the columns of a tile of four registers. */
export const MATRIX_TILE = 2 * SIDE;
/** The words of two registers: what a tile takes from the right factor, or a term of the left, in one step. */
const STEP_WORDS = 2 * SIDE * SIDE;
/** The sums have registers 0 to 3, and each factor has two from here on. */
const [LEFT, RIGHT] = [4, 6];
const LEAST_NORMAL = 2 ** -126;

const termsOf = (stored: Stored): number => (stored === "bfloat16" ? 1 : stored === "float16" ? 2 : 3);

/** The size of the local "strip" for a left factor of this type. */
export const matrixStripSize = (depth: number, stored: Stored): number =>
  roundUp(depth, MATRIX_TILE) * SIDE * termsOf(stored);

/** Emits a loop over each vector of columns of the panels, with the place of its first row. */
export function eachColumnVector(
  k: KernelBuilder,
  b: Panels,
  columns: Int,
  body: (top: Pointer, column: Int) => void,
): void {
  k.for(0, columns, SIDE, (column) =>
    body(b.start.at(times(column.div(MATRIX_TILE), b.panelStep)).at(column.mod(MATRIX_TILE)), column),
  );
}

/**
 * The least size of a term. An infinite entry of the right factor would make NaN of a term that is 0, so where there
 * is one, such a term becomes the least number of its sign.
 */
function leastTerm(k: KernelBuilder, b: Panels, pairs: Int, columns: Int): Vector {
  const carries = k.ints(0).variable();
  eachColumnVector(k, b, columns, (top) =>
    k.for(0, pairs.mul(MATRIX_TILE), MATRIX_TILE, (i) =>
      carries.set(carries.or(top.at(i).loadInts().and(0x7f80_7f80).add(0x0080_0080))),
    ),
  );
  return carries.and(0x8000_8000).notEqual(0).select(LEAST_NORMAL, 0).maxLanes();
}

/** Terms of the sign of `x`, each in the high half of a lane. */
function split(x: Vector, count: number, least: Vector): IntVector[] {
  const highHalf = (value: Vector): IntVector => value.asInts().and(0xffff_0000);
  const terms = [highHalf(x.isNaN().select(Number.NaN, x))];
  const floor = x.abs().min(least);
  // What is left of an infinity is NaN, for which `max` gives the floor.
  for (let rest = x; terms.length < count; ) {
    rest = rest.sub(terms[terms.length - 1].asFloats());
    terms.push(highHalf(rest.abs().max(floor).copySign(x)));
  }
  return terms;
}

/** Emits a copy of some rows in which the registers of each step follow each other. The last step is filled with zeros. */
function copyStrip(k: KernelBuilder, a: MatrixPointer, rows: Int, pairs: Int, least: Vector | null): void {
  const terms = termsOf(a.start.stored);
  k.for(0, rows, 1, (row) => {
    const from = shifted(a, row, 0).start.variable();
    const to = k.local("strip", "int32").at(row.mul(SIDE)).variable();
    k.eachVector(pairs, (_, count) => {
      if (least) {
        const [low, high] = [0, SIDE].map((i) => from.at(i).load(count?.mul(2).sub(i).max(0).min(SIDE)));
        const [even, odd] = low.unzip(high).map((x) => split(x, terms, least));
        for (const [i, term] of even.entries()) to.at(i * STEP_WORDS).store(term.shiftRightUnsigned(16).or(odd[i]));
      } else to.store(from.as("int32").loadInts(count));
      from.advance(MATRIX_TILE);
      to.advance(terms * STEP_WORDS);
    });
  });
}

/** One tile of the strip, whose sums go to `corner`. It moves `right` past its panel. */
function multiplyTile(k: KernelBuilder, { a, c, depth, adds }: Product, right: Pointer, corner: Pointer): void {
  const terms = termsOf(a.start.stored);
  const sums = [corner, corner.at(times(SIDE, c.rowStep))].flatMap((line) => [line, line.at(SIDE)]);
  const eachSum = (visit: (place: Pointer, register: number) => void) => (): void => sums.forEach(visit);
  const clear = eachSum((_, register) => k.perform(null, "matrixClear", [register]));
  const load = eachSum((place, register) => place.loadMatrix(register, c.rowStep));
  if (adds) k.if(adds.greater(0), load, clear);
  else clear();
  const left = k.local("strip", "int32").variable();
  k.for(0, depth, MATRIX_TILE, () => {
    for (const half of range(2 * terms)) {
      const i = half % 2;
      left.at(half * SIDE * SIDE).loadMatrix(LEFT + i, SIDE);
      for (const j of [0, 1]) {
        if (half === 0) right.at(j * SIDE).loadMatrix(RIGHT + j, MATRIX_TILE);
        k.perform(null, "matrixDot", [2 * i + j, LEFT + i, RIGHT + j]);
      }
    }
    left.advance(terms * STEP_WORDS);
    right.advance(STEP_WORDS);
  });
  eachSum((place, register) => place.storeMatrix(register, c.rowStep))();
}

/**
 * Like `multiply`, for a row-major `a` of floats, an even depth, and panels of pairs as wide as a tile. Whole tiles are
 * written to `c`, which must have room for them.
 */
export function multiplyByMatrices(
  k: KernelBuilder,
  product: Product,
  afterStrip: (row: Int, height: Int) => void,
): void {
  const { a, b, rows, columns, depth } = product;
  const pairs = depth.shiftRight(1);
  eachColumnVector(k, b, columns, (top) =>
    k.for(pairs.mul(MATRIX_TILE), b.panelStep, MATRIX_TILE, (i) => top.at(i).store(k.ints(0))),
  );
  const least = a.start.stored === "bfloat16" ? null : leastTerm(k, b, pairs, columns);
  k.perform(null, "matricesOpen", []);
  k.for(0, rows, MATRIX_TILE, (row) => {
    const height = rows.sub(row).min(MATRIX_TILE);
    copyStrip(k, shifted(a, row, 0), height, pairs, least);
    const right = b.start.variable();
    k.for(0, columns, MATRIX_TILE, (column) => multiplyTile(k, product, right, stripOf(product, row).at(column)));
    afterStrip(row, height);
  });
  k.perform(null, "matricesClose", []);
}
