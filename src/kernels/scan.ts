// Running sums and their kin. Each line is walked in order, in float64 or int64, so that the result does not depend on
// the engine or the layout. Lines that lie side by side share a vector.
import { DTYPES, type DType, isComplex, isHalf, isInexact, realOf } from "../core/dtype.js";
import { sizeOf } from "../core/shape.js";
import type { View } from "../core/view.js";
import { kernelFor } from "../engines/kernel-cache.js";
import { launch, temporary } from "../engines/launch.js";
import { logaddexp } from "../formulas/vector/logarithm.js";
import type { KernelBuilder } from "../language/builder.js";
import { storedAs } from "../language/ir.js";
import type { IntLike, IntVector, Pointer, Vector } from "../language/values.js";
import { contiguousView, copyKernel } from "./map.js";
import { loadFloats, loadInts, sweep } from "./stream/sweep.js";
import { TILE_ELEMENTS, tilingOf, WalkTile } from "./stream/tiles.js";

/** What is carried along. A `recurrence` has two inputs, and each result is the first times the last, plus the second. */
export type ScanKind = "sum" | "prod" | "max" | "min" | "logsumexp" | "recurrence";

/** How to scan. */
export interface Scan {
  readonly kind: ScanKind;
  readonly axis: number;
  /** Whether it starts from the end of the axis. */
  readonly backward: boolean;
}

/** A real number, or the two parts of a complex one. */
type Parts = readonly Vector[];

/** Sets up the variables of one line, and gives what takes each element in and gives each result. */
type FloatScan = (k: KernelBuilder, width: number) => (inputs: readonly Parts[]) => Parts;

const times = ([a, b]: Parts, [c, d]: Parts): Parts =>
  b ? [a.mul(c).sub(b.mul(d)), a.mul(d).add(b.mul(c))] : [a.mul(c)];

/** A scan that carries only its last result. */
const folding =
  (start: number, step: (last: Parts, inputs: readonly Parts[]) => Parts): FloatScan =>
  (k, width) => {
    const last = [start, 0].slice(0, width).map((value) => k.constant(value).variable());
    return (inputs) => {
      for (const [part, value] of step(last, inputs).entries()) last[part].set(value);
      return last;
    };
  };

/** Each addition's rounding error is carried along, so that a long sum does not drift. */
const compensatedSum: FloatScan = (k, width) => {
  const state = Array.from({ length: width }, () => [k.constant(0).variable(), k.constant(0).variable()]);
  return ([terms]) =>
    state.map(([sum, lost], part) => {
      const next = sum.add(terms[part]);
      const gained = next.sub(sum);
      lost.set(lost.add(sum.sub(next.sub(gained)).add(terms[part].sub(gained))));
      sum.set(next);
      return lost.isNaN().select(sum, sum.add(lost));
    });
};

const FLOAT_SCANS: Record<ScanKind, FloatScan> = {
  sum: compensatedSum,
  prod: folding(1, (last, [x]) => times(last, x)),
  max: folding(-Infinity, ([last], [[x]]) => [last.greater(x).or(last.isNaN()).select(last, x)]),
  min: folding(Infinity, ([last], [[x]]) => [last.less(x).or(last.isNaN()).select(last, x)]),
  logsumexp: folding(-Infinity, ([last], [[x]]) => [logaddexp(last, x)]),
  recurrence: folding(0, (last, [factor, term]) => times(last, factor).map((value, part) => value.add(term[part]))),
};

const INTEGER_SCANS: Partial<Record<ScanKind, [start: bigint, method: "add" | "mul" | "max" | "min"]>> = {
  sum: [0n, "add"],
  prod: [1n, "mul"],
  max: [-(2n ** 63n), "max"],
  min: [2n ** 63n - 1n, "min"],
};

/** With fewer lines side by side than this, each is walked on its own. */
const LEAST_ABREAST = 4;
/** Whole cache lines, and few enough columns that they stay in registers. */
const ABREAST_VECTORS = 4;
const TILE_COLUMNS = 128;

/** Sets up one vector of lines, and gives what does one step at the pointers, of which the last is the output's. */
function lineScanner(
  k: KernelBuilder,
  kind: ScanKind,
  dtype: DType,
  count?: IntLike,
): (pointers: readonly Pointer[]) => void {
  const integers = isInexact(dtype) ? undefined : INTEGER_SCANS[kind];
  if (integers) {
    const last: IntVector = k.ints(integers[0]).variable();
    return ([x, y]) => {
      last.set(last[integers[1]](loadInts(x, count)));
      y.store(last, count);
    };
  }
  const parts = isComplex(dtype) ? [0, 1] : [0];
  const step = FLOAT_SCANS[kind](k, parts.length);
  return (pointers) => {
    const results = step(pointers.slice(0, -1).map((x) => parts.map((part) => loadFloats(x.at(part), count))));
    for (const part of parts) pointers[pointers.length - 1].at(part).store(results[part], count);
  };
}

function buildScan(k: KernelBuilder, kind: ScanKind, dtypes: readonly DType[], isAbreast: boolean): void {
  const tile = new WalkTile(k, 2);
  const origins = dtypes.map((dtype, i) => {
    const stored = storedAs(realOf(dtype));
    return i < dtypes.length - 1 ? k.input("inputs", stored, i) : k.output("output", stored);
  });
  const end = tile.firstColumn.add(tile.columns);
  k.for(tile.firstRow, tile.firstRow.add(tile.rows), 1, (group) => {
    const first = group.mul(k.int("groupStep")).add(k.int("first"));
    const walk = (column: IntLike, vectors: number, count?: IntLike): void => {
      const pointers = origins.map((origin) => origin.at(first).at(column).variable());
      const scanners = Array.from({ length: vectors }, () => lineScanner(k, kind, dtypes[0], count));
      const step = k.int("step");
      k.for(0, k.int("length"), 1, () => {
        k.interleave(vectors, (way) => scanners[way](pointers.map((pointer) => pointer.at(way * k.lanes))));
        for (const pointer of pointers) pointer.advance(step);
      });
    };
    if (!isAbreast) return k.for(tile.firstColumn, end, 1, (column) => walk(column.mul(DTYPES[dtypes[0]].width), 1, 1));
    const column = tile.firstColumn.variable();
    const vectors = kind === "logsumexp" ? 1 : ABREAST_VECTORS;
    k.while(column.lessEqual(end.sub(vectors * k.lanes)), () => {
      walk(column, vectors);
      column.set(column.add(vectors * k.lanes));
    });
    sweep(k, end, 1, (span) => walk(span.start, 1, span.count), column);
  });
}

/**
 * Scans inputs of one shape and dtype into a row-major output. Its dtype is theirs, or int64 for integers and bools.
 * Complex numbers have sums, products and recurrences, and integers all but the last two kinds.
 */
export function scanKernel({ kind, axis, backward }: Scan, given: readonly View[], output: View): void {
  const { shape, dtype } = output;
  const size = sizeOf(shape);
  if (size === 0) return;
  const [length, inner] = [shape[axis], sizeOf(shape.slice(axis + 1))];
  const isAbreast = inner >= LEAST_ABREAST && !isComplex(dtype);
  if (isHalf(dtype) && !isAbreast) {
    // Converting whole vectors takes a fraction of the time.
    const wide = given.map(() => temporary("float64", shape));
    for (const [i, x] of given.entries()) copyKernel(x, wide[i]);
    scanKernel({ kind, axis, backward }, wide, wide[0]);
    copyKernel(wide[0], output);
    return;
  }
  const inputs = given.map(contiguousView);
  const dtypes = [...inputs, output].map((view) => view.dtype);
  const kernel = kernelFor("scan", "float64", `${kind} ${dtypes} ${isAbreast}`, (k) =>
    buildScan(k, kind, dtypes, isAbreast),
  );
  const columns = Math.min(inner, TILE_COLUMNS * Math.ceil(TILE_ELEMENTS / (TILE_COLUMNS * length)));
  const groups = { shape: [size / (length * inner), inner], steps: [] };
  const tiling = tilingOf(groups, [], columns, Math.ceil(TILE_ELEMENTS / (columns * length)));
  const step = inner * DTYPES[dtype].width;
  const walk = {
    length,
    groupStep: length * step,
    first: backward ? (length - 1) * step : 0,
    step: backward ? -step : step,
  };
  launch(kernel, tiling.blocks, 16 * size, tiling, walk, { inputs, output });
}
