import { DOTS, doublesFromInts, mulHigh, mulLongs, shiftByEach, shiftRightSigned } from "./expansions.js";
import type { Int } from "./int.js";
import { type Operation, STORED, type Stored } from "./ir.js";
import type { Mask } from "./mask.js";
import { acrossLanes, type IntVectorLike, Lanes } from "./value.js";
import type { Vector } from "./vector.js";

/** A signed integer in each lane, as wide as the kernel's floats. Arithmetic wraps round. */
export class IntVector extends Lanes {
  private apply(op: Operation, other: IntVectorLike): IntVector {
    return this.derive(op, [this.constant(other)]);
  }
  private compare(op: Operation, left: IntVectorLike, right: IntVectorLike): Mask {
    return this.emitter.compute("mask", op, [this.constant(left), this.constant(right)]);
  }
  private shift(op: "shiftLeft" | "shiftRight" | "shiftRightUnsigned", bits: IntVector | number): IntVector {
    if (typeof bits !== "number") {
      return this.emitter.has(`${op}By`) ? this.apply(`${op}By`, bits) : shiftByEach(op, this, bits);
    }
    if (bits === 0) return this;
    return op === "shiftRight" && !this.emitter.has(op) ? shiftRightSigned(this, bits) : this.derive(op, [], bits);
  }
  private dot(op: keyof typeof DOTS, a: IntVector, b: IntVector): IntVector {
    return this.emitter.has(op) ? this.derive(op, [a, b]) : DOTS[op](this, a, b);
  }
  /** Another value of the same kernel, with a whole number in every lane. */
  constant(value: IntVectorLike): IntVector {
    return this.emitter.ints(value);
  }
  /** Assigns to a variable. */
  set(value: IntVectorLike): void {
    this.emitter.perform(this, "move", [this.constant(value)]);
  }
  add(other: IntVectorLike): IntVector {
    return this.apply("addInts", other);
  }
  sub(other: IntVectorLike): IntVector {
    return this.apply("subInts", other);
  }
  mul(other: IntVectorLike): IntVector {
    return this.emitter.has("mulInts") ? this.apply("mulInts", other) : mulLongs(this, this.constant(other));
  }
  /** In lanes of 32 bits, the high half of the unsigned product. */
  mulHigh(other: IntVectorLike): IntVector {
    return this.emitter.has("mulHigh") ? this.apply("mulHigh", other) : mulHigh(this, this.constant(other));
  }
  /** In lanes of 64 bits, the product of the unsigned low halves. */
  mulWide(other: IntVectorLike): IntVector {
    return this.apply("mulWide", other);
  }
  neg(): IntVector {
    return this.constant(0).sub(this);
  }
  abs(): IntVector {
    return this.max(this.neg());
  }
  min(other: IntVectorLike): IntVector {
    return this.emitter.has("minInts") ? this.apply("minInts", other) : this.less(other).selectInts(this, other);
  }
  max(other: IntVectorLike): IntVector {
    return this.emitter.has("maxInts") ? this.apply("maxInts", other) : this.less(other).selectInts(other, this);
  }
  and(other: IntVectorLike): IntVector {
    return this.apply("and", other);
  }
  or(other: IntVectorLike): IntVector {
    return this.apply("or", other);
  }
  xor(other: IntVectorLike): IntVector {
    return this.apply("xor", other);
  }
  not(): IntVector {
    return this.derive("not");
  }
  /** Every shift is by at least 0 bits, and by fewer than a lane has. */
  shiftLeft(bits: IntVector | number): IntVector {
    return this.shift("shiftLeft", bits);
  }
  shiftRight(bits: IntVector | number): IntVector {
    return this.shift("shiftRight", bits);
  }
  shiftRightUnsigned(bits: IntVector | number): IntVector {
    return this.shift("shiftRightUnsigned", bits);
  }
  rotateLeft(bits: number): IntVector {
    return bits === 0 ? this : this.shiftLeft(bits).or(this.shiftRightUnsigned(this.emitter.laneBits - bits));
  }
  /** The number in `bits` bits from bit `start` up: a byte or a nibble of packed data, say. */
  field(start: number, bits: number, isSigned = false): IntVector {
    const above = this.emitter.laneBits - start - bits;
    if (isSigned) return this.shiftLeft(above).shiftRight(above + start);
    const lowered = this.shiftRightUnsigned(start);
    return above === 0 ? lowered : lowered.and((1n << BigInt(bits)) - 1n);
  }
  /** What storing as an integer type and loading again would give. */
  wrapTo(stored: Stored): IntVector {
    const { bytes, kind } = STORED[stored];
    return 8 * bytes >= this.emitter.laneBits ? this : this.field(0, 8 * bytes, kind === "signed");
  }
  equal(other: IntVectorLike): Mask {
    return this.compare("equalInts", this, other);
  }
  notEqual(other: IntVectorLike): Mask {
    return this.equal(other).not();
  }
  less(other: IntVectorLike): Mask {
    return this.compare("lessInts", this, other);
  }
  lessEqual(other: IntVectorLike): Mask {
    return this.greater(other).not();
  }
  greater(other: IntVectorLike): Mask {
    return this.compare("lessInts", other, this);
  }
  greaterEqual(other: IntVectorLike): Mask {
    return this.less(other).not();
  }
  sumLanes(): IntVector {
    return acrossLanes<IntVector>(this, (a, b) => a.add(b));
  }
  minLanes(): IntVector {
    return acrossLanes<IntVector>(this, (a, b) => a.min(b));
  }
  maxLanes(): IntVector {
    return acrossLanes<IntVector>(this, (a, b) => a.max(b));
  }
  /** The low 32 bits of the first lane. */
  first(): Int {
    return this.emitter.compute("int", "firstInt", [this]);
  }
  /** The same bits. */
  asFloats(): Vector {
    return this.emitter.compute("vector", "asFloats", [this]);
  }
  /** The nearest floats. Saying that the values fit in 32 `bits` or fewer can save work. */
  toFloats(bits = this.emitter.laneBits): Vector {
    const { emitter } = this;
    return emitter.has("toFloats") ? emitter.compute("vector", "toFloats", [this]) : doublesFromInts(this, bits);
  }
  /** Adds, in each lane of 32 bits, the products of the two int16 in `a` with those in `b`. */
  dotShorts(a: IntVector, b: IntVector): IntVector {
    return this.dot("dotShorts", a, b);
  }
  /** Adds, in each lane of 32 bits, the products of the four int8 in `a` with those in `b`. */
  dotSignedBytes(a: IntVector, b: IntVector): IntVector {
    return this.dot("dotSignedBytes", a, b);
  }
  /** The same, where `a` holds uint8. */
  dotUnsignedBytes(a: IntVector, b: IntVector): IntVector {
    return this.dot("dotUnsignedBytes", a, b);
  }
  /** The same, where the bytes of `a` are from 0 to 127. More machines do this one quickly. */
  dotSmallBytes(a: IntVector, b: IntVector): IntVector {
    return this.dot("dotSmallBytes", a, b);
  }
}
