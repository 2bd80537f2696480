// Copies of matrices into the layout that the register tile reads fastest.
import { range, roundUp } from "../../core/shape.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, IntLike, Pointer } from "../../language/values.js";
import { loadNumbers, type Numbers } from "../lane-values.js";
import { prefetcher, prefetchRow } from "./lookahead.js";
import { flipped, type MatrixPointer, times } from "./matrix-pointer.js";
import type { Panels } from "./tile.js";

/** No tile is higher, and no vector is longer. */
export const STRIP_WIDTH = 16;

/** How many rows of a factor are fetched ahead of the one that is being packed. */
const ROWS_AHEAD = 8;

/** How many elements `pack` needs. */
export const packedSize = (rows: number, columns: number, width: number, lanes: number): number =>
  roundUp(rows, lanes) * roundUp(columns, width);

/** Reads the vector of a matrix's row that starts at a place. */
type Read = (place: Pointer, count?: Int) => Numbers;

function packByRows(
  k: KernelBuilder,
  source: MatrixPointer,
  rows: Int,
  columns: Int,
  panels: Panels,
  width: number,
  read: Read = (place, count) => loadNumbers(place, source.columnStep, count),
): void {
  const { columnStep } = source;
  k.for(0, rows, 1, (row) => {
    const from = source.start.at(times(row, source.rowStep)).variable();
    const to = panels.start.at(row.mul(width)).variable();
    const remaining = columns.variable();
    const move = (done: number, step: IntLike): void => {
      from.advance(times(done, columnStep));
      to.advance(step);
      remaining.set(remaining.sub(done));
    };
    k.while(remaining.greaterEqual(width), () => {
      for (let j = 0; j < width; j += k.lanes) to.at(j).store(read(from.at(times(j, columnStep))));
      if (columnStep === 1) prefetchRow(from.at(times(ROWS_AHEAD, source.rowStep)), width);
      move(width, panels.panelStep);
    });
    k.while(remaining.greater(0), () => {
      to.store(read(from, remaining.min(k.lanes)));
      move(k.lanes, k.lanes);
    });
  });
}

/** For a source whose rows are neighbours: reads squares along them and transposes each in registers. */
function packBySquares(
  k: KernelBuilder,
  source: MatrixPointer,
  rows: Int,
  columns: Int,
  panels: Panels,
  width: number,
): void {
  k.for(0, columns, k.lanes, (column) => {
    const last = columns.sub(1);
    const lines = range(k.lanes).map((lane) => source.start.at(times(column.add(lane).min(last), source.columnStep)));
    const to = panels.start.at(column.div(width).mul(panels.panelStep).add(column.mod(width))).variable();
    const prefetch =
      k.target.isNative &&
      prefetcher(
        { lead: times(k.lanes, source.columnStep), isDense: false },
        lines[0],
        k.lanes,
        source.columnStep,
        k.lanes,
      );
    k.eachVector(rows, (row, count) => {
      if (prefetch) prefetch();
      const square = k.transpose(lines.map((line) => loadNumbers(line.at(row), 1, count)));
      for (const [i, vector] of square.entries()) to.at(i * width).store(vector);
      to.advance(k.lanes * width);
    });
  });
}

/** The panels that `pack` makes of a matrix with this many rows. */
export function panelsAt(k: KernelBuilder, start: Pointer, rows: Int, width: number): Panels {
  const panelStep = rows
    .add(k.lanes - 1)
    .div(k.lanes)
    .mul(k.lanes * width);
  return { start, rowStep: width, panelStep, padded: true };
}

/**
 * Emits a copy of a matrix into panels of `width` columns, in the type that `start` points at. What fills up the last
 * vector of a row is unspecified.
 */
export function pack(
  k: KernelBuilder,
  source: MatrixPointer,
  rows: Int,
  columns: Int,
  start: Pointer,
  width: number,
): Panels {
  const panels = panelsAt(k, start, rows, width);
  const copy = source.rowStep === 1 && source.columnStep !== 1 ? packBySquares : packByRows;
  copy(k, source, rows, columns, panels, width);
  return panels;
}

/** A matrix of bfloat16 as one of words, each with two neighbours of a row. The step between rows must be even. */
export const pairsOf = ({ start, rowStep }: MatrixPointer): MatrixPointer => ({
  start: start.as("int32"),
  rowStep: typeof rowStep === "number" ? rowStep / 2 : rowStep.shiftRight(1),
  columnStep: 1,
});

/** Like `pack`, for a row-major or column-major matrix of bfloat16: each word gets the entries of two rows. */
export function packPairs(
  k: KernelBuilder,
  source: MatrixPointer,
  pairs: Int,
  columns: Int,
  start: Pointer,
  width: number,
): Panels {
  if (source.columnStep !== 1) return pack(k, flipped(pairsOf(flipped(source))), pairs, columns, start, width);
  const panels = panelsAt(k, start, pairs, width);
  const evenRows = { start: source.start.as("uint16"), rowStep: times(2, source.rowStep), columnStep: 1 };
  packByRows(k, evenRows, pairs, columns, panels, width, (place, count) => {
    place.at(times(2 * ROWS_AHEAD + 1, source.rowStep)).prefetch();
    return place.at(source.rowStep).loadInts(count).shiftLeft(16).or(place.loadInts(count));
  });
  return panels;
}

/** Emits a copy of some rows whose entries are neighbours, in the type that `room` points at. Rows are padded. */
export function copyRows(
  k: KernelBuilder,
  source: MatrixPointer,
  rows: IntLike,
  columns: Int,
  room: Pointer,
): MatrixPointer {
  const rowStep = columns.add(k.lanes - 1).and(-k.lanes);
  k.for(0, rows, 1, (row) => {
    const [from, to] = [source.start.at(times(row, source.rowStep)), room.at(row.mul(rowStep))];
    k.eachVector(columns, (column, count) => to.at(column).store(loadNumbers(from.at(column), 1, count)));
  });
  return { start: room, rowStep, columnStep: 1 };
}

/**
 * Emits a copy of a strip of the left factor in which the columns follow each other, so that one pointer walks it.
 * `room` takes `STRIP_WIDTH` elements for each column, and the columns are rounded up to whole vectors.
 */
export function copyStrip(
  k: KernelBuilder,
  strip: MatrixPointer,
  height: number,
  depth: Int,
  room: Pointer,
): MatrixPointer {
  const columnStep = roundUp(height, k.lanes);
  const copy = { start: room, rowStep: 1, columnStep };
  if (strip.rowStep !== 1) {
    pack(k, flipped(strip), depth, k.counter(height), room, columnStep);
    return copy;
  }
  const [from, to] = [strip.start.variable(), room.variable()];
  k.for(0, depth, 1, () => {
    for (let i = 0; i < height; i += k.lanes) {
      to.at(i).store(loadNumbers(from.at(i), 1, height - i < k.lanes ? height - i : undefined));
    }
    from.at(height + STRIP_WIDTH).prefetch();
    from.advance(strip.columnStep);
    to.advance(columnStep);
  });
  return copy;
}
