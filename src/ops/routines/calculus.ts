// Differences, slopes and integrals of sampled functions. They are made of public ops, and take their masks from those.

import { checkChoice, checkInteger, checkOptions } from "../../core/checks.js";
import { inexactOf, isInexact, promote } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { type Axes, checkAxes, checkAxisOrLast } from "../../core/shape.js";
import { Tensor, type TensorLike } from "../../dispatch/tensor.js";
import type { Complex } from "../../formulas/complex.js";
import type { Expr } from "../../formulas/expr.js";
import { sumDtypeOf } from "../../primitives/reduce.js";
import { narrow } from "../../primitives/slices.js";
import { add, div, mul, notEqual, sub } from "../binary.js";
import { clone } from "../copies.js";
import { elementwise } from "../elementwise.js";
import { concatenate } from "../joining.js";
import { rearranged, reshapeMasked } from "../masks.js";
import { asDtype, asTensor, converted, promoted } from "../operands.js";
import { throughFloat64 } from "../promotion.js";
import { sum } from "../reductions.js";
import { broadcastTo } from "../shape.js";
import { asFloats } from "../statistics.js";

/** The entries along an axis without some at the start and some at the end. */
function trimmed(x: Tensor, axis: number, first: number, last: number): Tensor {
  const length = Math.max(x.shape[axis] - first - last, 0);
  return rearranged(x, (y) => narrow(y, axis, length && first, length));
}

const entryAt = (x: Tensor, axis: number, i: number): Tensor =>
  rearranged(x, (y) => narrow(y, axis, i < 0 ? i + x.shape[axis] : i, 1));

const differences = (x: Tensor, axis: number, apart = 1): Tensor =>
  (x.dtype === "bool" ? notEqual : sub)(trimmed(x, axis, apart, 0), trimmed(x, axis, 0, apart));

/** The options of `diff`. */
export interface DiffOptions {
  /** How many times to take differences; 1 by default. */
  n?: number;
  /** What to put before the axis first. One number is broadcast. */
  prepend?: TensorLike;
  /** What to put after it. */
  append?: TensorLike;
}

/** Each entry less the one before it along an axis, by default the last. For bools, whether the two differ. */
export function diff(x: TensorLike, axis?: number, options?: DiffOptions): Tensor {
  const source = asTensor("diff", x);
  const along = checkAxisOrLast("diff", axis, source);
  const { n = 1, prepend, append } = checkOptions("diff", options, ["n", "prepend", "append"]);
  if (checkInteger("diff", "n", n, 0) === 0) return clone(source);
  const ofJoined = (...parts: Tensor[]): Tensor => {
    const full = parts.map((part) => (part.ndim === 0 ? broadcastTo(part, source.shape.with(along, 1)) : part));
    let result = parts.length > 1 ? concatenate(full, along) : source;
    for (let left = Math.min(n, result.shape[along] + 1); left > 0; left--) result = differences(result, along);
    return result;
  };
  const given = [prepend, source, append].filter((part) => part !== undefined);
  return throughFloat64("diff", given, ofJoined) ?? ofJoined(...promoted("diff", given));
}

/** Differences as floats. Integers are subtracted first, in a dtype in which they do not wrap round. */
const steps = (x: Tensor, axis: number, apart?: number): Tensor =>
  asFloats(differences(isInexact(x.dtype) ? asFloats(x) : converted(x, sumDtypeOf(x)), axis, apart));

/** Coordinates or a spacing, of which plain numbers keep all their digits. */
const asCoordinates = (op: string, given: TensorLike, beside: Tensor): Tensor =>
  Array.isArray(given) || typeof given === "number"
    ? asDtype(op, given, beside.device === "cpu" ? "float64" : "float32", beside.device)
    : asTensor(op, given, beside.device);

/** The gaps between coordinates along an axis of `y`. A vector is turned to lie along it. */
function gapsAlong(op: string, coordinates: Tensor, y: Tensor, axis: number): Tensor {
  const lined = y.shape.map((length, i) => (i === axis ? length : 1));
  const isVector = coordinates.ndim === 1;
  if (
    isVector
      ? coordinates.size !== y.shape[axis]
      : coordinates.ndim !== y.ndim || coordinates.shape[axis] !== y.shape[axis]
  ) {
    throw misuse(op)`the coordinates ${coordinates} do not match axis ${axis} of ${y}`;
  }
  return steps(isVector ? reshapeMasked(coordinates, lined) : coordinates, axis);
}

/** The options of `gradient`. */
export interface GradientOptions {
  /** The distance between entries, 1 by default, or their coordinates. For several axes: one number, or one of either for each. */
  spacing?: TensorLike | readonly TensorLike[];
  /** Whether the ends take differences of two entries, as by default, or of three. */
  edgeOrder?: 1 | 2;
}

function slopesAlong(f: Tensor, axis: number, spacing: TensorLike, edgeOrder: number): Tensor {
  const length = f.shape[axis];
  if (length <= edgeOrder) throw misuse("gradient")`axis ${axis} of ${f} needs at least ${edgeOrder + 1} entries`;
  const given = asCoordinates("gradient", spacing, f);
  const { dtype } = steps(trimmed(f, axis, length, 0), axis);
  const gaps = converted(given.ndim === 0 ? given : gapsAlong("gradient", given, f, axis), dtype);
  const gapAt = (i: number): Tensor => (gaps.ndim === 0 ? gaps : entryAt(gaps, axis, i));
  const pairAt = (i: number): Tensor => trimmed(f, axis, i < 0 ? length - 1 + i : i, i < 0 ? -1 - i : length - 2 - i);
  const slopeAt = (i: number): Tensor => div(steps(pairAt(i), axis), gapAt(i));
  /** The slope at an end, of the line or the parabola through the entries there. */
  const end = (outer: number, inner: number): Tensor => {
    if (edgeOrder === 1) return slopeAt(outer);
    const share = div(gapAt(outer), add(gapAt(outer), gapAt(inner)));
    return add(slopeAt(outer), mul(sub(slopeAt(outer), slopeAt(inner)), share));
  };
  const middle = gaps.ndim === 0 ? evenSlopes(f, gaps, axis) : unevenSlopes(div(steps(f, axis), gaps), gaps, axis);
  return converted(concatenate([end(0, 1), middle, end(-1, -2)], axis), inexactOf(f.dtype));
}

const half = (x: Expr): Expr => x.mul(0.5);

const centralSlope = /* @__PURE__ */ elementwise({
  name: "gradient",
  real: (before, after, gap) => half(after).sub(half(before)).div(gap),
  complex: (before, after, gap) =>
    after
      .map(half)
      .sub(before.map(half))
      .map((part) => part.div(gap.re)),
});

function evenSlopes(f: Tensor, gap: Tensor, axis: number): Tensor {
  if (!isInexact(f.dtype)) return div(steps(f, axis, 2), mul(gap, 2));
  return centralSlope(trimmed(f, axis, 0, 2), trimmed(f, axis, 2, 0), gap);
}

/** The slope of the parabola through three entries: of the two beside the middle one, the shorter counts more. */
function unevenSlopes(slopes: Tensor, gaps: Tensor, axis: number): Tensor {
  const [before, after] = [trimmed(gaps, axis, 0, 1), trimmed(gaps, axis, 1, 0)];
  const shareOf = (gap: Tensor): Tensor => div(gap, add(before, after));
  return add(mul(trimmed(slopes, axis, 0, 1), shareOf(after)), mul(trimmed(slopes, axis, 1, 0), shareOf(before)));
}

/**
 * The slopes of a sampled function by central differences: a tensor for one axis, and an array of them for several.
 * For the derivative of a program, see `grad`.
 * @example const [down, across] = pb.gradient(image, [0, 1]);
 */
export function gradient(
  f: TensorLike,
  axis: readonly [number, number, ...number[]],
  options?: GradientOptions,
): Tensor[];
export function gradient<T extends Tensor | Tensor[] = Tensor>(
  f: TensorLike,
  axis?: Axes,
  options?: GradientOptions,
): T;
export function gradient(f: TensorLike, axis?: Axes, options?: GradientOptions): Tensor | Tensor[] {
  const source = asTensor("gradient", f);
  const axes = checkAxes("gradient", axis, source);
  const { spacing = 1, edgeOrder = 1 } = checkOptions("gradient", options, ["spacing", "edgeOrder"]);
  checkChoice("gradient", "edgeOrder", edgeOrder, [1, 2]);
  const isList = Array.isArray(spacing) && (axes.length > 1 || spacing.length === 1);
  if (isList && spacing.length !== axes.length)
    throw misuse("gradient")`the spacing ${spacing} does not match axes ${axes}`;
  const slopes = axes.map((along, i) => slopesAlong(source, along, isList ? spacing[i] : spacing, edgeOrder));
  return slopes.length === 1 ? slopes[0] : slopes;
}

/** The options of `trapezoid`. */
export interface TrapezoidOptions {
  /** The coordinates of the entries. */
  x?: TensorLike | null;
  /** Without them, the distance between entries; 1 by default. */
  dx?: TensorLike;
}

const strip = /* @__PURE__ */ elementwise({
  name: "trapezoid",
  real: (a, b, width) => half(a).add(half(b)).mul(width),
  complex: (a: Complex, b, width) => a.map(half).add(b.map(half)).mul(width),
});

/** The integral along an axis, by default the last, by the trapezoidal rule. A strip with an invalid end is skipped. */
export function trapezoid(y: TensorLike, axis?: number, options?: TrapezoidOptions): Tensor {
  const source = asTensor("trapezoid", y);
  const along = checkAxisOrLast("trapezoid", axis, source);
  const { x = null, dx = 1 } = checkOptions("trapezoid", options, ["x", "dx"]);
  const given = x ?? dx;
  const dtype = inexactOf(given instanceof Tensor ? promote(source.dtype, given.dtype) : source.dtype);
  const values = asFloats(isInexact(source.dtype) ? converted(source, dtype) : source);
  const coordinates = asCoordinates("trapezoid", given, source);
  const widths = x === null ? coordinates : gapsAlong("trapezoid", coordinates, source, along);
  const strips = strip(
    trimmed(values, along, 0, 1),
    trimmed(values, along, 1, 0),
    converted(widths, promote(values.dtype, dtype)),
  );
  return converted(sum(strips, along), dtype);
}
