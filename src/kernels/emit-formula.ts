// Writes a formula's lines into a kernel.
import { type DType, isHalf, isInexact, promote } from "../core/dtype.js";
import { HALF } from "../core/half.js";
import type { Formula, Line } from "../formulas/formula.js";
import { FUNCTIONS, type FunctionName, type Row } from "../formulas/functions.js";
import type { KernelBuilder } from "../language/builder.js";
import { IntVector, Vector } from "../language/values.js";
import {
  asFloats,
  asMask,
  asNumbers,
  bitsOf,
  choose,
  converted,
  fitted,
  type LaneValue,
  type Numbers,
  reinterpreted,
} from "./lane-values.js";

/** Gives the real (0) or imaginary (1) part of an input, as `loadNumbers` does. */
export type Fetch = (index: number, part: number) => Numbers;

/** Their results need no rounding or wrapping. */
const EXACT: readonly string[] = [
  ...[
    "input",
    "constant",
    "stopGradient",
    "withRule",
    "where",
    "maximum",
    "minimum",
    "relu",
    "sign",
    "copysign",
    "fmod",
  ],
  ...["floor", "ceil", "trunc", "round", "bitwiseAnd", "bitwiseOr", "bitwiseXor", "shiftRight"],
];

function emitConstant(k: KernelBuilder, value: number, dtype: DType): LaneValue {
  if (dtype === "bool") return k.ints(Number(value !== 0));
  if (isHalf(dtype)) return k.constant(HALF[dtype].decode(HALF[dtype].encode(value)));
  if (isInexact(dtype)) return k.constant(dtype === "float32" ? Math.fround(value) : value);
  const whole = Number.isFinite(value) ? BigInt(Math.trunc(value)) : 0n;
  return k.ints(dtype === "uint8" ? BigInt.asUintN(8, whole) : BigInt.asIntN(bitsOf(dtype), whole));
}

function emitScalar(k: KernelBuilder, index: number, dtype: DType): LaneValue {
  // As a float32, a whole number would lose its low bits.
  if (k.laneBits === 32 && !isInexact(dtype) && dtype !== "bool") return k.int("scalars", index).toInts();
  return converted(k.number("scalars", index), k.dtype, dtype);
}

function emitCall(k: KernelBuilder, op: FunctionName, dtype: DType, args: readonly LaneValue[]): LaneValue {
  const [a, b] = args.map(asNumbers);
  if (op === "where") return choose(asMask(args[0]), b, asNumbers(args[2]));
  if (op === "not") return args[0] instanceof IntVector ? args[0].xor(1) : asMask(args[0]).not();
  if (op === "and" || op === "or" || op === "xor") {
    const [left, right] = args;
    return left instanceof IntVector && right instanceof IntVector ? left[op](right) : asMask(left)[op](asMask(right));
  }
  if (op === "equal" || op === "notEqual" || op === "less" || op === "lessEqual") return (a as Vector)[op](b as Vector);
  const { vector, ints } = FUNCTIONS[op];
  const floats = args.map((arg) => asFloats(arg, dtype));
  const site = { k, bits: bitsOf(dtype), third: floats[2] };
  if (ints && a instanceof IntVector) return converted(ints(a, b as IntVector, site), dtype, dtype);
  return converted((vector as NonNullable<Row["vector"]>)(floats[0], floats[1], site), k.dtype, dtype);
}

/** The value of a line, before it is rounded or wrapped to its dtype. `given` is the dtype of its first argument. */
function emitLine(k: KernelBuilder, line: Line, given: DType, args: readonly LaneValue[], fetch: Fetch): LaneValue {
  const { op, dtype, value, part } = line;
  switch (op) {
    case "input": {
      const loaded = fetch(value, part);
      return loaded instanceof Vector ? converted(loaded, k.dtype, dtype) : loaded;
    }
    case "scalar":
      return emitScalar(k, value, dtype);
    case "constant":
      return emitConstant(k, value, dtype);
    case "cast":
      return converted(args[0], given, dtype);
    case "bitcast":
      return reinterpreted(args[0] as Numbers, given, dtype);
    default:
      return emitCall(k, op, dtype, args);
  }
}

/** A choice between two floats by which is less is one instruction. */
function asExtremum(
  lines: readonly Line[],
  { op, args: [test, a, b] }: Line,
  values: readonly LaneValue[],
): Vector | null {
  const [, chosen, other] = values;
  if (op !== "where" || lines[test].op !== "less" || !(chosen instanceof Vector && other instanceof Vector))
    return null;
  const compared = `${lines[test].args}`;
  return compared === `${a},${b}` ? chosen.min(other) : compared === `${b},${a}` ? chosen.max(other) : null;
}

function isExact({ op, dtype }: Line, given: DType): boolean {
  if (op !== "cast") return EXACT.includes(op);
  if (isInexact(given) === isInexact(dtype)) return promote(given, dtype) === dtype;
  return isInexact(dtype) && bitsOf(given) < bitsOf(dtype);
}

/** A line's value, and the same before it was fitted to its dtype. */
interface Emitted {
  readonly value: LaneValue;
  readonly loose: LaneValue;
}

/** What becomes of outputs. A store rounds and wraps them itself. */
export type Use = "store" | "compute";

/** The outputs of a formula, each a list of its parts, with bools as 0 or 1. */
export type EmitOutputs = (fetch: Fetch, use?: Use) => Numbers[][];

/**
 * Emits the lines that depend only on scalars and on the inputs that `fixed` gives, and returns a function that
 * emits the rest: call it inside the loop. The kernel's lane type must be `laneTypeOf(formula)` or float64, and the launch passes the bare
 * numbers as `scalars`.
 */
export function stageFormula(
  k: KernelBuilder,
  { lines, results }: Formula,
  fixed: (index: number, part: number) => Numbers | undefined = () => undefined,
): EmitOutputs {
  const hoisted: (Emitted | undefined)[] = [];
  const isSteady = (line: number): boolean => hoisted[line] !== undefined || lines[line].op === "constant";
  const emit = (index: number, known: readonly (Emitted | undefined)[], fetch: Fetch): Emitted => {
    if (known[index]) return known[index];
    const line = lines[index];
    const given = lines[line.args[0] ?? index].dtype;
    const args = line.args.map((arg) => emit(arg, known, fetch).value);
    const loose = asExtremum(lines, line, args) ?? emitLine(k, line, given, args, fetch);
    return { loose, value: isExact(line, given) ? loose : fitted(loose, line.dtype) };
  };

  // Constants stay in the loop, where they take no register.
  for (const [index, { op, args, value, part }] of lines.entries()) {
    const input = op === "input" ? fixed(value, part) : undefined;
    const hoists = op === "input" ? input !== undefined : op !== "constant" && args.every(isSteady);
    if (hoists) hoisted[index] = emit(index, hoisted, () => input as Numbers);
  }
  return (fetch, use = "store") => {
    const known = hoisted.slice();
    for (const index of lines.keys()) known[index] = emit(index, known, fetch);
    const form = use === "store" ? "loose" : "value";
    return results.map((result) => result.lines.map((line) => asNumbers((known[line] as Emitted)[form])));
  };
}
