// What a product holds in its registers. The pointers decide: floats of any width become float lanes, and integers
// become integer lanes. Integer factors with float sums are pairs of bfloat16.
import type { KernelBuilder } from "../../language/builder.js";
import { STORED } from "../../language/ir.js";
import { type IntLike, IntVector, type Pointer, Vector } from "../../language/values.js";
import type { Numbers } from "../lane-values.js";

/** A vector of floats from elements that are `step` apart. */
export function loadAlong(place: Pointer, step: IntLike, count?: IntLike): Vector {
  if (step === 0) return place.loadSplat();
  return step === 1 ? place.load(count) : place.loadStrided(step, count);
}

/** Stores a vector as elements that are `step` apart. */
export function storeAlong(place: Pointer, step: IntLike, value: Numbers, count?: IntLike): void {
  if (step === 1) place.store(value, count);
  else place.storeStrided(step, value, count);
}

/** A variable of zeros, for sums that will be stored at `place`. */
export const zeroFor = (k: KernelBuilder, place: Pointer): Numbers =>
  (STORED[place.stored].kind === "float" ? k.constant(0) : k.ints(0)).variable();

/** `sum += a × b`. */
export function addProduct(sum: Numbers, a: Numbers, b: Numbers): void {
  if (sum instanceof IntVector) sum.set(sum.add((a as IntVector).mul(b as IntVector)));
  else if (a instanceof IntVector) sum.set(sum.dotBfloat16(a, b as IntVector));
  else sum.set(a.mulAdd(b as Vector, sum));
}

/** `sum += term`. */
export function addTerm(sum: Numbers, term: Numbers): void {
  if (sum instanceof Vector) sum.set(sum.add(term as Vector));
  else sum.set(sum.add(term as IntVector));
}

function addNeighbours(a: Numbers, b: Numbers): Numbers {
  const [even, odd] = (a as Vector).unzip(b as Vector);
  return even.add(odd);
}

/**
 * A vector whose lane `i` is the sum of the lanes of vector `i`. There are at most as many vectors as lanes. Each sum
 * is taken in the same order however many there are.
 */
export function sumEach<Sums extends Numbers>(k: KernelBuilder, vectors: readonly Sums[]): Sums {
  let level: readonly Numbers[] = vectors;
  for (let lanes = k.lanes; lanes > 1; lanes /= 2) {
    level = level.flatMap((vector, i, all) => (i % 2 === 0 ? [addNeighbours(vector, all[i + 1] ?? vector)] : []));
  }
  return level[0] as Sums;
}
