// Stable sorts along an axis, in which NaN is the largest value. Elements become integer keys, and those are sorted.
import type { DType } from "../../core/dtype.js";
import { range, sizeOf } from "../../core/shape.js";
import { isContiguous, permuteView, relayout, type View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch, onHost, temporary } from "../../engines/launch.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, IntVector } from "../../language/values.js";
import { gatherKernel } from "../indexing.js";
import { copyKernel } from "../map.js";
import { repaysCounting, sortByCounting } from "../plain/counting.js";
import { sortPlainly } from "../plain/sorting.js";
import { repaysKernel } from "../stream/choice.js";
import { sweep } from "../stream/sweep.js";
import { TILE_ELEMENTS, tilingOf, WalkTile } from "../stream/tiles.js";
import { bitsTypeOf, elementsOf, keysOf, largestOf, type Ordered, orderedTypeOf } from "./keys.js";
import { type KeyType, laneTypeOfKeys, paddedLength, sortKeys } from "./merge.js";

/** How to sort. */
export interface Ordering {
  readonly axis: number;
  readonly descending: boolean;
}

const axisLast = (x: View, axis: number): View => permuteView(x, [...range(x.shape.length).toSpliced(axis, 1), axis]);

function asMatrix(x: View): View {
  const length = x.shape[x.shape.length - 1];
  return relayout(x, [sizeOf(x.shape) / length, length], [length, 1]);
}

/** The lines along an axis of a view that is not empty, as the rows of a row-major matrix of a dtype. */
export function rowsOf(x: View, axis: number, dtype: DType): View {
  const moved = axisLast(x, axis);
  if (x.dtype === dtype && isContiguous(moved)) return asMatrix(moved);
  const rows = temporary(dtype, moved.shape);
  copyKernel(moved, rows);
  return asMatrix(rows);
}

/** The reverse of `rowsOf`: what `write` puts in the matrix ends up in the output. */
export function writeRows(output: View, axis: number, dtype: DType, write: (rows: View) => void): void {
  const moved = axisLast(output, axis);
  const rows = output.dtype === dtype && isContiguous(moved) ? moved : temporary(dtype, moved.shape);
  write(asMatrix(rows));
  if (rows !== moved) copyKernel(rows, moved);
}

/** Launches a kernel whose `body` covers the columns from `start` up to `end` of a row. */
function overRows(
  [name, keyType, variant]: [string, KeyType, string],
  [rows, length]: readonly number[],
  named: Record<string, View | number>,
  body: (k: KernelBuilder, row: Int, start: Int, end: Int) => void,
  columns = TILE_ELEMENTS,
): void {
  const tiling = tilingOf({ shape: [rows, length], steps: [] }, [], columns);
  const kernel = kernelFor(name, laneTypeOfKeys(keyType), variant, (k) => {
    const tile = new WalkTile(k, 2);
    const end = tile.firstColumn.add(tile.columns);
    k.for(tile.firstRow, tile.firstRow.add(tile.rows), 1, (row) => body(k, row, tile.firstColumn, end));
  });
  launch(kernel, tiling.blocks, 8 * rows * length, tiling, named, { length });
}

/** Makes a key from each element's bits and place, and gives the keys sorted, in padded rows. */
function sortedKeys(
  x: View,
  keyType: KeyType,
  variant: string,
  encode: (bits: IntVector, place: IntVector) => IntVector,
): View {
  const padded = paddedLength(keyType, x.shape[1]);
  const keys = temporary(keyType, [x.shape[0], padded]);
  overRows(["sort keys", keyType, `${x.dtype} ${variant}`], x.shape, { x, keys, padded }, (k, row, start, end) => {
    const from = k.input("x", bitsTypeOf(x.dtype as Ordered)).at(row.mul(k.int("length")));
    const to = k.output("keys", keyType).at(row.mul(k.int("padded")));
    sweep(
      k,
      end,
      1,
      (span) => {
        const places = span.start.toInts().add(k.laneIndices());
        to.at(span.start).store(encode(from.at(span.start).loadInts(span.count), places), span.count);
      },
      start,
    );
    k.if(end.equal(k.int("length")), () =>
      sweep(k, k.int("padded"), 1, (span) => to.at(span.start).store(k.ints(largestOf(k.laneBits)), span.count), end),
    );
  });
  return sortKeys(keys);
}

function decodeKeys(keys: View, y: View, variant: string, decode: (keys: IntVector) => IntVector): void {
  const keyType = keys.dtype as KeyType;
  const named = { keys, y, padded: keys.shape[1] };
  overRows(["sorted keys", keyType, `${y.dtype} ${variant}`], y.shape, named, (k, row, start, end) => {
    const from = k.input("keys", keyType).at(row.mul(k.int("padded")));
    const to = k.output("y", bitsTypeOf(y.dtype as Ordered)).at(row.mul(k.int("length")));
    sweep(
      k,
      end,
      1,
      (span) => to.at(span.start).store(decode(from.at(span.start).loadInts(span.count)), span.count),
      start,
    );
  });
}

/** The two zeros are equal, so they keep their order. Their keys put −0 first, which this undoes. */
function restoreZeros(x: View, y: View, descending: boolean): void {
  const keyType = bitsTypeOf(x.dtype as Ordered);
  const restore = (k: KernelBuilder, row: Int, _: Int, end: Int): void => {
    const [from, to] = [k.input("x"), k.update("y")].map((origin) => origin.at(row.mul(end)));
    const [place, negativeZeros] = [k.counter(0), k.counter(0)];
    sweep(k, end, 1, (span) => {
      const value = span.load(from);
      place.set(place.add((descending ? value.lessEqual(0).not() : value.less(0)).count()));
      negativeZeros.set(negativeZeros.or(value.asInts().equal(~largestOf(k.laneBits)).bits()));
    });
    k.if(negativeZeros.notEqual(0), () =>
      k.for(0, end, 1, (i) =>
        k.if(from.at(i).loadSplat().equal(0).any(), () => {
          to.at(place).copyFrom(from.at(i));
          place.set(place.add(1));
        }),
      ),
    );
  };
  overRows(["sorted zeros", keyType, `${descending}`], x.shape, { x, y }, restore, Infinity);
}

/** Writes the order of rows by 32 bits of their keys. The place is the key's low half, which keeps ties in order. */
function orderByDigit(x: View, digit: "whole" | "low" | "high", descending: boolean, order: View): void {
  const keys = sortedKeys(x, "int64", `${digit} ${descending}`, (bits, places) => {
    const ascending = keysOf(x.dtype as Ordered, bits);
    const key = descending ? ascending.not() : ascending;
    if (digit === "high") return key.and(-(2n ** 32n)).or(places);
    return (digit === "low" ? key.xor(2n ** 31n) : key).shiftLeft(32).or(places);
  });
  decodeKeys(keys, order, "places", (sorted) => sorted);
}

function argsortByKeys({ axis, descending }: Ordering, x: View, output: View): void {
  const dtype = orderedTypeOf(x.dtype);
  const rows = rowsOf(x, axis, dtype);
  writeRows(output, axis, "int32", (order) => {
    if (bitsTypeOf(dtype) === "int32") return orderByDigit(rows, "whole", descending, order);
    // Two stable sorts, the less significant half first.
    const [byLow, byHigh, reordered] = (["int32", "int32", dtype] as const).map((own) => temporary(own, rows.shape));
    orderByDigit(rows, "low", descending, byLow);
    gatherKernel(1, rows, byLow, reordered);
    orderByDigit(reordered, "high", descending, byHigh);
    gatherKernel(1, byLow, byHigh, order);
  });
}

function sortByKeys({ axis, descending }: Ordering, x: View, output: View): void {
  const dtype = orderedTypeOf(x.dtype);
  const rows = rowsOf(x, axis, dtype);
  const directed = (keys: IntVector): IntVector => (descending ? keys.not() : keys);
  const keys = sortedKeys(rows, bitsTypeOf(dtype), `values ${descending}`, (bits) =>
    directed(keysOf(dtype, bits, true)),
  );
  writeRows(output, axis, dtype, (sorted) => {
    decodeKeys(keys, sorted, `values ${descending}`, (own) => elementsOf(dtype, directed(own)));
    if (dtype !== bitsTypeOf(dtype)) restoreZeros(rows, sorted, descending);
  });
}

function sortAlong(wanted: "indices" | "values", ordering: Ordering, x: View, output: View): void {
  const { axis, descending } = ordering;
  const size = sizeOf(x.shape);
  if (size === 0) return;
  if (repaysCounting(x.dtype, x.shape[axis])) {
    const rows = rowsOf(x, axis, x.dtype);
    writeRows(output, axis, output.dtype, (y) =>
      onHost([rows], [y], () => sortByCounting(descending, rows, y, wanted)),
    );
  } else if (repaysKernel(size)) (wanted === "values" ? sortByKeys : argsortByKeys)(ordering, x, output);
  else onHost([x], [output], () => sortPlainly(axis, descending, x, output, wanted));
}

/** Writes the int32 indices that sort a real view. */
export const argsortKernel = (ordering: Ordering, x: View, output: View): void =>
  sortAlong("indices", ordering, x, output);

/** Writes the elements of a real view in order. */
export const sortKernel = (ordering: Ordering, x: View, output: View): void => sortAlong("values", ordering, x, output);
