// Rounding to whole numbers, and to decimals.
import { refuseOptions, warnOnce } from "../core/calls.js";
import { checkInteger, checkOptions, isPlainObject } from "../core/checks.js";
import { epsilonOf, isInexact } from "../core/dtype.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import type { Expr } from "../formulas/expr.js";
import { sumDtypeOf } from "../primitives/reduce.js";
import { mul } from "./binary.js";
import { astype } from "./copies.js";
import { binary, unary } from "./elementwise.js";
import { asTensor, converted } from "./operands.js";

/** The options of `round`. */
export interface RoundOptions {
  /** How many digits to keep after the point: 0 by default, -1 for tens. */
  decimals?: number;
}

const toWhole = (x: Expr): Expr => x.call("round");

/** `rounded`, unless `scaled` is so large that it had no digits to drop, or has overflowed. */
const unlessWhole = (scaled: Expr, rounded: Expr, x: Expr): Expr =>
  scaled
    .abs()
    .less(1 / epsilonOf(x.dtype))
    .select(rounded, x.call("stopGradient"));

const toFraction = (x: Expr, power: Expr): Expr =>
  unlessWhole(x.mul(power), toWhole(x.mul(power)).div(power.call("stopGradient")), x);

function toMultiple(x: Expr, power: Expr): Expr {
  if (x.isSmooth) {
    const count = toWhole(x.div(power));
    return unlessWhole(count, count.equal(0).select(count, count.mul(power)), x);
  }
  const rest = x.call("mod", power);
  const isOdd = x.call("floorDiv", power).call("mod", 2).equal(1);
  const goesUp = rest.greater(power.sub(rest)).or(rest.equal(power.sub(rest)).and(isOdd));
  return x.sub(rest).add(goesUp.select(power, 0));
}

const roundToWhole = unary("round", undefined, toWhole, (z) => z.map(toWhole));
const [roundToFraction, roundToMultiple] = [toFraction, toMultiple].map((rounding) =>
  binary("round", undefined, rounding, (z, power) => z.map((part) => rounding(part, power.re))),
);

function roundTo(x: Tensor, decimals: number): Tensor {
  const power = Number(`1e${Math.abs(decimals)}`);
  if (isInexact(x.dtype)) return (decimals > 0 ? roundToFraction : roundToMultiple)(x, power);
  if (decimals > 0) return roundToWhole(x);
  const wide = converted(x, sumDtypeOf(x));
  return astype(power < 2 ** (8 * wide.itemsize - 1) ? roundToMultiple(wide, power) : mul(wide, 0), x.dtype);
}

/** As a callback, which is also given an index. */
export function round(x: TensorLike, index: number): Tensor;
/**
 * The nearest whole number, or the nearest with some decimals. Halves go to the even one.
 * @example x.round({ decimals: 2 })
 */
export function round(x: TensorLike, options?: RoundOptions): Tensor;
export function round(x: TensorLike, ...rest: unknown[]): Tensor {
  const [second] = rest;
  refuseOptions("round", [x, ...rest], 2);
  if (rest.length === 1 && typeof second === "number" && second !== 0) {
    warnOnce("round(x, n) ignores n. To keep n digits, write round(x, { decimals: n }).");
  }
  const { decimals = 0 } = checkOptions<RoundOptions>("round", isPlainObject(second) ? second : undefined, [
    "decimals",
  ]);
  return checkInteger("round", "decimals", decimals) === 0 ? roundToWhole(x) : roundTo(asTensor("round", x), decimals);
}
