// Counting entries in bins.

import { checkFlag, checkInteger, checkNumber, checkOptions } from "../../core/checks.js";
import { type DType, inexactOf, isInexact, widestOf } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { checkSize, sameShape } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { type Expr, scalar } from "../../formulas/expr.js";
import { replaceWhere } from "../../primitives/arithmetic.js";
import { broadcastConstant } from "../../primitives/constants.js";
import { checkEverywhere } from "../../primitives/effects.js";
import { scatter } from "../../primitives/indexing.js";
import { reshape, stopGradient } from "../../primitives/layout.js";
import { cast, copy, fill, mapper } from "../../primitives/map.js";
import { sumDtypeOf } from "../../primitives/reduce.js";
import { iota } from "../../primitives/sequences.js";
import { narrow } from "../../primitives/slices.js";
import { div, less, lessEqual, logicalAnd, sub } from "../binary.js";
import { get } from "../indexing.js";
import { filledWith, masked, refuseMask, reshapeMasked } from "../masks.js";
import { asIndices, asTensor, comparable, converted, rawIndices, refuseComplex } from "../operands.js";
import { max, min, sum } from "../reductions.js";
import { searchsorted } from "../searching.js";
import { flip } from "../shape.js";
import { asFloats } from "../statistics.js";
import { isfinite } from "../unary.js";
import { dataOf, item } from "../values.js";
import { where } from "../where.js";
import { type BinRule, binCountFor } from "./bin-rules.js";
import { diff } from "./calculus.js";
import { lerp } from "./lerp.js";

function weightsFor(op: string, x: Tensor, given: TensorLike | null | undefined): Tensor | null {
  if (given === undefined || given === null) return null;
  const weights = asTensor(op, given, x.device);
  if (!sameShape(weights.shape, x.shape)) throw misuse(op)`the weights ${weights} must have the shape of ${x}`;
  return reshape(filledWith(weights, 0), [x.size]);
}

/** How many entries fall in each slot, or their total weight. Floats add up in the widest dtype, so as not to drift. */
function tally(slots: Tensor, length: number, weights: Tensor | null): Tensor {
  const { device, shape } = slots;
  const terms = weights ?? broadcastConstant({ shape, dtype: "int32" }, 1, device);
  const dtype = !weights
    ? "int32"
    : isInexact(terms.dtype) && device === "cpu"
      ? widestOf(terms.dtype)
      : sumDtypeOf(terms);
  return cast(
    scatter(broadcastConstant({ shape: [length], dtype }, 0, device), slots, cast(terms, dtype), 0),
    sumDtypeOf(terms),
  );
}

/** The options of `bincount`. */
export interface BincountOptions {
  /** What each entry adds, in the place of 1. */
  weights?: TensorLike | null;
  /** The least length of the result. */
  minlength?: number;
}

/** How often each whole number from 0 up to the largest occurs among the valid entries of a vector, as int64. */
export function bincount(x: TensorLike, options?: BincountOptions): Tensor {
  const { weights, minlength = 0 } = checkOptions("bincount", options, ["weights", "minlength"]);
  const given = refuseComplex("bincount", rawIndices("bincount", x));
  if (given.ndim !== 1) throw misuse("bincount")`it takes a vector, got ${given}. Use flatten() first.`;
  const values = filledWith(given.dtype === "bool" ? converted(given, "int32") : given, 0);
  const largest = dataOf("bincount", values).length > 0 ? item(max(masked(values, given.invalid))) : -1;
  const length = Math.max(Math.floor(largest) + 1 || 0, checkInteger("bincount", "minlength", minlength, 0));
  checkSize("bincount", [length + 1]);
  const slots = asIndices(values, { op: "bincount", length, wraps: false }, given.device);
  const terms = weightsFor("bincount", given, weights);
  if (!given.invalid) return tally(slots, length, terms);
  return copy(narrow(tally(replaceWhere(slots, given.invalid, length), length + 1, terms), 0, 0, length));
}

/** The options of `histogram`. */
export interface HistogramOptions {
  /** A number of equal bins, 10 by default, a rule that finds that number from the values, or edges in ascending order. */
  bins?: TensorLike | BinRule;
  /** Where equal bins start and end; by default at the smallest and the largest entry. */
  range?: readonly [number, number] | null;
  /** What each entry adds, in the place of 1. */
  weights?: TensorLike | null;
  /** Whether to divide by the total and by the widths, so that the bins' areas sum to 1. */
  density?: boolean;
}

/** An empty range is widened by a half on each side. */
const widened = /* @__PURE__ */ mapper("histogram", (end: Expr, other: Expr) =>
  end.equal(other).select(end.add(scalar(0, end.dtype)), end),
);

function endsOf(x: Tensor, range: HistogramOptions["range"], dtype: DType): Tensor[] {
  if (range === undefined || range === null) {
    if (x.size === 0) return endsOf(x, [0, 1], dtype);
    const ends = [min, max].map((extreme, i) => cast(filledWith(extreme(x), i), dtype));
    for (const end of ends) {
      checkEverywhere(
        "histogram",
        isfinite(end),
        "the data holds NaN or an infinity. Give a range, or mask those entries.",
      );
    }
    return ends;
  }
  if (!Array.isArray(range) || range.length !== 2)
    throw misuse("histogram")`the range must be [low, high], got ${range}`;
  checkNumber("histogram", "the start of the range", range[0], -Number.MAX_VALUE, Number.MAX_VALUE);
  checkNumber("histogram", "the end of the range", range[1], range[0], Number.MAX_VALUE);
  return range.map((end) => fill({ shape: [], dtype }, end, x.device));
}

/** As NumPy's, so that a value on an edge falls in the same bin. */
const evenEdges = /* @__PURE__ */ mapper("histogram", (low: Expr, high: Expr, place: Expr, safe: Expr) => {
  const count = scalar(0, low.dtype);
  const edge = place.mul(high.sub(low).div(count)).add(low);
  return place.less(count).and(edge.abs().less(Infinity)).select(edge, safe);
});

/** The values to sort into bins and the edges of those, in one dtype. */
function withEdges(x: Tensor, { bins = 10, range }: HistogramOptions): Tensor[] {
  if (typeof bins === "string") {
    const [low, high] = endsOf(x, range, "float64");
    const isInside = filledWith(logicalAnd(lessEqual(low, x), lessEqual(x, high)), 0);
    return withEdges(x, { bins: binCountFor(bins, get(masked(x, null), isInside), item(sub(high, low))), range });
  }
  if (typeof bins !== "number") {
    const [values, edges] = comparable("histogram", [x, bins]);
    if (edges.ndim !== 1 || edges.size < 2)
      throw misuse("histogram")`bins must be a number or at least two edges, got ${edges}`;
    checkEverywhere("histogram", ascends(refuseMask("histogram", edges)), "the edges of the bins must ascend");
    return [values, stopGradient(edges)];
  }
  checkSize("histogram", [checkInteger("histogram", "bins", bins, 1) + 2]);
  const values = x.device === "cpu" && !isInexact(x.dtype) ? converted(x, "float64") : asFloats(x);
  const [low, high] = endsOf(x, range, x.device === "cpu" ? "float64" : "float32");
  const ends = [widened([low, high], [-0.5]), widened([high, low], [0.5])] as const;
  const places = cast(iota(bins + 1, x.device), low.dtype);
  return [values, cast(evenEdges([...ends, places, lerp(...ends, div(places, bins))], [bins]), values.dtype)];
}

const ascends = (x: Tensor): Tensor => lessEqual(narrow(x, 0, 0, x.size - 1), narrow(x, 0, 1, x.size - 1));

/** The last bin holds its right edge too. */
const closed = /* @__PURE__ */ mapper("histogram", (slot: Expr, value: Expr, end: Expr) =>
  value.equal(end).select(scalar(0, slot.dtype), slot),
);

/**
 * How many valid entries fall in each bin, as int64, and the edges of the bins. A bin holds its left edge, and the last
 * also its right. Only the weights have a gradient.
 * @example const [counts, edges] = pb.histogram(x, { bins: 20, range: [0, 1] });
 */
export function histogram(x: TensorLike, options?: HistogramOptions): [counts: Tensor, edges: Tensor] {
  const checked = checkOptions("histogram", options, ["bins", "range", "weights", "density"]);
  const source = refuseComplex("histogram", asTensor("histogram", x));
  const flat = reshapeMasked(masked(stopGradient(source), source.invalid), [source.size]);
  const [values, edges] = withEdges(flat, checked);
  const [bins, points] = [edges.size - 1, masked(values, null)];
  // Slot 0 is for what lies below the bins or is invalid, and the last for what lies above.
  const slots = closed([searchsorted(edges, points, { side: "right" }), points, narrow(edges, 0, bins, 1)], [bins]);
  const weights = weightsFor("histogram", source, checked.weights);
  const counts = copy(narrow(tally(filledWith(masked(slots, flat.invalid), 0), bins + 2, weights), 0, 1, bins));
  const dtype = inexactOf(source.dtype);
  const shown = copy(edges, typeof checked.bins === "object" ? edges.dtype : dtype);
  if (!checkFlag("histogram", "density", checked.density)) return [counts, shown];
  const shares = div(asFloats(counts), sum(asFloats(counts)));
  return [cast(div(shares, diff(asFloats(edges))), weights && isInexact(weights.dtype) ? weights.dtype : dtype), shown];
}

/**
 * The int32 number of the bin of each entry, where the edges ascend or descend: 0 before the first edge. A bin holds its
 * lower edge, or with `right` its upper.
 */
export function digitize(x: TensorLike, bins: TensorLike, options?: { right?: boolean }): Tensor {
  const side = checkFlag("digitize", "right", checkOptions("digitize", options, ["right"]).right) ? "left" : "right";
  const [values, edges] = comparable("digitize", [x, bins]).map((part) => refuseComplex("digitize", part));
  if (refuseMask("digitize", edges).ndim !== 1) throw misuse("digitize")`the edges must be a vector, got ${edges}`;
  if (edges.size < 2) return searchsorted(edges, values, { side });
  const isDescending = reshape(less(narrow(edges, 0, edges.size - 1, 1), narrow(edges, 0, 0, 1)), []);
  const ascending = where(isDescending, flip(edges), edges);
  checkEverywhere("digitize", ascends(ascending), "the edges must ascend or descend");
  const places = searchsorted(ascending, values, { side });
  return where(isDescending, sub(edges.size, places), places);
}
