// The generator behind every draw, on vectors.
import type { IntVector } from "../language/values.js";
import { THREEFRY_PARITY, THREEFRY_ROTATIONS } from "./plain/random.js";

const rotateWord = (x: IntVector, bits: number): IntVector =>
  x.emitter.laneBits === 32 ? x.rotateLeft(bits) : x.shiftLeft(bits).or(x.field(32 - bits, bits));

/** The two random words for each counter, in the low 32 bits of each lane. The counter's second word is 0. */
export function threefryLanes(key0: IntVector, key1: IntVector, counters: IntVector): [IntVector, IntVector] {
  const keys = [key0, key1, key0.xor(key1).xor(THREEFRY_PARITY)];
  let [a, b] = [counters.add(key0), key1];
  for (let round = 0; round < 20; round++) {
    a = a.add(b);
    b = rotateWord(b, THREEFRY_ROTATIONS[round % 8]).xor(a);
    const group = (round + 1) / 4;
    if (Number.isInteger(group)) [a, b] = [a.add(keys[group % 3]), b.add(keys[(group + 1) % 3].add(group))];
  }
  return [a, b];
}
