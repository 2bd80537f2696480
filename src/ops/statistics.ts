// Reductions that give floats.
import { checkNumber } from "../core/checks.js";
import { inexactOf, realOf } from "../core/dtype.js";
import type { Tensor } from "../dispatch/tensor.js";
import { Complex, type Value } from "../formulas/complex.js";
import type { Expr } from "../formulas/expr.js";
import { replaceWhere } from "../primitives/arithmetic.js";
import { hold } from "../primitives/layout.js";
import { cast, mapper } from "../primitives/map.js";
import { reduce } from "../primitives/reduce.js";
import { div, lessEqual, notEqual, pow, sub } from "./binary.js";
import { filledWith, masked, validityOf } from "./masks.js";
import { converted, refuseComplex, workingDtype } from "./operands.js";
import { extremeOf, type ReduceOptions, type ReductionOp, reduction, termsOf } from "./reductions.js";
import { abs, log } from "./unary.js";

/** A reduction that works in floats of at least 32 bits. With `isReal`, complex input gives a real result. */
function statistic<Options extends ReduceOptions = ReduceOptions>(
  op: string,
  isReal: boolean,
  compute: (x: Tensor, axes: readonly number[], options: Partial<Options>) => Tensor,
  extraOptions?: readonly (keyof Options & string)[],
): ReductionOp<Options> {
  const inFloats: typeof compute = (x, axes, options) => {
    const dtype = inexactOf(x.dtype);
    return converted(compute(converted(x, workingDtype(dtype)), axes, options), isReal ? realOf(dtype) : dtype);
  };
  return reduction(op, inFloats, extraOptions);
}

/** How many valid entries go into each result. */
function countOf(x: Tensor, axes: readonly number[]): Tensor | number {
  return x.invalid ? cast(reduce("sum", validityOf(x), axes), realOf(x.dtype)) : termsOf(x, axes);
}

const meanOf = (x: Tensor, axes: readonly number[]): Tensor =>
  div(reduce("sum", filledWith(x, 0), axes), countOf(x, axes));

const squaredSize = mapper("square", (x: Value) =>
  x instanceof Complex ? x.re.square().add(x.im.square()) : x.square(),
);
/** The slope of a root is infinite at 0. As in PyTorch, a norm or deviation of 0 has a gradient of 0. */
const flatRoot = mapper("sqrt", (x: Expr) => x.equal(0).select(0, x.equal(0).select(1, x).sqrt()));

/** The options of `var` and `std`. */
export interface VarianceOptions extends ReduceOptions {
  /** What is taken off the count before dividing: 0 by default, and 1 for the unbiased estimate. */
  ddof?: number;
}

function varianceOf(x: Tensor, axes: readonly number[], { ddof = 0 }: VarianceOptions): Tensor {
  checkNumber("var", "ddof", ddof);
  const deviations = sub(x, meanOf(x, axes));
  const count = countOf(x, axes);
  const squares = reduce("sum", squaredSize([filledWith(deviations, 0)]), axes);
  if (typeof count === "number") return div(squares, Math.max(count - ddof, 0));
  const isTooFew = lessEqual(count, Math.max(ddof, 0));
  return masked(div(replaceWhere(squares, isTooFew, 0), sub(count, ddof)), isTooFew);
}

/** The mean. That of integers has the default dtype. */
export const mean: ReductionOp = statistic("mean", false, meanOf);
/** The variance. */
export const variance: ReductionOp<VarianceOptions> = statistic<VarianceOptions>("var", true, varianceOf, ["ddof"]);
/** The standard deviation. */
export const std: ReductionOp<VarianceOptions> = statistic<VarianceOptions>(
  "std",
  true,
  (x, axes, options) => {
    const spread = varianceOf(x, axes, options);
    return masked(flatRoot([spread]), spread.invalid);
  },
  ["ddof"],
);

/** The options of `norm`. */
export interface NormOptions extends ReduceOptions {
  /** The order: 2 by default, 0 to count entries that are not 0, and ±Infinity for the largest or smallest size. */
  ord?: number;
}

function normOf(x: Tensor, axes: readonly number[], { ord = 2 }: NormOptions): Tensor {
  if (checkNumber("norm", "ord", ord) === 2) return flatRoot([reduce("sum", squaredSize([filledWith(x, 0)]), axes)]);
  const sizes = abs(x);
  if (Math.abs(ord) === Infinity && termsOf(x, axes) > 0) {
    return extremeOf("norm", ord > 0 ? "max" : "min", sizes, axes);
  }
  const terms = ord === 0 ? converted(notEqual(sizes, 0), sizes.dtype) : ord === 1 ? sizes : pow(sizes, ord);
  const total = reduce("sum", filledWith(terms, 0), axes);
  if (ord === 0 || ord === 1) return total;
  if (ord < 0) return pow(total, 1 / ord);
  const isZero = lessEqual(total, 0);
  return replaceWhere(pow(replaceWhere(total, isZero, 1), 1 / ord), isZero, 0);
}

/** The vector norm of the elements along some axes, or of all of them. */
export const norm: ReductionOp<NormOptions> = statistic<NormOptions>("norm", true, normOf, ["ord"]);

const finiteOrZero = mapper("shift", (x: Expr) => x.abs().less(Infinity).select(x, 0));
const shiftedExp = mapper("exp", (x: Expr, shift: Expr) => x.sub(shift).exp());
const shiftedLog = mapper("log", (x: Expr, shift: Expr) => x.log().add(shift));

/** ln Σ eˣ, without overflow. */
export const logsumexp: ReductionOp = statistic("logsumexp", false, (x, axes) => {
  const values = filledWith(refuseComplex("logsumexp", x), -Infinity);
  if (termsOf(x, axes) === 0) return log(reduce("sum", values, axes));
  const shift = finiteOrZero([reduce("max", hold(values), axes)]);
  return shiftedLog([reduce("sum", shiftedExp([values, shift]), axes), shift]);
});
