// The first few places of a sort, without sorting the rest. Rows are cut into chunks, and the best k entries lie in the
// k chunks that have the best extremes. So only the extremes, and then those chunks, are sorted.
import { isInexact } from "../../core/dtype.js";
import { sizeOf } from "../../core/shape.js";
import { broadcastView, narrowView, relayout, type View } from "../../core/view.js";
import { temporary } from "../../engines/launch.js";
import { type Expr, scalar } from "../../formulas/expr.js";
import { defineFormula, perDtype } from "../../formulas/formula.js";
import { NO_SCALARS } from "../../formulas/mapping.js";
import { gatherKernel } from "../indexing.js";
import { iotaKernel } from "../iota.js";
import { copyKernel, mapKernel } from "../map.js";
import { reduceKernel } from "../reduce.js";
import { orderedTypeOf } from "./keys.js";
import { argsortKernel, type Ordering, rowsOf, sortKernel, writeRows } from "./sort.js";

/** A shorter chunk would leave most of a vector empty. */
const LEAST_CHUNK = 16;
/** Unless the axis has this many times the chunks that are kept, a whole sort is quicker. */
const LEAST_SURPLUS = 3;

/** A minimum would take a NaN, which is the largest value here. Integers keep the order, with NaN after infinity. */
const nanLast = /* @__PURE__ */ perDtype((dtype) =>
  defineFormula("topk", [dtype], (x: Expr) => {
    const size = x.call("abs").bitcast(dtype === "float32" ? "int32" : "int64");
    const infinity = x.like(Infinity).bitcast(size.dtype);
    return [x.isNaN().select(infinity.add(1), x.less(0).select(size.neg(), size))];
  }),
);

const placeInChunk = /* @__PURE__ */ perDtype((dtype) =>
  defineFormula("topk", [dtype, dtype], (chunk: Expr, i: Expr) => [chunk.mul(scalar(0, dtype)).add(i)]),
);

/** The first `count` places of the order along an axis. */
function firstPlaces(ordering: Ordering, x: View, count: number): View {
  const order = temporary("int32", x.shape);
  argsortKernel(ordering, x, order);
  return narrowView(order, ordering.axis, 0, count);
}

/** In order, the chunks of each row that hold its best entries. */
function bestChunks(rows: View, chunk: number, count: number, descending: boolean): View {
  const [height, length] = rows.shape;
  const chunks = relayout(rows, [height, Math.floor(length / chunk), chunk], [length, chunk, 1]);
  const formula = isInexact(rows.dtype) && !descending ? nanLast(rows.dtype) : null;
  const extremes = temporary(formula?.results[0].dtype ?? rows.dtype, chunks.shape.with(2, 1));
  const prologue = formula ? { formula, scalars: NO_SCALARS } : undefined;
  reduceKernel({ kind: descending ? "max" : "min", axes: [2], prologue }, [chunks], extremes);
  const best = temporary("int32", [height, count, 1]);
  sortKernel({ axis: 1, descending: false }, firstPlaces({ axis: 1, descending }, extremes, count), best);
  return best;
}

/** The places in the best chunks of each row, and then those after the last whole chunk. */
function candidatesOf(rows: View, chunk: number, count: number, descending: boolean): View {
  const [height, length] = rows.shape;
  const rest = length % chunk;
  const width = count * chunk + rest;
  const [places, within] = [temporary("int32", [height, width]), temporary("int32", [chunk])];
  iotaKernel(within);
  const formula = placeInChunk("int32");
  const chunks = relayout(places, [height, count, chunk], [width, chunk, 1]);
  mapKernel({ formula, scalars: [chunk] }, [bestChunks(rows, chunk, count, descending), within], [chunks]);
  // The rest starts at "chunk 1", where chunks are as long as all the whole ones together.
  const [one, offsets] = [narrowView(within, 0, 1, 1), broadcastView(narrowView(within, 0, 0, rest), [height, rest])];
  mapKernel({ formula, scalars: [length - rest] }, [one, offsets], [narrowView(places, 1, count * chunk, rest)]);
  return places;
}

/** Writes the first indices that `argsortKernel` would, as many as the output has along the axis. */
export function topKernel({ axis, descending }: Ordering, x: View, output: View): void {
  if (sizeOf(output.shape) === 0) return;
  const [length, count] = [x.shape[axis], output.shape[axis]];
  const chunk = Math.max(LEAST_CHUNK, 2 ** Math.round(Math.log2(length / count) / 2));
  if (length < LEAST_SURPLUS * count * chunk) {
    copyKernel(firstPlaces({ axis, descending }, x, count), output);
    return;
  }
  const rows = rowsOf(x, axis, orderedTypeOf(x.dtype));
  const places = candidatesOf(rows, chunk, count, descending);
  const candidates = temporary(rows.dtype, places.shape);
  gatherKernel(1, rows, places, candidates);
  const winners = firstPlaces({ axis: 1, descending }, candidates, count);
  writeRows(output, axis, "int32", (tops) => gatherKernel(1, places, winners, tops));
}
