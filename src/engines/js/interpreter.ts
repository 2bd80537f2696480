// Turns a kernel of one lane into closures over a file of registers. It is also the language's reference: what an
// operation does here, it must do on every engine. Registers hold doubles, so float32 is rounded only when stored.
import { DTYPES, type LaneType } from "../../core/dtype.js";
import type { View } from "../../core/view.js";
import {
  type Condition,
  type Instruction,
  type KernelSource,
  type Operand,
  type Operation,
  type Register,
  STORED,
  type Statement,
  type Stored,
} from "../../language/ir.js";
import { forEachStatement, operandsOf } from "../../language/simplify.js";
import { ACCESS, readWhole, writeWhole } from "./access.js";
import { ON_NUMBERS, onInts } from "./operations.js";

/** Runs every block of a kernel. */
export type Interpreted = (args: readonly (View | number)[], blocks: number) => void;

type Action = () => void;

interface State {
  readonly dtype: LaneType;
  /** Registers, then parameters, the block number and the ints given as numbers. A pointer counts bytes. */
  readonly values: Float64Array;
  /** The registers that hold integer lanes. */
  readonly wholes: BigInt64Array;
  /** What each pointer points into. */
  readonly memories: DataView[];
  readonly firstParameter: number;
  readonly blockSlot: number;
  readonly round: (x: number) => number;
  slot(operand: Operand | undefined): number;
}

/** For each load and store of lanes, the place among its arguments of the count. A value to store comes just before. */
const COUNT_PLACES: Partial<Record<Operation, number>> = {
  load: 1,
  loadSplat: 1,
  loadStrided: 2,
  gather: 2,
  store: 2,
  storeStrided: 3,
  scatter: 3,
};

const storedOf = (pointer: Operand): Stored => (pointer as Register).stored as Stored;

function translateAccess({ op, target, args, at }: Instruction, state: State, countPlace: number): Action {
  const { values: v, wholes: w, memories, slot, dtype } = state;
  const stored = storedOf(args[0]);
  const { bytes, kind } = STORED[stored];
  const { read, write } = ACCESS[stored];
  const [pointer, index, count] = [args[0], args[1], args[countPlace]].map(slot);
  const lane = slot(target ?? args[countPlace - 1]);
  const isIndexed = op === "gather" || op === "scatter";
  const address = (): number => v[pointer] + (isIndexed ? at + Number(w[index]) : at) * bytes;
  const bits = 8 * STORED[dtype].bytes;
  if (target && kind === "float") return () => (v[lane] = v[count] > 0 ? read(memories[pointer], address()) : 0);
  if (target) {
    return () => (w[lane] = v[count] > 0 ? BigInt.asIntN(bits, readWhole(stored, memories[pointer], address())) : 0n);
  }
  if (kind === "float") return () => v[count] > 0 && write(memories[pointer], address(), v[lane]);
  return () => v[count] > 0 && writeWhole(stored, memories[pointer], address(), w[lane]);
}

/** The instructions that write integer lanes. */
function translateInts({ op, target, args, at }: Instruction, { values: v, wholes: w, slot, dtype }: State): Action {
  const [t, a, b, c] = [target as Register, args[0], args[1], args[2]].map(slot);
  const bits = 8 * STORED[dtype].bytes;
  const word = new DataView(new ArrayBuffer(8));
  const wrapped =
    (compute: () => bigint): Action =>
    () =>
      (w[t] = BigInt.asIntN(bits, compute()));
  switch (op) {
    case "constantInts":
      return wrapped(() => (BigInt(v[b]) << 32n) | BigInt(v[a] >>> 0));
    case "splatInt":
      return wrapped(() => BigInt(v[a] | 0));
    case "toInts":
      return wrapped(() => (Number.isFinite(v[a]) ? BigInt(Math.trunc(v[a])) : 0n));
    case "asInts":
      return wrapped(() => {
        ACCESS[dtype].write(word, 0, v[a]);
        return word.getBigInt64(0, true);
      });
    case "select":
      return wrapped(() => (v[a] ? w[b] : w[c]));
    default: {
      const compute = onInts(bits)[op] as (a: bigint, b: bigint, c: bigint) => bigint;
      const constant = BigInt(at);
      return wrapped(args.length === 1 ? () => compute(w[a], constant, 0n) : () => compute(w[a], w[b], w[c]));
    }
  }
}

function translateInstruction(instruction: Instruction, state: State): Action {
  const { op, target, args, at } = instruction;
  const countPlace = COUNT_PLACES[op];
  if (countPlace) return translateAccess(instruction, state, countPlace);
  if (op === "and" && target?.type !== (args[0] as Register).type) {
    return translateInstruction({ ...instruction, op: "select", args: [...args, 0] }, state);
  }
  if (target?.type === "ints") return translateInts(instruction, state);
  const { values: v, wholes: w, memories, slot, dtype } = state;
  const [t, a, b, c] = [target ?? undefined, args[0], args[1], args[2]].map(slot);
  const stored = (args[0] as Register | undefined)?.stored ?? dtype;
  const { bytes } = STORED[stored];
  const { read, write } = ACCESS[stored];
  const copyFrom =
    (source: number): Action =>
    () => {
      v[t] = v[source];
      memories[t] = memories[source];
    };
  switch (op) {
    case "move":
      return copyFrom(a);
    case "parameter":
      return copyFrom(state.firstParameter + at);
    case "block":
      return copyFrom(state.blockSlot);
    case "advance":
      return () => {
        v[t] = v[a] + v[b] * bytes;
        memories[t] = memories[a];
      };
    case "loadInt":
      return () => (v[t] = read(memories[a], v[a] + at * bytes) | 0);
    case "storeInt":
      return () => write(memories[a], v[a] + at * bytes, v[b]);
    case "copy":
      return () => {
        for (let i = 0; i < bytes; i++) memories[a].setUint8(v[a] + at * bytes + i, memories[b].getUint8(v[b] + i));
      };
    case "firstInt":
      return () => (v[t] = Number(BigInt.asIntN(32, w[a])));
    case "toFloats":
      return () => (v[t] = state.round(Number(w[a])));
    case "asFloats": {
      const word = new DataView(new ArrayBuffer(8));
      return () => {
        word.setBigInt64(0, w[a], true);
        v[t] = read(word, 0);
      };
    }
    case "equalInts":
      return () => (v[t] = Number(w[a] === w[b]));
    case "lessInts":
      return () => (v[t] = Number(w[a] < w[b]));
    case "prefetch":
      return () => {};
    case "constant": {
      const value = state.round(at);
      return () => (v[t] = value);
    }
    case "add":
    case "intAdd":
      return () => (v[t] = v[a] + v[b]);
    case "sub":
    case "intSub":
      return () => (v[t] = v[a] - v[b]);
    case "mul":
    case "intMul":
      return () => (v[t] = v[a] * v[b]);
    case "mulAdd":
      return () => (v[t] = v[a] * v[b] + v[c]);
    case "negMulAdd":
      return () => (v[t] = v[c] - v[a] * v[b]);
    case "select":
      return () => (v[t] = v[a] ? v[b] : v[c]);
    default: {
      const compute = ON_NUMBERS[op] as (a: number, b: number) => number;
      return () => (v[t] = compute(v[a], v[b]));
    }
  }
}

function translateCondition({ test, left, right }: Condition, { values: v, slot }: State): () => boolean {
  const [a, b] = [slot(left), slot(right)];
  if (test === "less") return () => v[a] < v[b];
  if (test === "lessEqual") return () => v[a] <= v[b];
  return test === "equal" ? () => v[a] === v[b] : () => v[a] !== v[b];
}

function translate(statements: readonly Statement[], state: State): Action {
  const actions = statements.map((statement): Action => {
    if (!("condition" in statement)) return translateInstruction(statement, state);
    const holds = translateCondition(statement.condition, state);
    const body = translate(statement.body, state);
    if (statement.op === "while") {
      return () => {
        while (holds()) body();
      };
    }
    const otherwise = translate(statement.otherwise, state);
    return () => (holds() ? body() : otherwise());
  });
  return () => {
    for (let i = 0; i < actions.length; i++) actions[i]();
  };
}

/** Translates a kernel that was built for one lane. */
export function interpret({ dtype, body, parameters, registerCount }: KernelSource): Interpreted {
  const blockSlot = registerCount + parameters.length;
  // An absent operand is a count, and stands for the one lane.
  const numbers = new Set([0, 1]);
  forEachStatement(body, (statement) => {
    for (const operand of operandsOf(statement)) if (typeof operand === "number") numbers.add(operand);
  });
  const known = [...numbers];
  const values = new Float64Array(blockSlot + 1 + known.length);
  values.set(known, blockSlot + 1);
  const nothing = new DataView(new ArrayBuffer(0));
  const wholes = new BigInt64Array(values.length);
  const memories: DataView[] = Array.from(values, () => nothing);
  const slot = (operand: Operand = 1): number =>
    typeof operand === "number" ? blockSlot + 1 + known.indexOf(operand) : operand.id;
  const round = dtype === "float32" ? Math.fround : Number;
  const runBlock = translate(body, {
    dtype,
    values,
    wholes,
    memories,
    firstParameter: registerCount,
    blockSlot,
    round,
    slot,
  });

  return (args, blocks) => {
    for (const [i, { kind, stored = dtype }] of parameters.entries()) {
      const [arg, at] = [args[i], registerCount + i];
      if (typeof arg !== "number") {
        const { buffer, byteOffset, byteLength } = arg.storage.array;
        memories[at] = new DataView(buffer, byteOffset, byteLength);
        values[at] = arg.offset * DTYPES[arg.dtype].itemsize;
      } else if (kind === "local") memories[at] = new DataView(new ArrayBuffer(arg * STORED[stored].bytes));
      else values[at] = kind === "number" ? round(arg) : arg;
    }
    for (let block = 0; block < blocks; block++) {
      values[blockSlot] = block;
      runBlock();
    }
    memories.fill(nothing); // Or the kernel would keep its last operands alive.
  };
}
