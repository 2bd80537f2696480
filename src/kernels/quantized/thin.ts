// A quantized product of few rows. Vectors run along the words of each row of weights, which stream from memory once.
import { range } from "../../core/shape.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, Pointer, Vector } from "../../language/values.js";
import { sumEach } from "../matmul/entries.js";
import { prefetcher, TILE_LINES } from "../matmul/lookahead.js";
import { times } from "../matmul/matrix-pointer.js";
import { eachStrip } from "../matmul/tile.js";
import type { Digits } from "./digits.js";
import { groupOf, loadScales } from "./format.js";
import { type Operands, operandsOf, type Types } from "./operands.js";

/** The products of one rounded row with `width` rows of weights, each still spread over the lanes. */
function dotRows(
  k: KernelBuilder,
  digits: Digits,
  { codes, scales }: Operands,
  row: Pointer,
  column: Int,
  width: number,
): Vector[] {
  const { format } = digits;
  const lines = ({ start, rowStep }: Operands["codes"]): Pointer[] =>
    range(width).map((j) => start.at(times(column.add(j), rowStep)));
  const [codeLines, scaleLines] = [lines(codes), lines(scales)];
  const sums = range(width).map(() => k.constant(0).variable());
  const entries = row.variable();
  scaleLines[0].at(k.int("scalesLead")).prefetch();
  scaleLines[width >> 1].at(k.int("scalesLead")).prefetch();
  const prefetch = prefetcher({ lead: k.int("lead"), isDense: true }, codeLines[0], width, codes.rowStep, k.lanes);
  k.eachVector(k.int("words"), (word, count) => {
    prefetch();
    const group = groupOf(format, word);
    const byPlace = range(digits.places).map((place) =>
      range(digits.planes).map((plane) => digits.digitsAt(entries, place, plane).loadInts()),
    );
    const correction = digits.correctionAt(entries).loadInts();
    const entryScale = digits.scaleAt(entries).load();
    for (const [j, sum] of sums.entries()) {
      const planes = digits.split(codeLines[j].at(word).loadInts(count));
      let whole = k.ints(0);
      for (const [place, own] of byPlace.entries()) {
        if (place > 0) whole = whole.shiftLeft(8);
        for (const [i, plane] of planes.entries()) whole = digits.dot(whole, plane, own[i]);
      }
      const scale = loadScales(k, format, scaleLines[j].at(group), count).mul(entryScale);
      sum.set(whole.add(correction).toFloats().mulAdd(scale, sum));
    }
    entries.advance(digits.stride);
  });
  return sums;
}

/** Builds the kernel. A block is `blockColumns` rows of weights. */
export function buildThin(k: KernelBuilder, digits: Digits, types: Types): void {
  const first = k.block().mul(k.int("blockColumns"));
  const columns = k.int("columns").sub(first).min(k.int("blockColumns"));
  eachStrip(k, columns, [Math.min(TILE_LINES, k.lanes), 1], (offset, width) => {
    k.for(0, k.int("rows"), 1, (row) => {
      const operands = operandsOf(k, types);
      const { rounded, y } = operands;
      const column = first.add(offset);
      const sums = dotRows(k, digits, operands, rounded.start.at(times(row, rounded.rowStep)), column, width);
      y.start
        .at(times(row, y.rowStep))
        .at(column)
        .store(sumEach(k, sums), width < k.lanes ? width : undefined);
    });
  });
}
