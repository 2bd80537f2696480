// Vector norms, which neither overflow nor underflow on the way to a result that fits.
import { checkNumber } from "../core/checks.js";
import type { Tensor } from "../dispatch/tensor.js";
import type { Value } from "../formulas/complex.js";
import type { Expr } from "../formulas/expr.js";
import { replaceWhere } from "../primitives/arithmetic.js";
import { stopGradient } from "../primitives/layout.js";
import { mapper } from "../primitives/map.js";
import { formulaSum, reduce } from "../primitives/reduce.js";
import { div, lessEqual, mul, notEqual, pow } from "./binary.js";
import { filledWith, masked, stopGradientWhere } from "./masks.js";
import { converted } from "./operands.js";
import { extremeOf, type ReduceOptions, type ReductionOp, termsOf } from "./reductions.js";
import { ifInRange, leastSafeSum, scaleAlong } from "./scaling.js";
import { asFloats, rootOf, statistic, sumOfSquares } from "./statistics.js";
import { abs } from "./unary.js";

/** The options of `norm`. */
export interface NormOptions extends ReduceOptions {
  /** The order: 2 by default, 0 to count entries that are not 0, and ±Infinity for the largest or smallest size. */
  ord?: number;
}

function lengthOf(x: Tensor, axes: readonly number[]): Tensor {
  const squares = ifInRange(x, () => sumOfSquares(x, axes), leastSafeSum(x.dtype));
  if (squares) return rootOf(squares);
  const scale = scaleAlong(x, axes);
  return div(rootOf(sumOfSquares(mul(x, scale), axes)), scale);
}

const totalSize = formulaSum("abs", (x: Value) => x.abs());
const ordinaryOrOne = mapper("scale", (x: Expr) => x.greater(0).and(x.less(Infinity)).select(x, 1));

function normOf(given: Tensor, axes: readonly number[], { ord = 2 }: NormOptions): Tensor {
  const x = asFloats(given);
  if (checkNumber("norm", "ord", ord) === 2) return lengthOf(x, axes);
  if (ord === 1) return totalSize([filledWith(x, 0)], axes);
  const sizes = abs(x);
  const total = (terms: Tensor): Tensor => reduce("sum", filledWith(terms, 0), axes);
  if (ord === 0) return total(converted(notEqual(sizes, 0), sizes.dtype));
  if (termsOf(x, axes) === 0) return pow(total(sizes), Math.sign(ord));
  const extreme = extremeOf("norm", ord > 0 ? "max" : "min", sizes, axes);
  if (Math.abs(ord) === Infinity) return extreme;
  // In units of the entry that counts most, no power is above 1.
  const unit = ordinaryOrOne([stopGradient(extreme)]);
  // Below order 1 the slope at 0 is infinite. As in PyTorch, such an entry has a gradient of 0.
  const shares = ord < 1 ? masked(stopGradientWhere(sizes, lessEqual(sizes, 0)), sizes.invalid) : sizes;
  const powers = total(pow(div(shares, unit), ord));
  if (ord < 0) return mul(pow(powers, 1 / ord), unit);
  const isZero = lessEqual(powers, 0);
  return mul(replaceWhere(pow(replaceWhere(powers, isZero, 1), 1 / ord), isZero, 0), unit);
}

/** The vector norm of the elements along some axes, or of all of them. */
export const norm: ReductionOp<NormOptions> = statistic<NormOptions>("norm", true, normOf, ["ord"]);
