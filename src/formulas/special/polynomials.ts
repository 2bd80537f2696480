// What the special functions are built from. They are expressions, so that one definition serves every engine.
import type { Expr } from "../expr.js";
import { factorial, series } from "../vector/arithmetic.js";

/** The coefficients of a polynomial, from the constant term up, for float32 and for float64. */
export interface Fit {
  readonly single: readonly number[];
  readonly double: readonly number[];
}

/** The value for the precision of `x`. */
export const forPrecision = <T>(x: Expr, single: T, double: T): T => (x.dtype === "float64" ? double : single);

/** A polynomial with these coefficients, from the constant term up. */
export function horner(x: Expr, coefficients: readonly number[]): Expr {
  const [highest, ...rest] = coefficients.toReversed();
  return rest.reduce((sum, coefficient) => sum.mulAdd(x, coefficient), x.like(highest));
}

/** The polynomial of a fit that suits the precision of `x`. */
export const fitted = (x: Expr, { single, double }: Fit): Expr => horner(x, forPrecision(x, single, double));

/** The distance from the nearest whole number, with its sign. It is exact. */
export const offWhole = (x: Expr): Expr => x.sub(x.call("round"));

/** sin(πr) / πr, for r up to 1/2 in size. The series is long enough for its derivatives to be accurate too. */
export const smallSinc = (r: Expr): Expr =>
  horner(
    r.square(),
    series(forPrecision(r, 7, 12), (n) => (-(Math.PI ** 2)) ** n / factorial(2 * n + 1)),
  );

/** cot(πx). Whole turns are taken off before π comes in, so that it is accurate for any x. */
export function cotPi(x: Expr): Expr {
  const [r, rest] = [offWhole(x), offWhole(x).abs().rsub(0.5)];
  return rest.mul(smallSinc(rest)).div(r.mul(smallSinc(r)));
}
