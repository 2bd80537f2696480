// Evaluates a formula in any dtypes, a line at a time over a run of elements, so that each loop stays simple.
import { DTYPES, type DType, isHalf, Kind } from "../../core/dtype.js";
import { HALF } from "../../core/half.js";
import { type Shape, sizeOf } from "../../core/shape.js";
import { allocateArray, Storage } from "../../core/storage.js";
import {
  broadcastSteps,
  coalesce,
  forEachPosition,
  isContiguous,
  partView,
  type View,
  wholeView,
} from "../../core/view.js";
import type { Formula, Line } from "../../formulas/formula.js";
import { FUNCTIONS, type FunctionName, type Row } from "../../formulas/functions.js";
import { type Run, readRun, writeRun } from "./runs.js";

const RUN_LENGTH = 512;
/** One run for each line, shared by all formulas: nothing is kept between calls. */
const doubles: Float64Array[] = [];
const bigints: BigInt64Array[] = [];

function runFor({ dtype }: Line, index: number): Run {
  doubles[index] ??= new Float64Array(RUN_LENGTH);
  if (dtype !== "int64") return doubles[index];
  bigints[index] ??= new BigInt64Array(RUN_LENGTH);
  return bigints[index];
}

type Pass = (count: number, scalars: readonly number[]) => void;

const toBigInt = (x: number): bigint => (Number.isFinite(x) ? BigInt(Math.trunc(x)) : 0n);

/** Makes doubles into values that the dtype can hold. */
function narrow(dtype: DType, y: Float64Array, count: number): void {
  if (dtype === "float32") for (let i = 0; i < count; i++) y[i] = Math.fround(y[i]);
  else if (dtype === "bool") for (let i = 0; i < count; i++) y[i] = y[i] === 0 ? 0 : 1;
  else if (dtype === "uint8") for (let i = 0; i < count; i++) y[i] &= 0xff;
  else if (isHalf(dtype)) {
    for (let i = 0; i < count; i++) y[i] = HALF[dtype].decode(HALF[dtype].encode(y[i]));
  } else if (dtype !== "float64") {
    const spareBits = 32 - 8 * DTYPES[dtype].itemsize;
    for (let i = 0; i < count; i++) y[i] = (y[i] << spareBits) >> spareBits;
  }
}

function int64Pass({ op, dtype, value }: Line, y: Run, [a, b = a, c = a]: readonly Run[]): Pass {
  const each =
    (compute: (i: number, scalars: readonly number[]) => number | bigint): Pass =>
    (count, scalars) => {
      for (let i = 0; i < count; i++) y[i] = compute(i, scalars);
    };
  if (op === "constant") return each(() => toBigInt(value));
  if (op === "scalar") return each((_, scalars) => toBigInt(scalars[value]));
  if (op === "cast" && dtype === "int64") return each((i) => toBigInt(a[i] as number));
  if (op === "cast" && DTYPES[dtype].kind === Kind.integer) {
    return each((i) => Number(BigInt.asIntN(32, a[i] as bigint)));
  }
  if (op === "cast") return each((i) => Number(a[i]));
  const big = FUNCTIONS[op as FunctionName].big as NonNullable<Row["big"]>;
  const convert = dtype === "int64" ? BigInt : Number;
  return each((i) => convert(big(a[i] as bigint, b[i] as bigint, c[i] as bigint)));
}

function doublePass({ op, dtype, value }: Line, y: Float64Array, [a, b = a, c = a]: readonly Float64Array[]): Pass {
  if (op === "constant" || op === "scalar") {
    return (count, scalars) => {
      const filler = op === "scalar" ? scalars[value] : value;
      for (let i = 0; i < count; i++) y[i] = filler;
    };
  }
  const row: Row = FUNCTIONS[op === "cast" ? "stopGradient" : (op as FunctionName)];
  const compute = (DTYPES[dtype].kind === Kind.integer && row.whole) || row.plain;
  // A call for each element costs several times what these do.
  const inline = compute === row.plain ? op : null;
  return (count) => {
    if (inline === "add") for (let i = 0; i < count; i++) y[i] = a[i] + b[i];
    else if (inline === "sub") for (let i = 0; i < count; i++) y[i] = a[i] - b[i];
    else if (inline === "mul") for (let i = 0; i < count; i++) y[i] = a[i] * b[i];
    else if (inline === "div") for (let i = 0; i < count; i++) y[i] = a[i] / b[i];
    else if (inline === "cast") for (let i = 0; i < count; i++) y[i] = a[i];
    else if (inline === "where") for (let i = 0; i < count; i++) y[i] = a[i] ? b[i] : c[i];
    else for (let i = 0; i < count; i++) y[i] = compute(a[i], b[i], c[i]);
  };
}

/** Stores as one dtype, and reads the same bytes as the other. */
function bitcastPass(from: DType, to: DType, x: Run, y: Run): Pass {
  const array = allocateArray(from, RUN_LENGTH);
  const source = wholeView(new Storage(from, RUN_LENGTH, array), [RUN_LENGTH]);
  const target = wholeView(
    new Storage(to, RUN_LENGTH, new DTYPES[to].Array(array.buffer, array.byteOffset, RUN_LENGTH)),
    [RUN_LENGTH],
  );
  return (count) => {
    writeRun(source, 0, 1, count, x);
    readRun(target, 0, 1, count, y);
  };
}

function passFor(line: Line, given: DType | undefined, y: Run, args: readonly Run[]): Pass {
  if (line.op === "bitcast") return bitcastPass(given as DType, line.dtype, args[0], y);
  const isBig = [y, ...args].some((run) => run instanceof BigInt64Array);
  return isBig ? int64Pass(line, y, args) : doublePass(line, y as Float64Array, args as Float64Array[]);
}

/** A formula made ready: the runs that each operand's parts go to or come from, and the passes between. */
interface Evaluator {
  readonly loads: readonly { readonly index: number; readonly part: number; readonly run: Run }[];
  readonly stores: Evaluator["loads"];
  readonly compute: Pass;
}

function makeEvaluator({ lines, results }: Formula): Evaluator {
  const runs = lines.map(runFor);
  const work = lines.flatMap((line, i) => {
    if (line.op === "input") return [];
    const [y, args] = [runs[i], line.args.map((arg) => runs[arg])];
    const pass = passFor(line, lines[line.args[0]]?.dtype, y, args);
    return [{ pass, dtype: line.dtype, y: y as Float64Array }];
  });
  return {
    loads: lines.flatMap(({ op, value, part }, i) => (op === "input" ? [{ index: value, part, run: runs[i] }] : [])),
    stores: results.flatMap((result, index) => result.lines.map((line, part) => ({ index, part, run: runs[line] }))),
    compute(count, scalars) {
      for (let i = 0; i < work.length; i++) {
        const { pass, dtype, y } = work[i];
        pass(count, scalars);
        if (dtype !== "int64") narrow(dtype, y, count);
      }
    },
  };
}

const evaluators = new WeakMap<Formula, Evaluator>();

/** The step of a view that, broadcast to a shape of `size` elements, is one run of them; else `null`. */
function runStepOf(view: View, shape: Shape, size: number): number | null {
  const own = view.shape === shape ? size : sizeOf(view.shape);
  if (own === 1) return 0;
  if (own !== size) return null;
  return view.steps.length === 1 ? view.steps[0] : isContiguous(view) ? 1 : null;
}

/** Reads a view, broadcast to a shape, from an axis on and into a run from `next` on. Returns where that ends. */
function readBroadcast(x: View, shape: Shape, axis: number, start: number, run: Run, next: number): number {
  const own = axis - shape.length + x.shape.length;
  const step = own < 0 || x.shape[own] === 1 ? 0 : x.steps[own];
  if (axis === shape.length - 1) {
    readRun(x, start, step, shape[axis], run, next);
    return next + shape[axis];
  }
  let end = next;
  for (let i = 0; i < shape[axis]; i++) end = readBroadcast(x, shape, axis + 1, start + i * step, run, end);
  return end;
}

/** Computes a formula whose outputs are each one short run, as those of tiny tensors are. Returns false if not. */
function mapOneRun(
  { loads, stores, compute }: Evaluator,
  scalars: readonly number[],
  inputs: readonly View[],
  outputs: readonly View[],
): boolean {
  const { shape } = outputs[0];
  const size = sizeOf(shape);
  if (size > RUN_LENGTH) return false;
  for (let i = 0; i < outputs.length; i++) if (runStepOf(outputs[i], shape, size) === null) return false;
  for (let i = 0; i < loads.length; i++) {
    const { index, part, run } = loads[i];
    const x = partView(inputs[index], part);
    const step = runStepOf(x, shape, size);
    if (step === null) readBroadcast(x, shape, 0, x.offset, run, 0);
    else readRun(x, x.offset, step, size, run);
  }
  compute(size, scalars);
  for (let i = 0; i < stores.length; i++) {
    const { index, part, run } = stores[i];
    const y = outputs[index];
    const { width } = DTYPES[y.dtype];
    writeRun(y, y.offset * width + part, (runStepOf(y, shape, size) as number) * width, size, run);
  }
  return true;
}

/** Computes a formula now. The inputs broadcast to the shape that the outputs share. */
export function mapPlainly(
  formula: Formula,
  scalars: readonly number[],
  inputs: readonly View[],
  outputs: readonly View[],
): void {
  let evaluator = evaluators.get(formula);
  if (!evaluator) {
    evaluator = makeEvaluator(formula);
    evaluators.set(formula, evaluator);
  }
  if (mapOneRun(evaluator, scalars, inputs, outputs)) return;
  const { loads, stores, compute } = evaluator;
  const { shape } = outputs[0];
  const views = [
    ...loads.map((x) => partView(inputs[x.index], x.part)),
    ...stores.map((y) => partView(outputs[y.index], y.part)),
  ];
  const runs = [...loads, ...stores].map(({ run }) => run);
  const walk = coalesce(
    shape,
    views.map((view) => broadcastSteps(view, shape)),
  );
  // Runs follow the last axis, unless it is so short that the longest one is better.
  const last = walk.shape.length - 1;
  const axis = walk.shape[last] >= 16 ? last : walk.shape.lastIndexOf(Math.max(...walk.shape));
  const length = walk.shape[axis];
  const steps = walk.steps.map((own) => own[axis]);
  forEachPosition(
    walk.shape.with(axis, 1),
    walk.steps,
    views.map((view) => view.offset),
    (starts) => {
      for (let done = 0; done < length; done += RUN_LENGTH) {
        const count = Math.min(RUN_LENGTH, length - done);
        for (let i = 0; i < loads.length; i++) readRun(views[i], starts[i] + done * steps[i], steps[i], count, runs[i]);
        compute(count, scalars);
        for (let i = loads.length; i < views.length; i++) {
          writeRun(views[i], starts[i] + done * steps[i], steps[i], count, runs[i]);
        }
      }
    },
  );
}
