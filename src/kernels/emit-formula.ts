import type { DType } from "../core/dtype.js";
import type { Formula, Line } from "../formulas/formula.js";
import { FUNCTIONS, type FunctionName, type Row } from "../formulas/functions.js";
import type { KernelBuilder } from "../language/builder.js";
import { Mask, type Vector } from "../language/values.js";

/** Gives the real (0) or imaginary (1) part of an input, converted to the lane type. A bool is 0 or 1. */
export type Fetch = (index: number, part: number) => Vector;

type Lanes = Vector | Mask;

/** These give one of their arguments or a small whole number, so that the result needs no rounding or wrapping. */
const SELECTIONS = [
  "input",
  "hold",
  "withRule",
  "where",
  "maximum",
  "minimum",
  "relu",
  "sign",
  "floor",
  "ceil",
  "trunc",
  "round",
];

const asVector = (value: Lanes): Vector => (value instanceof Mask ? value.select(1, 0) : value);

function roundToFloat32(x: Vector): Vector {
  const size = x.abs();
  // Adding this pushes all but 24 bits off the end.
  const ballast = x.constant(2 ** 29).scaleByPowerOfTwo(
    size
      .max(2 ** -126)
      .min(2 ** 128)
      .exponent(),
  );
  const rounded = size.add(ballast).sub(ballast);
  return rounded
    .greaterEqual(2 ** 128)
    .select(Infinity, rounded)
    .copySign(x);
}

/** Drops the fraction and wraps round, as a store into an integer array does. */
function wrap(x: Vector, dtype: DType): Vector {
  const whole = x.trunc();
  const modulus = dtype === "uint8" ? 2 ** 8 : 2 ** 32;
  const rest = whole
    .mul(1 / modulus)
    .floor()
    .negMulAdd(modulus, whole);
  return rest.less(2 ** 31).select(rest, rest.isNaN().select(0, rest.sub(modulus)));
}

function applyFunction(k: KernelBuilder, op: FunctionName, args: readonly Lanes[]): Lanes {
  const [first, second] = args as Mask[];
  if (op === "and" || op === "or" || op === "xor") return first[op](second);
  if (op === "not") return first.not();
  if (op === "where") return first.select(asVector(args[1]), asVector(args[2]));
  const [a, b] = args.map(asVector);
  if (op === "equal" || op === "notEqual" || op === "less" || op === "lessEqual") return a[op](b);
  return (FUNCTIONS[op].vector as NonNullable<Row["vector"]>)(a, b, k);
}

function emitLine(k: KernelBuilder, { op, dtype, value, part }: Line, args: readonly Lanes[], fetch: Fetch): Lanes {
  let result: Lanes;
  if (op === "input") result = fetch(value, part);
  else if (op === "scalar") result = k.number("scalars", value);
  else if (op === "constant") result = k.constant(dtype === "float32" ? Math.fround(value) : value);
  else if (op === "cast") result = asVector(args[0]);
  else result = applyFunction(k, op, args);

  if (result instanceof Mask) return result;
  if (dtype === "bool") return result.notEqual(0);
  if (dtype === k.dtype || SELECTIONS.includes(op) || args[0] instanceof Mask) return result;
  if (dtype !== "float32") return wrap(result, dtype);
  return op === "constant" ? result : roundToFloat32(result);
}

/**
 * Emits the lines that depend only on scalars and on the inputs that `fixed` gives, and returns a function that
 * emits the rest: call it inside the loop. That gives the parts of each output, with bools as 0 or 1. The kernel's
 * lane type must be `laneTypeOf(formula)` or float64, and the launch passes the bare numbers as `scalars`.
 */
export function stageFormula(
  k: KernelBuilder,
  { lines, results }: Formula,
  fixed: (index: number, part: number) => Vector | undefined = () => undefined,
): (fetch: Fetch) => Vector[][] {
  const hoisted: (Lanes | undefined)[] = [];
  const isSteady = (line: number): boolean => hoisted[line] !== undefined || lines[line].op === "constant";
  const emit = (index: number, known: readonly (Lanes | undefined)[], fetch: Fetch): Lanes =>
    known[index] ??
    emitLine(
      k,
      lines[index],
      lines[index].args.map((arg) => emit(arg, known, fetch)),
      fetch,
    );

  // Constants stay in the loop, where they take no register.
  for (const [index, { op, args, value, part }] of lines.entries()) {
    const input = op === "input" ? fixed(value, part) : undefined;
    const hoists = op === "input" ? input !== undefined : op !== "constant" && args.every(isSteady);
    if (hoists) hoisted[index] = emit(index, hoisted, () => input as Vector);
  }
  return (fetch) => {
    const known = hoisted.slice();
    for (const index of lines.keys()) known[index] = emit(index, known, fetch);
    return results.map((result) => result.lines.map((line) => asVector(known[line] as Lanes)));
  };
}
