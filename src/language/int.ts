import type { IntVector } from "./int-vector.js";
import type { Condition, Operation } from "./ir.js";
import { type IntLike, operandOf, Value } from "./value.js";
import type { Vector } from "./vector.js";

/** A whole number: a size, a step or a counter. `div` and `mod` are for dividends from 0 up. */
export class Int extends Value {
  private binary(op: Operation, other: IntLike): Int {
    return this.emitter.compute("int", op, [this, other]);
  }
  private compare(test: Condition["test"], left: IntLike, right: IntLike): Condition {
    return { test, left: operandOf(left), right: operandOf(right) };
  }
  /** A copy that `set` may change. */
  variable(): Int {
    return this.emitter.compute("int", "move", [this]);
  }
  /** Assigns to a variable. */
  set(value: IntLike): void {
    this.emitter.perform(this, "move", [value]);
  }
  add(other: IntLike): Int {
    return this.binary("intAdd", other);
  }
  sub(other: IntLike): Int {
    return this.binary("intSub", other);
  }
  mul(other: IntLike): Int {
    return this.binary("intMul", other);
  }
  div(other: IntLike): Int {
    return this.binary("intDiv", other);
  }
  mod(other: IntLike): Int {
    return this.binary("intMod", other);
  }
  min(other: IntLike): Int {
    return this.binary("intMin", other);
  }
  max(other: IntLike): Int {
    return this.binary("intMax", other);
  }
  and(other: IntLike): Int {
    return this.binary("intAnd", other);
  }
  or(other: IntLike): Int {
    return this.binary("intOr", other);
  }
  xor(other: IntLike): Int {
    return this.binary("intXor", other);
  }
  shiftLeft(bits: number): Int {
    return this.binary("intShiftLeft", bits);
  }
  shiftRight(bits: number): Int {
    return this.binary("intShiftRight", bits);
  }
  /** How many of its low 32 bits are set. */
  countBits(): Int {
    return this.emitter.compute("int", "intCountBits", [this]);
  }
  less(other: IntLike): Condition {
    return this.compare("less", this, other);
  }
  lessEqual(other: IntLike): Condition {
    return this.compare("lessEqual", this, other);
  }
  greater(other: IntLike): Condition {
    return this.compare("less", other, this);
  }
  greaterEqual(other: IntLike): Condition {
    return this.compare("lessEqual", other, this);
  }
  equal(other: IntLike): Condition {
    return this.compare("equal", this, other);
  }
  notEqual(other: IntLike): Condition {
    return this.compare("notEqual", this, other);
  }
  /** This number in every lane. */
  toVector(): Vector {
    return this.emitter.compute("vector", "fromInt", [this]);
  }
  /** This number in every integer lane. */
  toInts(): IntVector {
    return this.emitter.compute("ints", "splatInt", [this]);
  }
}
