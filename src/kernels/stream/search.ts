// Finds the first largest or smallest entry of long rows, in one pass. Each lane remembers the chunk in which it last
// improved, so that only one chunk is read again to find the place.
import { isInexact } from "../../core/dtype.js";
import { sizeOf } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch } from "../../engines/launch.js";
import { conversion } from "../../formulas/formula.js";
import type { KernelBuilder } from "../../language/builder.js";
import { storedAs } from "../../language/ir.js";
import { type Int, type Mask, Vector } from "../../language/values.js";
import { loadNumbers, type Numbers } from "../lane-values.js";
import { laneTypeOf } from "../vector-form.js";
import { FOLDS, type Fold, foldLanes, identityOf, intFold } from "./fold.js";
import { type Span, waysFor } from "./sweep.js";
import { tilingOf, WalkTile } from "./tiles.js";

/** How many entries of a row one block searches. */
export const SEARCHED_STRETCH = 16_384;
/** What a search gives where it finds nothing. */
export const NOWHERE = 2 ** 31 - 1;
const CHUNK_VECTORS = 32;

/** Where `x` is the extreme. If there is a NaN, that is the extreme. */
const reaches = (x: Numbers, extreme: Numbers): Mask =>
  x instanceof Vector ? x.equal(extreme as Vector).or(x.isNaN()) : x.equal(extreme as typeof x);

function buildSearch(k: KernelBuilder, kind: "max" | "min", { dtype, shape }: View): void {
  const tile = new WalkTile(k, shape.length);
  const fold: Fold<Numbers> = isInexact(dtype) ? FOLDS[kind] : intFold(k, kind);
  const row = tile.corner(k.input("x", storedAs(dtype)), 0);
  const results = [k.output("extremes", storedAs(dtype)), k.output("places", "int32")].map((origin, i) =>
    tile.corner(origin, i + 1, tile.firstRow, tile.across),
  );
  const load = (span: Span): Numbers => loadNumbers(row.at(span.start).at(span.ahead), 1, span.count);
  const chunkAt = (start: Int): [Int, Int] => [start, start.add(CHUNK_VECTORS * k.lanes).min(tile.columns)];
  k.for(0, tile.rows, 1, () => {
    const [best, bestChunk] = [identityOf(k, fold).variable(), k.ints(0).variable()];
    k.for(0, tile.columns, CHUNK_VECTORS * k.lanes, (start) => {
      const [own] = foldLanes(k, fold, chunkAt(start), waysFor(k.target, 4), 1, (span) => [load(span)]);
      const next = fold.combine(own, best);
      bestChunk.set(reaches(best, next).selectInts(bestChunk, start.toInts()));
      best.assign(next);
    });
    const extreme = fold.overLanes(best);
    const chunk = reaches(best, extreme).selectInts(bestChunk, NOWHERE).minLanes().first();
    const [places] = foldLanes(k, intFold(k, "min"), chunkAt(chunk), 1, 1, (span) => [
      reaches(load(span), extreme).selectInts(span.indices(tile.firstColumn), NOWHERE),
    ]);
    for (const [i, result] of [extreme, places.minLanes()].entries()) {
      results[i].store(result, 1);
      results[i].advance(tile.rowStep(i + 1));
    }
    row.advance(tile.rowStep(0));
  });
}

/**
 * Writes the extreme of each stretch of each row, and its place in the row. All three views have two axes or more, and
 * the entries of a row of `x` are neighbours.
 */
export function searchRows(kind: "max" | "min", x: View, extremes: View, places: View): void {
  const views = [x, extremes, places];
  const tiling = tilingOf(
    { shape: [...x.shape], steps: views.map(({ steps }) => [...steps]) },
    views,
    SEARCHED_STRETCH,
  );
  const laneType = laneTypeOf(conversion(x.dtype, x.dtype));
  const kernel = kernelFor(`arg${kind}`, laneType, `${x.dtype} ${x.shape.length}`, (k) => buildSearch(k, kind, x));
  launch(kernel, tiling.blocks, 4 * sizeOf(x.shape), { x, extremes, places }, tiling);
}
