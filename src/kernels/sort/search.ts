// Bisection of sorted rows, with one search in each lane.
import { sizeOf } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch } from "../../engines/launch.js";
import type { KernelBuilder } from "../../language/builder.js";
import { sweep } from "../stream/sweep.js";
import { tilingOf, WalkTile } from "../stream/tiles.js";
import { bitsTypeOf, keysOf, type Ordered, orderedTypeOf } from "./keys.js";
import { laneTypeOfKeys } from "./merge.js";
import { rowsOf } from "./sort.js";

/** Whether a value goes before the entries that equal it, or after them. */
export type Side = "left" | "right";

const BLOCK_SEARCHES = 1024;

/** Every search of a tile takes its next step before any takes another, so that none waits for its last load. */
function buildSearch(k: KernelBuilder, dtype: Ordered, side: Side): void {
  const tile = new WalkTile(k, 2);
  const stored = bitsTypeOf(dtype);
  k.for(tile.firstRow, tile.firstRow.add(tile.rows), 1, (row) => {
    const start = row.mul(k.int("shape", 1)).add(tile.firstColumn);
    const [values, found] = [k.input("values", stored).at(start), k.output("found", "int32").at(start)];
    const sorted = k.input("sorted", stored).at(row.mul(k.int("length")));
    sweep(k, tile.columns, 1, (span) => found.at(span.start).store(k.ints(0), span.count));
    // The answer is from `low` to `low + left`, and each step halves `left`.
    const left = k.int("length").variable();
    k.while(left.greater(0), () => {
      const jump = left.sub(left.shiftRight(1));
      const [probes, jumps] = [sorted.at(jump.sub(1)), jump.toInts()];
      sweep(k, tile.columns, 1, ({ start: i, count }) => {
        const low = found.at(i).loadInts(count);
        const [entry, value] = [probes.gatherInts(low, count), values.at(i).loadInts(count)].map((bits) =>
          keysOf(dtype, bits),
        );
        const next =
          side === "left"
            ? entry.less(value).selectInts(low.add(jumps), low)
            : value.less(entry).selectInts(low, low.add(jumps));
        found.at(i).store(next, count);
      });
      left.set(left.shiftRight(1));
    });
  });
}

/**
 * Writes where each value would go in its row of `sorted`, which is not empty. The two have one real dtype, and equal
 * shapes but along the last axis. NaN is the largest value.
 */
export function searchKernel(side: Side, sorted: View, values: View, found: View): void {
  const size = sizeOf(found.shape);
  if (size === 0) return;
  const dtype = orderedTypeOf(values.dtype);
  const [table, list] = [sorted, values].map((view) => rowsOf(view, view.shape.length - 1, dtype));
  const tiling = tilingOf({ shape: [...list.shape], steps: [] }, [], BLOCK_SEARCHES);
  const kernel = kernelFor("searchsorted", laneTypeOfKeys(bitsTypeOf(dtype)), `${dtype} ${side}`, (k) =>
    buildSearch(k, dtype, side),
  );
  const length = table.shape[1];
  launch(kernel, tiling.blocks, 16 * size * Math.log2(2 * length), tiling, {
    sorted: table,
    values: list,
    found,
    length,
  });
}
