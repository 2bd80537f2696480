// The optional operations, written with those that every engine has.
import type { IntVector } from "./int-vector.js";
import type { Vector } from "./vector.js";

/** The product of 64-bit lanes, from those of their halves. */
export function mulLongs(a: IntVector, b: IntVector): IntVector {
  const crossed = a.shiftRightUnsigned(32).mulWide(b).add(b.shiftRightUnsigned(32).mulWide(a));
  return crossed.shiftLeft(32).add(a.mulWide(b));
}

/** The high half of the unsigned product of 32-bit lanes, by long multiplication. */
export function mulHigh(a: IntVector, b: IntVector): IntVector {
  const low = (x: IntVector): IntVector => x.field(0, 16);
  const high = (x: IntVector): IntVector => x.field(16, 16);
  const first = high(a)
    .mul(low(b))
    .add(high(low(a).mul(low(b))));
  const second = low(a).mul(high(b)).add(low(first));
  return high(a).mul(high(b)).add(high(first)).add(high(second));
}

/** Shifts right without the sign, and then spreads the bit where the sign has landed. */
export function shiftRightSigned(x: IntVector, bits: number): IntVector {
  const sign = 1n << BigInt(x.emitter.laneBits - 1 - bits);
  return x.shiftRightUnsigned(bits).xor(sign).sub(sign);
}

/** Shifts each lane by its own count, one bit of the count at a time. */
export function shiftByEach(
  method: "shiftLeft" | "shiftRight" | "shiftRightUnsigned",
  x: IntVector,
  counts: IntVector,
): IntVector {
  let shifted = x;
  for (let bits = 1; bits < x.emitter.laneBits; bits *= 2) {
    shifted = counts.and(bits).equal(0).selectInts(shifted, shifted[method](bits));
  }
  return shifted;
}

/** Near this double, the low bits count whole numbers. */
const COUNTING = 1.5 * 2 ** 52;
const COUNTING_BITS = 0x4338_0000_0000_0000n;

/** The doubles nearest to 64-bit lanes whose values fit in `bits`. */
export function doublesFromInts(x: IntVector, bits: number): Vector {
  const exactly = (small: IntVector): Vector => small.add(COUNTING_BITS).asFloats().sub(COUNTING);
  return bits <= 32 ? exactly(x) : exactly(x.shiftRight(32)).mulAdd(2 ** 32, exactly(x.field(0, 32)));
}

/** Doubles as 64-bit lanes, toward zero, where those fit in `bits`. */
export function doublesToInts(x: Vector, bits: number): IntVector {
  const exactly = (small: Vector): IntVector => small.add(COUNTING).asInts().sub(COUNTING_BITS);
  const whole = x.trunc();
  if (bits <= 32) return exactly(whole);
  const high = whole.mul(2 ** -32).floor();
  return exactly(high)
    .shiftLeft(32)
    .add(exactly(high.negMulAdd(2 ** 32, whole)));
}

/** A bfloat16 is the high half of a float32. */
export function dotBfloat16(total: Vector, a: IntVector, b: IntVector): Vector {
  const [aHigh, bHigh] = [a, b].map((pair) => pair.and(0xffff0000).asFloats());
  const [aLow, bLow] = [a, b].map((pair) => pair.shiftLeft(16).asFloats());
  return aLow.mulAdd(bLow, aHigh.mulAdd(bHigh, total));
}

type Dot = (total: IntVector, a: IntVector, b: IntVector) => IntVector;

/** The dot products of integers, each in terms of the next or of plain products. */
export const DOTS: Record<"dotSmallBytes" | "dotSignedBytes" | "dotUnsignedBytes" | "dotShorts", Dot> = {
  dotSmallBytes: (total, a, b) =>
    total.emitter.has("dotSignedBytes") ? total.dotSignedBytes(a, b) : total.dotUnsignedBytes(a, b),
  dotSignedBytes(total, a, b) {
    // Flipping the top bit adds 128 to each byte, which is then taken off again.
    const offset = a.constant(0x80808080);
    return total.sub(a.constant(0).dotUnsignedBytes(offset, b)).dotUnsignedBytes(a.xor(offset), b);
  },
  dotUnsignedBytes(total, a, b) {
    // In the high byte of an int16, a byte of b keeps its sign and counts 256 times.
    const even = a.constant(0).dotShorts(a.and(0x00ff00ff), b.shiftLeft(8).and(0xff00ff00));
    return total.add(even.dotShorts(a.shiftRightUnsigned(8).and(0x00ff00ff), b.and(0xff00ff00)).shiftRight(8));
  },
  dotShorts: (total, a, b) =>
    [0, 16].reduce((sum, start) => sum.add(a.field(start, 16, true).mul(b.field(start, 16, true))), total),
};
