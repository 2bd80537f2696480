// How a product is cut into blocks. Only the cuts along the depth decide how sums round, and they are fixed by the
// problem. Rows and columns are cut to suit the threads.

import { roundUp } from "../../core/shape.js";
import type { Target } from "../../language/ir.js";

/** How many terms are summed in one register before the sum is set aside, which bounds its error. */
export const LONGEST_CHUNK = 512;

/** What a block's chunk of the right factor may take of the second-level cache, on the smallest that is common. */
export const cachedBytes = ({ vectorBytes }: Target): number => (vectorBytes === 64 ? 512 : 256) * 1024;

/** A block costs as much as if it had this many more rows, for packing, and columns, for fetching the left factor. */
const [EXTRA_ROWS, EXTRA_COLUMNS] = [12, 8];

/** The length of the pieces when `size` is cut into `parts` that are about equal, as a multiple of `unit`. */
const pieceLength = (size: number, parts: number, unit = 1): number => roundUp(size / parts, unit);

/** The length of the fewest pieces of about equal length that are no longer than `most`, a multiple of `unit`. */
export const evenPieces = (size: number, most: number, unit = 1): number =>
  pieceLength(size, Math.ceil(size / most), unit);

/** The lengths of an axis, of its tiles, and of the longest piece that it may be cut into. */
export type Extent = readonly [size: number, unit: number, most: number];

/** The rows and columns of a block that let `threads` finish a stack of `count` products soonest. */
export function blockShape(count: number, rows: Extent, columns: Extent, threads: number): [number, number] {
  const [m, height, mostRows] = rows;
  const [n, width, mostColumns] = columns;
  const leastRowParts = Math.ceil(m / mostRows);
  const leastColumnParts = Math.ceil(n / mostColumns);
  const spread = Math.ceil(threads / count);
  let best: [number, number] = [m, n];
  let leastCost = Infinity;
  for (let rowParts = leastRowParts; rowParts < leastRowParts + spread; rowParts++) {
    const blockRows = pieceLength(m, rowParts, height);
    const columnParts = Math.max(leastColumnParts, Math.ceil(spread / rowParts));
    for (let parts = columnParts; parts <= columnParts + Math.min(spread - 1, 1); parts++) {
      const blockColumns = pieceLength(n, parts, width);
      const rounds = Math.ceil((count * Math.ceil(m / blockRows) * Math.ceil(n / blockColumns)) / threads);
      const cost = rounds * (Math.min(blockRows, m) + EXTRA_ROWS) * (Math.min(blockColumns, n) + EXTRA_COLUMNS);
      if (cost < leastCost) [best, leastCost] = [[blockRows, blockColumns], cost];
    }
  }
  return best;
}
