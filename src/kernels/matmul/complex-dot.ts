// The product of two long complex vectors, read once where they lie.
import type { LaneType } from "../../core/dtype.js";
import { range } from "../../core/shape.js";
import { partView, relayout, type View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch, temporary } from "../../engines/launch.js";
import type { KernelBuilder } from "../../language/builder.js";
import { contiguousView } from "../map.js";
import { reduceKernel } from "../reduce.js";
import { sumRow } from "../rows/rows.js";

/** In real numbers. */
const BLOCK_PARTS = 16_384;

function build(k: KernelBuilder): void {
  const first = k.block().mul(BLOCK_PARTS);
  const [a, b] = [k.input("a").at(first), k.input("b").at(first)];
  const signs = k.ints(range(k.lanes).map((lane) => (lane % 2 === 0 ? 1 : -1))).toFloats(32);
  const sums = sumRow(k, k.int("parts").sub(first).min(BLOCK_PARTS), 6, 2, (span) => {
    const [z, w] = [span.load(a), span.load(b)];
    return [z.mul(w).mul(signs), z.mul(w.shuffle((lane) => lane ^ 1))];
  });
  for (const [part, sum] of sums.entries()) k.output("partials").at(k.block().mul(2)).at(part).store(sum, 1);
}

/** Multiplies one row by one column. A vector of the engine must hold a whole complex number. */
export function dotComplex(row: View, column: View, output: View): void {
  const parts = 2 * row.shape[row.shape.length - 1];
  const { dtype } = partView(output, 0);
  const asParts = (view: View): View => relayout(partView(contiguousView(view), 0), [parts], [1]);
  const blocks = Math.ceil(parts / BLOCK_PARTS);
  const partials = temporary(dtype, [blocks, 2]);
  const kernel = kernelFor("complex dot", dtype as LaneType, "", build);
  launch(kernel, blocks, 8 * parts, { a: asParts(row), b: asParts(column), partials, parts });
  reduceKernel({ kind: "sum", axes: [0] }, [partials], relayout(partView(output, 0), [1, 2], [2, 1]));
}
