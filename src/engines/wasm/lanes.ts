// The instructions that depend on the lane type, and the vector operations that are made of several.
import type { LaneType } from "../../core/dtype.js";
import { range } from "../../core/shape.js";
import type { Operation } from "../../language/ir.js";
import { type Code, i32, type Operator, simd, v128 } from "./binary.js";

/** The number of each SIMD instruction for lanes of 32 bits, and of 64. */
const OPCODES = {
  splat: [19, 20],
  equal: [65, 71],
  notEqual: [66, 72],
  less: [67, 73],
  lessEqual: [69, 75],
  ceil: [103, 116],
  floor: [104, 117],
  trunc: [105, 122],
  round: [106, 148],
  shiftLeft: [171, 203],
  shiftRight: [172, 204],
  shiftRightUnsigned: [173, 205],
  addInts: [174, 206],
  subInts: [177, 209],
  mulInts: [181, 213],
  equalInts: [55, 214],
  lessInts: [57, 216],
  maskBits: [164, 196],
  splatInt: [17, 18],
  abs: [224, 236],
  neg: [225, 237],
  sqrt: [227, 239],
  add: [228, 240],
  sub: [229, 241],
  mul: [230, 242],
  div: [231, 243],
  pseudoMin: [234, 246],
  pseudoMax: [235, 247],
  relaxedMulAdd: [261, 263],
  relaxedNegMulAdd: [262, 264],
  relaxedSelect: [267, 268],
} as const;

/** The instructions for one lane type. */
export type LaneInstructions = Record<keyof typeof OPCODES, Operator>;

/** The instructions for lanes of this type. */
export function laneInstructions(dtype: LaneType): LaneInstructions {
  const column = dtype === "float32" ? 0 : 1;
  const entries = Object.entries(OPCODES).map(([name, opcodes]) => [name, simd(opcodes[column])]);
  return Object.fromEntries(entries) as LaneInstructions;
}

/** What the translation of one instruction may ask of the translation of its kernel. */
export interface Translator {
  readonly dtype: LaneType;
  readonly lanes: number;
  readonly instructions: LaneInstructions;
  /** The vector with these 16 bytes. */
  vector(values: Float32Array | Float64Array | Int32Array): Code;
  /** The vector whose bytes are a function of their place. */
  bytes(byte: (place: number) => number): Code;
  /** A number in every lane, or one for each. */
  constant(value: number | readonly number[]): Code;
  /** Computes a vector once for code that needs it several times. */
  reuse(vector: Code, use: (vector: Code) => Code): Code;
}

/** The operations from vectors and masks to vectors and masks. Their operands may be repeated at no cost. */
export function vectorOperators(translator: Translator, relaxed: boolean): Partial<Record<Operation, Operator>> {
  const { dtype, lanes, instructions: f, constant, reuse } = translator;
  const [fractionBits, bias] = dtype === "float32" ? [23, 127] : [52, 1023];
  /** From here up to its double, the low bits of a float count whole numbers. */
  const unit = 2 ** fractionBits;
  const toExponentField = (bits: Code): Code => f.shiftLeft(bits, i32.constant(fractionBits));
  const min: Operator = (a, b) => f.pseudoMin(b, a);
  const max: Operator = (a, b) => f.pseudoMax(b, a);
  const shuffle =
    (source: (lane: number) => number): Operator =>
    (a, b) =>
      v128.shuffle(a, b, range(lanes).map(source));
  const acrossLanes = (combine: Operator, x: Code, distance = lanes / 2): Code => {
    const combined = combine(x, shuffle((lane) => lane ^ distance)(x, x));
    return distance === 1 ? combined : reuse(combined, (y) => acrossLanes(combine, y, distance / 2));
  };
  // Where a NaN or the sign of a zero depends on the order, lanes differ, so the first speaks for all.
  const extreme = (combine: Operator, x: Code): Code => reuse(acrossLanes(combine, x), (y) => shuffle(() => 0)(y, y));

  return {
    ...f,
    min,
    max,
    and: v128.and,
    or: v128.or,
    xor: v128.xor,
    not: v128.not,
    anyLane: v128.anyTrue,
    select: (mask, a, b) => (relaxed ? f.relaxedSelect : v128.bitSelect)(a, b, mask),
    mulAdd: relaxed ? f.relaxedMulAdd : (a, b, c) => f.add(f.mul(a, b), c),
    negMulAdd: relaxed ? f.relaxedNegMulAdd : (a, b, c) => f.sub(c, f.mul(a, b)),
    copySign: (size, sign) => v128.bitSelect(sign, size, constant(-0)),
    laneNumbers: () => constant(range(lanes)),
    fromInt: (n) => f.splat(dtype === "float32" ? i32.toFloat32(n) : i32.toFloat64(n)),
    // Two factors, of about half the power each, reach the subnormal numbers and infinity.
    scaleByPowerOfTwo: (x, n) =>
      reuse(f.add(n, constant(unit + 2 * bias)), (whole) =>
        reuse(f.shiftRightUnsigned(whole, i32.constant(1)), (half) =>
          f.mul(f.mul(x, toExponentField(half)), toExponentField(f.subInts(whole, half))),
        ),
      ),
    roundToFloat32: (x) => v128.widenFloats(v128.narrowDoubles(x)),
    powerOfTwo: (n) => toExponentField(f.add(n, constant(unit + bias))),
    exponent: (x) =>
      f.sub(v128.or(f.shiftRightUnsigned(x, i32.constant(fractionBits)), constant(unit)), constant(unit + bias)),
    mantissa: (x) => v128.bitSelect(constant(1), x, constant(Infinity)),
    sumLanes: (x) => acrossLanes(f.add, x),
    maxLanes: (x) => extreme(max, x),
    minLanes: (x) => extreme(min, x),
  };
}
