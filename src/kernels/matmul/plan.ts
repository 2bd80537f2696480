// Chooses how a product is computed, and launches it.
import { DTYPES, isInexact, type LaneType } from "../../core/dtype.js";
import { roundUp, sizeOf } from "../../core/shape.js";
import { relayout, transposeView, type View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch } from "../../engines/launch.js";
import { currentEngine, currentThreads } from "../../engines/select.js";
import { conversion } from "../../formulas/formula.js";
import { type Mapping, NO_SCALARS } from "../../formulas/mapping.js";
import { lanesOf, storedAs, type Target } from "../../language/ir.js";
import { vectorFormOf } from "../vector-form.js";
import { buildProduct, type Decoder, type Method, type Variant } from "./blocked.js";
import { blockShape, cachedBytes, evenPieces, LONGEST_CHUNK } from "./blocking.js";
import { leadOf, TILE_LINES } from "./lookahead.js";
import { MATRIX_TILE, matrixStripSize } from "./matrices.native.js";
import { packedSize, STRIP_WIDTH } from "./pack.js";
import { copyOfStack, joinBatchAxes, orderOf, rowMajor, stackArguments } from "./stack.js";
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
  // Integer sums go straight to the output, whose columns must stay neighbours.
  if (m > n && fewColumns && runsDownColumns(a) && (isInexact(a.dtype) || (n === 1 && runsDownColumns(others[0])))) {
    return chooseMethod([b, a, ...others].map(transposeView), lanes);
  }
  return [orderOf(b) === "rowMajor" && (fewRows || depth * n <= SMALL_FACTOR) ? "direct" : "packed", views];
}

/**
 * The order of the copy through which each strip of the left factor is read, if this many tiles repay one. A narrow
 * entry is slow to spread over a vector, and V8 lacks registers for a pointer per row.
 */
function stripOrder(a: View, tiles: number, laneType: LaneType, target: Target): Variant["strips"] {
  const order = orderOf(a);
  if (DTYPES[a.dtype].itemsize < DTYPES[laneType].itemsize)
    return order === "rowMajor" && target.isNative ? order : "columnMajor";
  return (order === "columnMajor" && tiles >= 4) || (!target.isNative && tiles >= 8) ? "columnMajor" : null;
}

const isEven = (value: number): boolean => value % 2 === 0;

/** Whether a right factor can be packed as pairs of bfloat16. */
const hasPairs = (b: View): boolean =>
  b.dtype === "bfloat16" &&
  isEven(rowsOf(b)) &&
  (orderOf(b) === "rowMajor" || (orderOf(b) === "columnMajor" && isEven(b.steps[b.steps.length - 1])));

/** The method, and the views for it. */
function arrange(given: readonly View[], lanes: number, target: Target): [Method, readonly View[]] {
  const [method, views] = chooseMethod(foldBatch(joinBatchAxes(given)), lanes);
  const [a, b, ...others] = views;
  if (method !== "packed" || !hasPairs(b)) return [method, views];
  if (target.hasMatrixUnit && a.dtype !== "float64" && rowsOf(a) > FEW_ROWS) {
    return ["matrices", [rowMajor(a), b, ...others]];
  }
  if (a.dtype !== "bfloat16" || !target.has("dotBfloat16", "float32")) return [method, views];
  const isPaired = orderOf(a) === "rowMajor" && (rowsOf(a) === 1 || isEven(a.steps[a.steps.length - 2]));
  return ["pairs", [isPaired ? a : copyOfStack(a), b, ...others]];
}

/** The lanes in which two factors are multiplied. Integers take the integer lanes of that width. */
export const laneTypeFor = (a: View, b: View): LaneType =>
  DTYPES[a.dtype].itemsize === 8 || DTYPES[b.dtype].itemsize === 8 ? "float64" : "float32";

/**
 * Multiplies `given[0]` by `given[1]`, which are both floats or both integers. The other views have the product's
 * shape: the epilogue's inputs and then its outputs, or just the output. No axis is empty. A product of integers has
 * no epilogue, and a row-major output. A `decoder` needs a matrix unit, an even depth and a row-major left factor.
 */
export function launchProduct(given: readonly View[], epilogue?: Mapping, decoder?: Decoder): void {
  const dtype = laneTypeFor(given[0], given[1]);
  const { target } = currentEngine();
  const lanes = lanesOf(target, dtype);
  const [method, views] = decoder ? (["matrices", given] as const) : arrange(given, lanes, target);
  const [a, b, c] = views;
  const [rows, depth, columns] = [rowsOf(a), columnsOf(a), columnsOf(b)];
  const orders = views.map(orderOf);
  const isFloat = isInexact(a.dtype);
  const onUnit = method === "matrices";
  const holdsSums = !isFloat || (orders[2] === "rowMajor" && c.dtype === dtype && !onUnit);
  const formula = epilogue?.formula ?? (holdsSums ? null : conversion(dtype, c.dtype));
  const tile = onUnit ? { heights: [MATRIX_TILE], vectors: 2, edges: [] } : tileFor(target, columns / lanes);
  const [height, width] = method === "dots" ? [4, TILE_LINES] : [tile.heights[0], tile.vectors * lanes];
  const strips = stripOrder(a, columns / width, dtype, target);
  const types = [storedAs(a.dtype), storedAs(b.dtype), isFloat ? dtype : storedAs(c.dtype)] as const;
  const termsInEntry = method === "pairs" || onUnit ? 2 : 1;
  const chunk = evenPieces(depth, LONGEST_CHUNK * (method === "dots" ? lanes / 2 : termsInEntry), termsInEntry * lanes);
  const columnStep = b.steps[b.steps.length - 1];
  const isDense = method === "dots" && columnStep === Math.min(chunk, depth);
  const streams = method === "direct" && depth * columns > 16 * SMALL_FACTOR;
  const variant: Variant = {
    method,
    tile,
    batchRank: a.shape.length - 2,
    orders,
    types,
    formula,
    strips,
    streams,
    isDense,
    decoder,
  };
  const key = `${decoder?.key} ${method} ${height}×${width} ${variant.batchRank} ${orders} ${types} ${strips} ${streams} ${isDense} ${formula && vectorFormOf(formula).id}`;
  const kernel = kernelFor("matmul", dtype, key, (k) => buildProduct(k, variant));

  const count = sizeOf(views[0].shape) / (rows * depth);
  // A thin product is bound by memory, not by arithmetic.
  const work = count * depth * (rows * roundUp(columns, method === "dots" ? 1 : lanes) + 4 * (rows + columns));
  const cached = (termsInEntry * cachedBytes(target)) / DTYPES[dtype].itemsize;
  const mostColumns = Math.max(1, Math.floor(cached / Math.max(chunk, 64) / width)) * width;
  // Half a tile is slower than a whole one, which matters less than even shares once a block has several.
  const columnUnit = method !== "dots" && columns > 4 * width ? 2 * lanes : width;
  const threads = work < LEAST_SHARED_WORK ? 1 : currentThreads();
  const [blockRows, blockColumns] = blockShape(
    count,
    [rows, height, MOST_ROWS],
    [columns, columnUnit, mostColumns],
    threads,
  );
  const rowParts = Math.ceil(rows / blockRows);
  const columnParts = Math.ceil(columns / blockColumns);
  // The odd vector keeps rows of sums from falling into the same sets of the cache.
  const sumsStep = roundUp(blockColumns, 2 * lanes) + lanes;
  launch(kernel, count * rowParts * columnParts, work, stackArguments(views), decoder?.arguments ?? {}, {
    strip: onUnit ? matrixStripSize(chunk, types[0]) : chunk * STRIP_WIDTH,
    scalars: epilogue?.scalars ?? NO_SCALARS,
    rows,
    columns,
    depth,
    chunk,
    lead: leadOf(Math.min(chunk, depth), columnStep, DTYPES[b.dtype].itemsize),
    blockRows,
    blockColumns,
    rowParts,
    columnParts,
    panels: packedSize(chunk / termsInEntry, blockColumns, width, lanes),
    sums: (chunk < depth ? blockRows : height) * sumsStep,
    sumsStep,
    stripStep: chunk < depth ? sumsStep : 0,
  });
}
