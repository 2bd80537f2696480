// Scaled dot-product attention. Scores exist for one strip of queries at a time, in local memory, and the backward
// pass computes them again: so memory grows with the length of the sequences, not with its square.
import type { LaneType } from "../core/dtype.js";
import { roundUp, sizeOf } from "../core/shape.js";
import type { View } from "../core/view.js";
import { kernelFor } from "../engines/kernel-cache.js";
import { launch, temporary } from "../engines/launch.js";
import { expOfNonPositive } from "../formulas/vector/exponential.js";
import type { KernelBuilder } from "../language/builder.js";
import type { Int, Pointer, Vector } from "../language/values.js";
import { loadAlong, pack, packedSize } from "./matmul/pack.js";
import { type Order, orderOf, rowMajor, Stacks, stackArguments } from "./matmul/stack.js";
import {
  flipped,
  inPlace,
  type Matrix,
  multiply,
  type Panels,
  shifted,
  type Tile,
  tileFor,
  times,
} from "./matmul/tile.js";
import { maxOfRow, sumRow } from "./rows/rows.js";
import { type Span, sweep, waysFor } from "./stream/sweep.js";

/** How scores become weights. */
export interface Attending {
  readonly scale: number;
  readonly isCausal: boolean;
}

const STRIP_ROWS = 32;
/** The queries of a forward block, which share one packed copy of the keys. */
const BLOCK_ROWS = 256;

/** The views of a launch, in order. The mask comes last, if there is one. */
const FORWARD = ["q", "k", "v", "y", "statistics"] as const;
const BACKWARD = [...FORWARD, "dy", "dq", "dk", "dv"] as const;
type Name = (typeof BACKWARD)[number];

interface Variant {
  readonly isCausal: boolean;
  readonly batchRank: number;
  /** Whether a head fills the wide tile. */
  readonly isWide: boolean;
  readonly mask: { readonly isBool: boolean; readonly order: Order } | null;
}

/** One head of one sequence, inside a kernel. */
class Head {
  readonly scoreTile: Tile;
  readonly tile: Tile;
  private readonly stacks: Stacks;

  constructor(
    private readonly k: KernelBuilder,
    private readonly variant: Variant,
    private readonly names: readonly Name[],
    item: Int,
  ) {
    this.stacks = new Stacks(k, variant.batchRank, item);
    this.scoreTile = tileFor(k.target, 2);
    this.tile = tileFor(k.target, variant.isWide ? Infinity : 2);
  }

  matrix(name: Name, row: Int | number = 0): Matrix {
    const index = this.names.indexOf(name);
    const isWritten = index >= (this.names === FORWARD ? FORWARD.indexOf("y") : BACKWARD.indexOf("dq"));
    return shifted(
      this.stacks.matrix(index, this.k[isWritten ? "output" : "input"]("views", this.k.dtype, index), "rowMajor"),
      row,
      0,
    );
  }

  local(name: string): Matrix {
    return { start: this.k.local(name), rowStep: this.k.int("scoreStep"), columnStep: 1 };
  }

  packTransposed(name: "k" | "v", depth: Int): Panels {
    const { k } = this;
    return pack(
      k,
      flipped(this.matrix(name)),
      depth,
      k.int("keys"),
      k.local(`${name}Panels`),
      this.scoreTile.vectors * k.lanes,
    );
  }

  /** How many keys the queries before `end` can see. */
  reach(end: Int): Int {
    return this.variant.isCausal ? end.min(this.k.int("keys")) : this.k.int("keys");
  }

  /** Writes `a × b` to a local, with its columns up to a whole vector. */
  scores(a: Matrix, b: Panels, c: Matrix, rows: Int, reach: Int, depth: Int): void {
    const { k } = this;
    multiply(k, this.scoreTile, { a, b, c, rows, columns: wholeVectors(k, reach), depth });
  }

  /** Writes, or adds, `a × b` where `b` and `c` have `columns`. */
  product(a: Matrix, b: Matrix, c: Matrix, [rows, depth, columns]: readonly Int[], adds?: Int): void {
    multiply(this.k, this.tile, { a, b: inPlace(this.k, this.tile, b), c, rows, columns, depth, adds });
  }

  /** A function that scales and masks a query's raw scores. It may be given whole vectors, beyond the last key. */
  masking(query: Int): (span: Span, raw: Vector) => Vector {
    const { k, variant } = this;
    const scale = k.number("scale");
    const seen = this.reach(query.add(1)).toVector();
    const index = this.names.length;
    const { mask } = variant;
    const entries =
      mask &&
      shifted(
        this.stacks.matrix(index, k.input("views", mask.isBool ? "uint8" : k.dtype, index), mask.order),
        query,
        0,
      );
    return (span, raw) => {
      let score = raw.mul(scale);
      if (entries) {
        const column = span.start.add(span.ahead);
        const entry = loadAlong(
          entries.start.at(times(entries.columnStep, column)),
          entries.columnStep,
          k.int("keys").sub(column).min(k.lanes),
        );
        score = mask.isBool ? entry.notEqual(0).select(score, -Infinity) : score.add(entry);
      }
      return span.positions().less(seen).select(score, -Infinity);
    };
  }
}

/** The length of a row of scores, up to a whole vector: with no partial one, no store needs a mask. */
const wholeVectors = (k: KernelBuilder, length: Int): Int =>
  length
    .add(k.lanes - 1)
    .div(k.lanes)
    .mul(k.lanes);

const rowOf = (matrix: Matrix, row: Int): Pointer => shifted(matrix, row, 0).start;

function buildForward(k: KernelBuilder, variant: Variant): void {
  const head = new Head(k, variant, FORWARD, k.block().div(k.int("parts")));
  const start = k.block().mod(k.int("parts")).mul(BLOCK_ROWS);
  const end = start.add(BLOCK_ROWS).min(k.int("queries"));
  const keys = head.packTransposed("k", k.int("depth"));
  k.for(start, end, STRIP_ROWS, (first) => {
    const rows = end.sub(first).min(STRIP_ROWS);
    const scores = head.local("scores");
    const reach = head.reach(first.add(rows));
    head.scores(head.matrix("q", first), keys, scores, rows, reach, k.int("depth"));
    const length = wholeVectors(k, reach);
    const statistics = head.matrix("statistics", first);
    // Each stage goes over all rows before the next, so that the processor can overlap their chains of results.
    k.for(0, rows, 1, (row) => {
      const line = rowOf(scores, row);
      const mask = head.masking(first.add(row));
      const largest = maxOfRow(k, length, (span) => {
        const score = mask(span, span.load(line));
        span.store(line, score);
        return score;
      });
      rowOf(statistics, row).store(largest.equal(-Infinity).select(0, largest), 1);
    });
    k.for(0, rows, 1, (row) => {
      const line = rowOf(scores, row);
      const saved = rowOf(statistics, row);
      const largest = saved.loadSplat();
      const [total] = sumRow(k, length, 20, 1, (span) => {
        const weight = expOfNonPositive(span.load(line).sub(largest));
        span.store(line, weight);
        return [weight];
      });
      saved.at(1).store(total.equal(0).select(0, k.constant(1).div(total)), 1);
    });
    const y = head.matrix("y", first);
    head.product(scores, head.matrix("v"), y, [rows, reach, k.int("width")]);
    k.for(0, rows, 1, (row) => {
      const line = rowOf(y, row);
      const inverse = rowOf(statistics, row).at(1).loadSplat();
      sweep(k, k.int("width"), 1, (span) => span.store(line, span.load(line).mul(inverse)));
    });
  });
}

function buildBackward(k: KernelBuilder, variant: Variant): void {
  const head = new Head(k, variant, BACKWARD, k.block());
  const keys = head.packTransposed("k", k.int("depth"));
  const values = head.packTransposed("v", k.int("width"));
  for (const [name, columns] of [
    ["dk", "depth"],
    ["dv", "width"],
  ] as const) {
    const { start } = head.matrix(name);
    sweep(k, k.int("keys").mul(k.int(columns)), 4, (span) => span.store(start, 0));
  }
  k.for(0, k.int("queries"), STRIP_ROWS, (first) => {
    const rows = k.int("queries").sub(first).min(STRIP_ROWS);
    const reach = head.reach(first.add(rows));
    const weights = head.local("scores");
    const slopes = head.local("slopes");
    head.scores(head.matrix("q", first), keys, weights, rows, reach, k.int("depth"));
    head.scores(head.matrix("dy", first), values, slopes, rows, reach, k.int("width"));
    const dy = head.matrix("dy", first);
    const y = head.matrix("y", first);
    const statistics = head.matrix("statistics", first);
    const levels = k.local("levels");
    k.for(0, rows, 1, (row) => {
      const [given, result] = [rowOf(dy, row), rowOf(y, row)];
      levels.at(row).store(sumRow(k, k.int("width"), 3, 1, (span) => [span.load(given).mul(span.load(result))])[0], 1);
    });
    k.for(0, rows, 1, (row) => {
      const line = rowOf(weights, row);
      const slopeLine = rowOf(slopes, row);
      const saved = rowOf(statistics, row);
      const mask = head.masking(first.add(row));
      const largest = saved.loadSplat();
      const inverse = saved.at(1).loadSplat();
      const level = levels.at(row).loadSplat();
      const scale = k.number("scale");
      sweep(k, wholeVectors(k, reach), waysFor(k.target, 30), (span) => {
        const weight = expOfNonPositive(mask(span, span.load(line)).sub(largest)).mul(inverse);
        span.store(line, weight);
        span.store(slopeLine, span.load(slopeLine).sub(level).mul(weight).mul(scale));
      });
    });
    head.product(slopes, head.matrix("k"), head.matrix("dq", first), [rows, reach, k.int("depth")]);
    head.product(flipped(slopes), head.matrix("q", first), head.matrix("dk"), [reach, rows, k.int("depth")], rows);
    head.product(flipped(weights), dy, head.matrix("dv"), [reach, rows, k.int("width")], rows);
  });
}

function launchHeads(
  name: string,
  build: typeof buildForward,
  { scale, isCausal }: Attending,
  given: readonly View[],
  mask: View | undefined,
  parts: number,
): void {
  const views = given.map(rowMajor);
  const [queries, depth] = views[0].shape.slice(-2);
  const [keys, width] = views[2].shape.slice(-2);
  const dtype = views[0].dtype as LaneType;
  const batch = views[0].shape.slice(0, -2);
  const variant: Variant = {
    isCausal,
    batchRank: batch.length,
    isWide: Math.min(depth, width) >= 64,
    mask: mask ? { isBool: mask.dtype === "bool", order: orderOf(mask) } : null,
  };
  const kernel = kernelFor(name, dtype, JSON.stringify(variant), (k) => build(k, variant));
  const { lanes } = kernel;
  const scoreStep = roundUp(keys, 2 * lanes) + lanes;
  launch(
    kernel,
    sizeOf(batch) * parts,
    sizeOf(batch) * queries * keys * (depth + width + 40),
    stackArguments(mask ? [...views, mask] : views),
    { scale, queries, keys, depth, width, parts, scoreStep },
    {
      kPanels: packedSize(depth, keys, 2 * lanes, lanes),
      vPanels: packedSize(width, keys, 2 * lanes, lanes),
      scores: STRIP_ROWS * scoreStep,
      slopes: STRIP_ROWS * scoreStep,
      levels: STRIP_ROWS,
    },
  );
}

/**
 * The inputs are queries, keys and values with equal leading axes, and perhaps a mask of the scores' shape: bools to
 * keep, or floats to add. The outputs are the result, and two numbers for each query that the gradient needs.
 */
export function attentionKernel(
  attending: Attending,
  [q, k, v, mask]: readonly View[],
  outputs: readonly View[],
): void {
  const parts = Math.ceil(q.shape[q.shape.length - 2] / BLOCK_ROWS);
  launchHeads("attention", buildForward, attending, [q, k, v, ...outputs], mask, parts);
}

/** Writes the gradients of the queries, keys and values that have a view for theirs. */
export function attentionGradientKernel(
  attending: Attending,
  dy: View,
  inputs: readonly View[],
  outputs: readonly View[],
  gradients: readonly (View | null)[],
): void {
  const own = inputs.slice(0, 3);
  const targets = own.map(({ dtype, shape }, i) => gradients[i] ?? temporary(dtype, shape));
  launchHeads("attention gradient", buildBackward, attending, [...own, ...outputs, dy, ...targets], inputs[3], 1);
}
