// Moving elements between a table and a list, by an index along one axis of the table for each element of the list.
// The int32 indices are in range and have the list's shape, and so has the table but along that axis. Any of the three
// may be strided or broadcast: indices with a last step of 0 stand for whole rows.
import { DTYPES, type DType, isComplex, isHalf, isInexact, type LaneType, realOf, widestOf } from "../core/dtype.js";
import { sizeOf } from "../core/shape.js";
import { broadcastView, coalesce, relayout, sameView, type View } from "../core/view.js";
import { kernelFor } from "../engines/kernel-cache.js";
import { launch, onHost, temporary } from "../engines/launch.js";
import { currentEngine } from "../engines/select.js";
import type { KernelBuilder } from "../language/builder.js";
import { type Stored, storedAs } from "../language/ir.js";
import type { IntLike, Pointer } from "../language/values.js";
import { iotaKernel } from "./iota.js";
import { copyKernel } from "./map.js";
import { LEAST_BULK, type Move, movePlainly } from "./plain/indexing.js";
import { repaysKernel } from "./stream/choice.js";
import { loadFloats, loadInts, sweep } from "./stream/sweep.js";
import { TILE_ELEMENTS, type Tiling, tilingOf, WalkTile } from "./stream/tiles.js";

/** Shorter rows are moved as quickly one element at a time. */
const LEAST_COLUMNS = 8;
/** The columns that one block writes in every row: whole cache lines, and few enough to share among threads. */
const WRITTEN_COLUMNS = 256;
/** More terms than this are added up in float64, since all of them may go to one place. */
const MOST_FLOAT32_TERMS = 1024;
/** An engine that copies its operands in is left alone if the table is this many times larger than the list. */
const MOST_COPIED_SURPLUS = 4;

const RAW_BITS: Readonly<Record<number, Stored>> = { 1: "uint8", 2: "uint16", 4: "int32", 8: "int64" };
const [TABLE, INDICES, LIST] = [0, 1, 2];

const partBytes = (dtype: DType): number => DTYPES[realOf(dtype)].itemsize;

/** Moves `count` neighbouring reals, or a whole vector of them. */
function emitMove(move: Move, table: Pointer, list: Pointer, isFloat: boolean, count?: IntLike): void {
  if (move === "take" || move === "put") {
    const [from, to] = move === "take" ? [table, list] : [list, table];
    if (count === 1) to.copyFrom(from);
    else to.store(from.loadInts(count), count);
  } else if (isFloat) table.store(loadFloats(table, count).add(loadFloats(list, count)), count);
  else table.store(loadInts(table, count)[move === "sum" ? "add" : "max"](loadInts(list, count)), count);
}

/** Typed arrays copy long rows by themselves, and sooner than an engine copies its operands in. */
function copyLongRows(move: Move, argument: (name: string) => View | number): boolean {
  const [table, indices, list] = ["table", "indices", "list"].map(argument) as View[];
  if (isComplex(list.dtype) || (argument("tileColumns") as number) < LEAST_BULK) return false;
  movePlainly(move, argument("axis") as number, table, indices, list);
  return true;
}

/** A tile is moved in whole rows that share an index, in vectors that are gathered from one line, or entry by entry. */
type Manner = "rows" | "lanes" | "entries";

function buildMove(k: KernelBuilder, move: Move, dtypes: readonly DType[], rank: number, manner: Manner): void {
  if (manner === "rows" && (move === "take" || move === "put")) {
    k.int("axis");
    k.shortcut = (argument) => copyLongRows(move, (name) => argument(name, -1));
  }
  const tile = new WalkTile(k, rank);
  const [tableType, listType] = dtypes.map((dtype) =>
    move === "take" || move === "put" ? RAW_BITS[partBytes(dtype)] : storedAs(realOf(dtype)),
  );
  const origins = [
    move === "take" ? k.input("table", tableType) : k.update("table", tableType),
    k.input("indices", "int32"),
    move === "take" ? k.output("list", listType) : k.input("list", listType),
  ];
  const rows = origins.map((origin, operand) => tile.corner(origin, operand));
  const [{ width }, isFloat, reach] = [DTYPES[dtypes[0]], isInexact(dtypes[0]), k.int("reach")];
  k.for(0, tile.rows, 1, () => {
    if (manner === "rows") {
      const picked = rows[TABLE].at(rows[INDICES].loadInt().mul(reach));
      sweep(k, tile.columns.mul(width), 4, ({ start, ahead, count }) =>
        emitMove(move, picked.at(start).at(ahead), rows[LIST].at(start).at(ahead), isFloat, count),
      );
    } else if (manner === "lanes") {
      sweep(k, tile.columns, 1, (span) => {
        const indices = rows[INDICES].at(span.start).loadInts(span.count);
        span.store(rows[LIST], rows[TABLE].gatherInts(indices, span.count));
      });
    } else {
      const cursors = rows.map((row) => row.variable());
      const steps = rows.map((_, operand) => tile.columnStep(operand));
      k.for(0, tile.columns, 1, () => {
        const picked = cursors[TABLE].at(cursors[INDICES].loadInt().mul(reach));
        for (let part = 0; part < width; part++) emitMove(move, picked.at(part), cursors[LIST].at(part), isFloat, 1);
        for (const [operand, cursor] of cursors.entries()) cursor.advance(steps[operand]);
      });
    }
    for (const [operand, row] of rows.entries()) row.advance(tile.rowStep(operand));
  });
}

/** The tiles of a move. Where the table is written, one block takes all of the axis in order, so that none races. */
function plan(move: Move, axis: number, views: readonly View[]): [Tiling, Manner] {
  const { shape } = views[LIST];
  const length = shape[axis];
  const others = coalesce(
    shape.with(axis, 1),
    views.map(({ steps }) => steps),
  );
  const last = others.shape.length - 1;
  const inner = sizeOf(shape.slice(axis + 1)) > 1 ? others.shape[last] : 1;
  const isAxisLast = inner < Math.min(LEAST_COLUMNS, length);
  const place = isAxisLast ? last + 1 : last;
  const steps = others.steps.map((own, i) => own.toSpliced(place, 0, i === TABLE ? 0 : views[i].steps[axis]));
  const walk = { shape: others.shape.toSpliced(place, 0, length), steps };
  const columnSteps = steps.map((own) => own[last + 1]).join();
  const manner = !isAxisLast && columnSteps === "1,0,1" ? "rows" : "entries";
  if (move !== "take") {
    return [isAxisLast ? tilingOf(walk, views, length) : tilingOf(walk, views, WRITTEN_COLUMNS, length), manner];
  }
  const { dtype, steps: tableSteps } = views[TABLE];
  const gathers = columnSteps === "0,1,1" && tableSteps[axis] === 1 && !isComplex(dtype) && partBytes(dtype) >= 4;
  // Short rows of the list stay in the cache while each of their columns is walked.
  const columns = isAxisLast && inner > 1 ? TILE_ELEMENTS / LEAST_COLUMNS : TILE_ELEMENTS;
  return [tilingOf(walk, views, columns), gathers && currentEngine().target.gathers ? "lanes" : manner];
}

/**
 * Takes elements from the table into the list, or changes the table in place: puts the list's there, in order, adds
 * them, or keeps the larger. The last is for int32 only. The table of a sum may be wider than the list.
 */
export function moveKernel(move: Move, axis: number, table: View, indices: View, list: View): void {
  const size = sizeOf(list.shape);
  if (size === 0) return;
  const isSparse = MOST_COPIED_SURPLUS * size < sizeOf(table.shape.filter((_, i) => table.steps[i] !== 0));
  if (!repaysKernel(size) || (isSparse && !currentEngine().target.isNative)) {
    const written = move === "take" ? list : table;
    onHost([table, indices, list], [written], () => movePlainly(move, axis, table, indices, list));
    return;
  }
  const [tiling, manner] = plan(move, axis, [table, indices, list]);
  const dtypes = [table.dtype, list.dtype];
  const laneType: LaneType = partBytes(table.dtype) === 8 ? "float64" : "float32";
  const rank = tiling.shape.length;
  const kernel = kernelFor(move, laneType, `${dtypes} ${rank} ${manner}`, (k) =>
    buildMove(k, move, dtypes, rank, manner),
  );
  const reach = table.steps[axis] * DTYPES[table.dtype].width;
  launch(kernel, tiling.blocks, (manner === "rows" ? 4 : 16) * size, tiling, { table, indices, list, reach, axis });
}

/** `takeAlongAxis`. */
export const gatherKernel = (axis: number, x: View, indices: View, output: View): void =>
  moveKernel("take", axis, x, indices, output);

/** A sum in a wider dtype, for which only the entries that it changes are converted. */
function sumFewWidely(wide: DType, axis: number, table: View, indices: View, values: View): void {
  const { shape } = values;
  const distinct = shape.map((length, i) => (i === axis || indices.steps[i] !== 0 ? length : 1));
  const picks = relayout(indices, distinct, indices.steps);
  const places = temporary("int32", [shape[axis]]);
  iotaKernel(places);
  // The terms of an entry are added up in the place of the last of them, which is also the last to be put back.
  const [latest, slots] = [temporary("int32", distinct.with(axis, table.shape[axis])), temporary("int32", distinct)];
  const alongAxis = shape.map((_, i) => Number(i === axis));
  moveKernel("put", axis, latest, picks, relayout(places, distinct, alongAxis));
  moveKernel("take", axis, latest, picks, slots);
  const [entries, sums] = [temporary(table.dtype, shape), temporary(wide, shape)];
  moveKernel("take", axis, table, indices, entries);
  copyKernel(entries, sums);
  moveKernel("sum", axis, sums, broadcastView(slots, shape), values);
  copyKernel(sums, entries);
  moveKernel("put", axis, table, indices, entries);
}

/**
 * The reverse of `gatherKernel`: the output is `x` with `values` added at `indices`, or with the larger of the two. It
 * may be the very same view as `x`.
 */
export function scatterKernel(
  kind: "sum" | "max",
  axis: number,
  x: View,
  indices: View,
  values: View,
  output: View,
): void {
  const { dtype } = x;
  const terms = values.shape[axis];
  const wide = terms > MOST_FLOAT32_TERMS && isInexact(dtype) ? widestOf(dtype) : isHalf(dtype) ? "float32" : dtype;
  const table = wide === dtype || 2 * terms < x.shape[axis] ? output : temporary(wide, output.shape);
  if (!sameView(x, table)) copyKernel(x, table);
  if (table.dtype === wide) moveKernel(kind, axis, table, indices, values);
  else sumFewWidely(wide, axis, table, indices, values);
  if (table !== output) copyKernel(table, output);
}
