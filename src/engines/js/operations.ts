// What each operation computes in one lane. Floats and ints are numbers, masks are 0 or 1, and integer lanes are bigints,
// which wrap round when the interpreter keeps them.
import { HALF, roundToEven } from "../../core/half.js";
import type { Operation } from "../../language/ir.js";

function exponentOf(x: number): number {
  const guess = Math.floor(Math.log2(x));
  return 2 ** guess > x ? guess - 1 : guess;
}

const first = <T>(a: T): T => a;
const second = <T>(_: T, b: T): T => b;

const MOVES = {
  move: first,
  permute: first,
  shuffle: first,
  zipLow: first,
  zipHigh: second,
  unzipEven: first,
  unzipOdd: second,
};

/** The operations from numbers to a number that are too rare in inner loops to need a closure of their own. */
export const ON_NUMBERS: Partial<Record<Operation, (a: number, b: number) => number>> = {
  ...MOVES,
  intDiv: (a, b) => Math.floor(a / b),
  intMod: (a, b) => a % b,
  intMin: Math.min,
  intMax: Math.max,
  intAnd: (a, b) => a & b,
  intOr: (a, b) => a | b,
  intXor: (a, b) => a ^ b,
  intShiftLeft: (a, b) => a << b,
  intShiftRight: (a, b) => a >> b,
  intCountBits: (a) => (a >>> 0).toString(2).replaceAll("0", "").length,
  laneNumbers: () => 0,
  div: (a, b) => a / b,
  min: (a, b) => (a < b ? a : b),
  max: (a, b) => (a > b ? a : b),
  copySign: (a, b) => (b < 0 || Object.is(b, -0) ? -Math.abs(a) : Math.abs(a)),
  neg: (a) => -a,
  abs: Math.abs,
  sqrt: Math.sqrt,
  floor: Math.floor,
  ceil: Math.ceil,
  trunc: Math.trunc,
  round: roundToEven,
  roundToFloat32: Math.fround,
  roundToFloat16: (a) => HALF.float16.decode(HALF.float16.encode(a)),
  scaleByPowerOfTwo: (x, n) => x * 2 ** (n >> 1) * 2 ** (n - (n >> 1)),
  powerOfTwo: (n) => 2 ** n,
  exponent: exponentOf,
  mantissa: (x) => x / 2 ** exponentOf(x),
  equal: (a, b) => Number(a === b),
  notEqual: (a, b) => Number(a !== b),
  less: (a, b) => Number(a < b),
  lessEqual: (a, b) => Number(a <= b),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  not: (a) => a ^ 1,
  fromInt: first,
  anyLane: first,
  maskBits: first,
  sumLanes: first,
  maxLanes: first,
  minLanes: first,
};

const low = (x: bigint): bigint => BigInt.asUintN(32, x);

/** The total plus the products of the fields of `bits` bits. Those of b are signed. */
const dot =
  (bits: number, field: typeof BigInt.asIntN) =>
  (total: bigint, a: bigint, b: bigint): bigint => {
    let sum = total;
    for (let at = 0n; at < 32n; at += BigInt(bits)) sum += field(bits, a >> at) * BigInt.asIntN(bits, b >> at);
    return sum;
  };

type OnInts = (a: bigint, b: bigint, c: bigint) => bigint;

/** The operations from integer lanes of `bits` bits to integer lanes. A shift by a constant gets that as `b`. */
export function onInts(bits: number): Partial<Record<Operation, OnInts>> {
  const shiftLeft: OnInts = (a, b) => a << BigInt.asUintN(6, b);
  const shiftRight: OnInts = (a, b) => a >> BigInt.asUintN(6, b);
  const shiftRightUnsigned: OnInts = (a, b, c) => shiftRight(BigInt.asUintN(bits, a), b, c);
  return {
    ...MOVES,
    addInts: (a, b) => a + b,
    subInts: (a, b) => a - b,
    mulInts: (a, b) => a * b,
    mulWide: (a, b) => low(a) * low(b),
    mulHigh: (a, b) => (low(a) * low(b)) >> 32n,
    minInts: (a, b) => (a < b ? a : b),
    maxInts: (a, b) => (a > b ? a : b),
    and: (a, b) => a & b,
    or: (a, b) => a | b,
    xor: (a, b) => a ^ b,
    not: (a) => ~a,
    shiftLeft,
    shiftRight,
    shiftRightUnsigned,
    shiftLeftBy: shiftLeft,
    shiftRightBy: shiftRight,
    shiftRightUnsignedBy: shiftRightUnsigned,
    dotShorts: dot(16, BigInt.asIntN),
    dotSignedBytes: dot(8, BigInt.asIntN),
    dotUnsignedBytes: dot(8, BigInt.asUintN),
    dotSmallBytes: dot(8, BigInt.asUintN),
  };
}
