// The forward kernel of attention. A block is some queries of one head.
import { expOfNonPositive } from "../../formulas/vector/exponential.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int } from "../../language/values.js";
import { multiplyByDots } from "../matmul/dots.js";
import { flipped, type MatrixPointer, shifted } from "../matmul/matrix-pointer.js";
import { copyRows } from "../matmul/pack.js";
import { maxOfRow, sumRow } from "../rows/rows.js";
import { sweep } from "../stream/sweep.js";
import { entryOf, Head, type Variant, wholeVectors } from "./head.js";
import { STRIP_ROWS } from "./runs.js";

/** The queries of a block, which share one packed copy of the keys. */
export const BLOCK_ROWS = 256;

function findScores(k: KernelBuilder, head: Head, first: Int, rows: Int): void {
  const given = head.matrix("q", first);
  const q = given.start.stored === k.dtype ? given : copyRows(k, given, rows, k.int("depth"), k.local("strip"));
  head.eachRun(first, rows, (run) => {
    const [scores, depth] = [head.local("scores"), k.int("depth")];
    if (head.variant.packsKeys) {
      head.packRun(run, { k: depth });
      head.score(q, "k", scores, rows, depth, run);
    } else {
      const [b, c] = [flipped(head.matrix("k", run.start)), shifted(scores, 0, run.at)];
      multiplyByDots(k, {
        a: q,
        b,
        c,
        rows,
        columns: run.length,
        depth,
        lookahead: { lead: k.int("lead"), isDense: false },
      });
    }
  });
}

/** Turns scores into weights that are yet to be divided by their sum. Saves each row's largest and that sum's inverse. */
function weigh(k: KernelBuilder, head: Head, first: Int, rows: Int): void {
  const [scores, statistics] = [head.local("scores"), head.matrix("statistics", first)];
  // Each stage goes over all rows before the next, so that the processor can overlap their chains of results.
  k.for(0, rows, 1, (row) => {
    const largest = k.constant(-Infinity).variable();
    head.eachRun(first, rows, (run) => {
      const line = entryOf(scores, row, run.at);
      const mask = head.masking(first.add(row), run);
      const own = maxOfRow(k, wholeVectors(k, run.length), (span) => {
        const score = mask(span, span.load(line));
        span.store(line, score);
        return score;
      });
      largest.set(own.max(largest));
    });
    entryOf(statistics, row).store(largest.equal(-Infinity).select(0, largest), 1);
  });
  k.for(0, rows, 1, (row) => {
    const saved = entryOf(statistics, row);
    const [largest, total] = [saved.loadSplat(), k.constant(0).variable()];
    head.eachRun(first, rows, (run) => {
      const line = entryOf(scores, row, run.at);
      const factors = head.variant.drops && head.drawDropout(first.add(row), run);
      const [own] = sumRow(k, wholeVectors(k, run.length), 20, 1, (span) => {
        const weight = expOfNonPositive(span.load(line).sub(largest));
        span.store(line, factors ? weight.mul(span.load(factors)) : weight);
        return [weight];
      });
      total.set(total.add(own));
    });
    saved.at(1).store(total.equal(0).select(0, k.constant(1).div(total)), 1);
  });
}

function mixValues(k: KernelBuilder, head: Head, first: Int, rows: Int): void {
  const sums: MatrixPointer = { start: k.local("strip"), rowStep: wholeVectors(k, k.int("width")), columnStep: 1 };
  head.clearIfMasked(sums, rows, k.int("width"));
  head.eachRun(first, rows, ({ start, length, at }) => {
    const weights = shifted(head.local("scores"), 0, at);
    head.product(weights, head.matrix("v", start), sums, [rows, length, k.int("width")], at);
  });
  const [y, statistics] = [head.matrix("y", first), head.matrix("statistics", first)];
  k.for(0, rows, 1, (row) => {
    const [from, to] = [entryOf(sums, row), entryOf(y, row)];
    const inverse = entryOf(statistics, row, 1).loadSplat();
    sweep(k, k.int("width"), 1, (span) => span.store(to, span.load(from).mul(inverse)));
  });
}

/** Builds the kernel. */
export function buildForward(k: KernelBuilder, variant: Variant): void {
  const head = new Head(k, variant, k.block().div(k.int("parts")));
  const start = k.block().mod(k.int("parts")).mul(BLOCK_ROWS);
  const end = start.add(BLOCK_ROWS).min(k.int("queries"));
  k.for(start, end, STRIP_ROWS, (first) => {
    const rows = end.sub(first).min(STRIP_ROWS);
    for (const stage of [findScores, weigh, mixValues]) stage(k, head, first, rows);
  });
}
