// What the values of a kernel have in common. Each of their methods appends an instruction to the kernel being built.
import type { LaneType } from "../core/dtype.js";
import type { Int } from "./int.js";
import type { IntVector } from "./int-vector.js";
import type { Condition, Operand, Operation, OptionalOperation, Register, Stored } from "./ir.js";
import type { Mask } from "./mask.js";
import type { Pointer } from "./pointer.js";
import type { Vector } from "./vector.js";

/** The class of value for each type of register. */
export interface Values {
  int: Int;
  pointer: Pointer;
  vector: Vector;
  ints: IntVector;
  mask: Mask;
}

/** An int, or a whole number known when the kernel is built. */
export type IntLike = Int | number;
/** A vector, or a number for every lane. */
export type VectorLike = Vector | number;
/** Integer lanes, or a whole number for every lane, which wraps round. */
export type IntVectorLike = IntVector | number | bigint;
/** An argument of an instruction. A number is an int. */
export type Argument = Value | number;

/** Where values append their instructions. */
export interface Emitter {
  readonly dtype: LaneType;
  readonly lanes: number;
  readonly laneBits: number;
  has(op: OptionalOperation): boolean;
  /** Appends an instruction, and returns the new value that it writes. */
  compute<T extends keyof Values>(
    type: T,
    op: Operation,
    args: readonly Argument[],
    at?: number,
    stored?: Stored,
  ): Values[T];
  /** Appends an instruction that writes an existing value, or none. */
  perform(target: Value | null, op: Operation, args: readonly Argument[], at?: number): void;
  if(condition: Condition, body: () => void): void;
  constant(value: VectorLike): Vector;
  ints(value: IntVectorLike | readonly number[]): IntVector;
}

/** A register of the kernel being built. */
export abstract class Value {
  // Only declared, since V8 is slow to define the fields of a class that has many subclasses.
  declare readonly emitter: Emitter;
  declare readonly register: Register;

  constructor(emitter: Emitter, register: Register) {
    this.emitter = emitter;
    this.register = register;
  }
}

/** Combines all lanes, and gives the result in each. */
export function acrossLanes<T extends Lanes>(lanes: T, combine: (a: T, b: T) => T): T {
  let x = lanes;
  for (let distance = x.emitter.lanes >> 1; distance > 0; distance >>= 1) {
    x = combine(
      x,
      x.shuffle((lane) => lane ^ distance),
    );
  }
  return x;
}

/** An argument as an instruction holds it. */
export const operandOf = (value: Argument): Operand => (typeof value === "number" ? value : value.register);

/** A value with a number in each lane. These methods move lanes, whatever they hold. */
export abstract class Lanes extends Value {
  protected derive(op: Operation, others: readonly Argument[] = [], at = 0): this {
    return this.emitter.compute(this.register.type, op, [this, ...others], at) as Value as this;
  }
  /** A copy that `set` may change. */
  variable(): this {
    return this.derive("move");
  }
  /** Assigns lanes of the same kind to a variable. */
  assign(value: Lanes): void {
    this.emitter.perform(this, "move", [value]);
  }
  zip(other: this): [low: this, high: this] {
    return [this.derive("zipLow", [other]), this.derive("zipHigh", [other])];
  }
  unzip(next: this): [even: this, odd: this] {
    return [this.derive("unzipEven", [next]), this.derive("unzipOdd", [next])];
  }
  weave(other: this, group: number): [even: this, odd: this] {
    return [this.derive("weaveEven", [other], group), this.derive("weaveOdd", [other], group)];
  }
  /** In each lane, the lane that `indices` names there, modulo the number of lanes. */
  permute(indices: IntVector): this {
    return this.derive("permute", [indices]);
  }
  /** A permutation that is known when the kernel is built. */
  shuffle(source: (lane: number) => number): this {
    const { emitter } = this;
    const sources = Array.from({ length: emitter.lanes }, (_, lane) => source(lane) & (emitter.lanes - 1));
    return emitter.has("shuffle") ? this.derive("shuffle", sources) : this.permute(emitter.ints(sources));
  }
}
