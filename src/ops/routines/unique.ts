// Distinct values, found by sorting.
import { checkFlag, checkOptions, isPlainObject } from "../../core/checks.js";
import { isComplex } from "../../core/dtype.js";
import { checkAxis, range, sizeOf } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { partsOf, type Value } from "../../formulas/complex.js";
import type { Expr } from "../../formulas/expr.js";
import { broadcastConstant } from "../../primitives/constants.js";
import { gather, scatter, takeChecked } from "../../primitives/indexing.js";
import { moveAxis, reshape, stopGradient } from "../../primitives/layout.js";
import { cast, fill, mapper } from "../../primitives/map.js";
import { join } from "../../primitives/partition.js";
import { reduce } from "../../primitives/reduce.js";
import { narrow } from "../../primitives/slices.js";
import { sub } from "../binary.js";
import { contiguous } from "../copies.js";
import { masked, pointwise, refuseMask, reshapeMasked, underMasks, validityOf } from "../masks.js";
import { asTensor } from "../operands.js";
import { cumsum } from "../scans.js";
import { argsort, sort } from "../sorting.js";
import { nonzero } from "../take.js";
import { imag, real } from "../unary.js";
import { dataOf } from "../values.js";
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
  return [contiguous(moveAxis(reshape(values, [values.shape[0], ...others]), 0, axis)), ...rest];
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
