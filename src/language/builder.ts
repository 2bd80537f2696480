import type { LaneType } from "../core/dtype.js";
import type {
  Condition,
  KernelSource,
  Operand,
  Operation,
  Parameter,
  Register,
  Statement,
  Stored,
  Target,
} from "./ir.js";
import { lanesOf } from "./ir.js";
import { simplify } from "./simplify.js";
import { type Emitter, Int, type IntLike, intOperand, type Mask, Pointer, Vector, vectorOperand } from "./values.js";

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
  private readonly parameters: Parameter[] = [];
  private statements: Statement[] = [];
  private registerCount = 0;

  constructor(
    readonly target: Target,
    readonly dtype: LaneType,
  ) {
    this.lanes = lanesOf(target, dtype);
  }

  compute(type: Register["type"], op: Operation, args: readonly Operand[], at = 0, stored?: Stored): Register {
    const target: Register = { id: this.registerCount++, type, stored };
    this.perform(target, op, args, at);
    return target;
  }

  perform(target: Register | null, op: Operation, args: readonly Operand[], at = 0): void {
    this.statements.push({ op, target, args, at });
  }

  /** The first element of a view that is only read. With an `index`, a list of views is passed under the name. */
  input(name: string, stored: Stored = this.dtype, index = -1): Pointer {
    return new Pointer(this, this.declare("pointer", { kind: "input", name, index, stored }));
  }

  /** The first element of a view that the launch writes whole. */
  output(name: string, stored: Stored = this.dtype, index = -1): Pointer {
    return new Pointer(this, this.declare("pointer", { kind: "output", name, index, stored }));
  }

  /** The first element of a view that is read and written, or written in part. */
  update(name: string, stored: Stored = this.dtype, index = -1): Pointer {
    return new Pointer(this, this.declare("pointer", { kind: "update", name, index, stored }));
  }

  /** Memory of the running thread's own. The launch passes how many elements it needs. */
  local(name: string, stored: Stored = this.dtype, index = -1): Pointer {
    return new Pointer(this, this.declare("pointer", { kind: "local", name, index, stored }));
  }

  /** A whole number that the launch passes. */
  int(name: string, index = -1): Int {
    return new Int(this, this.declare("int", { kind: "int", name, index }));
  }

  /** A number that the launch passes, in every lane. */
  number(name: string, index = -1): Vector {
    return new Vector(this, this.declare("vector", { kind: "number", name, index }));
  }

  /** Which block is being run, from 0. */
  block(): Int {
    return new Int(this, this.compute("int", "block", []));
  }

  /** A new int variable. */
  counter(start: IntLike): Int {
    return new Int(this, this.compute("int", "move", [intOperand(start)]));
  }

  /** A number in every lane. Take its `variable()` for an accumulator. */
  constant(value: number): Vector {
    return new Vector(this, vectorOperand(this, value));
  }

  /** The vector 0, 1, 2, …. */
  laneNumbers(): Vector {
    return new Vector(this, this.compute("vector", "laneNumbers", []));
  }

  /** Set in the first `count` lanes. */
  firstLanes(count: Int): Mask {
    return this.laneNumbers().less(count.toVector());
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
  transpose(rows: readonly Vector[]): readonly Vector[] {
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
    const { dtype, lanes, parameters, registerCount } = this;
    return { name, dtype, lanes, parameters, registerCount, body: simplify(this.statements, registerCount) };
  }

  private declare(type: Register["type"], parameter: Parameter): Register {
    let at = this.parameters.findIndex(({ name, index }) => name === parameter.name && index === parameter.index);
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
