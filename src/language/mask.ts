import type { Int } from "./int.js";
import type { IntVector } from "./int-vector.js";
import type { Condition, Operation } from "./ir.js";
import { type IntVectorLike, Value, type VectorLike } from "./value.js";
import type { Vector } from "./vector.js";

/** One flag for each lane. */
export class Mask extends Value {
  private combine(op: Operation, ...others: Mask[]): Mask {
    return this.emitter.compute("mask", op, [this, ...others]);
  }
  /** A copy that `set` may change. */
  variable(): Mask {
    return this.combine("move");
  }
  /** Assigns to a variable. */
  set(value: Mask): void {
    this.emitter.perform(this, "move", [value]);
  }
  and(other: Mask): Mask {
    return this.combine("and", other);
  }
  or(other: Mask): Mask {
    return this.combine("or", other);
  }
  xor(other: Mask): Mask {
    return this.combine("xor", other);
  }
  not(): Mask {
    return this.combine("not");
  }
  /** Holds if any lane is set. */
  any(): Condition {
    return this.emitter.compute("int", "anyLane", [this]).notEqual(0);
  }
  /** A bit for each lane, the first lowest. */
  bits(): Int {
    return this.emitter.compute("int", "maskBits", [this]);
  }
  /** How many lanes are set. */
  count(): Int {
    return this.bits().countBits();
  }
  /** `set` in the lanes that are set, and `unset` in the others. */
  select(set: VectorLike, unset: VectorLike): Vector {
    const { emitter } = this;
    if (Object.is(unset, 0)) return emitter.compute("vector", "and", [this, emitter.constant(set)]);
    return emitter.compute("vector", "select", [this, emitter.constant(set), emitter.constant(unset)]);
  }
  /** `select` for integer lanes. */
  selectInts(set: IntVectorLike, unset: IntVectorLike): IntVector {
    const { emitter } = this;
    if (unset === 0) return emitter.compute("ints", "and", [this, emitter.ints(set)]);
    return emitter.compute("ints", "select", [this, emitter.ints(set), emitter.ints(unset)]);
  }
}
