// Turns a kernel of one lane into closures over a file of registers. It is also the language's reference: what an
// operation does here, it must do on every engine. Registers hold doubles, so float32 is rounded only when stored.
import { DTYPES, type NumberArray } from "../../core/dtype.js";
import { roundToEven } from "../../core/half.js";
import type { View } from "../../core/view.js";
import type { Condition, Instruction, KernelSource, Operand, Operation, Statement } from "../../language/ir.js";
import { forEachStatement, operandsOf } from "../../language/simplify.js";

/** Runs every block of a kernel. */
export type Interpreted = (args: readonly (View | number)[], blocks: number) => void;

type Action = () => void;

interface Machine {
  /** Registers, then parameters, the block number and the ints given as numbers. A pointer is an index. */
  readonly values: Float64Array;
  /** The array that each pointer indexes. */
  readonly arrays: NumberArray[];
  readonly firstParameter: number;
  readonly blockSlot: number;
  readonly round: (x: number) => number;
  slot(operand: Operand | undefined): number;
}

function exponentOf(x: number): number {
  const guess = Math.floor(Math.log2(x));
  return 2 ** guess > x ? guess - 1 : guess;
}

const first = (a: number): number => a;
const second = (_: number, b: number): number => b;

/** The operations that are too rare in inner loops to need a closure of their own. */
const FUNCTIONS: Partial<Record<Operation, (a: number, b: number) => number>> = {
  intDiv: (a, b) => Math.floor(a / b),
  intMod: (a, b) => a % b,
  intMin: Math.min,
  intMax: Math.max,
  laneNumbers: () => 0,
  div: (a, b) => a / b,
  min: (a, b) => (a < b ? a : b),
  max: (a, b) => (a > b ? a : b),
  copySign: (a, b) => (b < 0 || Object.is(b, -0) ? -Math.abs(a) : Math.abs(a)),
  neg: (a) => -a,
  abs: Math.abs,
  sqrt: Math.sqrt,
  floor: Math.floor,
  ceil: Math.ceil,
  trunc: Math.trunc,
  round: roundToEven,
  scaleByPowerOfTwo: (x, n) => x * 2 ** (n >> 1) * 2 ** (n - (n >> 1)),
  powerOfTwo: (n) => 2 ** n,
  exponent: exponentOf,
  mantissa: (x) => x / 2 ** exponentOf(x),
  equal: (a, b) => Number(a === b),
  notEqual: (a, b) => Number(a !== b),
  less: (a, b) => Number(a < b),
  lessEqual: (a, b) => Number(a <= b),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  not: (a) => a ^ 1,
  fromInt: first,
  anyLane: first,
  sumLanes: first,
  maxLanes: first,
  minLanes: first,
  zipLow: first,
  zipHigh: second,
  unzipEven: first,
  unzipOdd: second,
};

function translateInstruction({ op, target, args, at }: Instruction, machine: Machine): Action {
  const { values: v, arrays, slot } = machine;
  const [t, a, b, c, d] = [target ?? undefined, args[0], args[1], args[2], args[3]].map(slot);
  const copyFrom =
    (source: number): Action =>
    () => {
      v[t] = v[source];
      arrays[t] = arrays[source];
    };
  const load =
    (count: number): Action =>
    () => {
      v[t] = v[count] > 0 ? arrays[a][v[a] + at] : 0;
    };
  const store =
    (value: number, count: number): Action =>
    () => {
      if (v[count] > 0) arrays[a][v[a] + at] = v[value];
    };
  switch (op) {
    case "move":
      return copyFrom(a);
    case "parameter":
      return copyFrom(machine.firstParameter + at);
    case "block":
      return copyFrom(machine.blockSlot);
    case "advance":
      return () => {
        v[t] = v[a] + v[b];
        arrays[t] = arrays[a];
      };
    case "load":
    case "loadInt":
    case "loadSplat":
      return load(b);
    case "loadStrided":
      return load(c);
    case "store":
    case "storeInt":
      return store(b, c);
    case "storeStrided":
      return store(c, d);
    case "prefetch":
      return () => {};
    case "constant": {
      const value = machine.round(at);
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
      const compute = FUNCTIONS[op] as (a: number, b: number) => number;
      return () => (v[t] = compute(v[a], v[b]));
    }
  }
}

function translateCondition({ test, left, right }: Condition, { values: v, slot }: Machine): () => boolean {
  const [a, b] = [slot(left), slot(right)];
  if (test === "less") return () => v[a] < v[b];
  if (test === "lessEqual") return () => v[a] <= v[b];
  return test === "equal" ? () => v[a] === v[b] : () => v[a] !== v[b];
}

function translate(statements: readonly Statement[], machine: Machine): Action {
  const actions = statements.map((statement): Action => {
    if (!("condition" in statement)) return translateInstruction(statement, machine);
    const holds = translateCondition(statement.condition, machine);
    const body = translate(statement.body, machine);
    if (statement.op === "while") {
      return () => {
        while (holds()) body();
      };
    }
    const otherwise = translate(statement.otherwise, machine);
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
  const numbers = new Set([1]);
  forEachStatement(body, (statement) => {
    for (const operand of operandsOf(statement)) if (typeof operand === "number") numbers.add(operand);
  });
  const known = [...numbers];
  const values = new Float64Array(blockSlot + 1 + known.length);
  values.set(known, blockSlot + 1);
  const nothing = new Float64Array(0);
  const arrays: NumberArray[] = Array.from(values, () => nothing);
  const slot = (operand: Operand = 1): number =>
    typeof operand === "number" ? blockSlot + 1 + known.indexOf(operand) : operand.id;
  const round = dtype === "float32" ? Math.fround : first;
  const runBlock = translate(body, { values, arrays, firstParameter: registerCount, blockSlot, round, slot });

  return (args, blocks) => {
    for (const [i, { kind, stored = dtype }] of parameters.entries()) {
      const [arg, at] = [args[i], registerCount + i];
      if (typeof arg !== "number") {
        arrays[at] = arg.storage.array as NumberArray;
        values[at] = arg.offset * DTYPES[arg.dtype].width;
      } else if (kind === "local") arrays[at] = new DTYPES[stored].Array(arg) as NumberArray;
      else values[at] = kind === "number" ? round(arg) : arg;
    }
    for (let block = 0; block < blocks; block++) {
      values[blockSlot] = block;
      runBlock();
    }
    arrays.fill(nothing); // Or the kernel would keep its last operands alive.
  };
}
