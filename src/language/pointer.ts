import { decodeHalf, encodeHalf, type Half } from "./halves.js";
import type { Int } from "./int.js";
import type { IntVector } from "./int-vector.js";
import { type Operation, type Register, STORED, type Stored } from "./ir.js";
import { type Argument, type Emitter, type IntLike, Value, type VectorLike } from "./value.js";
import type { Vector } from "./vector.js";

const optional = (count: IntLike | undefined): Argument[] => (count === undefined ? [] : [count]);

const isInts = (value: VectorLike | IntVector): value is IntVector =>
  typeof value !== "number" && value.register.type === "ints";

/**
 * A place in a buffer. Floats can be loaded from any stored type and stored as any, but as integers only if they are in
 * range. Where a `count` is given, only that many lanes (0 to `lanes`) touch memory, and the others are loaded as 0.
 */
export class Pointer extends Value {
  constructor(
    emitter: Emitter,
    register: Register,
    /** Elements beyond the register, which cost nothing: they become the instruction's displacement. */
    private readonly ahead = 0,
  ) {
    super(emitter, register);
  }
  /** What it points at. */
  get stored(): Stored {
    return this.register.stored as Stored;
  }
  private advanced(by: IntLike, stored = this.stored): Pointer {
    return this.emitter.compute("pointer", by === 0 ? "move" : "advance", by === 0 ? [this] : [this, by], 0, stored);
  }
  /** The 16-bit float that it points at, if the engine does not convert that itself. */
  private get softHalf(): Half | undefined {
    const { stored } = this;
    return stored === "bfloat16" || (stored === "float16" && !this.emitter.has("roundToFloat16")) ? stored : undefined;
  }
  private checkLanes(type: "vector" | "ints"): void {
    const { bytes, kind } = STORED[this.stored];
    if (8 * bytes <= this.emitter.laneBits && (kind === "float") === (type === "vector")) return;
    throw new Error(`the ${type} of a ${this.emitter.dtype} kernel cannot reach ${this.stored} memory`);
  }
  private readInts(op: Operation, args: Argument[]): IntVector {
    this.checkLanes("ints");
    return this.emitter.compute("ints", op, [this, ...args], this.ahead);
  }
  private read(op: Operation, args: Argument[]): Vector {
    const { bytes, kind } = STORED[this.stored];
    if (kind !== "float") return this.readInts(op, args).toFloats(8 * bytes);
    if (this.softHalf) return decodeHalf(this.as("uint16").readInts(op, args), this.softHalf);
    this.checkLanes("vector");
    return this.emitter.compute("vector", op, [this, ...args], this.ahead);
  }
  private write(op: Operation, where: Argument[], value: VectorLike | IntVector, count?: IntLike): void {
    const { bytes, kind } = STORED[this.stored];
    const lanes = isInts(value) ? value : this.emitter.constant(value);
    if (!isInts(lanes) && kind !== "float") this.write(op, where, lanes.toInts(8 * bytes), count);
    else if (!isInts(lanes) && this.softHalf)
      this.as("uint16").write(op, where, encodeHalf(lanes, this.softHalf), count);
    else {
      this.checkLanes(isInts(lanes) ? "ints" : "vector");
      this.emitter.perform(null, op, [this, ...where, lanes, ...optional(count)], this.ahead);
    }
  }
  /** The place `elements` further on. For a number it is free, and follows later changes to a variable. */
  at(elements: IntLike): Pointer {
    if (typeof elements === "number") return new Pointer(this.emitter, this.register, this.ahead + elements);
    return this.advanced(elements).at(this.ahead);
  }
  /** The same address, holding another type. It need not be aligned. */
  as(stored: Stored): Pointer {
    const ahead = (this.ahead * STORED[this.stored].bytes) / STORED[stored].bytes;
    if (!Number.isInteger(ahead)) return this.advanced(this.ahead, stored);
    return new Pointer(this.emitter, { ...this.register, stored }, ahead);
  }
  /** A copy that `set` and `advance` may change. */
  variable(): Pointer {
    return this.advanced(this.ahead);
  }
  /** Assigns to a variable, from a pointer to the same stored type. */
  set(value: Pointer): void {
    this.emitter.perform(this, "advance", [value, value.ahead - this.ahead]);
  }
  /** Moves a variable on. */
  advance(elements: IntLike): void {
    this.emitter.perform(this, "advance", [this, elements]);
  }
  load(count?: IntLike): Vector {
    return this.read("load", optional(count));
  }
  loadInts(count?: IntLike): IntVector {
    return this.readInts("load", optional(count));
  }
  loadStrided(step: IntLike, count?: IntLike): Vector {
    return this.read("loadStrided", [step, ...optional(count)]);
  }
  loadIntsStrided(step: IntLike, count?: IntLike): IntVector {
    return this.readInts("loadStrided", [step, ...optional(count)]);
  }
  loadSplat(): Vector {
    return this.read("loadSplat", []);
  }
  loadIntsSplat(): IntVector {
    return this.readInts("loadSplat", []);
  }
  /** The elements at these distances. Nothing checks that they exist. */
  gather(indices: IntVector, count?: IntLike): Vector {
    return this.read("gather", [indices, ...optional(count)]);
  }
  gatherInts(indices: IntVector, count?: IntLike): IntVector {
    return this.readInts("gather", [indices, ...optional(count)]);
  }
  /** One integer, or its low 32 bits. */
  loadInt(): Int {
    return this.emitter.compute("int", "loadInt", [this], this.ahead);
  }
  store(value: VectorLike | IntVector, count?: IntLike): void {
    this.write("store", [], value, count);
  }
  storeStrided(step: IntLike, value: VectorLike | IntVector, count?: IntLike): void {
    this.write("storeStrided", [step], value, count);
  }
  /** Writes the elements at these distances. Where two lanes name the same, the later wins. */
  scatter(indices: IntVector, value: VectorLike | IntVector, count?: IntLike): void {
    this.write("scatter", [indices], value, count);
  }
  storeInt(value: IntLike): void {
    this.emitter.perform(null, "storeInt", [this, value], this.ahead);
  }
  /** Copies one element of the same size, bit for bit, however wide the lanes are. */
  copyFrom(source: Pointer): void {
    this.emitter.perform(null, "copy", [this, source.ahead === 0 ? source : source.variable()], this.ahead);
  }
  /** Fills a register of the matrix unit from rows that are `step` apart. */
  loadMatrix(register: number, step: IntLike): void {
    this.emitter.perform(null, "matrixLoad", [this, step, register], this.ahead);
  }
  storeMatrix(register: number, step: IntLike): void {
    this.emitter.perform(null, "matrixStore", [this, step, register], this.ahead);
  }
  prefetch(): void {
    this.emitter.perform(null, "prefetch", [this], this.ahead);
  }
}
