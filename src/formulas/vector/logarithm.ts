// The logarithm, and the functions that are made from it.
import type { Vector } from "../../language/values.js";
import { byPrecision, decompose, maximum, polynomial, series } from "./arithmetic.js";
import { exp, LN2_HIGH, LN2_LOW } from "./exponential.js";

/** Writes a positive finite x as 2ⁿ m, with m from √½ to √2. */
export function splitNearOne(x: Vector): [n: Vector, m: Vector] {
  const [mantissa, exponent] = decompose(x);
  const isHigh = mantissa.greater(Math.SQRT2);
  return [exponent.add(isHigh.select(1, 0)), mantissa.mul(isHigh.select(0.5, 1))];
}

/** Lets `join` make the result from n and ln m. */
function logarithm(x: Vector, join: (n: Vector, rest: Vector) => Vector): Vector {
  const [n, m] = splitNearOne(x);
  // ln m = 2 artanh s
  const s = m.sub(1).div(m.add(1));
  const coefficients = series(byPrecision(x, 5, 11), (i) => 2 / (2 * i + 1));
  const ordinary = join(n, polynomial(s.mul(s), coefficients).mul(s));
  const special = x.equal(0).select(-Infinity, x.less(0).select(Number.NaN, x));
  return x.greater(0).and(x.less(Infinity)).select(ordinary, special);
}

/** The natural logarithm. */
export const log = (x: Vector): Vector => logarithm(x, (n, rest) => n.mulAdd(LN2_HIGH, n.mulAdd(LN2_LOW, rest)));
/** The logarithm to base 2. */
export const log2 = (x: Vector): Vector => logarithm(x, (n, rest) => rest.mulAdd(Math.LOG2E, n));
/** The logarithm to base 10. */
export const log10 = (x: Vector): Vector => log(x).div(Math.LN10);

/** ln(1 + x): the logarithm of the rounded sum, corrected by what the rounding lost. */
export function log1p(x: Vector): Vector {
  const sum = x.add(1);
  const correction = x.sub(sum.sub(1)).div(sum);
  return sum.equal(1).select(x, log(sum).add(correction.isNaN().select(0, correction)));
}

/** ln(eᵃ + eᵇ). */
export function logaddexp(a: Vector, b: Vector): Vector {
  return maximum(a, b).add(log1p(exp(a.equal(b).select(0, a.sub(b).abs().neg()))));
}
