// Turns a kernel into a module. Registers become variables; the JavaScript engine's compiler does the rest.
import type { LaneType } from "../../core/dtype.js";
import { range } from "../../core/shape.js";
import {
  type Instruction,
  type KernelSource,
  type Operand,
  type Operation,
  type Register,
  STORED,
  type Statement,
} from "../../language/ir.js";
import { isShuffle, sourceLane } from "../../language/shuffles.js";
import { copyElement, type Elements, load, loadInt, loadSplat, store, storeInt } from "./access.js";
import { SLOT_BYTES } from "./arguments.js";
import { type Code, encodeModule, flow, i32, type Operator, type Routine, v128 } from "./binary.js";
import { intVectorOperators } from "./int-vectors.js";
import { type LaneInstructions, laneInstructions, type Translator, vectorOperators } from "./lanes.js";
import { Variables } from "./variables.js";

/** What a module may use beyond SIMD. */
export interface Features {
  /** Whether the memory is shared between threads. */
  readonly shared: boolean;
  /** Relaxed SIMD, which has a fused multiply-add. */
  readonly relaxed: boolean;
}

/** What a module exports as `run`. It runs the blocks from `first` up to `end`, of which there is at least one. */
export type Entry = (frame: number, thread: number, first: number, end: number) => void;

const [FRAME, THREAD, BLOCK, END] = [0, 1, 2, 3];

/**
 * Each block is a call of its own, because V8 starts a function as slow code and changes to optimized code only
 * between calls.
 */
function entryRoutine(): Routine {
  const [frame, thread, block, end] = [FRAME, THREAD, BLOCK, END].map(flow.get);
  const pass = [flow.call(0, frame, thread, block), flow.set(BLOCK, i32.add(block, i32.constant(1)))];
  return { name: "run", parameters: 4, variables: [], body: flow.doWhile(pass, i32.less(block, end)) };
}

const INT_OPERATORS: Partial<Record<Operation, Operator>> = {
  move: (value) => value,
  block: () => flow.get(BLOCK),
  prefetch: () => [],
  intAdd: i32.add,
  intSub: i32.sub,
  intMul: i32.mul,
  intDiv: i32.div,
  intMod: i32.mod,
  intAnd: i32.and,
  intOr: i32.or,
  intXor: i32.xor,
  intShiftLeft: i32.shiftLeft,
  intShiftRight: i32.shiftRight,
  intCountBits: i32.countBits,
  intMin: (a, b) => i32.select(a, b, i32.less(a, b)),
  intMax: (a, b) => i32.select(b, a, i32.less(a, b)),
};

class Translation implements Translator {
  readonly dtype: LaneType;
  readonly lanes: number;
  readonly instructions: LaneInstructions;
  private readonly operators: Partial<Record<Operation, Operator>>;
  private readonly variables: Variables;
  private readonly vectors = new Map<string, { index: number; bytes: number[] }>();

  constructor(
    private readonly kernel: KernelSource,
    private readonly features: Features,
  ) {
    this.dtype = kernel.dtype;
    this.lanes = kernel.lanes;
    this.variables = new Variables(kernel.body, BLOCK + 1);
    this.instructions = laneInstructions(kernel.dtype);
    this.operators = { ...INT_OPERATORS, ...vectorOperators(this, features.relaxed), ...intVectorOperators(this) };
  }

  module(): Uint8Array<ArrayBuffer> {
    const body = this.statements(this.kernel.body);
    const name = `${this.kernel.name} kernel`;
    const block: Routine = { name, parameters: BLOCK + 1, variables: this.variables.types, body };
    const vectors = Array.from(this.vectors.values(), ({ bytes }) => bytes);
    return encodeModule([block, entryRoutine()], vectors, this.features.shared);
  }

  readonly vector: Translator["vector"] = (values) => {
    const bytes = [...new Uint8Array(values.buffer)];
    if (bytes.every((byte) => byte === 0)) return v128.constant(bytes);
    const key = bytes.join();
    const known = this.vectors.get(key) ?? { index: this.vectors.size, bytes };
    this.vectors.set(key, known);
    return flow.getGlobal(known.index);
  };

  readonly bytes: Translator["bytes"] = (byte) => this.vector(new Int32Array(Uint8Array.from(range(16), byte).buffer));

  readonly constant: Translator["constant"] = (value) => {
    const values = typeof value === "number" ? Array<number>(this.lanes).fill(value) : value;
    return this.vector(this.dtype === "float32" ? new Float32Array(values) : new Float64Array(values));
  };

  readonly reuse: Translator["reuse"] = (vector, use) => {
    const variable = this.variables.temporary();
    return [flow.set(variable, vector), use(flow.get(variable))];
  };

  private read(operand: Operand): Code {
    return typeof operand === "number" ? i32.constant(operand) : flow.get(this.variables.of(operand));
  }

  private statements(statements: readonly Statement[]): Code {
    return statements.map((statement) => {
      const code = this.statement(statement);
      this.variables.releaseAfter(statement);
      return code;
    });
  }

  private statement(statement: Statement): Code {
    if (!("condition" in statement)) {
      const code = this.instruction(statement);
      return statement.target ? flow.set(this.variables.of(statement.target), code) : code;
    }
    const { test, left, right } = statement.condition;
    const holds = i32[test](this.read(left), this.read(right));
    const body = this.statements(statement.body);
    if (statement.op === "while") return flow.if(holds, flow.doWhile(body, holds));
    return flow.if(holds, body, this.statements(statement.otherwise));
  }

  private parameter(index: number): Code {
    const { kind } = this.kernel.parameters[index];
    const [frame, slot] = [flow.get(FRAME), index * SLOT_BYTES];
    if (kind === "number") return v128.loadSplat(STORED[this.dtype].bytes, [frame, slot]);
    if (kind === "int") return i32.load([frame, slot]);
    const pointer = i32.add(frame, i32.load([frame, slot]));
    return kind === "local" ? i32.add(pointer, i32.mul(flow.get(THREAD), i32.load([frame, slot + 4]))) : pointer;
  }

  private instruction({ op, args, at }: Instruction): Code {
    const operands = args.map((operand) => this.read(operand));
    const operator = this.operators[op];
    if (operator) return op.startsWith("shift") ? operator(operands[0], i32.constant(at)) : operator(...operands);
    if (isShuffle(op)) {
      const source = (lane: number): number => sourceLane(op, lane, this.lanes, at);
      return v128.shuffle(operands[0], operands[1], range(this.lanes).map(source));
    }
    if (op === "parameter") return this.parameter(at);
    if (op === "constant") return this.constant(at);
    if (op === "constantInts") return this.vector(Int32Array.from(args as number[]));
    if (op === "shuffle") return v128.shuffle(operands[0], operands[0], args.slice(1) as number[]);

    const [pointer, b, c, d] = operands;
    const { stored = this.dtype } = args[0] as Register;
    const elements: Elements = { stored, pointer, at };
    const index = (lane: number): Code => v128.word(b, (4 * lane) / this.lanes);
    switch (op) {
      case "advance":
        return i32.add(pointer, i32.mul(b, i32.constant(STORED[stored].bytes)));
      case "loadInt":
        return loadInt(elements);
      case "storeInt":
        return storeInt(elements, b);
      case "copy":
        return copyElement(elements, b);
      case "gather":
        return load(this, { ...elements, index, count: c });
      case "scatter":
        return store(this, { ...elements, index, count: d }, c);
      case "loadSplat":
        return loadSplat(this, elements);
      case "load":
        return load(this, { ...elements, count: b });
      case "loadStrided":
        return load(this, { ...elements, step: b, count: c });
      case "store":
        return store(this, { ...elements, count: c }, b);
      case "storeStrided":
        return store(this, { ...elements, step: b, count: d }, c);
      default:
        throw new Error(`the wasm engine cannot translate ${op}`);
    }
  }
}

/** The bytes of a module that exports an `Entry` for the kernel. */
export const translate = (kernel: KernelSource, features: Features): Uint8Array<ArrayBuffer> =>
  new Translation(kernel, features).module();
