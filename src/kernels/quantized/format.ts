// How a quantized matrix is stored. Checkpoints hold this layout, so it must never change.
//
// Each row is cut into groups of `groupSize` entries, of which the last is filled up with zeros. An entry is
// `scale × (code − 2^(bits − 1))`, with a scale for each group and an unsigned code for each entry. `scales` is
// [rows, groups] and `codes` is int32 [rows, words]: a word holds consecutive codes, the first in its lowest bits.
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, IntLike, Pointer, Vector } from "../../language/values.js";

/** The choices that the layout leaves open. */
export interface Format {
  readonly bits: 4 | 8;
  /** A power of two from 8 up. */
  readonly groupSize: number;
}

/** How many codes a word holds. */
export const codesInWord = ({ bits }: Format): number => 32 / bits;
/** How many words a group takes. */
export const wordsInGroup = (format: Format): number => format.groupSize / codesInWord(format);
/** The code that stands for 0. */
export const zeroCode = ({ bits }: Pick<Format, "bits">): number => 2 ** (bits - 1);
/** Tells the kernels of one format from another's. */
export const keyOf = ({ bits, groupSize }: Format): string => `${bits} ${groupSize}`;

/** The number of the group that a word of a row belongs to. */
export const groupOf = (format: Format, word: Int): Int => word.shiftRight(Math.log2(wordsInGroup(format)));

/** The scale of each of a vector of words, from that of its first on. With a `count` of words, the others get 0. */
export function loadScales(k: KernelBuilder, format: Format, first: Pointer, count?: Int): Vector {
  const words = wordsInGroup(format);
  if (words >= k.lanes) return first.loadSplat();
  // Some machines load part of a vector of 16-bit floats entry by entry.
  if (2 * words === k.lanes && !count) {
    return k.laneIndices().less(words).select(first.loadSplat(), first.at(1).loadSplat());
  }
  return first.load(count ? groupOf(format, count) : k.lanes / words).shuffle((lane) => Math.floor(lane / words));
}

/** How many lanes of the vector at `start` lie before `end`. */
export const lanesBefore = (k: KernelBuilder, end: Int, start: IntLike): Int => end.sub(start).max(0).min(k.lanes);

/** Deals consecutive entries out in turn: vector `i` of the result has entries i, i + n, i + 2n and so on. */
export function deal(vectors: readonly Vector[]): readonly Vector[] {
  let dealt = vectors;
  for (let ways = 1; ways < vectors.length; ways *= 2) {
    const pairs = dealt.flatMap((vector, i, all) => (i % 2 === 0 ? [vector.unzip(all[i + 1])] : []));
    dealt = [...pairs.map(([even]) => even), ...pairs.map(([, odd]) => odd)];
  }
  return dealt;
}

/** The reverse of `deal`. */
export function collect(vectors: readonly Vector[]): readonly Vector[] {
  if (vectors[0].emitter.lanes === 1) return vectors;
  let collected = vectors;
  const half = vectors.length / 2;
  for (let ways = 1; ways < vectors.length; ways *= 2) {
    collected = collected.flatMap((vector, i, all) => (i < half ? vector.zip(all[i + half]) : []));
  }
  return collected;
}
