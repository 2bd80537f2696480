// Sorting networks on vectors in registers. They have no branches, so their speed does not depend on the keys.
import type { KernelBuilder } from "../../language/builder.js";
import type { IntVector } from "../../language/values.js";

function exchange(vectors: IntVector[], low: number, high: number): void {
  [vectors[low], vectors[high]] = [vectors[low].min(vectors[high]), vectors[low].max(vectors[high])];
}

/** Sorts each lane on its own, across any number of vectors, by Batcher's merge exchange (Knuth, algorithm 5.2.2M). */
export function sortAcross(given: readonly IntVector[]): IntVector[] {
  const vectors = [...given];
  const top = (2 ** Math.ceil(Math.log2(vectors.length))) >> 1;
  for (let bit = top; bit > 0; bit >>= 1) {
    for (let reach = top, wanted = 0, distance = bit; distance > 0; distance = reach - bit, reach >>= 1, wanted = bit) {
      for (let i = 0; i + distance < vectors.length; i++) if ((i & bit) === wanted) exchange(vectors, i, i + distance);
    }
  }
  return vectors;
}

/** Sorts the lanes of two bitonic vectors. Weaving them lets every comparison use all lanes. */
function sortBitonicPair(k: KernelBuilder, first: IntVector, second: IntVector): IntVector[] {
  let pair = [first, second];
  for (let group = k.lanes >> 1; group > 0; group >>= 1) {
    pair = pair[0].weave(pair[1], group);
    exchange(pair, 0, 1);
  }
  return pair[0].zip(pair[1]);
}

/** Merges two sorted runs, which have the same power of two of vectors, by a bitonic network. */
export function mergeRuns(k: KernelBuilder, a: readonly IntVector[], b: readonly IntVector[]): IntVector[] {
  const vectors = [...a, ...b.toReversed().map((vector) => vector.shuffle((lane) => k.lanes - 1 - lane))];
  for (let distance = a.length; distance > 0; distance >>= 1) {
    for (let i = 0; i < vectors.length; i++) if (!(i & distance)) exchange(vectors, i, i + distance);
  }
  return a.flatMap((_, pair) => sortBitonicPair(k, vectors[2 * pair], vectors[2 * pair + 1]));
}

/** Sorts all the keys in a power of two of vectors, no fewer than a vector has lanes, into one run. */
export function sortTile(k: KernelBuilder, vectors: readonly IntVector[]): IntVector[] {
  const merged = (runs: readonly IntVector[]): IntVector[] => {
    const half = runs.length >> 1;
    return half === 0 ? [...runs] : mergeRuns(k, merged(runs.slice(0, half)), merged(runs.slice(half)));
  };
  if (vectors.length === k.lanes) return merged(k.transpose(sortAcross(vectors)));
  const half = vectors.length / 2;
  return mergeRuns(k, sortTile(k, vectors.slice(0, half)), sortTile(k, vectors.slice(half)));
}
