// Copies of matrices into the layout that the register tile reads fastest.
import { range, roundUp } from "../../core/shape.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, IntLike, IntVector, Pointer, Vector } from "../../language/values.js";
import { flipped, type Matrix, type Panels, times } from "./tile.js";

/** No tile is higher, and no vector is longer. */
export const STRIP_WIDTH = 16;

/** How many elements `pack` needs. */
export const packedSize = (rows: number, columns: number, width: number, lanes: number): number =>
  roundUp(rows, lanes) * roundUp(columns, width);

/** A vector of elements that are `step` apart. */
export function loadAlong(place: Pointer, step: IntLike, count?: IntLike): Vector {
  if (step === 0) return place.loadSplat();
  return step === 1 ? place.load(count) : place.loadStrided(step, count);
}

/** Stores a vector as elements that are `step` apart. */
export function storeAlong(place: Pointer, step: IntLike, value: Vector | IntVector, count?: IntLike): void {
  if (step === 1) place.store(value, count);
  else place.storeStrided(step, value, count);
}

function packByRows(k: KernelBuilder, source: Matrix, rows: Int, columns: Int, panels: Panels, width: number): void {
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
      for (let j = 0; j < width; j += k.lanes) to.at(j).store(loadAlong(from.at(times(j, columnStep)), columnStep));
      move(width, panels.panelStep);
    });
    k.while(remaining.greater(0), () => {
      to.store(loadAlong(from, columnStep, remaining.min(k.lanes)));
      move(k.lanes, k.lanes);
    });
  });
}

/** For a source whose rows are neighbours: reads squares along them and transposes each in registers. */
function packBySquares(k: KernelBuilder, source: Matrix, rows: Int, columns: Int, panels: Panels, width: number): void {
  k.for(0, columns, k.lanes, (column) => {
    const last = columns.sub(1);
    const lines = range(k.lanes).map((lane) => source.start.at(times(column.add(lane).min(last), source.columnStep)));
    const to = panels.start.at(column.div(width).mul(panels.panelStep).add(column.mod(width))).variable();
    k.eachVector(rows, (row, count) => {
      const square = k.transpose(lines.map((line) => line.at(row).load(count)));
      for (const [i, vector] of square.entries()) to.at(i * width).store(vector);
      to.advance(k.lanes * width);
    });
  });
}

/** Emits a copy of a matrix into panels of `width` columns. What fills up the last vector of a row is unspecified. */
export function pack(k: KernelBuilder, source: Matrix, rows: Int, columns: Int, start: Pointer, width: number): Panels {
  const panelStep = rows
    .add(k.lanes - 1)
    .div(k.lanes)
    .mul(k.lanes * width);
  const panels = { start, rowStep: width, panelStep, padded: true };
  const copy = source.rowStep === 1 && source.columnStep !== 1 ? packBySquares : packByRows;
  copy(k, source, rows, columns, panels, width);
  return panels;
}

/**
 * Emits a copy of a strip of the left factor in which the columns follow each other, so that one pointer walks it.
 * `room` takes `STRIP_WIDTH` elements for each column, and the columns are rounded up to whole vectors.
 */
export function copyStrip(k: KernelBuilder, strip: Matrix, height: number, depth: Int, room: Pointer): Matrix {
  const columnStep = roundUp(height, k.lanes);
  const copy = { start: room, rowStep: 1, columnStep };
  if (strip.rowStep !== 1) {
    pack(k, flipped(strip), depth, k.counter(height), room, columnStep);
    return copy;
  }
  const [from, to] = [strip.start.variable(), room.variable()];
  k.for(0, depth, 1, () => {
    for (let i = 0; i < height; i += k.lanes) {
      to.at(i).store(from.at(i).load(height - i < k.lanes ? height - i : undefined));
    }
    from.at(height + STRIP_WIDTH).prefetch();
    from.advance(strip.columnStep);
    to.advance(columnStep);
  });
  return copy;
}
