import type { LaneType } from "../core/dtype.js";
import { range } from "../core/shape.js";
import type {
  Condition,
  KernelSource,
  Operation,
  OptionalOperation,
  Parameter,
  Register,
  Shortcut,
  Statement,
  Stored,
  Target,
} from "./ir.js";
import { lanesOf } from "./ir.js";
import { simplify } from "./simplify.js";
import { type Argument, type Emitter, type Lanes, operandOf, type Value, type Values } from "./value.js";
import { Int, type IntLike, IntVector, type IntVectorLike, Mask, Pointer, Vector, type VectorLike } from "./values.js";

const CLASSES = { int: Int, pointer: Pointer, vector: Vector, ints: IntVector, mask: Mask };

/**
 * Writes a kernel. Parameters may be declared anywhere, and again: each declaration reads the argument anew, which
 * saves a register for a value that is seldom needed.
 * @example
 * const [x, y] = [k.input("x"), k.output("y")];
 * k.eachVector(k.int("size"), (i, count) => y.at(i).store(x.at(i).load(count).mul(2), count));
 */
export class KernelBuilder implements Emitter {
  /** Elements in a vector. */
  readonly lanes: number;
  /** The width of every lane, float or integer: 32 or 64. */
  readonly laneBits: number;
  /** Set by a kernel that JavaScript can sometimes stand in for. */
  shortcut?: Shortcut;
  private readonly parameters: Parameter[] = [];
  private statements: Statement[] = [];
  private registerCount = 0;

  constructor(
    readonly target: Target,
    readonly dtype: LaneType,
  ) {
    this.lanes = lanesOf(target, dtype);
    this.laneBits = dtype === "float32" ? 32 : 64;
  }

  /** Whether the machine does this itself. If not it still works, but takes several instructions. */
  has(op: OptionalOperation): boolean {
    return this.target.has(op, this.dtype);
  }

  compute<T extends keyof Values>(
    type: T,
    op: Operation,
    args: readonly Argument[],
    at = 0,
    stored?: Stored,
  ): Values[T] {
    const register: Register = { id: this.registerCount++, type, stored };
    const target = new CLASSES[type](this, register) as Values[T];
    this.perform(target, op, args, at);
    return target;
  }

  perform(target: Value | null, op: Operation, args: readonly Argument[], at = 0): void {
    this.statements.push({ op, target: target?.register ?? null, args: args.map(operandOf), at });
  }

  /** The first element of a view that is only read. With an `index`, a list of views is passed under the name. */
  input(name: string, stored: Stored = this.dtype, index = -1): Pointer {
    return this.declare("pointer", { kind: "input", name, index, stored });
  }

  /** The first element of a view that the launch writes whole. */
  output(name: string, stored: Stored = this.dtype, index = -1): Pointer {
    return this.declare("pointer", { kind: "output", name, index, stored });
  }

  /** The first element of a view that is read and written, or written in part. */
  update(name: string, stored: Stored = this.dtype, index = -1): Pointer {
    return this.declare("pointer", { kind: "update", name, index, stored });
  }

  /** Memory of the running thread's own. The launch passes how many elements it needs. */
  local(name: string, stored: Stored = this.dtype, index = -1): Pointer {
    return this.declare("pointer", { kind: "local", name, index, stored });
  }

  /** A whole number that the launch passes. */
  int(name: string, index = -1): Int {
    return this.declare("int", { kind: "int", name, index });
  }

  /** A number that the launch passes, in every lane. */
  number(name: string, index = -1): Vector {
    return this.declare("vector", { kind: "number", name, index });
  }

  /** Which block is being run, from 0. */
  block(): Int {
    return this.compute("int", "block", []);
  }

  /** A new int variable. */
  counter(start: IntLike): Int {
    return this.compute("int", "move", [start]);
  }

  /** A number in every lane. Take its `variable()` for an accumulator. */
  constant(value: VectorLike): Vector {
    return typeof value === "number" ? this.compute("vector", "constant", [], value) : value;
  }

  /** A whole number in every integer lane, or one for each. */
  ints(value: IntVectorLike | readonly number[]): IntVector {
    if (value instanceof IntVector) return value;
    const wordsOf = (lane: number): number[] => {
      const whole = BigInt(typeof value === "object" ? value[lane] : value);
      return range(this.laneBits / 32).map((word) => Number(BigInt.asIntN(32, whole >> BigInt(32 * word))));
    };
    return this.compute("ints", "constantInts", range(this.lanes).flatMap(wordsOf));
  }

  /** The integers 0, 1, 2, …. */
  laneIndices(): IntVector {
    return this.ints(range(this.lanes));
  }

  /** The vector 0, 1, 2, …. */
  laneNumbers(): Vector {
    return this.compute("vector", "laneNumbers", []);
  }

  /** Set in the first `count` lanes. */
  firstLanes(count: Int): Mask {
    return this.laneIndices().less(count.toInts());
  }

  /** Repeats while the condition holds. Its operands are read anew for each test, but not recomputed. */
  while(condition: Condition, body: () => void): void {
    this.statements.push({ op: "while", condition, body: this.nested(body) });
  }

  /** Runs one branch or the other. */
  if(condition: Condition, body: () => void, otherwise?: () => void): void {
    this.statements.push({ op: "if", condition, body: this.nested(body), otherwise: this.nested(otherwise) });
  }

  /** Counts from `start` while below `end`, by a positive `step`. */
  for(start: IntLike, end: IntLike, step: IntLike, body: (i: Int) => void): void {
    const i = this.counter(start);
    this.while(i.less(end), () => {
      body(i);
      i.set(i.add(step));
    });
  }

  /** Covers `size` elements: `body` is built once for whole vectors, and once with a `count` for the rest. */
  eachVector(size: Int, body: (i: Int, count?: Int) => void): void {
    const i = this.counter(0);
    this.while(i.lessEqual(size.sub(this.lanes)), () => {
      body(i);
      i.set(i.add(this.lanes));
    });
    if (this.lanes > 1) this.if(i.less(size), () => body(i, size.sub(i)));
  }

  /**
   * Builds `count` pieces of code that do not depend on each other, and deals out their statements in turn. So the
   * processor has other work at hand while one long chain of results waits.
   */
  interleave(count: number, build: (piece: number) => void): void {
    const pieces = Array.from({ length: count }, (_, piece) => this.nested(() => build(piece)).reverse());
    while (pieces.some((piece) => piece.length > 0)) {
      for (const piece of pieces) {
        // An assignment stays beside the instruction that feeds it, for `simplify` to join them.
        this.statements.push(...piece.splice(piece.at(-2)?.op === "move" ? -2 : -1).reverse());
      }
    }
  }

  /** Transposes a square of `lanes` vectors. */
  transpose<T extends Lanes>(rows: readonly T[]): readonly T[] {
    const square = [...rows];
    for (let group = this.lanes / 2; group >= 1; group /= 2) {
      for (let i = 0; i < this.lanes; i++) {
        if (!(i & group)) [square[i], square[i + group]] = square[i].weave(square[i + group], group);
      }
    }
    return square;
  }

  /** The finished kernel. */
  finish(name: string): KernelSource {
    const { dtype, lanes, parameters, shortcut, registerCount } = this;
    return { name, dtype, lanes, parameters, shortcut, registerCount, body: simplify(this.statements, registerCount) };
  }

  private declare<T extends keyof Values>(type: T, parameter: Parameter): Values[T] {
    // One argument may be read both as an int and as a number.
    const isSame = ({ name, index, kind }: Parameter): boolean =>
      name === parameter.name && index === parameter.index && (kind === "int") === (parameter.kind === "int");
    let at = this.parameters.findIndex(isSame);
    if (at < 0) at = this.parameters.push(parameter) - 1;
    return this.compute(type, "parameter", [], at, parameter.stored);
  }

  private nested(build?: () => void): Statement[] {
    const outer = this.statements;
    const inner: Statement[] = [];
    this.statements = inner;
    build?.();
    this.statements = outer;
    return inner;
  }
}
