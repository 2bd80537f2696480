// What the kernels that work on one row of a matrix at a time have in common.
import type { DType, LaneType } from "../../core/dtype.js";
import { range } from "../../core/shape.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, Vector } from "../../language/values.js";
import { FOLDS, type Fold, foldLanes, MOST_TERMS } from "../stream/fold.js";
import { type Span, waysFor } from "../stream/sweep.js";

const BLOCK_ELEMENTS = 4096;

/** The lanes that compute on a float dtype. */
export const laneTypeFor = (dtype: DType): LaneType => (dtype === "float64" ? dtype : "float32");

/** The arguments of `eachRow`, and the number of blocks that go with them. */
export function rowBlocks(
  rows: number,
  columns: number,
  leastRows = 1,
): { rows: number; columns: number; blockRows: number; blocks: number } {
  // An empty row still has a sum to write.
  const blockRows = Math.max(leastRows, Math.ceil(BLOCK_ELEMENTS / Math.max(columns, 1)));
  return { rows, columns, blockRows, blocks: Math.ceil(rows / blockRows) };
}

/** Emits a loop over the rows of the block. `start` is where the row begins in a row-major matrix. */
export function eachRow(k: KernelBuilder, body: (row: Int, start: Int, columns: Int) => void): void {
  const first = k.block().mul(k.int("blockRows"));
  k.for(first, first.add(k.int("blockRows")).min(k.int("rows")), 1, (row) =>
    body(row, row.mul(k.int("columns")), k.int("columns")),
  );
}

/** The sums along a row of `count` terms, of about `cost` instructions together, each in every lane. */
export function sumRow(
  k: KernelBuilder,
  length: Int,
  cost: number,
  count: number,
  terms: (span: Span) => readonly Vector[],
): Vector[] {
  const ways = waysFor(k.target, cost);
  const stretch = MOST_TERMS * ways * k.lanes;
  const totals = range(count).map(() => k.constant(0).variable());
  k.for(0, length, stretch, (start) => {
    const sums = foldLanes(k, FOLDS.sum, [start, start.add(stretch).min(length)], ways, count, terms);
    for (const [i, sum] of sums.entries()) totals[i].set(totals[i].add(sum));
  });
  return totals.map((total) => total.sumLanes());
}

/** Skips NaN, which the exponentials that follow will meet anyway. */
const LARGEST: Fold = {
  identity: -Infinity,
  combine: (value, total) => value.max(total),
  overLanes: (total) => total.maxLanes(),
};

/** The largest of the terms along a row that is not NaN, in every lane. */
export const maxOfRow = (k: KernelBuilder, length: Int, term: (span: Span) => Vector): Vector =>
  LARGEST.overLanes(foldLanes(k, LARGEST, [0, length], waysFor(k.target, 2), 1, (span) => [term(span)])[0]);
