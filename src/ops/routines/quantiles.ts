// Medians and quantiles, read from sorted lines.

import { checkChoice, checkFlag, checkOptions } from "../../core/checks.js";
import { inexactOf } from "../../core/dtype.js";
import { type Axes, range, sizeOf } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import type { Expr } from "../../formulas/expr.js";
import { defineFormula, type Formula } from "../../formulas/formula.js";
import { checkEverywhere } from "../../primitives/effects.js";
import { gather } from "../../primitives/indexing.js";
import { broadcast, permute, reshape, swapLast } from "../../primitives/layout.js";
import { cast, copy, fill, map, mapper } from "../../primitives/map.js";
import { keptShape, reduce } from "../../primitives/reduce.js";
import { padLast } from "../../primitives/sliding.js";
import { add, equal, greaterEqual, lessEqual, logicalAnd } from "../binary.js";
import { filledWith, masked, rearranged, refuseMask, validityOf } from "../masks.js";
import { asDtype, asTensor, refuseComplex } from "../operands.js";
import { type ReduceOptions, type ReductionOp, reducedAxes, termsOf } from "../reductions.js";
import { sort } from "../sorting.js";
import { asFloats } from "../statistics.js";
import { lerp } from "./lerp.js";
import { withoutNan } from "./nan-reductions.js";

/** The options of `quantile`. */
export interface QuantileOptions extends ReduceOptions {
  /** What to give between two entries, by NumPy's names; "linear" by default. */
  method?:
    | "linear"
    | "lower"
    | "higher"
    | "nearest"
    | "midpoint"
    | "inverted_cdf"
    | "averaged_inverted_cdf"
    | "closest_observation"
    | "interpolated_inverted_cdf"
    | "hazen"
    | "weibull"
    | "median_unbiased"
    | "normal_unbiased";
}

type Method = NonNullable<QuantileOptions["method"]>;

/** Where among n sorted entries, counted from 0, a method reads for a share. */
type Place = (n: Expr, share: Expr) => Expr;

const linear: Place = (n, share) => n.sub(1).mul(share);

/** Hyndman and Fan's family, in which entry k from 1 up is the quantile (k − α) / (n + 1 − α − β). */
const plotting =
  (alpha: number, beta: number): Place =>
  (n, share) =>
    n
      .add(1 - alpha - beta)
      .mul(share)
      .add(alpha - 1);

const PLACES: Record<Method, Place> = {
  linear,
  lower: (n, share) => linear(n, share).call("floor"),
  higher: (n, share) => linear(n, share).call("ceil"),
  nearest: (n, share) => linear(n, share).call("round"),
  midpoint: (n, share) => PLACES.lower(n, share).add(PLACES.higher(n, share)).mul(0.5),
  inverted_cdf: (n, share) => n.mul(share).call("ceil").sub(1),
  averaged_inverted_cdf: (n, share) => PLACES.inverted_cdf(n, share).add(n.mul(share).call("floor")).mul(0.5),
  closest_observation: (n, share) => n.mul(share).call("round").sub(1),
  interpolated_inverted_cdf: /* @__PURE__ */ plotting(0, 1),
  hazen: /* @__PURE__ */ plotting(0.5, 0.5),
  weibull: /* @__PURE__ */ plotting(0, 0),
  median_unbiased: (n, share) => plotting(1 / 3, 1 / 3)(n, share),
  normal_unbiased: /* @__PURE__ */ plotting(0.375, 0.375),
};

const rankFormulas = /* @__PURE__ */ new Map<string, Formula>();

/** Of a count and a share: the two ranks to read, the last rank, and how far the quantile is between the two. */
function ranksFor(method: Method, count: Tensor, shares: Tensor): readonly Tensor[] {
  const key = `${method} ${shares.dtype}`;
  const formula =
    rankFormulas.get(key) ??
    defineFormula("quantile", [count.dtype, shares.dtype], (n: Expr, share: Expr) => {
      const last = n.sub(1).call("maximum", 0);
      const place = PLACES[method](n.cast(share.dtype), share).call("maximum", 0);
      // Bounded, since a GPU reports a share that is out of range only later.
      const low = place.call("floor").cast("int32").call("maximum", 0).call("minimum", last);
      return [low, low.add(1).call("minimum", last), last, place.sub(place.call("floor"))];
    });
  rankFormulas.set(key, formula);
  return map(formula, [count, shares]);
}

const unlessNan = /* @__PURE__ */ mapper("quantile", (value: Expr, largest: Expr) =>
  largest.isNaN().select(Number.NaN, value),
);

/** The quantiles of each row, as a row. Rows that are empty or have a mask hold floats. */
function ofRows(rows: Tensor, shares: Tensor, method: Method): Tensor {
  const [height, width] = rows.shape;
  if (width === 0) return add(padLast(rows, 0, shares.size), Number.NaN);
  const count = rows.invalid
    ? cast(reduce("sum", validityOf(rows), [1]), "int32")
    : fill({ shape: [], dtype: "int32" }, width, rows.device);
  // As NaN, invalid entries go behind all numbers, and cannot tie with one.
  const sorted = sort(filledWith(rows, Number.NaN), 1);
  const [low, high, last, share] = ranksFor(method, count, shares);
  const read = (ranks: Tensor): Tensor => asFloats(gather(sorted, broadcast(ranks, [height, shares.size]), 1));
  const values = unlessNan([lerp(read(low), read(high), share), read(last)]);
  return masked(values, rows.invalid && broadcast(equal(count, 0), values.shape));
}

function quantilesOf(op: string, x: Tensor, q: TensorLike, axis: Axes | undefined, options: QuantileOptions): Tensor {
  const axes = reducedAxes(op, axis, refuseComplex(op, x));
  const others = range(x.ndim).filter((i) => !axes.includes(i));
  const sizes = others.map((i) => x.shape[i]);
  const method = checkChoice(op, "method", options.method ?? "linear", Object.keys(PLACES) as Method[]);
  const shares = refuseMask(op, asDtype(op, q, x.device === "cpu" ? "float64" : "float32", x.device));
  checkShares(op, q, shares);
  const rows = rearranged(x.invalid || termsOf(x, axes) === 0 ? asFloats(x) : x, (y) =>
    reshape(permute(y, [...others, ...axes]), [sizeOf(sizes), termsOf(x, axes)]),
  );
  const shape = [...shares.shape, ...(checkFlag(op, "keepdims", options.keepdims) ? keptShape(x.shape, axes) : sizes)];
  return rearranged(ofRows(rows, reshape(shares, [shares.size]), method), (y) =>
    reshape(copy(swapLast(y), y.dtype === "bool" ? y.dtype : inexactOf(x.dtype)), shape),
  );
}

function checkShares(op: string, given: TensorLike, shares: Tensor): void {
  if (typeof given === "number" && given >= 0 && given <= 1) return;
  const areShares = logicalAnd(greaterEqual(shares, 0), lessEqual(shares, 1));
  checkEverywhere(op, areShares, "q must lie from 0 to 1. For a percentile, divide it by 100.");
}

type QuantileOp = (x: TensorLike, q: TensorLike, axis?: Axes, options?: QuantileOptions) => Tensor;

function quantileOp(
  op: string,
  skipsNan: boolean,
  known: (keyof QuantileOptions)[] = ["keepdims", "method"],
): QuantileOp {
  return (given, q, axis, options) => {
    const checked = checkOptions(op, options, known);
    const compute = (x: Tensor): Tensor => quantilesOf(op, x, q, axis, checked);
    return skipsNan ? withoutNan(asTensor(op, given), axis, checked.keepdims, compute) : compute(asTensor(op, given));
  };
}

function medianOp(op: string, skipsNan: boolean): ReductionOp {
  const compute = quantileOp(op, skipsNan, ["keepdims"]);
  return (x, axis, options) => compute(x, 0.5, axis, options);
}

/**
 * The values below which the shares `q` of the valid entries lie, or NaN if one is NaN. The axes of `q` come first.
 * @example pb.quantile(samples, [0.025, 0.975], 0)
 */
export const quantile: QuantileOp = /* @__PURE__ */ quantileOp("quantile", false);
/** `quantile` of the entries that are not NaN. */
export const nanquantile: QuantileOp = /* @__PURE__ */ quantileOp("nanquantile", true);
/** The middle valid entry, or the mean of the two in the middle. NaN if one is NaN. */
export const median: ReductionOp = /* @__PURE__ */ medianOp("median", false);
/** `median` of the entries that are not NaN. */
export const nanmedian: ReductionOp = /* @__PURE__ */ medianOp("nanmedian", true);
