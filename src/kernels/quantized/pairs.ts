// A quantized matrix as the right factor of a matrix unit: each block rounds its part of the weights to bfloat16.
import { roundUp } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import type { KernelBuilder } from "../../language/builder.js";
import { type Stored, storedAs } from "../../language/ir.js";
import type { IntVector } from "../../language/values.js";
import type { Decoder, Part } from "../matmul/blocked.js";
import { LONGEST_CHUNK } from "../matmul/blocking.js";
import { eachColumnVector, MATRIX_TILE } from "../matmul/matrices.native.js";
import { flipped, type MatrixPointer, shifted } from "../matmul/matrix-pointer.js";
import { pack, panelsAt } from "../matmul/pack.js";
import type { Panels } from "../matmul/tile.js";
import { codesInWord, type Format, groupOf, keyOf, wordsInGroup } from "./format.js";

/** A float32 times this has lost its low 16 bits to rounding, once the float times 2^16 is taken off again. */
const SPLITTER = 2 ** 16 + 1;

function decode(k: KernelBuilder, format: Format, type: Stored, codes: MatrixPointer, part: Part): Panels {
  const { bits } = format;
  const perWord = codesInWord(format);
  const firstWord = part.row.div(perWord);
  const words = part.depth.add(perWord - 1).div(perWord);
  const firstGroup = groupOf(format, firstWord);
  const groups = groupOf(format, firstWord.add(words).add(wordsInGroup(format) - 1)).sub(firstGroup);
  const scales = flipped({ start: k.input("scales", type), rowStep: k.int("scalesStep"), columnStep: 1 });
  const [ownCodes, ownScales] = [k.local("ownCodes", "int32"), k.local("ownScales")];
  const panels = panelsAt(k, k.local("panels", "int32"), part.depth.shiftRight(1), MATRIX_TILE);
  eachColumnVector(k, panels, part.columns, (top, column) => {
    const count = part.columns.sub(column).min(k.lanes);
    pack(k, shifted(codes, firstWord, column), words, count, ownCodes, k.lanes);
    pack(k, shifted(scales, firstGroup, part.column.add(column)), groups, count, ownScales, k.lanes);
    const to = top.variable();
    k.for(0, words, 1, (word) => {
      const scale = ownScales.at(groupOf(format, firstWord.add(word)).sub(firstGroup).mul(k.lanes)).load();
      const [raised, lowered] = [scale.mul(SPLITTER), scale.mul(1 - SPLITTER)];
      const signed = ownCodes
        .at(word.mul(k.lanes))
        .loadInts()
        .xor(bits === 4 ? 0x8888_8888 : 0x8080_8080);
      const weight = (i: number): IntVector => {
        const code = signed.field(i * bits, bits, true).toFloats();
        return code.mulAdd(lowered, code.mul(raised)).asInts();
      };
      for (let i = 0; i < perWord; i += 2) {
        to.at((i / 2) * MATRIX_TILE).store(
          weight(i)
            .shiftRightUnsigned(16)
            .or(weight(i + 1).and(0xffff_0000)),
        );
      }
      to.advance((perWord / 2) * MATRIX_TILE);
    });
  });
  return panels;
}

/** What makes pairs of bfloat16 out of the transposed codes that have these scales. */
export function decoderOf(format: Format, scales: View): Decoder {
  const type = storedAs(scales.dtype);
  const room = roundUp((2 * LONGEST_CHUNK) / codesInWord(format) + 1, MATRIX_TILE) * MATRIX_TILE;
  return {
    key: `${keyOf(format)} ${type}`,
    arguments: { scales, scalesStep: scales.steps[0], ownCodes: room, ownScales: room },
    decode: (k, codes, part) => decode(k, format, type, codes, part),
  };
}
