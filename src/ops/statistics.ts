// Reductions that give floats.
import { checkNumber } from "../core/checks.js";
import { type DType, epsilonOf, inexactOf, isInexact, realOf } from "../core/dtype.js";
import type { Tensor } from "../dispatch/tensor.js";
import { Complex, type Value } from "../formulas/complex.js";
import { type Expr, scalar } from "../formulas/expr.js";
import { replaceWhere } from "../primitives/arithmetic.js";
import { stopGradient } from "../primitives/layout.js";
import { cast, mapper } from "../primitives/map.js";
import { formulaSum, reduce, reduceAs } from "../primitives/reduce.js";
import { div, lessEqual, mul, sub } from "./binary.js";
import { filledWith, masked, validityOf } from "./masks.js";
import { converted, refuseComplex } from "./operands.js";
import { computingDtype } from "./promotion.js";
import { type ReduceOptions, type ReductionOp, reduction, termsOf } from "./reductions.js";
import { hasValuesNow, ifInRange, isInRange, leastSafeSum, scaleAlong, scaleForCount } from "./scaling.js";
import { sumOfShiftedExp } from "./softmax.js";
import { log } from "./unary.js";

const floatsFor = (x: Tensor): DType => computingDtype(inexactOf(x.dtype), [x.dtype], x.device);

/** A tensor as floats of at least 32 bits, and of enough to hold its integers. */
export const asFloats = (x: Tensor): Tensor => converted(x, floatsFor(x));

/** Low bits go apart, since a double holds only 53 of an int64's. */
const lessCenter = mapper("sub", (x: Expr, center: Expr) => {
  const low = x.call("bitwiseAnd", 2047);
  return x.sub(low).cast("float64").sub(center).add(low.cast("float64"));
});

/** As `asFloats`, for a statistic that a shift does not change. An int64 is shifted before it is rounded. */
export function asShiftedFloats(x: Tensor, axes: readonly number[]): Tensor {
  return x.dtype === "int64" ? masked(lessCenter([x, meanOf(x, axes)]), x.invalid) : asFloats(x);
}

/** A reduction that works in floats. With `isReal`, complex input gives a real result. */
export function statistic<Options extends ReduceOptions = ReduceOptions>(
  op: string,
  isReal: boolean,
  compute: (x: Tensor, axes: readonly number[], options: Partial<Options>) => Tensor,
  extraOptions?: readonly (keyof Options & string)[],
): ReductionOp<Options> {
  const inFloats: typeof compute = (x, axes, options) => {
    const dtype = inexactOf(x.dtype);
    return converted(compute(x, axes, options), isReal ? realOf(dtype) : dtype);
  };
  return reduction(op, inFloats, extraOptions);
}

/** How many valid entries go into each result. */
function countOf(x: Tensor, axes: readonly number[]): Tensor | number {
  return x.invalid ? cast(reduce("sum", validityOf(x), axes), realOf(floatsFor(x))) : termsOf(x, axes);
}

/** The mean of the valid entries along axes, which stay, in the dtype of `asFloats`. */
export function meanOf(x: Tensor, axes: readonly number[]): Tensor {
  const [terms, count] = [filledWith(x, 0), countOf(x, axes)];
  const plainly = (): Tensor => reduceAs("sum", terms, floatsFor(x), axes);
  // No sum of integers leaves the range of a float.
  const total = isInexact(x.dtype) ? ifInRange(x, plainly) : plainly();
  if (total) return div(total, count);
  const scale = scaleForCount(termsOf(x, axes));
  return div(
    reduce("sum", mul(asFloats(terms), scale), axes),
    typeof count === "number" ? count * scale : mul(count, scale),
  );
}

/** What is left of floats once their mean is taken off, and then what rounding that mean has left. */
export function deviationsOf(x: Tensor, axes: readonly number[]): Tensor {
  const rough = sub(x, meanOf(x, axes));
  return sub(rough, stopGradient(meanOf(rough, axes)));
}

const sizeSquared = (x: Value): Expr => (x instanceof Complex ? x.re.square().add(x.im.square()) : x.square());
const totalSquare = formulaSum("square", sizeSquared);
/** Of the sizes of the valid entries along axes, which stay. */
export const sumOfSquares = (x: Tensor, axes: readonly number[]): Tensor => totalSquare([filledWith(x, 0)], axes);
const squaredDeviations = formulaSum("square", (x: Value, center: Value) =>
  sizeSquared(x instanceof Complex ? x.sub(center as Complex) : x.cast(center.dtype).sub(center as Expr)),
);

/** The slope of a root is infinite at 0. As in PyTorch, a norm or deviation of 0 has a gradient of 0. */
const flatRoot = mapper("sqrt", (x: Expr) => x.equal(0).select(0, x.equal(0).select(1, x).sqrt()));
/** The square root of a sum of squares, with its mask. */
export const rootOf = (x: Tensor): Tensor => masked(flatRoot([x]), x.invalid);

/** The options of `var` and `std`. */
export interface VarianceOptions extends ReduceOptions {
  /** What is taken off the count before dividing: 0 by default, and 1 for the unbiased estimate. */
  ddof?: number;
}

const beyondRounding = mapper("margin", (squares: Expr, center: Value) =>
  squares.sub(sizeSquared(center).mul(scalar(0, squares.dtype))),
);

/** The sum of squared deviations, if the plain way gives it: in range, and far above the rounding of the mean. */
function plainSquares(x: Tensor, axes: readonly number[]): Tensor | null {
  if (!hasValuesNow(x)) return null;
  const center = meanOf(x, axes);
  const squares = x.invalid ? sumOfSquares(sub(asFloats(x), center), axes) : squaredDeviations([x, center], axes);
  const margin = beyondRounding(
    [stopGradient(squares), stopGradient(center)],
    [termsOf(x, axes) * epsilonOf(center.dtype)],
  );
  return isInRange(margin, leastSafeSum(center.dtype)) ? squares : null;
}

function spreadOf(op: "var" | "std", given: Tensor, axes: readonly number[], { ddof = 0 }: VarianceOptions): Tensor {
  checkNumber(op, "ddof", ddof);
  const x = given.dtype === "int64" ? asShiftedFloats(given, axes) : given;
  const count = countOf(x, axes);
  const finish = (squares: Tensor): Tensor => {
    const isTooFew = typeof count === "number" ? null : lessEqual(count, Math.max(ddof, 0));
    const variance = isTooFew
      ? masked(div(replaceWhere(squares, isTooFew, 0), sub(count, ddof)), isTooFew)
      : div(squares, Math.max((count as number) - ddof, 0));
    return op === "std" ? rootOf(variance) : variance;
  };
  const squares = plainSquares(x, axes);
  if (squares) return finish(squares);
  const deviations = deviationsOf(asFloats(x), axes);
  // A variance is itself a square, so only the sum can leave the range sooner than it does.
  if (op === "var") {
    const scale = scaleForCount(Math.sqrt(termsOf(x, axes)));
    return div(finish(sumOfSquares(mul(deviations, scale), axes)), scale ** 2);
  }
  const scale = scaleAlong(deviations, axes);
  return div(finish(sumOfSquares(mul(deviations, scale), axes)), scale);
}

const spread = (op: "var" | "std"): ReductionOp<VarianceOptions> =>
  statistic<VarianceOptions>(op, true, (x, axes, options) => spreadOf(op, x, axes, options), ["ddof"]);

/** The mean. That of integers has the default dtype. */
export const mean: ReductionOp = statistic("mean", false, meanOf);
/** The variance. */
export const variance: ReductionOp<VarianceOptions> = spread("var");
/** The standard deviation. */
export const std: ReductionOp<VarianceOptions> = spread("std");

const finiteOrZero = mapper("shift", (x: Expr) => x.abs().less(Infinity).select(x, 0));
const shiftedLog = mapper("log", (x: Expr, shift: Expr) => x.log().add(shift));

/** ln Σ eˣ, without overflow. */
export const logsumexp: ReductionOp = statistic("logsumexp", false, (x, axes) => {
  const values = filledWith(asFloats(refuseComplex("logsumexp", x)), -Infinity);
  if (termsOf(x, axes) === 0) return log(reduce("sum", values, axes));
  const shift = finiteOrZero([reduce("max", stopGradient(values), axes)]);
  return shiftedLog([sumOfShiftedExp([values, shift], axes), shift]);
});
