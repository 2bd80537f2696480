// From floats to codes and scales, and back.
import { range } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch } from "../../engines/launch.js";
import type { KernelBuilder } from "../../language/builder.js";
import { type Stored, storedAs } from "../../language/ir.js";
import type { Int, Pointer, Vector } from "../../language/values.js";
import { rowMajor } from "../matmul/stack.js";
import { codesInWord, collect, type Format, groupOf, keyOf, lanesBefore, loadScales, zeroCode } from "./format.js";

/** A quantized matrix. The entries of each row of both views are neighbours. */
export interface Quantized {
  readonly codes: View;
  readonly scales: View;
}

const BLOCK_ENTRIES = 16_384;

type Access = "input" | "output";

/** Emits a loop over the block's rows of the floats, the codes and the scales. */
function eachRow(
  k: KernelBuilder,
  [floats, quantized]: readonly [Access, Access],
  types: readonly Stored[],
  body: (...rows: Pointer[]) => void,
): void {
  const first = k.block().mul(k.int("blockRows"));
  k.for(first, first.add(k.int("blockRows")).min(k.int("rows")), 1, (row) =>
    body(...types.map((type, i) => k[i === 0 ? floats : quantized]("views", type, i).at(row.mul(k.int("steps", i))))),
  );
}

/** The first of the largest entries in size, in every lane. NaN counts as the largest. */
function extremeOf(k: KernelBuilder, entries: Pointer, length: Int): Vector {
  const sizes = k.ints(0).variable();
  k.eachVector(length, (i, count) => sizes.set(sizes.max(entries.at(i).load(count).abs().asInts())));
  const largest = sizes.maxLanes();
  // A place is doubled, and carries the entry's sign in its lowest bit.
  const earliest = k.ints(2 ** 31 - 1).variable();
  k.eachVector(length, (i, count) => {
    const values = entries.at(i).load(count);
    const places = k.laneIndices().add(i.toInts()).shiftLeft(1).or(values.asInts().shiftRightUnsigned(31));
    earliest.set(values.abs().asInts().equal(largest).selectInts(places.min(earliest), earliest));
  });
  return largest.or(earliest.minLanes().shiftLeft(31)).asFloats();
}

/** The largest entry of a group gets code 0, whatever its sign, which uses every code. So does llama.cpp's Q4_0. */
function buildQuantize(k: KernelBuilder, format: Format, types: readonly Stored[]): void {
  const { bits, groupSize } = format;
  const zero = zeroCode(format);
  eachRow(k, ["input", "output"], types, (floats, codes, scales) => {
    k.for(0, k.int("columns"), groupSize, (start) => {
      const entries = floats.at(start);
      const length = k.int("columns").sub(start).min(groupSize);
      const scale = extremeOf(k, entries, length).mul(-1 / zero);
      scales.at(start.shiftRight(Math.log2(groupSize))).store(scale, 1);
      const inverse = scale
        .abs()
        .greater(2 ** -126)
        .select(k.constant(1).div(scale), 0);
      const codesAt = (i: Int): Vector => {
        const code = entries
          .at(i)
          .load(lanesBefore(k, length, i))
          .mul(inverse)
          .add(zero + 0.5)
          .floor();
        return code.max(0).min(2 * zero - 1);
      };
      const step = (k.lanes * 8) / bits;
      k.for(0, groupSize, step, (i) => {
        const [low, high] = bits === 4 ? codesAt(i).unzip(codesAt(i.add(k.lanes))) : [codesAt(i)];
        const place = codes.as("uint8").at(start.add(i).shiftRight(bits === 4 ? 1 : 0));
        place.store(high?.mulAdd(16, low) ?? low, groupSize < step ? (groupSize * bits) / 8 : undefined);
      });
    });
  });
}

function buildDequantize(k: KernelBuilder, format: Format, types: readonly Stored[]): void {
  const perWord = codesInWord(format);
  eachRow(k, ["output", "input"], types, (floats, codes, scales) => {
    k.eachVector(k.int("words"), (word, count) => {
      const words = codes.at(word).loadInts(count);
      const scale = loadScales(k, format, scales.at(groupOf(format, word)), count);
      const entries = collect(
        range(perWord).map((i) =>
          words
            .field(i * format.bits, format.bits)
            .sub(zeroCode(format))
            .toFloats()
            .mul(scale),
        ),
      );
      const start = word.mul(perWord);
      const left = k.int("columns").sub(start);
      const store = (isWhole: boolean) => (): void => {
        for (const [i, vector] of entries.entries()) {
          floats
            .at(start)
            .at(i * k.lanes)
            .store(vector, isWhole ? undefined : lanesBefore(k, left, i * k.lanes));
        }
      };
      k.if(left.greaterEqual(perWord * k.lanes), store(true), store(false));
    });
  });
}

function launchRows(name: string, build: typeof buildQuantize, format: Format, views: readonly View[]): void {
  const [rows, columns] = views[0].shape;
  const types = views.map((view) => storedAs(view.dtype));
  const kernel = kernelFor(name, "float32", `${keyOf(format)} ${types}`, (k) => build(k, format, types));
  const blockRows = Math.ceil(BLOCK_ENTRIES / columns);
  const steps = views.map((view) => view.steps[0]);
  const words = views[1].shape[1];
  launch(kernel, Math.ceil(rows / blockRows), 8 * rows * columns, { views, steps, rows, columns, words, blockRows });
}

/** Rounds a matrix of floats of at most 32 bits. */
export function quantizeKernel(format: Format, matrix: View, { codes, scales }: Quantized): void {
  launchRows("quantize", buildQuantize, format, [rowMajor(matrix), codes, scales]);
}

/** Writes the entries of a quantized matrix, without what fills up its rows, to a row-major one. */
export function dequantizeKernel(format: Format, { codes, scales }: Quantized, matrix: View): void {
  launchRows("dequantize", buildDequantize, format, [matrix, codes, scales]);
}
