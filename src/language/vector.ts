import type { LaneType } from "../core/dtype.js";
import { dotBfloat16, doublesToInts } from "./expansions.js";
import { type Half, roundToHalf } from "./halves.js";
import type { IntVector } from "./int-vector.js";
import type { Operation } from "./ir.js";
import type { Mask } from "./mask.js";
import { Lanes, type VectorLike } from "./value.js";

/** As many floats as the machine has lanes. `Operation` gives the exact meaning of each method. */
export class Vector extends Lanes {
  private apply(op: Operation, ...others: VectorLike[]): Vector {
    return this.derive(
      op,
      others.map((other) => this.constant(other)),
    );
  }
  private compare(op: Operation, left: VectorLike, right: VectorLike): Mask {
    return this.emitter.compute("mask", op, [this.constant(left), this.constant(right)]);
  }
  /** The kernel's lane type, on which polynomials and limits depend. */
  get dtype(): LaneType {
    return this.emitter.dtype;
  }
  /** Another value of the same kernel, with a number in every lane. */
  constant(value: VectorLike): Vector {
    return this.emitter.constant(value);
  }
  /** Assigns to a variable. */
  set(value: VectorLike): void {
    this.emitter.perform(this, "move", [this.constant(value)]);
  }
  add(other: VectorLike): Vector {
    return this.apply("add", other);
  }
  sub(other: VectorLike): Vector {
    return this.apply("sub", other);
  }
  mul(other: VectorLike): Vector {
    return this.apply("mul", other);
  }
  div(other: VectorLike): Vector {
    return this.apply("div", other);
  }
  min(other: VectorLike): Vector {
    return this.apply("min", other);
  }
  max(other: VectorLike): Vector {
    return this.apply("max", other);
  }
  copySign(sign: VectorLike): Vector {
    return this.apply("copySign", sign);
  }
  mulAdd(factor: VectorLike, term: VectorLike): Vector {
    return this.apply("mulAdd", factor, term);
  }
  negMulAdd(factor: VectorLike, term: VectorLike): Vector {
    return this.apply("negMulAdd", factor, term);
  }
  neg(): Vector {
    return this.apply("neg");
  }
  abs(): Vector {
    return this.apply("abs");
  }
  sqrt(): Vector {
    return this.apply("sqrt");
  }
  floor(): Vector {
    return this.apply("floor");
  }
  ceil(): Vector {
    return this.apply("ceil");
  }
  trunc(): Vector {
    return this.apply("trunc");
  }
  round(): Vector {
    return this.apply("round");
  }
  scaleByPowerOfTwo(power: VectorLike): Vector {
    return this.apply("scaleByPowerOfTwo", power);
  }
  powerOfTwo(): Vector {
    return this.apply("powerOfTwo");
  }
  exponent(): Vector {
    return this.apply("exponent");
  }
  mantissa(): Vector {
    return this.apply("mantissa");
  }
  sumLanes(): Vector {
    return this.apply("sumLanes");
  }
  maxLanes(): Vector {
    return this.apply("maxLanes");
  }
  minLanes(): Vector {
    return this.apply("minLanes");
  }
  equal(other: VectorLike): Mask {
    return this.compare("equal", this, other);
  }
  notEqual(other: VectorLike): Mask {
    return this.compare("notEqual", this, other);
  }
  less(other: VectorLike): Mask {
    return this.compare("less", this, other);
  }
  lessEqual(other: VectorLike): Mask {
    return this.compare("lessEqual", this, other);
  }
  greater(other: VectorLike): Mask {
    return this.compare("less", other, this);
  }
  greaterEqual(other: VectorLike): Mask {
    return this.compare("lessEqual", other, this);
  }
  isNaN(): Mask {
    return this.notEqual(this);
  }
  /** The same bits. */
  asInts(): IntVector {
    return this.emitter.compute("ints", "asInts", [this]);
  }
  /** Drops the fraction. The result must fit in `bits`, or it is any value; saying 32 or fewer can save work. */
  toInts(bits = this.emitter.laneBits): IntVector {
    return this.emitter.has("toInts") ? this.emitter.compute("ints", "toInts", [this]) : doublesToInts(this, bits);
  }
  /** What storing as another float and loading again would give. */
  roundTo(stored: LaneType | Half): Vector {
    if (stored === "float64" || stored === this.dtype) return this;
    if (stored === "float32") return this.apply("roundToFloat32");
    if (stored === "float16" && this.emitter.has("roundToFloat16")) return this.apply("roundToFloat16");
    return roundToHalf(this, stored);
  }
  /** Adds, in each lane of 32 bits, the products of the two bfloat16 in `a` with those in `b`. */
  dotBfloat16(a: IntVector, b: IntVector): Vector {
    return this.emitter.has("dotBfloat16") ? this.derive("dotBfloat16", [a, b]) : dotBfloat16(this, a, b);
  }
}
