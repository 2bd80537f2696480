// The one FFT kernel. It gives each lane a line of its own, so the arithmetic never crosses lanes: it reads a group
// of lines into local memory, transforms them there in place, and writes the frequencies out in order.
import { complexOf, DTYPES, type LaneType, realOf } from "../../../core/dtype.js";
import { range, sizeOf } from "../../../core/shape.js";
import { coalesce, type View, type Walk } from "../../../core/view.js";
import { kernelFor } from "../../../engines/kernel-cache.js";
import { launch } from "../../../engines/launch.js";
import type { KernelBuilder } from "../../../language/builder.js";
import type { Int, Pointer } from "../../../language/values.js";
import { type Layout, type Lines, readLines, writeLines } from "./access.js";
import { butterfly, type Point, times } from "./butterflies.js";
import { placesTable, rootsTable } from "./tables.js";

/** target[k] = scale × Σ source[j] exp(sign × 2πi jk / length), along the last axis. */
export interface Transform {
  readonly length: number;
  /** -1 for the forward direction, 1 for the inverse. */
  readonly sign: number;
  readonly scale: number;
}

/** All that the code of a kernel depends on. The source comes first in each list, then the target. */
interface Variant {
  readonly radices: readonly number[];
  /** The batch axes, apart from the one that lanes run along. */
  readonly outerAxes: number;
  readonly layouts: readonly Layout[];
  readonly widths: readonly number[];
}

/** A block holds whole groups of lines, and about this many elements if lines are short. */
const BLOCK_ELEMENTS = 4096;
/** An axis with fewer lines than this would leave too many lanes idle to be worth its good layout. */
const FEWEST_ADJACENT_LINES = 6;

const loadPoint = (k: KernelBuilder, place: Pointer): Point => ({ re: place.load(), im: place.at(k.lanes).load() });

function storePoint(k: KernelBuilder, place: Pointer, { re, im }: Point): void {
  place.store(re);
  place.at(k.lanes).store(im);
}

/** Decimation in frequency: turns each stretch of `span` points into `radix` shorter ones that remain to be done. */
function emitPass(k: KernelBuilder, radix: number, span: Int): void {
  const pointSize = 2 * k.lanes;
  const gap = span.div(radix).mul(pointSize);
  const rootStep = k.int("length").div(span).mul(2);
  const emitButterfly = (first: Pointer, rootOffset?: Int): void => {
    const place = first.variable();
    const points = range(radix).map((j) => {
      if (j > 0) place.advance(gap);
      return loadPoint(k, place);
    });
    const root = k.input("roots").variable();
    place.set(first);
    for (const [j, point] of butterfly(points).entries()) {
      if (j > 0) place.advance(gap);
      if (j > 0 && rootOffset) root.advance(rootOffset);
      storePoint(k, place, j > 0 && rootOffset ? times(point, root.loadSplat(), root.at(1).loadSplat()) : point);
    }
  };
  k.for(0, k.int("length").mul(pointSize), span.mul(pointSize), (start) => {
    const stretch = k.local("points").at(start);
    const rootOffset = k.counter(0);
    emitButterfly(stretch);
    k.for(pointSize, gap, pointSize, (offset) => {
      rootOffset.set(rootOffset.add(rootStep));
      emitButterfly(stretch.at(offset), rootOffset);
    });
  });
}

/** The inverse transform is the forward one between two conjugations. */
function emitGroup(k: KernelBuilder, radices: readonly number[], linesOf: (side: number) => Lines): void {
  const pointAt = (index: Int): Pointer => k.local("points").at(index.mul(2 * k.lanes));
  const zero = k.constant(0);
  const conjugation = k.number("conjugation");
  readLines(k, linesOf(0), (j, [re, im]) => storePoint(k, pointAt(j), { re, im: im?.mul(conjugation) ?? zero }));
  k.for(k.int("lengths", 0), k.int("length"), 1, (j) => storePoint(k, pointAt(j), { re: zero, im: zero }));

  const span = k.int("length").variable();
  for (const radix of radices) {
    const remainder = span.mod(radix).variable();
    k.while(remainder.equal(0), () => {
      emitPass(k, radix, span);
      span.set(span.div(radix));
      remainder.set(span.mod(radix));
    });
  }

  const scales = [k.number("scale"), k.number("scale").mul(k.number("conjugation"))];
  writeLines(k, linesOf(1), (frequency) => {
    const { re, im } = loadPoint(k, pointAt(k.input("places", "int32").at(frequency).loadInt()));
    // Adding 0 turns the -0 that conjugation leaves into 0, which keeps the angle of a negative real at π.
    return [re.mul(scales[0]), im.mulAdd(scales[1], 0)];
  });
}

function emitKernel(k: KernelBuilder, { radices, outerAxes, layouts, widths }: Variant): void {
  const starts = [k.input("source").variable(), k.output("target").variable()];
  let rest = k.block().div(k.int("runs"));
  for (let axis = outerAxes - 1; axis >= 0; axis--) {
    const index = rest.mod(k.int("outerShape", axis));
    for (const [side, start] of starts.entries()) start.advance(index.mul(k.int("outerSteps", 2 * axis + side)));
    rest = rest.div(k.int("outerShape", axis));
  }
  const first = k.block().mod(k.int("runs")).mul(k.int("linesInRun"));
  const end = first.add(k.int("linesInRun")).min(k.int("lines"));
  k.for(first, end, k.lanes, (line) =>
    emitGroup(k, radices, (side) => ({
      layout: layouts[side],
      width: widths[side],
      start: starts[side].at(line.mul(k.int("lineSteps", side))),
      lineStep: k.int("lineSteps", side),
      elementStep: k.int("elementSteps", side),
      length: k.int("lengths", side),
      count: end.sub(line).min(k.lanes),
    })),
  );
}

/** The batch axis to spread over the lanes: one whose lines are adjacent in memory, else the longest. */
function laneAxisOf({ shape, steps }: Walk): number {
  const adjacent = shape.findIndex((size, axis) => size >= FEWEST_ADJACENT_LINES && steps.some((s) => s[axis] === 1));
  return adjacent >= 0 ? adjacent : shape.lastIndexOf(Math.max(...shape));
}

/** Transforms lines that fit in local memory, in passes with these radices. The target may be the source itself. */
export function transformDirectly(source: View, target: View, transform: Transform, radices: number[]): void {
  const { length, sign, scale } = transform;
  const sides = [source, target];
  const last = source.shape.length - 1;
  const batch = coalesce(source.shape.slice(0, last), [source.steps, target.steps]);
  const laneAxis = laneAxisOf(batch);
  const outerAxes = range(batch.shape.length).filter((axis) => axis !== laneAxis);
  const widths = sides.map(({ dtype }) => DTYPES[dtype].width);
  const floatSteps = (axis: number): number[] => widths.map((width, side) => width * batch.steps[side][axis]);
  const layouts = sides.map(({ steps }, side): Layout => {
    if (batch.steps[side][laneAxis] === 1) return "across";
    return steps[last] === 1 ? "along" : "scattered";
  });
  const variant: Variant = { radices: [...new Set(radices)], outerAxes: outerAxes.length, layouts, widths };
  const dtype = realOf(target.dtype) as LaneType;
  const kernel = kernelFor("fft", dtype, Object.values(variant).join(" "), (k) => emitKernel(k, variant));

  const lines = batch.shape[laneAxis];
  const linesInRun = kernel.lanes * Math.ceil(BLOCK_ELEMENTS / (kernel.lanes * length));
  const runs = Math.ceil(lines / linesInRun);
  const outerShape = outerAxes.map((axis) => batch.shape[axis]);
  launch(kernel, runs * sizeOf(outerShape), 8 * sizeOf(batch.shape) * length * (1 + radices.length), {
    source,
    target,
    roots: rootsTable(complexOf(dtype), length),
    places: placesTable(length, radices),
    points: 2 * kernel.lanes * length,
    length,
    lengths: sides.map(({ shape }) => shape[last]),
    conjugation: -sign,
    scale,
    lines,
    linesInRun,
    runs,
    outerShape,
    outerSteps: outerAxes.flatMap(floatSteps),
    lineSteps: floatSteps(laneAxis),
    elementSteps: sides.map(({ steps }, side) => widths[side] * steps[last]),
  });
}
