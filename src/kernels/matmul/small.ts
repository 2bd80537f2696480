// Stacks of many small matrices. A block takes a run of them, as setting up for each would cost more than its sums.
import type { LaneType } from "../../core/dtype.js";
import { range, sizeOf } from "../../core/shape.js";
import { relayout, type View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch } from "../../engines/launch.js";
import type { KernelBuilder } from "../../language/builder.js";
import { type Stored, storedAs } from "../../language/ir.js";
import { loadNumbers } from "../lane-values.js";
import { addProduct, storeAlong, zeroFor } from "./entries.js";
import { type MatrixPointer, shifted, times } from "./matrix-pointer.js";
import { type Order, orderOf, Stacks, stackArguments } from "./stack.js";

/** No side of a small matrix is longer. */
const LONGEST_SIDE = 8;
/** Fewer matrices than this do not repay a kernel for their shape. */
const LEAST_RUN = 32;
const BLOCK_MATRICES = 256;

/** The sides are known to the kernel, so that it has no loop but that over the stack. */
interface Variant {
  readonly sides: readonly [rows: number, depth: number, columns: number];
  readonly batchRank: number;
  readonly orders: readonly Order[];
  readonly types: readonly Stored[];
}

function multiplyOne(
  k: KernelBuilder,
  [rows, depth, columns]: Variant["sides"],
  [a, b, c]: readonly MatrixPointer[],
): void {
  for (let column = 0; column < columns; column += k.lanes) {
    const count = columns - column < k.lanes ? columns - column : undefined;
    const rights = range(depth).map((p) => loadNumbers(shifted(b, p, column).start, b.columnStep, count));
    for (let row = 0; row < rows; row++) {
      const left = shifted(a, row, 0).start;
      const sum = zeroFor(k, c.start);
      for (const [p, right] of rights.entries())
        addProduct(sum, loadNumbers(left.at(times(p, a.columnStep)), 0), right);
      storeAlong(shifted(c, row, column).start, c.columnStep, sum, count);
    }
  }
}

function build(k: KernelBuilder, { sides, batchRank, orders, types }: Variant): void {
  const length = k.int("sizes", batchRank - 1);
  const first = k.block().mod(k.int("parts")).mul(BLOCK_MATRICES);
  const stacks = new Stacks(k, batchRank, k.block().div(k.int("parts")).mul(length).add(first));
  const matrices = types.map((type, i) => {
    const matrix = stacks.matrix(i, k[i < 2 ? "input" : "output"]("views", type, i), orders[i]);
    return { ...matrix, start: matrix.start.variable() };
  });
  k.for(first, first.add(BLOCK_MATRICES).min(length), 1, () => {
    multiplyOne(k, sides, matrices);
    for (const [i, { start }] of matrices.entries()) start.advance(stacks.step(i, batchRank - 1));
  });
}

/** Whether the factors, whose batch axes are joined, are for `launchSmallProducts`. */
export function areManyAndSmall([a, b]: readonly View[]): boolean {
  const rank = a.shape.length;
  return (
    rank > 2 && a.shape[rank - 3] >= LEAST_RUN && Math.max(...a.shape.slice(-2), b.shape[rank - 1]) <= LONGEST_SIDE
  );
}

/** Whether a tall matrix meets so small a factor that a tile's sums would cost less than finding the tile. */
export function hasShortRows(a: View, b: View): boolean {
  const [rows, depth] = a.shape.slice(-2);
  return rows >= BLOCK_MATRICES && depth <= 4 && b.shape[b.shape.length - 1] <= 4 && orderOf(a) === "rowMajor";
}

/** The same product, with each row of `a` as a matrix of its own. */
export function rowsAsStack(a: View, b: View, output: View): View[] {
  const withAxis = (view: View, place: number, size: number): View =>
    relayout(view, view.shape.toSpliced(place, 0, size), view.steps.toSpliced(place, 0, 0));
  return [withAxis(a, -1, 1), withAxis(b, -2, a.shape[a.shape.length - 2]), withAxis(output, -1, 1)];
}

/** Multiplies the first two views into the third. */
export function launchSmallProducts(views: readonly View[], dtype: LaneType): void {
  const [a, b] = views;
  const batch = a.shape.slice(0, -2);
  const sides = [a.shape[batch.length], a.shape[batch.length + 1], b.shape[batch.length + 1]] as const;
  const types = views.map((view) => storedAs(view.dtype));
  const variant: Variant = { sides, batchRank: batch.length, orders: views.map(orderOf), types };
  const kernel = kernelFor("small matmul", dtype, JSON.stringify(variant), (k) => build(k, variant));
  const parts = Math.ceil(batch[batch.length - 1] / BLOCK_MATRICES);
  const work = sizeOf(a.shape) * 4 * kernel.lanes;
  launch(kernel, sizeOf(batch.slice(0, -1)) * parts, work, stackArguments(views), { parts });
}
