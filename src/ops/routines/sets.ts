// Distinct values, and membership.

import { checkFlag, checkOptions, isPlainObject } from "../../core/checks.js";
import { isComplex } from "../../core/dtype.js";
import { isInteger } from "../../core/limits.js";
import { checkAxis, range, sizeOf } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { partsOf, type Value } from "../../formulas/complex.js";
import { type Expr, scalar } from "../../formulas/expr.js";
import { broadcastConstant } from "../../primitives/constants.js";
import { gather, scatter, takeChecked } from "../../primitives/indexing.js";
import { moveAxis, reshape, stopGradient } from "../../primitives/layout.js";
import { cast, fill, mapper } from "../../primitives/map.js";
import { join } from "../../primitives/partition.js";
import { reduce } from "../../primitives/reduce.js";
import { narrow } from "../../primitives/slices.js";
import { equal, logicalAnd, minimum, sub } from "../binary.js";
import { filledWith, masked, pointwise, refuseMask, reshapeMasked, underMasks, validityOf } from "../masks.js";
import { asTensor, comparable } from "../operands.js";
import { any, max, min } from "../reductions.js";
import { hasValuesNow } from "../scaling.js";
import { cumsum } from "../scans.js";
import { searchsorted } from "../searching.js";
import { where } from "../selection.js";
import { argsort, sort } from "../sorting.js";
import { nonzero } from "../take.js";
import { imag, logicalNot, real } from "../unary.js";
import { dataOf, item } from "../values.js";
import { diff } from "./calculus.js";

/** The options of `unique`. Each that is set adds a tensor to the result, in this order. */
export interface UniqueOptions {
  /** Where each value first occurs, as int32. */
  returnIndex?: boolean;
  /** Which value each entry is, as int32. */
  returnInverse?: boolean;
  /** How often each value occurs, as int64. */
  returnCounts?: boolean;
}

/** What `unique` gives for some options. */
export type UniqueResult<Options> = true extends Options[keyof Options] ? Tensor[] : Tensor;

const isNan = (x: Value): Expr =>
  partsOf(x)
    .map((part) => part.isNaN())
    .reduce((a, b) => a.or(b));

const differ = /* @__PURE__ */ mapper("unique", (a: Value, b: Value) =>
  partsOf(a)
    .map((part, i) => part.equal(partsOf(b)[i]))
    .reduce((same, next) => same.and(next))
    .or(isNan(a).and(isNan(b)))
    .not(),
);

/** True for each row of a sorted matrix that differs from the one before. */
function startsOf(sorted: Tensor): Tensor {
  const [count] = sorted.shape;
  const first = fill({ shape: [Math.min(count, 1)], dtype: "bool" }, 1, sorted.device);
  if (count < 2) return first;
  const changes = differ([narrow(sorted, 0, 1, count - 1), narrow(sorted, 0, 0, count - 1)]);
  return join([first, reshape(sorted.shape[1] === 1 ? changes : reduce("max", changes, [1]), [count - 1])], 0);
}

/** The order that sorts rows by their first column, then by their second, and so on. */
function orderOf(rows: Tensor): Tensor {
  const [count, width] = rows.shape;
  const columns = range(width).map((i) => reshape(narrow(rows, 1, i, 1), [count]));
  const keys = isComplex(rows.dtype) ? columns.flatMap((column) => [real(column), imag(column)]) : columns;
  const last = argsort(keys.pop() ?? broadcastConstant({ shape: [count], dtype: "int32" }, 0, rows.device));
  return keys.reduceRight((order, key) => gather(order, argsort(gather(key, order, 0)), 0), last);
}

/** The distinct rows of a matrix, and what the options ask for. */
function uniqueRows(rows: Tensor, { returnIndex, returnInverse, returnCounts }: UniqueOptions): Tensor[] {
  const { shape, device } = rows;
  const needsOrder = returnIndex || returnInverse || shape[1] !== 1 || isComplex(rows.dtype);
  const order = needsOrder ? orderOf(stopGradient(rows)) : null;
  const sorted = order ? takeChecked(rows, order, 0) : reshape(sort(reshape(rows, [shape[0]])), shape);
  const isStart = startsOf(stopGradient(sorted));
  const [starts] = nonzero(isStart);
  const results = [takeChecked(sorted, starts, 0)];
  if (returnIndex) results.push(takeChecked(order as Tensor, starts, 0));
  if (returnInverse) {
    const ranks = cast(sub(cumsum(isStart), 1), "int32");
    results.push(scatter(broadcastConstant(ranks, 0, device), order as Tensor, ranks, 0));
  }
  if (returnCounts) results.push(cast(diff(starts, 0, { append: shape[0] }), "int64"));
  return results;
}

function uniqueEntries(x: Tensor, options: UniqueOptions): Tensor[] {
  const flat = reshapeMasked(x, [x.size]);
  const valid = flat.invalid && nonzero(validityOf(flat))[0];
  const entries = valid ? takeChecked(masked(flat, null), valid, 0) : flat;
  const [values, ...rest] = uniqueRows(reshape(entries, [entries.size, 1]), options);
  if (valid && options.returnIndex) rest[0] = takeChecked(valid, rest[0], 0);
  if (options.returnInverse) {
    const at = options.returnIndex ? 1 : 0;
    const inverse = valid
      ? scatter(broadcastConstant({ shape: flat.shape, dtype: "int32" }, 0, x.device), valid, rest[at], 0)
      : rest[at];
    rest[at] = underMasks(pointwise("unique"), [x], () => reshape(inverse, x.shape));
  }
  return [reshape(values, [values.size]), ...rest];
}

function uniqueSlices(x: Tensor, axis: number, options: UniqueOptions): Tensor[] {
  const others = x.shape.toSpliced(axis, 1);
  const [values, ...rest] = uniqueRows(reshape(moveAxis(x, axis, 0), [x.shape[axis], sizeOf(others)]), options);
  return [moveAxis(reshape(values, [values.shape[0], ...others]), 0, axis), ...rest];
}

/**
 * The distinct valid entries in ascending order, or the distinct slices along an axis. All NaN count as one.
 * @example const [labels, counts] = pb.unique(y, { returnCounts: true });
 */
export function unique(x: TensorLike, axis?: number | null): Tensor;
export function unique<const Options extends UniqueOptions>(x: TensorLike, options: Options): UniqueResult<Options>;
export function unique<const Options extends UniqueOptions>(
  x: TensorLike,
  axis: number | null,
  options: Options,
): UniqueResult<Options>;
export function unique(
  x: TensorLike,
  second?: number | null | UniqueOptions,
  third?: UniqueOptions,
): Tensor | Tensor[] {
  const [axis, given] = isPlainObject(second) && third === undefined ? [null, second] : [second, third];
  const options = checkOptions<UniqueOptions>("unique", given, ["returnIndex", "returnInverse", "returnCounts"]);
  for (const [name, flag] of Object.entries(options)) checkFlag("unique", name, flag);
  const source = asTensor("unique", x);
  // Throws in this name where the values cannot be read.
  dataOf("unique", source);
  const results =
    axis === undefined || axis === null
      ? uniqueEntries(source, options)
      : uniqueSlices(refuseMask("unique", source), checkAxis("unique", axis, source), options);
  return results.length > 1 ? results : results[0];
}

/** Up to this many candidates are compared one by one, which beats a search. */
const FEW_CANDIDATES = 8;

/** An integer's place in a table from `low` to `high`, or the one after those. */
const placeInTable = /* @__PURE__ */ mapper("isin", (x: Expr) => {
  const [low, high] = [scalar(0, x.dtype), scalar(1, x.dtype)];
  return x
    .less(low)
    .or(x.greater(high))
    .select(scalar(2, "int32"), x.cast("int32").sub(low.cast("int32")));
});

/** Looks integers up in a table of the candidates, unless those lie so far apart that it would outgrow the data. */
function lookUp(x: Tensor, candidates: Tensor): Tensor | null {
  if (!isInteger(x.dtype) || !hasValuesNow(x) || candidates.box || candidates.invalid) return null;
  const [low, high] = [min, max].map((extreme) => item(cast(extreme(candidates), "float64")));
  const length = high - low + 1;
  if (length > 2 * (x.size + candidates.size) || ![low, high].every(Number.isSafeInteger)) return null;
  const placesOf = (part: Tensor): Tensor => placeInTable([part], [low, high, length]);
  const [none, ones] = [
    broadcastConstant({ shape: [length + 1], dtype: "int32" }, 0, "cpu"),
    broadcastConstant({ shape: candidates.shape, dtype: "int32" }, 1, "cpu"),
  ];
  return takeChecked(cast(scatter(none, placesOf(candidates), ones, 0), "bool"), placesOf(x), 0);
}

function isAmong(x: Tensor, candidates: Tensor): Tensor {
  if (candidates.size <= FEW_CANDIDATES || isComplex(x.dtype)) {
    return any(filledWith(equal(reshapeMasked(candidates, [candidates.size, ...x.shape.map(() => 1)]), x), 0), 0);
  }
  const listed = lookUp(x, candidates);
  if (listed) return listed;
  // An invalid candidate becomes a second copy of a valid one.
  const standIn = candidates.invalid && max(candidates);
  const sorted = sort(
    standIn ? where(candidates.invalid as Tensor, masked(standIn, null), masked(candidates, null)) : candidates,
  );
  const isFound = equal(takeChecked(sorted, minimum(searchsorted(sorted, x), sorted.size - 1), 0), x);
  return standIn ? logicalAnd(isFound, validityOf(standIn)) : isFound;
}

/** True where an element equals one of the valid candidates, or with `invert` none. NaN equals nothing. */
export function isin(x: TensorLike, candidates: TensorLike, options?: { invert?: boolean }): Tensor {
  const invert = checkFlag("isin", "invert", checkOptions("isin", options, ["invert"]).invert);
  const [values, listed] = comparable("isin", [x, candidates]);
  const isFound = underMasks(pointwise("isin"), [values], (own) => isAmong(own, reshapeMasked(listed, [listed.size])));
  return invert ? logicalNot(isFound) : isFound;
}
