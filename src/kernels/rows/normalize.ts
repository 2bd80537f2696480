// The norms of neural networks. Each row of [segments, rows, columns] is normalized over its segments and columns:
// layer norm has one segment, and for batch norm the rows are the channels.
import { sizeOf } from "../../core/shape.js";
import { relayout, type View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { type Arguments, launch, temporary } from "../../engines/launch.js";
import type { KernelBuilder } from "../../language/builder.js";
import { type Stored, storedAs } from "../../language/ir.js";
import type { Int, Pointer, Vector } from "../../language/values.js";
import { contiguousView } from "../map.js";
import { reduceKernel } from "../reduce.js";
import { type Span, sweep, waysFor } from "../stream/sweep.js";
import { eachRow, laneTypeFor, rowBlocks, sumRow } from "./rows.js";

/** What a norm does. */
export interface Normalization {
  readonly eps: number;
  /** Whether the mean is taken off first; RMS norm does not. */
  readonly centers: boolean;
  /** What the weight and the bias have one entry for. */
  readonly affinePer: "column" | "row";
  readonly hasWeight: boolean;
  readonly hasBias: boolean;
}

/** Partial gradients of a weight are kept for each block, so blocks must not be thin. */
const LEAST_GRADIENT_ROWS = 32;

/** The row that a kernel is at. */
class Row {
  constructor(
    private readonly k: KernelBuilder,
    private readonly norm: Normalization,
    readonly index: Int,
    private readonly start: Int,
    private readonly columns: Int,
  ) {}

  private eachSegment(matrices: readonly Pointer[], body: (rows: Pointer[]) => void): void {
    const { k } = this;
    k.for(0, k.int("segments"), 1, (segment) => {
      const offset = segment.mul(k.int("rows")).mul(this.columns).add(this.start);
      body(matrices.map((matrix) => matrix.at(offset)));
    });
  }

  /** The means of some terms of the matrices' entries. */
  means(
    matrices: readonly Pointer[],
    count: number,
    terms: (values: Vector[], span: Span) => readonly Vector[],
  ): Vector[] {
    const totals = Array.from({ length: count }, () => this.k.constant(0).variable());
    this.eachSegment(matrices, (rows) => {
      const sums = sumRow(this.k, this.columns, 6 * count, count, (span) =>
        terms(
          rows.map((row) => span.load(row)),
          span,
        ),
      );
      for (const [i, sum] of sums.entries()) totals[i].set(totals[i].add(sum));
    });
    return totals.map((total) => total.div(this.k.number("count")));
  }

  /** Writes a function of the matrices' entries. */
  write(target: Pointer, matrices: readonly Pointer[], compute: (values: Vector[], span: Span) => Vector): void {
    this.eachSegment([target, ...matrices], ([to, ...rows]) =>
      sweep(this.k, this.columns, waysFor(this.k.target, 12), (span) =>
        span.store(
          to,
          compute(
            rows.map((row) => span.load(row)),
            span,
          ),
        ),
      ),
    );
  }

  /** A reader of the weight or the bias. */
  affine(name: "weight" | "bias"): (span: Span) => Vector {
    if (!(name === "weight" ? this.norm.hasWeight : this.norm.hasBias)) {
      return () => this.k.constant(name === "weight" ? 1 : -0);
    }
    const entries = this.k.input(name);
    if (this.norm.affinePer === "column") return (span) => span.load(entries);
    const value = entries.at(this.index).loadSplat();
    return () => value;
  }
}

/** The mean, and the scale and shift that normalize the deviations from it. With `unit`, the sums are taken in units of it. */
function statisticsOf(k: KernelBuilder, norm: Normalization, x: Pointer, row: Row, unit?: number): Vector[] {
  const inUnits = (value: Vector): Vector => (unit ? value.mul(1 / unit) : value);
  const mean = norm.centers ? row.means([x], 1, (values) => values.map(inUnits))[0] : k.constant(0);
  // The mean of the deviations makes up for the rounding of the mean, which matters far from 0.
  const [square, drift] = row.means([x], 2, ([value]) => {
    const deviation = inUnits(value).sub(mean);
    return [deviation.mul(deviation), deviation];
  });
  const correction = norm.centers ? drift : k.constant(0);
  const variance = k.constant(0).max(correction.negMulAdd(correction, square));
  const scale = k.constant(1).div(variance.add(inUnits(inUnits(k.number("eps")))).sqrt());
  return [unit ? mean.mul(unit) : mean, inUnits(scale), correction.mul(scale).neg(), square];
}

function buildForward(k: KernelBuilder, norm: Normalization, stored: Stored, row: Row): void {
  const x = k.input("x", stored);
  const [mean, scale, shift, square] = statisticsOf(k, norm, x, row).map((value) => value.variable());
  k.if(square.less(Infinity).not().any(), () => {
    const again = statisticsOf(k, norm, x, row, k.dtype === "float32" ? 2 ** 80 : 2 ** 530);
    for (const [i, value] of [mean, scale, shift].entries()) value.set(again[i]);
  });
  const weight = row.affine("weight");
  const bias = row.affine("bias");
  row.write(k.output("y", stored), [x], ([value], span) =>
    value.sub(mean).mulAdd(scale, shift).mulAdd(weight(span), bias(span)),
  );
  const saved = k.output("statistics").at(row.index.mul(3));
  for (const [i, value] of [mean, scale, shift].entries()) saved.at(i).store(value, 1);
}

function buildBackward(
  k: KernelBuilder,
  norm: Normalization,
  stored: Stored,
  row: Row,
  sums: readonly Pointer[] | null,
): void {
  const saved = k.input("statistics").at(row.index.mul(3));
  const matrices = [k.input("x", stored), k.input("dy", stored)];
  const [mean, scale, shift] = [0, 1, 2].map((i) => saved.at(i).loadSplat());
  const normalized = (x: Vector): Vector => x.sub(mean).mulAdd(scale, shift);
  const weight = row.affine("weight");
  const isPerRow = norm.affinePer === "row";
  const [slope, level] = row.means(matrices, 2, ([x, dy], span) => {
    const terms = [dy.mul(normalized(x)), dy];
    if (isPerRow) return terms;
    for (const [i, sum] of sums?.entries() ?? []) {
      const place = sum.at(span.start).at(span.ahead);
      place.store(place.load().add(span.padded(terms[i], 0)));
    }
    return terms.map((term) => term.mul(weight(span)));
  });
  if (isPerRow) {
    for (const [i, sum] of sums?.entries() ?? []) sum.at(row.index).store([slope, level][i].mul(k.number("count")), 1);
  }
  row.write(k.output("dx", stored), matrices, ([x, dy], span) => {
    const own = isPerRow ? dy : dy.mul(weight(span));
    const slopeless = normalized(x)
      .negMulAdd(slope, norm.centers ? own.sub(level) : own)
      .mul(scale);
    return isPerRow ? slopeless.mul(weight(span)) : slopeless;
  });
}

const variantOf = ({ centers, affinePer, hasWeight, hasBias }: Normalization): string =>
  `${centers} ${affinePer} ${hasWeight} ${hasBias}`;

function argumentsOf(norm: Normalization, [x, ...affine]: readonly View[]): Arguments {
  const [weight, bias] = [affine[0], affine.at(-1)].map((view) => view && contiguousView(view));
  return { x: contiguousView(x), weight, bias, eps: norm.eps, segments: x.shape[0], count: x.shape[0] * x.shape[2] };
}

/**
 * The inputs are x, then the weight and the bias if there are any. `statistics` gets three numbers for each row. Beside
 * a 16-bit x, all of those are float32.
 */
export function normalizeKernel(norm: Normalization, inputs: readonly View[], y: View, statistics: View): void {
  const kernel = kernelFor("normalize", laneTypeFor(y.dtype), `${y.dtype} ${variantOf(norm)}`, (k) =>
    eachRow(k, (...place) => buildForward(k, norm, storedAs(y.dtype), new Row(k, norm, ...place))),
  );
  const blocks = rowBlocks(y.shape[1], y.shape[2]);
  launch(kernel, blocks.blocks, 12 * sizeOf(y.shape), argumentsOf(norm, inputs), blocks, { y, statistics });
}

function buildGradient(k: KernelBuilder, norm: Normalization, stored: Stored): void {
  const isAffine = norm.hasWeight || norm.hasBias;
  const inBlocks = isAffine && norm.affinePer === "column";
  const sums = [0, 1].map((i) => (inBlocks ? k.local("sums", k.dtype, i) : k.output("partials", k.dtype, i)));
  if (inBlocks) for (const sum of sums) k.for(0, k.int("columns"), k.lanes, (i) => sum.at(i).store(0));
  eachRow(k, (...place) => buildBackward(k, norm, stored, new Row(k, norm, ...place), isAffine ? sums : null));
  if (!inBlocks) return;
  for (const [i, sum] of sums.entries()) {
    const partial = k.output("partials", k.dtype, i).at(k.block().mul(k.int("columns")));
    sweep(k, k.int("columns"), 1, (span) => span.store(partial, span.load(sum)));
  }
}

/** Writes the gradient of each input of `normalizeKernel` that has a view for it. */
export function normalizeGradientKernel(
  norm: Normalization,
  dy: View,
  inputs: readonly View[],
  statistics: View,
  [dx, ...affine]: readonly (View | null)[],
): void {
  const { dtype, shape } = dy;
  const kernel = kernelFor("normalize gradient", laneTypeFor(dtype), `${dtype} ${variantOf(norm)}`, (k) =>
    buildGradient(k, norm, storedAs(dtype)),
  );
  const isPerRow = norm.affinePer === "row";
  const blocks = rowBlocks(
    shape[1],
    shape[2],
    isPerRow ? 1 : Math.max(LEAST_GRADIENT_ROWS, Math.min(shape[1] >> 6, 128)),
  );
  const partials = [0, 1].map(() =>
    temporary(kernel.dtype, isPerRow ? [1, shape[1]] : [affine.length && blocks.blocks, shape[2]]),
  );
  const named = {
    dy: contiguousView(dy),
    dx: dx ?? temporary(dtype, shape),
    statistics,
    partials,
    sums: [shape[2] + 16, shape[2] + 16],
  };
  launch(kernel, blocks.blocks, 20 * sizeOf(shape), argumentsOf(norm, inputs), blocks, named);
  for (const [i, gradient] of affine.entries()) {
    const partial = partials[norm.hasWeight ? i : 1];
    if (gradient) {
      reduceKernel({ kind: "sum", axes: [0] }, [partial], relayout(gradient, [1, partial.shape[1]], [0, 1]));
    }
  }
}
