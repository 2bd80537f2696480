import { checkNumber, checkOptions } from "../../core/checks.js";
import { inexactOf, isLaneType, promote, realOf } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { sameShape } from "../../core/shape.js";
import { allocateArray } from "../../core/storage.js";
import { fromArray } from "../../dispatch/devices.js";
import { mayBeDifferentiated } from "../../dispatch/no-grad.js";
import { Tensor, type TensorLike } from "../../dispatch/tensor.js";
import type { Expr } from "../../formulas/expr.js";
import { interpolatePlainly } from "../../kernels/plain/interpolate.js";
import { checkEverywhere } from "../../primitives/effects.js";
import { gather, takeChecked } from "../../primitives/indexing.js";
import { reshape, stopGradient } from "../../primitives/layout.js";
import { cast, mapper } from "../../primitives/map.js";
import { join } from "../../primitives/partition.js";
import { narrow } from "../../primitives/slices.js";
import { add, greater, less, lessEqual, mod, sub } from "../binary.js";
import { refuseMask, skipping, underMasks } from "../masks.js";
import { asDtype, asTensor, comparable, deviceAmong, refuseComplex } from "../operands.js";
import { computingDtype } from "../promotion.js";
import { hasValuesNow } from "../scaling.js";
import { searchsorted } from "../searching.js";
import { argsort } from "../sorting.js";
import { asFloats } from "../statistics.js";
import { dataOf } from "../values.js";
import { where } from "../where.js";
import { lerp } from "./lerp.js";

/** The options of `interp`. */
export interface InterpOptions {
  /** The value before the first point; by default that point's. */
  left?: TensorLike;
  /** The value after the last point; by default that point's. */
  right?: TensorLike;
  /** The period of the function, if it has one. The points may then come in any order. */
  period?: number;
}

/** How far x is from one point to the next, from 0 to 1. Halves keep the differences of floats finite. */
const shareOfWay = /* @__PURE__ */ mapper("interp", (x: Expr, from: Expr, to: Expr) => {
  const gap = (a: Expr, b: Expr): Expr => (a.isSmooth ? a.mul(0.5).sub(b.mul(0.5)) : a.sub(b).cast("float64"));
  const [isBefore, isAfter] = [x.less(from), x.greater(to).or(x.equal(to).and(from.equal(to)))];
  const isOutside = isBefore.or(isAfter);
  const share = isOutside.select(0, gap(x, from)).div(isOutside.select(1, gap(to, from)));
  return isAfter.select(1, share);
});

const first = (x: Tensor): Tensor => narrow(x, 0, 0, 1);
const last = (x: Tensor): Tensor => narrow(x, 0, x.size - 1, 1);

/** The points within one period in order, with a neighbour from the period on each side. */
function periodic(xp: Tensor, fp: Tensor, period: number): Tensor[] {
  const reduced = mod(xp, period);
  const order = argsort(reduced);
  const [points, values] = [reduced, fp].map((part) => gather(part, order, 0));
  return [
    join([sub(last(points), period), points, add(first(points), period)], 0),
    join([last(values), values, first(values)], 0),
  ];
}

/** One loop over values that are at hand. `null` where something is odd, and the ops must look closer. */
function byWalking(x: Tensor, xp: Tensor, fp: Tensor): Tensor | null {
  const [at, points, heights] = [x, xp, fp].map((part) => dataOf("interp", part) as Float64Array);
  const result = allocateArray(fp.dtype, x.size) as Float64Array;
  return interpolatePlainly(at, points, heights, result) ? fromArray(result, fp.dtype, x.shape) : null;
}

function alongSegments(x: Tensor, xp: Tensor, fp: Tensor): Tensor {
  if (xp.size === 1) return alongSegments(x, join([xp, xp], 0), join([fp, fp], 0));
  const walked =
    hasValuesNow(x) &&
    [x, xp, fp].every((part) => isLaneType(part.dtype) && !mayBeDifferentiated(part)) &&
    byWalking(x, xp, fp);
  if (walked) return walked;
  const [starts, ends] = [0, 1].map((offset) => (part: Tensor) => narrow(part, 0, offset, xp.size - 1));
  checkEverywhere("interp", lessEqual(starts(xp), ends(xp)), "xp must ascend. Reorder xp and fp by argsort(xp).");
  const segments = searchsorted(stopGradient(narrow(xp, 0, 1, xp.size - 2)), stopGradient(x), { side: "right" });
  const pick = (part: Tensor): Tensor => takeChecked(part, segments, 0);
  return lerp(pick(starts(fp)), pick(ends(fp)), shareOfWay([x, pick(starts(xp)), pick(ends(xp))]));
}

/**
 * The values at `x` of the function that joins the points (`xp`, `fp`) by straight lines. `xp` must ascend.
 * @example pb.interp(0.25, [0, 1], [10, 20]) // 12.5
 */
export function interp(x: TensorLike, xp: TensorLike, fp: TensorLike, options?: InterpOptions): Tensor {
  const op = "interp";
  const { left, right, period } = checkOptions(op, options, ["left", "right", "period"]);
  const device = deviceAmong([x, xp, fp]);
  const tensors = [x, xp, fp].filter((part) => part instanceof Tensor).map(({ dtype }) => dtype);
  const own = asTensor(op, fp, device).dtype;
  const dtype = inexactOf([...tensors, ...(tensors.length > 0 && realOf(own) === own ? [] : [own])].reduce(promote));
  const heights = refuseMask(op, asDtype(op, fp, computingDtype(dtype, tensors, device), device));
  const [at, points] = comparable(op, [x, xp]).map((part) =>
    part.dtype === "int64" && period === undefined ? part : asFloats(refuseComplex(op, part)),
  );
  if (refuseMask(op, points).ndim !== 1 || points.size === 0 || !sameShape(points.shape, heights.shape)) {
    throw misuse(op)`xp and fp must be vectors of one length that are not empty, got ${points} and ${heights}`;
  }
  // A NaN under the mask would reach the gradients of the points.
  return underMasks(skipping(0), [at], (places) => {
    if (period !== undefined) {
      const length = checkNumber(op, "period", period, Number.MIN_VALUE, Number.MAX_VALUE);
      const [sorted, values] = periodic(points, heights, length);
      return cast(alongSegments(mod(places, length), sorted, values), dtype);
    }
    let result = cast(alongSegments(places, points, heights), dtype);
    const beyond = (value: TensorLike): Tensor => refuseMask(op, asDtype(op, value, dtype, device));
    if (left !== undefined) result = where(less(places, reshape(first(points), [])), beyond(left), result);
    if (right !== undefined) result = where(greater(places, reshape(last(points), [])), beyond(right), result);
    return result;
  });
}
