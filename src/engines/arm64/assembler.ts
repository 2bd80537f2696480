// As much of the A64 encoding as kernels need. Each instruction is one word, with its operands in fixed fields.
import type { Address, Assembly, Comparison, Label, Place } from "../native/assembly.js";
import * as A64 from "./mnemonics.js";

/** Never allocated. Any fragment may use the first, and the assembler puts numbers that do not fit in the second. */
export const [X16, X17] = [16, 17];
/** Register 31 is the stack pointer in an address and in `addNumber`, and zero elsewhere. */
export const [SP, XZR] = [31, 31];

/** The bytes of an element. */
export type Size = 1 | 2 | 4 | 8;
/** An instruction on vectors that takes an arrangement. */
export type Mnemonic = keyof typeof A64.ON_INTS | keyof typeof A64.ON_FLOATS;

const Q = 1 << 30;
const POST_INDEX = 1 << 23;
const [SCALED_OFFSET, REGISTER_OFFSET] = [0x01000000, 0x00206800];
/** In the field of a 12-bit number: it counts 4096s. */
const TIMES_4096 = 1 << 12;

const sizeField = (arrangement: A64.Arrangement): number => "bhsd".indexOf(arrangement[arrangement.length - 1]);
const widthField = (arrangement: A64.Arrangement): number =>
  Number.parseInt(arrangement, 10) << sizeField(arrangement) === 16 ? Q : 0;
const floatField = (arrangement: A64.Arrangement): number => (sizeField(arrangement) & 1) << 22;

/** Collects the words of one function. */
export class Assembler implements Assembly {
  private readonly bytes: number[] = [];
  private readonly references: { label: Label; at: number; addend: number; isLong: boolean }[] = [];

  raw(...bytes: number[]): void {
    for (const byte of bytes) this.bytes.push(byte & 0xff);
  }

  mark(label: Label, alignment = 1): void {
    while (this.bytes.length % alignment !== 0) this.raw(0);
    label.position = this.bytes.length;
  }

  jump(label: Label, comparison?: Comparison): void {
    this.references.push({ label, at: this.bytes.length, addend: 0, isLong: !comparison });
    this.word(comparison ? A64.RELATIVE["b.cond"] | A64.CONDITIONS[comparison] : A64.RELATIVE.b);
  }

  control(mnemonic: keyof typeof A64.CONTROL, register = 0): void {
    this.word(A64.CONTROL[mnemonic], 0, register);
  }

  /** `target = a ∘ b`. The `extra` is how far `b` is shifted left, or the register from which `msub` subtracts. */
  general(mnemonic: keyof typeof A64.GENERAL, target: number, a: number, b: number, extra = 0): void {
    this.word(A64.GENERAL[mnemonic] | (extra << 10), target, a, b);
  }

  /** `target = a` if the last comparison came out so, else `b`, or `b + 1` for `csinc`. */
  conditional(mnemonic: "csel" | "csinc", target: number, a: number, b: number, comparison: Comparison): void {
    this.word(A64.GENERAL[mnemonic] | (A64.CONDITIONS[comparison] << 12), target, a, b);
  }

  /** Rotates right by `rotation` the bits up to number `top`, and fills the others with the sign or with zeros. */
  bitField(mnemonic: "sbfm" | "ubfm", target: number, a: number, rotation: number, top: number): void {
    this.withNumber(mnemonic, target, a, (rotation << 6) | top);
  }

  /** `target = a + value`. The stack pointer may move by less than 2²⁴. */
  addNumber(target: number, a: number, value: number): void {
    const [mnemonic, size] = [value < 0 ? "sub" : "add", Math.abs(value)] as const;
    if (size >= 2 ** 24) {
      this.moveNumber(X17, value);
      this.general("add", target, a, X17);
      return;
    }
    const [high, low] = [size >> 12, size & 0xfff];
    if (high > 0) this.withNumber(mnemonic, target, a, TIMES_4096 | high);
    if (low > 0 || (high === 0 && target !== a)) this.withNumber(mnemonic, target, high > 0 ? target : a, low);
  }

  compareNumber(a: number, value: number): void {
    if (value >= 0 && value < 4096) this.withNumber("subs", XZR, a, value);
    else {
      this.moveNumber(X17, value);
      this.general("subs", XZR, a, X17);
    }
  }

  moveNumber(target: number, value: number): void {
    const filler = value < 0 ? 0xffff : 0;
    for (let part = 0; part < 4; part++) {
      const bits = Math.floor(value / 2 ** (16 * part)) & 0xffff;
      if (part === 0) this.word(A64.MOVE_WIDE[value < 0 ? "movn" : "movz"], target, bits ^ filler);
      else if (bits !== filler) this.word(A64.MOVE_WIDE.movk | (part << 21), target, bits);
    }
  }

  move(target: Place, source: Place): void {
    if (typeof target !== "number") this.access("str x", source as number, target);
    else if (typeof source !== "number") this.access("ldr x", target, source);
    else if (target !== source) this.general("orr", target, XZR, source);
  }

  moveVector(target: Place, source: Place): void {
    if (typeof target !== "number") this.access("str q", source as number, target);
    else if (typeof source !== "number") this.access("ldr q", target, source);
    else if (target !== source) this.whole("orr", target, source, source);
  }

  /** A load or a store at any offset. Only a whole vector is loaded from a label. */
  access(mnemonic: keyof typeof A64.ACCESS, register: number, { base, offset }: Address): void {
    const [bits, bytes] = A64.ACCESS[mnemonic];
    if (typeof base !== "number") {
      this.references.push({ label: base, at: this.bytes.length, addend: offset, isLong: false });
      this.word(A64.RELATIVE["ldr q"], register);
    } else if (offset >= 0 && offset % bytes === 0 && offset / bytes < 4096) {
      this.word(bits | SCALED_OFFSET | ((offset / bytes) << 10), register, base);
    } else if (offset >= -256 && offset < 256) this.word(bits | ((offset & 0x1ff) << 12), register, base);
    else {
      this.moveNumber(X17, offset);
      this.word(bits | REGISTER_OFFSET, register, base, X17);
    }
  }

  /** Loads or stores one lane. With a `step`, `base` then moves on by that register, or by the lane's size. */
  accessLane(
    mnemonic: keyof typeof A64.LANE_ACCESS,
    size: Size,
    vector: number,
    lane: number,
    base: number,
    step?: number | "size",
  ): void {
    // The lane is named by its first byte, whose top bit lies apart from the others.
    const byte = lane * size;
    const fields = (byte & 8 ? Q : 0) | (Math.min(size & ~1, 4) << 13) | (((byte & 7) | Number(size === 8)) << 10);
    const stepping = step === undefined ? 0 : POST_INDEX | ((step === "size" ? XZR : step) << 16);
    this.word(A64.LANE_ACCESS[mnemonic] | fields | stepping, vector, base);
  }

  /** `target = a ∘ b` in each lane. One with a single operand takes no `b`. */
  vector(mnemonic: Mnemonic, arrangement: A64.Arrangement, target: number, a: number, b = 0): void {
    const bits =
      mnemonic in A64.ON_FLOATS
        ? A64.ON_FLOATS[mnemonic as keyof typeof A64.ON_FLOATS] | floatField(arrangement)
        : A64.ON_INTS[mnemonic as keyof typeof A64.ON_INTS] | (sizeField(arrangement) << 22);
    this.word(bits | widthField(arrangement), target, a, b);
  }

  /** Multiplies each lane of `a` by one lane of `b`. */
  byElement(
    mnemonic: keyof typeof A64.BY_ELEMENT,
    arrangement: A64.Arrangement,
    target: number,
    a: number,
    b: number,
    lane: number,
  ): void {
    // The lane is named by its first word, whose two bits lie apart.
    const word = arrangement === "2d" ? 2 * lane : lane;
    const fields = ((word >> 1) << 11) | ((word & 1) << 21) | floatField(arrangement) | widthField(arrangement);
    this.word(A64.BY_ELEMENT[mnemonic] | fields, target, a, b);
  }

  convert(mnemonic: keyof typeof A64.CONVERSIONS, wide: A64.Arrangement, target: number, a: number): void {
    this.word(A64.CONVERSIONS[mnemonic] | floatField(wide), target, a);
  }

  whole(mnemonic: keyof typeof A64.WHOLE, target: number, a = 0, b = 0): void {
    this.word(A64.WHOLE[mnemonic], target, a, b);
  }

  /** Shifts left by fewer bits than a lane has, or right by at least 1. */
  shift(
    mnemonic: keyof typeof A64.SHIFTS,
    arrangement: A64.Arrangement,
    target: number,
    a: number,
    bits: number,
  ): void {
    const [[encoding, direction], laneBits] = [A64.SHIFTS[mnemonic], 8 << sizeField(arrangement)];
    this.word(
      encoding | widthField(arrangement),
      target,
      a,
      direction === "left" ? laneBits + bits : 2 * laneBits - bits,
    );
  }

  /** Copies a lane of `source`, or for "dup general" all of it, to every lane or to a general register. */
  withLane(mnemonic: keyof typeof A64.WITH_LANE, size: Size, target: number, source: number, lane = 0): void {
    this.word(A64.WITH_LANE[mnemonic], target, source, (2 * lane + 1) * size);
  }

  finish(): Uint8Array {
    const code = Uint8Array.from(this.bytes);
    const words = new DataView(code.buffer);
    for (const { label, at, addend, isLong } of this.references) {
      const [distance, bits] = [(label.position + addend - at) / 4, isLong ? 26 : 19];
      if (Math.abs(distance) >= 2 ** (bits - 1)) throw new Error("a kernel is too long for the processor's branches");
      words.setInt32(at, words.getInt32(at, true) | ((distance & (2 ** bits - 1)) << (isLong ? 0 : 5)), true);
    }
    return code;
  }

  private withNumber(mnemonic: keyof typeof A64.WITH_NUMBER, target: number, a: number, field: number): void {
    this.word(A64.WITH_NUMBER[mnemonic] | (field << 10), target, a);
  }

  /** An instruction with the fields that Arm calls Rd, Rn and Rm. */
  private word(bits: number, d = 0, n = 0, m = 0): void {
    const word = bits | (m << 16) | (n << 5) | d;
    this.raw(word, word >> 8, word >> 16, word >> 24);
  }
}
