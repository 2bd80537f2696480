// The values that kernels are written with. Each method appends an instruction to the kernel being built.
import type { LaneType } from "../core/dtype.js";
import type { Condition, Operand, Operation, Register, Stored } from "./ir.js";

/** Where values append their instructions. */
export interface Emitter {
  readonly dtype: LaneType;
  /** Appends an instruction, and returns the new register that it writes. */
  compute(type: Register["type"], op: Operation, args: readonly Operand[], at?: number, stored?: Stored): Register;
  /** Appends an instruction that writes an existing register, or none. */
  perform(target: Register | null, op: Operation, args: readonly Operand[], at?: number): void;
}

/** An int, or a whole number known when the kernel is built. */
export type IntLike = Int | number;
/** A vector, or a number for every lane. */
export type VectorLike = Vector | number;

/** The operand for an int. */
export const intOperand = (value: IntLike): Operand => (typeof value === "number" ? value : value.register);

abstract class Value {
  constructor(
    protected readonly emitter: Emitter,
    readonly register: Register,
  ) {}

  protected copyRegister(): Register {
    return this.emitter.compute(this.register.type, "move", [this.register], 0, this.register.stored);
  }
}

/** A whole number: a size, a step or a counter. `div` and `mod` are for dividends from 0 up. */
export class Int extends Value {
  private binary(op: Operation, other: IntLike): Int {
    return new Int(this.emitter, this.emitter.compute("int", op, [this.register, intOperand(other)]));
  }
  private compare(test: Condition["test"], left: IntLike, right: IntLike): Condition {
    return { test, left: intOperand(left), right: intOperand(right) };
  }
  /** A copy that `set` may change. */
  variable(): Int {
    return new Int(this.emitter, this.copyRegister());
  }
  /** Assigns to a variable. */
  set(value: IntLike): void {
    this.emitter.perform(this.register, "move", [intOperand(value)]);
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
    return new Vector(this.emitter, this.emitter.compute("vector", "fromInt", [this.register]));
  }
}

/** One flag for each lane. */
export class Mask extends Value {
  private combine(op: Operation, ...others: Mask[]): Mask {
    const args = [this, ...others].map((mask) => mask.register);
    return new Mask(this.emitter, this.emitter.compute("mask", op, args));
  }
  /** A copy that `set` may change. */
  variable(): Mask {
    return new Mask(this.emitter, this.copyRegister());
  }
  /** Assigns to a variable. */
  set(value: Mask): void {
    this.emitter.perform(this.register, "move", [value.register]);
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
    return new Int(this.emitter, this.emitter.compute("int", "anyLane", [this.register])).notEqual(0);
  }
  /** `set` in the lanes that are set, and `unset` in the others. */
  select(set: VectorLike, unset: VectorLike): Vector {
    const args = [this.register, vectorOperand(this.emitter, set), vectorOperand(this.emitter, unset)];
    return new Vector(this.emitter, this.emitter.compute("vector", "select", args));
  }
}

/** The register for a vector. */
export function vectorOperand(emitter: Emitter, value: VectorLike): Register {
  return typeof value === "number" ? emitter.compute("vector", "constant", [], value) : value.register;
}

/** As many floats as the machine has lanes. `Operation` gives the exact meaning of each method. */
export class Vector extends Value {
  private apply(op: Operation, ...others: VectorLike[]): Vector {
    const args = [this.register, ...others.map((other) => vectorOperand(this.emitter, other))];
    return new Vector(this.emitter, this.emitter.compute("vector", op, args));
  }
  private compare(op: Operation, left: VectorLike, right: VectorLike): Mask {
    const args = [left, right].map((value) => vectorOperand(this.emitter, value));
    return new Mask(this.emitter, this.emitter.compute("mask", op, args));
  }
  /** The kernel's lane type, on which polynomials and limits depend. */
  get dtype(): LaneType {
    return this.emitter.dtype;
  }
  /** Another value of the same kernel, with a number in every lane. */
  constant(value: number): Vector {
    return new Vector(this.emitter, vectorOperand(this.emitter, value));
  }
  /** A copy that `set` may change. */
  variable(): Vector {
    return new Vector(this.emitter, this.copyRegister());
  }
  /** Assigns to a variable. */
  set(value: VectorLike): void {
    this.emitter.perform(this.register, "move", [vectorOperand(this.emitter, value)]);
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
  zip(other: Vector): [low: Vector, high: Vector] {
    return [this.apply("zipLow", other), this.apply("zipHigh", other)];
  }
  unzip(next: Vector): [even: Vector, odd: Vector] {
    return [this.apply("unzipEven", next), this.apply("unzipOdd", next)];
  }
  weave(other: Vector, group: number): [even: Vector, odd: Vector] {
    const half = (op: Operation): Vector =>
      new Vector(this.emitter, this.emitter.compute("vector", op, [this.register, other.register], group));
    return [half("weaveEven"), half("weaveOdd")];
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
}

const optional = (count: IntLike | undefined): Operand[] => (count === undefined ? [] : [intOperand(count)]);

/** A place in a buffer. Where a `count` is given, only that many lanes (0 to `lanes`) touch memory. */
export class Pointer extends Value {
  constructor(
    emitter: Emitter,
    register: Register,
    /** Elements beyond the register, which cost nothing: they become the instruction's displacement. */
    private readonly ahead = 0,
  ) {
    super(emitter, register);
  }
  private advanced(by: Operand): Register {
    return this.emitter.compute("pointer", "advance", [this.register, by], 0, this.register.stored);
  }
  private read(op: Operation, args: Operand[]): Vector {
    return new Vector(this.emitter, this.emitter.compute("vector", op, [this.register, ...args], this.ahead));
  }
  private write(op: Operation, args: Operand[]): void {
    this.emitter.perform(null, op, [this.register, ...args], this.ahead);
  }
  /** The place `elements` further on. For a number it is free, and follows later changes to a variable. */
  at(elements: IntLike): Pointer {
    if (typeof elements === "number") return new Pointer(this.emitter, this.register, this.ahead + elements);
    return new Pointer(this.emitter, this.advanced(elements.register), this.ahead);
  }
  /** A copy that `set` and `advance` may change. */
  variable(): Pointer {
    return new Pointer(this.emitter, this.ahead === 0 ? this.copyRegister() : this.advanced(this.ahead));
  }
  /** Assigns to a variable, from a pointer to the same stored type. */
  set(value: Pointer): void {
    this.emitter.perform(this.register, "advance", [value.register, value.ahead - this.ahead]);
  }
  /** Moves a variable on. */
  advance(elements: IntLike): void {
    this.emitter.perform(this.register, "advance", [this.register, intOperand(elements)]);
  }
  load(count?: IntLike): Vector {
    return this.read("load", optional(count));
  }
  loadStrided(step: IntLike, count?: IntLike): Vector {
    return this.read("loadStrided", [intOperand(step), ...optional(count)]);
  }
  loadSplat(): Vector {
    return this.read("loadSplat", []);
  }
  loadInt(): Int {
    return new Int(this.emitter, this.emitter.compute("int", "loadInt", [this.register], this.ahead));
  }
  store(value: VectorLike, count?: IntLike): void {
    this.write("store", [vectorOperand(this.emitter, value), ...optional(count)]);
  }
  storeStrided(step: IntLike, value: VectorLike, count?: IntLike): void {
    this.write("storeStrided", [intOperand(step), vectorOperand(this.emitter, value), ...optional(count)]);
  }
  storeInt(value: IntLike): void {
    this.write("storeInt", [intOperand(value)]);
  }
  prefetch(): void {
    this.write("prefetch", []);
  }
}
