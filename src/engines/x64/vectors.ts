// The operations on vectors, for AVX2 and AVX-512. On both, a mask is a vector whose lanes are all ones or all zeros.
import { range } from "../../core/shape.js";
import type { Operation } from "../../language/ir.js";
import { SHUFFLES, type Shuffle, sourceLane } from "../../language/shuffles.js";
import { type Assembler, type Opcode, type Place, RAX } from "./assembler.js";
import { computeInt } from "./integers.js";
import { type Listing, moveVector, type Piece, type Slot } from "./listing.js";

/** Appends an operation. `at` is the instruction's constant. */
export type VectorOperator = (operands: readonly Slot[], at: number) => Slot;

const K1 = 1;
const [AND, AND_NOT, OR, XOR] = [0x54, 0x55, 0x56, 0x57];

/** `a × b + c` from whichever of the three forms overwrites an operand that is already in the target. */
function emitFused(code: Assembler, form: (order: number) => Opcode, target: number, sources: readonly Place[]): void {
  const [a, b, c] = sources;
  const [inRegister, other] = typeof a === "number" ? [a, b] : [b as number, a];
  if (target === c || (target !== a && target !== b && typeof other === "number")) {
    moveVector(code, target, c);
    code.vector(form(0xb0), target, inRegister, other);
    return;
  }
  if (target !== a && target !== b) moveVector(code, target, other);
  const factor = target === a ? b : target === b ? a : inRegister;
  if (typeof factor === "number") code.vector(form(0xa0), target, factor, c);
  else code.vector(form(0x90), target, c as number, factor);
}

/** An instruction whose first operand is also its target. */
function overwriting(listing: Listing, opcode: Opcode, operands: readonly Slot[], immediate?: number): Slot {
  const emit: Piece["emit"] = (code, target, [first, second, third]) => {
    moveVector(code, target, first);
    code.vector(opcode, target, second as number, third, { immediate });
  };
  return listing.compute(operands, emit, { writesEarly: true, mayBeMemory: 5 });
}

function shuffles(listing: Listing): Partial<Record<Operation, VectorOperator>> {
  const { lanes, isDouble, hasAvx512 } = listing;
  const words = isDouble ? 2 : 1;
  if (hasAvx512) {
    const pick =
      (op: Shuffle): VectorOperator =>
      ([a, b], group) => {
        const source = (word: number): number =>
          words * sourceLane(op, Math.floor(word / words), lanes, group) + (word % words);
        return overwriting(listing, [1, 2, 0x77], [listing.fixed(Int32Array.from(range(16), source)), a, b]);
      };
    return Object.fromEntries(SHUFFLES.map((op) => [op, pick(op)]));
  }
  const swapMiddle = (x: Slot): Slot => listing.unary([1, 3, 0x01, 1], x, { immediate: 0xd8 });
  const zip =
    (side: number): VectorOperator =>
    ([a, b]) =>
      listing.binary(listing.onFloats(0x14 + side), swapMiddle(a), swapMiddle(b));
  const unzip =
    (side: number): VectorOperator =>
    ([a, b]) =>
      swapMiddle(listing.binary([0, 1, 0xc6], a, b, { immediate: (isDouble ? [0x44, 0xee] : [0x88, 0xdd])[side] }));
  const weave =
    (side: number): VectorOperator =>
    ([a, b], group) => {
      if (group * words === 4) return listing.binary([1, 3, 0x06], a, b, { immediate: side ? 0x31 : 0x20 });
      if (group * words === 2) return listing.binary([1, 1, 0x14 + side], a, b);
      const pair = side ? [listing.unary([2, 1, 0x16], a), b] : [a, listing.unary([2, 1, 0x12], b)];
      return listing.binary([1, 3, 0x0c], pair[0], pair[1], { immediate: 0xaa });
    };
  return {
    zipLow: zip(0),
    zipHigh: zip(1),
    unzipEven: unzip(0),
    unzipOdd: unzip(1),
    weaveEven: weave(0),
    weaveOdd: weave(1),
  };
}

function maskOperators(listing: Listing): Partial<Record<Operation, VectorOperator>> {
  const wide = Number(listing.isDouble);
  const compare =
    (immediate: number): VectorOperator =>
    ([a, b]) => {
      if (!listing.hasAvx512) return listing.binary(listing.onFloats(0xc2), a, b, { immediate });
      const emit: Piece["emit"] = (code, target, [first, second]) => {
        code.vector(listing.onFloats(0xc2), K1, first as number, second, { immediate });
        code.vector([2, 2, 0x38, wide], target, 0, K1);
      };
      return listing.compute([a, b], emit, { mayBeMemory: 2 });
    };
  const blend: Piece["emit"] = (code, target, [mask, a, b]) =>
    code.vector([1, 3, 0x4a], target, b as number, a, { immediate: (mask as number) << 4 });
  const anyLane: Piece["emit"] = (code, target, [mask]) => {
    if (listing.hasAvx512) {
      code.vector([2, 2, 0x39], K1, 0, mask);
      code.vector([0, 1, 0x98], K1, 0, K1, { short: true, width: 16 });
    } else code.vector([1, 2, 0x0e], mask as number, 0, mask);
    code.general([0x0f, 0x95], 0, RAX, 0);
    code.general([0x0f, 0xb6], target, RAX, 0);
  };
  return {
    equal: compare(0),
    less: compare(1),
    lessEqual: compare(2),
    notEqual: compare(4),
    select: (operands) =>
      listing.hasAvx512
        ? overwriting(listing, [1, 3, 0x25], operands, 0xca)
        : listing.compute(operands, blend, { mayBeMemory: 2 }),
    anyLane: (operands) => computeInt(listing, operands, anyLane),
  };
}

/** The operations from vectors and masks to vectors, masks and ints. */
export function vectorOperators(listing: Listing): Partial<Record<Operation, VectorOperator>> {
  const { isDouble, hasAvx512, lanes } = listing;
  const wide = Number(isDouble);
  const longWide = Number(isDouble && hasAvx512);
  const [fractionBits, bias] = isDouble ? [52, 1023] : [23, 127];
  /** From here up to its double, the low bits of a float count whole numbers. */
  const unit = 2 ** fractionBits;
  const apply = (byte: number, a: Slot, b: Slot | number): Slot => {
    const commutes = [AND, OR, XOR, 0x58, 0x59].includes(byte);
    return listing.binary(listing.onFloats(byte), a, typeof b === "number" ? listing.constant(b) : b, {}, commutes);
  };
  const binary =
    (byte: number): VectorOperator =>
    ([a, b]) =>
      apply(byte, a, b);
  const fused =
    (sign: number): VectorOperator =>
    (operands) =>
      listing.compute(
        operands,
        (code, target, sources) => emitFused(code, (order) => [1, 2, order + sign, wide], target, sources),
        { mayBeMemory: 7 },
      );
  const rounding =
    (mode: number): VectorOperator =>
    ([x]) =>
      listing.unary([1, 3, 8 + wide, longWide], x, { immediate: 8 + mode });
  const shift = (direction: "left" | "right", x: Slot, immediate: number): Slot =>
    listing.compute([x], (code, target, [source]) =>
      code.vector([1, 1, 0x72 + wide, longWide], direction === "left" ? 6 : 2, target, source, { immediate }),
    );
  const without = (bits: number, x: Slot): Slot => apply(AND_NOT, listing.constant(bits), x);
  const acrossLanes =
    (byte: number): VectorOperator =>
    ([first]) => {
      let x = first;
      for (const immediate of hasAvx512 ? [0x4e, 0xb1] : [1]) {
        x = apply(byte, x, listing.binary([1, 3, hasAvx512 ? 0x23 : 0x06], x, x, { immediate }));
      }
      for (const immediate of isDouble ? [0x4e] : [0x4e, 0xb1]) {
        x = apply(byte, x, listing.unary([1, 3, 0x04], x, { immediate }));
      }
      return x;
    };

  return {
    ...shuffles(listing),
    ...maskOperators(listing),
    add: binary(0x58),
    mul: binary(0x59),
    sub: binary(0x5c),
    min: binary(0x5d),
    div: binary(0x5e),
    max: binary(0x5f),
    and: binary(AND),
    or: binary(OR),
    xor: binary(XOR),
    not: ([x]) => apply(XOR, x, listing.fixed(new Int32Array(listing.vectorBytes / 4).fill(-1))),
    mulAdd: fused(8),
    negMulAdd: fused(12),
    neg: ([x]) => apply(XOR, x, -0),
    abs: ([x]) => without(-0, x),
    copySign: ([size, sign]) => apply(OR, without(-0, size), apply(AND, sign, -0)),
    sqrt: ([x]) => listing.unary(listing.onFloats(0x51), x),
    round: rounding(0),
    floor: rounding(1),
    ceil: rounding(2),
    trunc: rounding(3),
    laneNumbers: () => listing.constant(range(lanes)),
    scaleByPowerOfTwo([x, n]) {
      if (hasAvx512) return listing.binary([1, 2, 0x2c, wide], x, n);
      // Two factors, of about half the power each, reach the subnormal numbers and infinity.
      const whole = apply(0x58, n, unit + 2 * bias);
      const half = shift("right", whole, 1);
      const rest = listing.binary([1, 1, 0xfa + wide], whole, half);
      return apply(0x59, apply(0x59, x, shift("left", half, fractionBits)), shift("left", rest, fractionBits));
    },
    powerOfTwo: ([n]) => shift("left", apply(0x58, n, unit + bias), fractionBits),
    exponent: ([x]) => apply(0x5c, apply(OR, shift("right", x, fractionBits), unit), unit + bias),
    mantissa: ([x]) => apply(OR, without(Infinity, x), 1),
    sumLanes: acrossLanes(0x58),
    minLanes: acrossLanes(0x5d),
    maxLanes: acrossLanes(0x5f),
  };
}
