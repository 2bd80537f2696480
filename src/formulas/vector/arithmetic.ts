// What the vector functions are built from. Nothing here counts on `mulAdd` being fused.
import type { Vector } from "../../language/values.js";

/** The larger, or NaN if either is. */
export const maximum = (a: Vector, b: Vector): Vector => a.isNaN().select(a, a.max(b));
/** The smaller, or NaN if either is. */
export const minimum = (a: Vector, b: Vector): Vector => a.isNaN().select(a, a.min(b));

/** The value for the lane type of `x`. */
export const byPrecision = <T>(x: Vector, single: T, double: T): T => (x.dtype === "float32" ? single : double);

/** `x` within bounds. NaN stays NaN. */
export const clamp = (x: Vector, low: number, high: number): Vector => x.constant(high).min(x.constant(low).max(x));

/** `x` with only the first half of its digits, so that the product of two such numbers is exact. */
export const leadingHalf = (x: Vector): Vector =>
  x
    .asInts()
    .and(-1n << byPrecision(x, 12n, 27n))
    .asFloats();

/** `x` as a mantissa from 1 up to 2 and an exponent, for a positive finite `x` that may be subnormal. */
export function decompose(x: Vector): [mantissa: Vector, exponent: Vector] {
  const isSubnormal = x.less(byPrecision(x, 2 ** -126, 2 ** -1022));
  const normal = isSubnormal.select(x.mul(2 ** 54), x);
  return [normal.mantissa(), normal.exponent().sub(isSubnormal.select(54, 0))];
}

/** A polynomial with these coefficients, from the constant term up. */
export function polynomial(x: Vector, coefficients: readonly number[]): Vector {
  const [highest, ...rest] = coefficients.toReversed();
  return rest.reduce((sum, coefficient) => sum.mulAdd(x, coefficient), x.constant(highest));
}

/** The first `count` coefficients of a series. */
export const series = (count: number, term: (n: number) => number): number[] =>
  Array.from({ length: count }, (_, n) => term(n));

/** n! */
export const factorial = (n: number): number => (n > 1 ? n * factorial(n - 1) : 1);

/** The length of (a, b), scaled where the squares would overflow or vanish. */
export function hypot(a: Vector, b: Vector): Vector {
  const larger = a.abs().max(b.abs());
  const huge = byPrecision(a, 2 ** 50, 2 ** 500);
  const step = byPrecision(a, 2 ** 90, 2 ** 600);
  const scale = larger.greater(huge).select(1 / step, larger.less(1 / huge).select(step, 1));
  const [x, y] = [a.mul(scale), b.mul(scale)];
  const isInfinite = a.abs().equal(Infinity).or(b.abs().equal(Infinity));
  return isInfinite.select(Infinity, x.mulAdd(x, y.mul(y)).sqrt().div(scale));
}
