// Prefetching for thin products, which are bound by how fast their large factor streams from memory. A tile reads a few
// lines of it side by side. Memory is fastest when asked in the order of its addresses, and well ahead.
import { STORED } from "../../language/ir.js";
import type { IntLike, Pointer } from "../../language/values.js";

/** The size of a cache line. */
export const LINE_BYTES = 64;
/** How far ahead to fetch. */
const LEAD_BYTES = 8192;

/** The lines that a tile reads side by side. */
export const TILE_LINES = 4;

/** How a kernel fetches ahead. `isDense` holds if each line begins where the last ended. */
export interface Lookahead {
  readonly lead: IntLike;
  readonly isDense: boolean;
}

/** The `lead`, in elements, for lines of `length` that are `step` apart. */
export function leadOf(length: number, step: number, itemsize: number): number {
  const lead = LEAD_BYTES / itemsize;
  if (step === length) return Math.max(lead, TILE_LINES * length);
  // Long lines are streams of their own. Short ones are fetched some tiles before they are read.
  return length > lead ? lead / TILE_LINES : Math.ceil(lead / (TILE_LINES * length)) * TILE_LINES * step;
}

/** Returns what emits the prefetches of one pass of a tile's loop, which reads `length` elements of each line. */
export function prefetcher(
  { lead, isDense }: Lookahead,
  first: Pointer,
  lines: number,
  step: IntLike,
  length: number,
): () => void {
  const place = first.at(lead).variable();
  return () => {
    const line = place.variable();
    for (let i = 0; i < lines; i++) {
      line.at(isDense ? i * length : 0).prefetch();
      if (!isDense) line.advance(step);
    }
    place.advance(isDense ? lines * length : length);
  };
}

/** Emits the prefetches of `length` neighbours. */
export function prefetchRow(start: Pointer, length: number): void {
  for (let i = 0; i < length; i += LINE_BYTES / STORED[start.stored].bytes) start.at(i).prefetch();
}
