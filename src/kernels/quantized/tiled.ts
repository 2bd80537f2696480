// A quantized product of many rows. A block transposes one panel of the weights, so that vectors run across its columns,
// and takes every strip of rows past it. Sums are whole numbers within a span, and floats from span to span.
import { range } from "../../core/shape.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Target } from "../../language/ir.js";
import type { Int, IntVector, Pointer, Vector } from "../../language/values.js";
import { prefetcher } from "../matmul/lookahead.js";
import { flipped, type MatrixPointer, shifted, times } from "../matmul/matrix-pointer.js";
import { pack } from "../matmul/pack.js";
import { eachStrip } from "../matmul/tile.js";
import type { Digits } from "./digits.js";
import { groupOf, lanesBefore } from "./format.js";
import { operandsOf, type Types } from "./operands.js";

/** The rows and the vectors of a tile, which keeps two sums in registers for each of its entries. */
export function quantizedTile({ registers, isNative }: Target): { height: number; vectors: number } {
  if (registers >= 32 && isNative) return { height: 4, vectors: 3 };
  return { height: isNative ? 3 : 2, vectors: 2 };
}

/** Emits a copy of rows of codes in which each word has become a row of the panel for each of its planes. */
function packPlanes(k: KernelBuilder, digits: Digits, codes: MatrixPointer, columns: Int, width: number): void {
  k.for(0, width, k.lanes, (column) => {
    const last = columns.sub(1);
    const lines = range(k.lanes).map((lane) => shifted(codes, column.add(lane).min(last), 0).start);
    const to = k.local("planes", "int32").at(column).variable();
    const prefetch = prefetcher(
      { lead: times(k.lanes, codes.rowStep), isDense: true },
      lines[0],
      k.lanes,
      codes.rowStep,
      k.lanes,
    );
    k.eachVector(k.int("words"), (word, count) => {
      prefetch();
      for (const [i, words] of k.transpose(lines.map((line) => line.at(word).loadInts(count))).entries()) {
        for (const [j, plane] of digits.split(words).entries()) to.at((i * digits.planes + j) * width).store(plane);
      }
      to.advance(k.lanes * digits.planes * width);
    });
  });
}

/** The whole sums of one span, for each row and each vector of columns. */
function sumSpan(
  k: KernelBuilder,
  digits: Digits,
  rows: readonly Pointer[],
  planes: Pointer,
  vectors: number,
): IntVector[][] {
  const wholes = rows.map(() => range(vectors).map(() => k.ints(0).variable()));
  for (let place = 0; place < digits.places; place++) {
    if (place > 0) for (const whole of wholes.flat()) whole.set(whole.shiftLeft(8));
    for (let step = 0; step < digits.spanWords * digits.planes; step++) {
      const [word, plane] = [Math.floor(step / digits.planes), step % digits.planes];
      const codes = range(vectors).map((j) => planes.at((step * vectors + j) * k.lanes).loadInts());
      for (const [i, row] of rows.entries()) {
        const entry = digits.digitsAt(row, place, plane).at(word).loadIntsSplat();
        for (const [j, whole] of wholes[i].entries()) whole.set(digits.dot(whole, codes[j], entry));
      }
    }
  }
  return wholes;
}

function multiplyStrip(
  k: KernelBuilder,
  digits: Digits,
  rounded: MatrixPointer,
  height: number,
  vectors: number,
): Vector[][] {
  const width = vectors * k.lanes;
  const rows = range(height).map((i) => shifted(rounded, i, 0).start.variable());
  const planes = k.local("planes", "int32").variable();
  const sums = rows.map(() => range(vectors).map(() => k.constant(0).variable()));
  k.for(0, k.int("words"), k.lanes, (start) => {
    k.for(start, start.add(k.lanes).min(k.int("words")), digits.spanWords, (word) => {
      const wholes = sumSpan(k, digits, rows, planes, vectors);
      const scales = k.local("panelScales").at(groupOf(digits.format, word).mul(width));
      for (const [i, row] of rows.entries()) {
        const correction = digits.correctionAt(row).loadIntsSplat();
        const entryScale = digits.scaleAt(row).loadSplat();
        for (const [j, sum] of sums[i].entries()) {
          const scale = entryScale.mul(scales.at(j * k.lanes).load());
          sum.set(wholes[i][j].add(correction).toFloats().mulAdd(scale, sum));
        }
        row.advance(digits.spanWords);
      }
      planes.advance(digits.spanWords * digits.planes * width);
    });
    for (const row of rows) row.advance(digits.stride - k.lanes);
  });
  return sums;
}

/** Builds the kernel. A block is one panel of columns, for `blockRows` rows. */
export function buildTiled(k: KernelBuilder, digits: Digits, types: Types): void {
  const { height, vectors } = quantizedTile(k.target);
  const width = vectors * k.lanes;
  const column = k.block().mod(k.int("panels")).mul(width);
  const first = k.block().div(k.int("panels")).mul(k.int("blockRows"));
  const columns = k.int("columns").sub(column).min(width);
  const { codes, scales } = operandsOf(k, types);
  packPlanes(k, digits, shifted(codes, column, 0), columns, width);
  pack(k, flipped(shifted(scales, column, 0)), k.int("groups"), columns, k.local("panelScales"), width);
  eachStrip(k, k.int("rows").sub(first).min(k.int("blockRows")), [height, 1], (offset, rows) => {
    const row = first.add(offset);
    const sums = multiplyStrip(k, digits, shifted(operandsOf(k, types).rounded, row, 0), rows, vectors);
    const y = shifted(operandsOf(k, types).y, row, column);
    const store = (isWhole: boolean) => (): void => {
      for (const [i, sumsOfRow] of sums.entries()) {
        const line = y.start.at(times(i, y.rowStep));
        for (const [j, sum] of sumsOfRow.entries()) {
          line.at(j * k.lanes).store(sum, isWhole ? undefined : lanesBefore(k, columns, j * k.lanes));
        }
      }
    };
    k.if(columns.equal(width), store(true), store(false));
  });
}
