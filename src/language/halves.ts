// The 16-bit floats, converted in registers with integer operations. Rounding is to nearest, ties to even.
import type { IntVector } from "./int-vector.js";
import type { Vector } from "./vector.js";

/** The two 16-bit floats. */
export type Half = "float16" | "bfloat16";

const FORMATS = {
  float16: { fractionBits: 10, bias: 15 },
  bfloat16: { fractionBits: 7, bias: 127 },
  float32: { fractionBits: 23, bias: 127 },
  float64: { fractionBits: 52, bias: 1023 },
} as const;

/** How a 16-bit float relates to the floats of the lanes. */
function compare({ emitter }: Vector | IntVector, half: Half) {
  const [own, lane] = [FORMATS[half], FORMATS[emitter.dtype]];
  return {
    /** Whether it is just the high half of a lane. */
    isPrefix: own.bias === lane.bias,
    /** The bits of fraction that it lacks. */
    dropped: lane.fractionBits - own.fractionBits,
    /** What turns its exponent into a lane's, once that is in place. */
    rebias: BigInt(lane.bias - own.bias) << BigInt(lane.fractionBits),
    leastNormal: 2 ** (1 - own.bias),
    overflow: 2 ** (own.bias + 1),
    quietNaN: 0x8000 - (1 << (own.fractionBits - 1)),
  };
}

const INFINITY_BITS = { float32: 0x7f80_0000n, float64: 0x7ff0_0000_0000_0000n } as const;

/** The values of 16-bit floats, whose bits are given without a sign extension. */
export function decodeHalf(bits: IntVector, half: Half): Vector {
  const { isPrefix, dropped, rebias, leastNormal, overflow } = compare(bits, half);
  if (isPrefix) return bits.shiftLeft(dropped).asFloats();
  const { dtype, laneBits } = bits.emitter;
  const normal = bits.and(0x7fff).shiftLeft(dropped).add(rebias).asFloats();
  // A subnormal number has been given a leading 1 and half its size. Undoing that makes any other number larger.
  const size = normal.mulAdd(2, -leastNormal).min(normal).asInts();
  const special = normal.less(overflow).selectInts(size, size.or(INFINITY_BITS[dtype]));
  return special.or(bits.and(0x8000).shiftLeft(laneBits - 16)).asFloats();
}

/** The bits of a float32, with so much added that dropping the low half rounds it. */
function carried(x: Vector): IntVector {
  const bits = x.asInts();
  return x.isNaN().selectInts(0x7fc00000, bits.add(bits.field(16, 1)).add(0x7fff));
}

/** The size of `x` plus a power of two so large that the bits which a 16-bit float lacks fall off the end. */
function withBallast(x: Vector, half: Half): { power: Vector; ballast: Vector; sum: Vector } {
  const { dropped, leastNormal, overflow } = compare(x, half);
  const size = x.constant(overflow).min(x.abs());
  const power = size.max(leastNormal).asInts().and(INFINITY_BITS[x.dtype]).asFloats();
  const ballast = power.mul(2 ** dropped);
  return { power, ballast, sum: size.add(ballast) };
}

/** The bits of the nearest 16-bit floats. */
export function encodeHalf(x: Vector, half: Half): IntVector {
  const { isPrefix, dropped, leastNormal, quietNaN } = compare(x, half);
  if (isPrefix) return carried(x).shiftRightUnsigned(dropped);
  const { power, ballast, sum } = withBallast(x, half);
  const exponent = power.asInts().sub(x.constant(leastNormal).asInts()).shiftRightUnsigned(dropped);
  const size = sum.asInts().sub(ballast.asInts()).add(exponent);
  const sign = x
    .asInts()
    .shiftRightUnsigned(x.emitter.laneBits - 16)
    .and(0x8000);
  return x.isNaN().selectInts(quietNaN, size.or(sign));
}

/** The nearest 16-bit floats. */
export function roundToHalf(x: Vector, half: Half): Vector {
  const { isPrefix, overflow } = compare(x, half);
  if (isPrefix) return carried(x).and(0xffff0000).asFloats();
  const { ballast, sum } = withBallast(x, half);
  const size = sum.sub(ballast);
  return size.greaterEqual(overflow).select(Infinity, size).copySign(x);
}
