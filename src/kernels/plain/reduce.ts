import { sizeOf } from "../../core/shape.js";
import { coalesce, forEachPosition, isContiguous, type View } from "../../core/view.js";
import { makeRun, type Run, readRun, transformLines, writeRun } from "./runs.js";

/** The reductions that are primitives. */
export type Reduction = "sum" | "prod" | "max" | "min";

/** Short enough that the sum of a run of int32 is exact in a double. */
const RUN_LENGTH = 1024;

function fold(kind: Reduction, run: Float64Array, count: number): number {
  let result = run[0];
  if (kind === "sum") for (let i = 1; i < count; i++) result += run[i];
  else if (kind === "prod") for (let i = 1; i < count; i++) result *= run[i];
  else if (kind === "max") for (let i = 1; i < count; i++) result = Math.max(result, run[i]);
  else for (let i = 1; i < count; i++) result = Math.min(result, run[i]);
  return result;
}

function foldBig(kind: Reduction, run: BigInt64Array, count: number): bigint {
  let result = run[0];
  for (let i = 1; i < count; i++) {
    if (kind === "sum") result += run[i];
    else if (kind === "prod") result = BigInt.asIntN(64, result * run[i]);
    else if (kind === "max" ? run[i] > result : run[i] < result) result = run[i];
  }
  return result;
}

const foldRun = (kind: Reduction, run: Run, count: number): number | bigint =>
  run instanceof Float64Array ? fold(kind, run, count) : foldBig(kind, run, count);

let scratch: Float64Array | undefined;

/** Reduces all of a short contiguous view, as small programs do in their loops. Returns false for anything else. */
function reduceOneRun(kind: Reduction, x: View, output: View): boolean {
  const size = sizeOf(x.shape);
  if (size > RUN_LENGTH || output.dtype === "int64" || sizeOf(output.shape) > 1 || !isContiguous(x)) return false;
  scratch ??= new Float64Array(RUN_LENGTH);
  readRun(x, x.offset, 1, size, scratch);
  scratch[0] = fold(kind, scratch, size);
  writeRun(output, output.offset, 1, 1, scratch);
  return true;
}

/** Reduces a real view that is not empty, now. The output keeps the reduced axes; for a sum of integers it is int64. */
export function reducePlainly(kind: Reduction, axes: readonly number[], x: View, output: View): void {
  if (reduceOneRun(kind, x, output)) return;
  const reduced = coalesce(
    axes.map((axis) => x.shape[axis]),
    [axes.map((axis) => x.steps[axis])],
  );
  const length = reduced.shape.pop() as number;
  const step = reduced.steps[0].pop() as number;
  const run = makeRun(x.dtype, Math.min(length, RUN_LENGTH));
  // Each run is folded into this list of results, which is folded in turn when full: so errors grow slowly.
  const partials = makeRun(
    output.dtype,
    Math.min(sizeOf(reduced.shape) * Math.ceil(length / RUN_LENGTH), RUN_LENGTH) + 1,
  );
  const widen = output.dtype === "int64" ? BigInt : Number;
  const outgrowsDoubles = kind === "prod" && output.dtype === "int64";
  let filled = 0;
  const foldPartials = (): void => {
    partials[0] = foldRun(kind, partials, filled);
    filled = 1;
  };
  const foldLine = ([start]: readonly number[]): void => {
    for (let done = 0; done < length; done += RUN_LENGTH) {
      const count = Math.min(RUN_LENGTH, length - done);
      readRun(x, start + done * step, step, count, run);
      partials[filled++] = widen(
        foldRun(
          kind,
          outgrowsDoubles ? BigInt64Array.from(run.subarray(0, count) as Iterable<number>, BigInt) : run,
          count,
        ),
      );
      if (filled === partials.length) foldPartials();
    }
  };
  forEachPosition(output.shape, [x.steps, output.steps], [x.offset, output.offset], (starts) => {
    filled = 0;
    if (reduced.shape.length === 0) foldLine(starts);
    else forEachPosition(reduced.shape, reduced.steps, [starts[0]], foldLine);
    foldPartials();
    writeRun(output, starts[1], 1, 1, partials);
  });
}

/** Finds the first largest or smallest entry along an axis, now. A NaN wins over any number. */
export function argReducePlainly(kind: "max" | "min", axis: number, x: View, output: View): void {
  transformLines([x], [output], axis, ([line], [answer]) => {
    let best = 0;
    for (let i = 1; i < line.length && !Number.isNaN(line[best]); i++) {
      if (!(kind === "max" ? line[i] <= line[best] : line[i] >= line[best])) best = i;
    }
    answer[0] = best;
  });
}
