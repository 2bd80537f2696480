// Ops that copy elements to new places along their axes.
import { withContext } from "../context.js";
import { strict } from "../core/calls.js";
import { checkChoice, checkInteger, checkOptions } from "../core/checks.js";
import { misuse } from "../core/errors.js";
import { type Axes, checkAxis, checkShape, checkSize } from "../core/shape.js";
import { allocateArray } from "../core/storage.js";
import { fromArray } from "../dispatch/devices.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import { takeChecked } from "../primitives/indexing.js";
import { broadcast, reshape, stopGradient } from "../primitives/layout.js";
import { copy } from "../primitives/map.js";
import { joinAlongAxes } from "../primitives/mosaic.js";
import { narrow } from "../primitives/slices.js";
import { checkList } from "./joining.js";
import { rearranged, refuseMask, reshapeMasked } from "./masks.js";
import { asTensor, rawIndices, refuseComplex } from "./operands.js";
import { flatten } from "./shape.js";
import { dataOf } from "./values.js";

function rolledPieces(x: Tensor, shift: number, axis: number): Tensor[] {
  const length = x.shape[axis];
  const moved = length && ((shift % length) + length) % length;
  return [narrow(x, axis, length - moved, moved), narrow(x, axis, 0, length - moved)];
}

/**
 * Shifts elements along axes, those that leave at one end coming back at the other. Without an axis, in row-major
 * order.
 */
export const roll = /* @__PURE__ */ strict(
  "roll",
  (x: TensorLike, shift: number | readonly number[], axis?: Axes): Tensor => {
    const source = asTensor("roll", x);
    const shifts = [shift].flat().map((by) => checkInteger("roll", "a shift", by));
    if (axis === undefined || axis === null) {
      return reshapeMasked(roll(flatten(source), shifts, 0), source.shape);
    }
    const axes = [axis].flat().map((along) => checkAxis("roll", along, source));
    const count = shifts.length === 1 ? axes.length : shifts.length;
    if (axes.length !== count && axes.length !== 1) throw misuse("roll")`shifts ${shifts} do not match axes ${axes}`;
    const totals = source.shape.map(() => 0);
    for (let i = 0; i < count; i++) totals[axes[i] ?? axes[0]] += shifts[i] ?? shifts[0];
    const moved = [...totals.keys()].filter((along) => totals[along] !== 0);
    return rearranged(source, (y) =>
      joinAlongAxes(y, moved, (piece, along) => rolledPieces(piece, totals[along], along)),
    );
  },
);

/** Each index of an axis, as often as its count says. A single count serves all. */
function repeatedIndices(given: TensorLike, length: number, axis: number): Int32Array {
  const counts = refuseMask("repeat", refuseComplex("repeat", rawIndices("repeat", given)));
  if (counts.ndim > 1 || (counts.size !== length && counts.size !== 1)) {
    throw misuse("repeat")`${counts.size} counts do not match axis ${axis}, of length ${length}`;
  }
  // Plain counts are known even while tracing.
  const read = (): Float64Array =>
    dataOf("repeat", copy(broadcast(stopGradient(counts), [length]), "float64")) as Float64Array;
  const numbers = given instanceof Tensor ? read() : withContext({ tracer: null }, read);
  let total = 0;
  for (let i = 0; i < length; i++) total += checkInteger("repeat", "a count", numbers[i], 0);
  checkSize("repeat", [total]);
  const indices = allocateArray("int32", total) as Int32Array;
  for (let i = 0, next = 0; i < length; next += numbers[i++]) {
    if (numbers[i] > 16) indices.fill(i, next, next + numbers[i]);
    else for (let j = 0; j < numbers[i]; j++) indices[next + j] = i;
  }
  return indices;
}

/**
 * Repeats each element `n` times along an axis, or in the flattened tensor. An array or a tensor gives a count for each.
 */
export const repeat = /* @__PURE__ */ strict("repeat", (x: TensorLike, n: TensorLike, axis?: number | null): Tensor => {
  if (axis === undefined || axis === null) return repeat(flatten(x), n, 0);
  const source = asTensor("repeat", x);
  const along = checkAxis("repeat", axis, source);
  const { shape } = source;
  if (typeof n === "object" && n !== null) {
    const indices = repeatedIndices(n, shape[along], axis);
    return rearranged(source, (y) => takeChecked(y, fromArray(indices, "int32", [indices.length], y.device), along));
  }
  const count = checkInteger("repeat", "n", n, 0);
  return rearranged(source, (y) => {
    const copies = broadcast(reshape(y, shape.toSpliced(along + 1, 0, 1)), shape.toSpliced(along + 1, 0, count));
    return reshape(copy(copies), shape.with(along, shape[along] * count));
  });
});

/** Repeats the whole tensor, a number of times along each of its last axes. */
export const tile = /* @__PURE__ */ strict("tile", (x: TensorLike, reps: number | readonly number[]): Tensor => {
  const source = asTensor("tile", x);
  const given = checkShape("tile", reps);
  const rank = Math.max(source.ndim, given.length);
  const [sizes, counts] = [source.shape, given].map((list) => [...Array<number>(rank - list.length).fill(1), ...list]);
  const single = sizes.flatMap((size) => [1, size]);
  const repeated = sizes.flatMap((size, i) => [counts[i], size]);
  const shape = sizes.map((size, i) => size * counts[i]);
  return rearranged(source, (y) => reshape(copy(broadcast(reshape(y, single), repeated)), shape));
});

/** Grids of coordinates from vectors. As in NumPy, the first runs along the columns unless `indexing` is "ij". */
export function meshgrid<const List extends readonly TensorLike[]>(
  list: List,
  options?: { indexing?: "xy" | "ij" },
): { -readonly [K in keyof List]: Tensor } {
  const { indexing = "xy" } = checkOptions("meshgrid", options, ["indexing"]);
  const vectors = checkList("meshgrid", list).map((x) => flatten(x));
  const swaps = checkChoice("meshgrid", "indexing", indexing, ["xy", "ij"]) === "xy" && vectors.length > 1;
  const axisOf = (i: number): number => (swaps && i < 2 ? 1 - i : i);
  const shape = vectors.map((_, axis) => vectors[axisOf(axis)].size);
  const grids = vectors.map((x, i) => {
    const line = shape.map((size, axis) => (axis === axisOf(i) ? size : 1));
    return rearranged(x, (y) => copy(broadcast(reshape(y, line), shape)));
  });
  return grids as { -readonly [K in keyof List]: Tensor };
}
