// Chooses how a product of floats is computed, and launches it.
import { DTYPES, type LaneType } from "../../core/dtype.js";
import { roundUp, sizeOf } from "../../core/shape.js";
import { relayout, transposeView, type View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch } from "../../engines/launch.js";
import { currentEngine, currentThreads } from "../../engines/select.js";
import { conversion } from "../../formulas/formula.js";
import { type Mapping, NO_SCALARS } from "../../formulas/mapping.js";
import { lanesOf, type Target } from "../../language/ir.js";
import { vectorFormOf } from "../vector-form.js";
import { buildProduct, type Method, type Variant } from "./blocked.js";
import { blockShape, CACHED_BYTES, evenPieces, LONGEST_CHUNK } from "./blocking.js";
import { DOT_COLUMNS } from "./dots.js";
import { packedSize, STRIP_WIDTH } from "./pack.js";
import { joinBatchAxes, type Order, orderOf, rowMajor, stackArguments } from "./stack.js";
import { tileFor } from "./tile.js";

/** Up to this many rows do not repay a packed copy of the right factor. */
const FEW_ROWS = 8;
/** Nor does a right factor of this many elements, which stays in the first-level cache wherever it lies. */
const SMALL_FACTOR = 4096;
/** The most rows of a block. More would not save packing that matters, and would share out worse. */
const MOST_ROWS = 516;
/** Less work than this is not cut up for threads. */
const LEAST_SHARED_WORK = 400_000;

const rowsOf = ({ shape }: View): number => shape[shape.length - 2];
const columnsOf = ({ shape }: View): number => shape[shape.length - 1];
const runsDownColumns = ({ steps }: View): boolean => steps[steps.length - 2] === 1;

/** Where the matrices of a stack share one right factor, their rows are the rows of one product. */
function foldBatch(views: readonly View[]): readonly View[] {
  const axis = views[0].shape.length - 3;
  const rows = rowsOf(views[0]);
  const folds = ({ steps }: View, i: number): boolean =>
    i === 1 ? steps[axis] === 0 : rows === 1 || steps[axis] === rows * steps[axis + 1];
  if (axis < 0 || !views.every(folds)) return views;
  return views.map((view, i) => {
    const { shape, steps } = view;
    if (i === 1) return relayout(view, shape.toSpliced(axis, 1), steps.toSpliced(axis, 1));
    return relayout(
      view,
      shape.toSpliced(axis, 2, shape[axis] * rows),
      steps.toSpliced(rows === 1 ? axis + 1 : axis, 1),
    );
  });
}

/** The method, and the views for it: perhaps those of the transposed product, or with a copy of a thin factor. */
function chooseMethod(views: readonly View[], lanes: number): [Method, readonly View[]] {
  const [a, b, ...others] = views;
  const [m, depth, n] = [rowsOf(a), columnsOf(a), columnsOf(b)];
  const fewRows = m <= FEW_ROWS;
  const fewColumns = n <= Math.max(1, lanes / 4);
  const isDeep = depth >= 2 * lanes * Math.min(m, n);
  if (isDeep && ((fewRows && runsDownColumns(b)) || (fewColumns && orderOf(a) === "rowMajor"))) {
    return ["dots", [rowMajor(a), transposeView(rowMajor(transposeView(b))), ...others]];
  }
  if (m > n && fewColumns && runsDownColumns(a)) {
    return chooseMethod([b, a, ...others].map(transposeView), lanes);
  }
  return [orderOf(b) === "rowMajor" && (fewRows || depth * n <= SMALL_FACTOR) ? "direct" : "packed", views];
}

/** How many tiles must read a strip of the left factor to repay its copy. V8 lacks registers for a pointer per row. */
function tilesThatRepayCopy(order: Order, target: Target): number {
  if (order === "columnMajor") return 4;
  return target.name === "wasm" ? 8 : Infinity;
}

/**
 * Multiplies `given[0]` by `given[1]`. The other views have the product's shape: the epilogue's inputs and then its
 * outputs, or just the output. No axis is empty.
 */
export function launchProduct(given: readonly View[], epilogue?: Mapping): void {
  const dtype = given[0].dtype as LaneType;
  const { target } = currentEngine();
  const lanes = lanesOf(target, dtype);
  const [method, views] = chooseMethod(foldBatch(joinBatchAxes(given)), lanes);
  const rows = rowsOf(views[0]);
  const depth = columnsOf(views[0]);
  const columns = columnsOf(views[1]);
  const orders = views.map(orderOf);
  const formula = epilogue?.formula ?? (orders[2] === "rowMajor" ? null : conversion(dtype, dtype));
  const tile = tileFor(target, columns / lanes);
  const [height, width] = method === "dots" ? [4, DOT_COLUMNS] : [tile.heights[0], tile.vectors * lanes];
  const copiesStrips = columns >= tilesThatRepayCopy(orders[0], target) * width;
  const variant: Variant = { method, tile, batchRank: views[0].shape.length - 2, orders, formula, copiesStrips };
  const key = `${method} ${height}×${width} ${variant.batchRank} ${orders} ${copiesStrips} ${formula && vectorFormOf(formula).id}`;
  const kernel = kernelFor("matmul", dtype, key, (k) => buildProduct(k, variant));

  const chunk = evenPieces(depth, method === "dots" ? (LONGEST_CHUNK * lanes) / 2 : LONGEST_CHUNK, lanes);
  const count = sizeOf(views[0].shape) / (rows * depth);
  // A thin product is bound by memory, not by arithmetic.
  const work = count * depth * (rows * roundUp(columns, method === "dots" ? 1 : lanes) + 4 * (rows + columns));
  const cached = CACHED_BYTES[target.name] / DTYPES[dtype].itemsize;
  const mostColumns = Math.max(1, Math.floor(cached / Math.max(chunk, 64) / width)) * width;
  const threads = work < LEAST_SHARED_WORK ? 1 : currentThreads();
  const [blockRows, blockColumns] = blockShape(
    count,
    [rows, height, MOST_ROWS],
    [columns, width, mostColumns],
    threads,
  );
  const rowParts = Math.ceil(rows / blockRows);
  const columnParts = Math.ceil(columns / blockColumns);
  // The odd vector keeps rows of sums from falling into the same sets of the cache.
  const sumsStep = roundUp(blockColumns, lanes) + lanes;
  launch(kernel, count * rowParts * columnParts, work, stackArguments(views), {
    strip: chunk * STRIP_WIDTH,
    scalars: epilogue?.scalars ?? NO_SCALARS,
    rows,
    columns,
    depth,
    chunk,
    blockRows,
    blockColumns,
    rowParts,
    columnParts,
    panels: packedSize(chunk, blockColumns, width, lanes),
    sums: (chunk < depth ? blockRows : height) * sumsStep,
    sumsStep,
    stripStep: chunk < depth ? sumsStep : 0,
  });
}
