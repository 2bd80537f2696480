// Softmax, its logarithm and cross-entropy, along the last axis.
import { sizeOf } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { narrowView, relayout } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch } from "../../engines/launch.js";
import { currentEngine } from "../../engines/select.js";
import { exp, expOfNonPositive } from "../../formulas/vector/exponential.js";
import { log } from "../../formulas/vector/logarithm.js";
import type { KernelBuilder } from "../../language/builder.js";
import { storedAs } from "../../language/ir.js";
import type { Int, Pointer, Vector } from "../../language/values.js";
import { contiguousView } from "../map.js";
import { sweep, waysFor } from "../stream/sweep.js";
import { eachRow, laneTypeFor, maxOfRow, rowBlocks, sumRow } from "./rows.js";

const EXP_COST = 20;
/** The wasm engine gets a large matrix in slabs, so that it can copy one while it computes another. */
const LEAST_SLAB = 2 ** 17;
const MOST_SLABS = 32;

function launchRows(
  name: string,
  matrix: View,
  views: Readonly<Record<string, View>>,
  body: (k: KernelBuilder, row: Int, start: Int, columns: Int) => void,
): void {
  const kernel = kernelFor(name, laneTypeFor(matrix.dtype), matrix.dtype, (k) =>
    eachRow(k, (...place) => body(k, ...place)),
  );
  const rows = sizeOf(matrix.shape.slice(0, -1));
  const columns = sizeOf(matrix.shape) / rows;
  const matrices = Object.entries(views).map(([key, view]): [string, View] => {
    const width = sizeOf(view.shape) / rows;
    return [key, relayout(contiguousView(view), [rows, width], [width, 1])];
  });
  const slabRows = currentEngine().runAll ? Math.ceil(Math.max(LEAST_SLAB / columns, rows / MOST_SLABS)) : rows;
  for (let first = 0; first < rows; first += slabRows) {
    const blocks = rowBlocks(Math.min(slabRows, rows - first), columns);
    const slab = Object.fromEntries(matrices.map(([key, view]) => [key, narrowView(view, 0, first, blocks.rows)]));
    launch(kernel, blocks.blocks, EXP_COST * blocks.rows * columns, slab, blocks, { weights: columns });
  }
}

/** A row's largest entry, and the sum of the exponentials of what each entry is below it. `weights` gets those. */
function exponentials(k: KernelBuilder, x: Pointer, columns: Int, weights?: Pointer): [largest: Vector, total: Vector] {
  const largest = maxOfRow(k, columns, (span) => span.load(x));
  const [total] = sumRow(k, columns, EXP_COST, 1, (span) => {
    const weight = expOfNonPositive(span.load(x).sub(largest));
    if (weights) span.store(weights, weight);
    return [weight];
  });
  return [largest, total];
}

/** Writes the softmax of each row, or its logarithm. */
export function softmaxKernel(isLog: boolean, x: View, y: View): void {
  const stored = storedAs(x.dtype);
  launchRows(isLog ? "logSoftmax" : "softmax", x, { x, y }, (k, _, start, columns) => {
    const from = k.input("x", stored).at(start);
    const to = k.output("y", stored).at(start);
    // A 16-bit result would round the weights before they are scaled.
    const weights = isLog ? undefined : stored === k.dtype ? to : k.local("weights");
    const [largest, total] = exponentials(k, from, columns, weights);
    const term = isLog ? log(total) : k.constant(1).div(total);
    sweep(k, columns, waysFor(k.target, 2), (span) =>
      span.store(to, weights ? span.load(weights).mul(term) : span.load(from).sub(largest).sub(term)),
    );
  });
}

/** Writes the gradient of `softmaxKernel`, from its result. */
export function softmaxGradientKernel(isLog: boolean, dy: View, y: View, dx: View): void {
  const stored = storedAs(y.dtype);
  launchRows(`${isLog ? "logSoftmax" : "softmax"} gradient`, y, { dy, y, dx }, (k, _, start, columns) => {
    const [given, result, to] = [k.input("dy", stored), k.input("y", stored), k.output("dx", stored)].map((matrix) =>
      matrix.at(start),
    );
    const [total] = sumRow(k, columns, 3, 1, (span) => [
      isLog ? span.load(given) : span.load(given).mul(span.load(result)),
    ]);
    sweep(k, columns, waysFor(k.target, isLog ? EXP_COST : 4), (span) => {
      const [d, value] = [span.load(given), span.load(result)];
      span.store(to, isLog ? exp(value).negMulAdd(total, d) : d.sub(total).mul(value));
    });
  });
}

/**
 * Writes each row's loss for its int32 label, and two numbers for the gradient: its largest entry, and 1 over its
 * total.
 */
export function crossEntropyKernel(x: View, labels: View, losses: View, statistics: View): void {
  launchRows("crossEntropy", x, { x, labels, losses, statistics }, (k, row, start, columns) => {
    const scores = k.input("x").at(start);
    const [largest, total] = exponentials(k, scores, columns);
    const chosen = scores.at(k.input("labels", "int32").at(row).loadInt()).loadSplat();
    k.output("losses")
      .at(row)
      .store(log(total).sub(chosen.sub(largest)), 1);
    const saved = k.output("statistics").at(row.mul(2));
    saved.store(largest, 1);
    saved.at(1).store(k.constant(1).div(total), 1);
  });
}

/** Writes the gradient of `crossEntropyKernel`. */
export function crossEntropyGradientKernel(dy: View, x: View, labels: View, statistics: View, dx: View): void {
  launchRows("crossEntropy gradient", x, { dy, x, labels, statistics, dx }, (k, row, start, columns) => {
    const scores = k.input("x").at(start);
    const to = k.output("dx").at(start);
    const saved = k.input("statistics").at(row.mul(2));
    const d = k.input("dy").at(row).loadSplat();
    const largest = saved.loadSplat();
    const scale = d.mul(saved.at(1).loadSplat());
    sweep(k, columns, waysFor(k.target, EXP_COST), (span) =>
      span.store(to, expOfNonPositive(span.load(scores).sub(largest)).mul(scale)),
    );
    const chosen = to.at(k.input("labels", "int32").at(row).loadInt());
    chosen.store(chosen.loadSplat().sub(d), 1);
  });
}
