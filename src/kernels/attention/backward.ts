// The backward kernel of attention. A block is one head, whose weights it computes again a strip at a time.
import { expOfNonPositive } from "../../formulas/vector/exponential.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int } from "../../language/values.js";
import { flipped } from "../matmul/matrix-pointer.js";
import { sumRow } from "../rows/rows.js";
import { sweep, waysFor } from "../stream/sweep.js";
import { entryOf, Head, type Variant, wholeVectors } from "./head.js";
import { type Run, STRIP_ROWS } from "./runs.js";

/** Writes dy · y for each query: the mean, under its weights, of the gradients of those weights. */
function findLevels(k: KernelBuilder, head: Head, first: Int, rows: Int): void {
  const [dy, y] = [head.matrix("dy", first), head.matrix("y", first)];
  k.for(0, rows, 1, (row) => {
    const [given, result] = [entryOf(dy, row), entryOf(y, row)];
    const [level] = sumRow(k, k.int("width"), 3, 1, (span) => [span.load(given).mul(span.load(result))]);
    k.local("levels").at(row).store(level, 1);
  });
}

/** Leaves the weights of a run, after dropout, in "scores", and the gradients of its raw scores in "slopes". */
function findSlopes(k: KernelBuilder, head: Head, first: Int, rows: Int, run: Run): void {
  const [weights, slopes] = [head.local("scores"), head.local("slopes")];
  head.packRun(run, { k: k.int("depth"), v: k.int("width") });
  head.score(head.matrix("q", first), "k", weights, rows, k.int("depth"), run);
  head.score(head.matrix("dy", first), "v", slopes, rows, k.int("width"), run);
  const statistics = head.matrix("statistics", first);
  k.for(0, rows, 1, (row) => {
    const factors = head.variant.drops && head.drawDropout(first.add(row), run);
    const [line, slopeLine] = [entryOf(weights, row), entryOf(slopes, row)];
    const mask = head.masking(first.add(row), run);
    const [largest, inverse] = [0, 1].map((i) => entryOf(statistics, row, i).loadSplat());
    const level = k.local("levels").at(row).loadSplat();
    const scale = k.number("scale");
    sweep(k, wholeVectors(k, run.length), waysFor(k.target, 30), (span) => {
      const weight = expOfNonPositive(mask(span, span.load(line)).sub(largest)).mul(inverse);
      const [kept, slope] = [weight, span.load(slopeLine)].map((x) => (factors ? x.mul(span.load(factors)) : x));
      span.store(line, kept);
      span.store(slopeLine, slope.sub(level).mul(weight).mul(scale));
    });
  });
}

/** Builds the kernel. Every matrix but the mask has the lane type. */
export function buildBackward(k: KernelBuilder, variant: Variant): void {
  const head = new Head(k, variant, k.block());
  for (const [name, columns] of [
    ["dk", "depth"],
    ["dv", "width"],
  ] as const) {
    const { start } = head.matrix(name);
    sweep(k, k.int("keys").mul(k.int(columns)), 4, (span) => span.store(start, 0));
  }
  k.for(0, k.int("queries"), STRIP_ROWS, (first) => {
    const rows = k.int("queries").sub(first).min(STRIP_ROWS);
    findLevels(k, head, first, rows);
    head.clearIfMasked(head.matrix("dq", first), rows, k.int("depth"));
    head.eachRun(first, rows, (run) => {
      const { start, length, at } = run;
      // A run is finished before the next, so each can have the start of the locals.
      findSlopes(k, head, first, rows, { start, length, at: k.counter(0) });
      const [weights, slopes] = [head.local("scores"), head.local("slopes")];
      head.product(slopes, head.matrix("k", start), head.matrix("dq", first), [rows, length, k.int("depth")], at);
      head.product(
        flipped(slopes),
        head.matrix("q", first),
        head.matrix("dk", start),
        [length, rows, k.int("depth")],
        rows,
      );
      head.product(
        flipped(weights),
        head.matrix("dy", first),
        head.matrix("dv", start),
        [length, rows, k.int("width")],
        rows,
      );
    });
  });
}
