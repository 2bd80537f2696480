// The logarithm of the gamma function, and its derivatives of every order.
import type { Expr } from "../expr.js";
import { withDerivative } from "../rules.js";
import { factorial, series } from "../vector/arithmetic.js";
import { DIGAMMA_FAR, DIGAMMA_NEAR, LGAMMA_FAR, LGAMMA_NEAR } from "./coefficients.js";
import { cotPi, fitted, forPrecision, horner, offWhole, smallSinc } from "./polynomials.js";

/** From here up, asymptotic forms hold. Below, Γ(x + 1) = x Γ(x) leads to between 1 and 2. */
const FAR = 4;
/** The root of ψ, less 1, in two parts. The first is so short that taking it off is exact. */
const ROOT_HIGH = 1891 / 4096;
const ROOT_LOW = -3.777690663765874e-5;
/** B₂, B₄, B₆ and so on. */
const BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510];

const fractionOf = (x: Expr): Expr => x.sub(x.call("floor"));
const isPole = (x: Expr): Expr => x.lessEqual(0).and(x.call("floor").equal(x));

function lgammaOfPositive(x: Expr): Expr {
  const [isNear, isBelowOne, fraction] = [x.less(FAR), x.less(1), fractionOf(x)];
  const steps = x.less(2).select(1, x.sub(1).mul(x.less(3).select(1, x.sub(2))));
  const log = isNear.and(isBelowOne.not()).select(steps, x).log();
  const near = fraction.mul(fraction.sub(1)).mul(fitted(fraction.sub(0.5), LGAMMA_NEAR));
  const inverse = x.reciprocal();
  const rest = fitted(inverse.square(), LGAMMA_FAR)
    .mul(inverse)
    .add((Math.log(2 * Math.PI) - 1) / 2);
  return isNear.select(near.add(isBelowOne.select(log.neg(), log)), x.sub(0.5).mul(log.sub(1)).add(rest));
}

function lgammaValue(x: Expr): Expr {
  const direct = lgammaOfPositive(x.abs());
  // Γ(x) Γ(−x) = −π / (x sin πx). Nearer to 0 than this the product would underflow, and the sign no longer matters.
  const r = offWhole(x);
  const reflected = x.mul(r).mul(smallSinc(r)).abs().log().add(direct).neg();
  return isPole(x).select(Infinity, x.less(-(2 ** -56)).select(reflected, direct));
}

function digammaOfPositive(x: Expr): Expr {
  const [fraction, inverse] = [fractionOf(x), x.reciprocal()];
  const near = fraction
    .sub(ROOT_HIGH)
    .sub(ROOT_LOW)
    .mul(fitted(fraction.sub(0.5), DIGAMMA_NEAR));
  const stepsDown = x.less(2).select(near, near.add(1));
  const lastStep = x.less(1).select(inverse.neg(), x.less(3).select(0, x.sub(1).reciprocal()));
  const far = x.log().sub(fitted(inverse.square(), DIGAMMA_FAR).mul(inverse).add(0.5).mul(inverse));
  return x.less(FAR).select(stepsDown.div(fraction.add(1)).add(lastStep), far);
}

function digammaValue(x: Expr): Expr {
  const isNegative = x.less(0);
  const direct = digammaOfPositive(isNegative.select(x.rsub(1), x));
  return isNegative.select(isPole(x).select(Number.NaN, direct.sub(cotPi(x).mul(Math.PI))), direct);
}

const power = (x: Expr, n: number): Expr => (n === 1 ? x : power(x, n - 1).mul(x));

/** Hurwitz's Σ (x + k)⁻ˢ for positive x: some terms, and Euler and Maclaurin's formula for the rest. */
function zeta(s: number, x: Expr): Expr {
  const terms = s + forPrecision(x, 2, 8);
  const inverse = x.add(terms).reciprocal();
  const corrections = BERNOULLI.slice(0, forPrecision(x, 4, 8)).map(
    (bernoulli, i) => (bernoulli * factorial(s + 2 * i)) / factorial(s - 1) / factorial(2 * i + 2),
  );
  const rest = horner(inverse.square(), corrections).mul(inverse).add(0.5).mul(inverse);
  let sum = power(inverse, s - 1).mul(rest.add(1 / (s - 1)));
  for (let k = terms - 1; k >= 0; k--) sum = sum.add(power(x.add(k).reciprocal(), s));
  return sum;
}

/** The nth derivative of π cot πx, as a polynomial in cot πx. */
function cotangentDerivative(n: number): number[] {
  if (n === 0) return [0, Math.PI];
  const lower = cotangentDerivative(n - 1);
  return series(n + 2, (k) => -Math.PI * ((k + 1) * (lower[k + 1] ?? 0) + (k - 1) * (lower[k - 1] ?? 0)));
}

function polygammaValue(n: number, x: Expr): Expr {
  const [isNegative, sign] = [x.less(0), n % 2 ? 1 : -1];
  const size = zeta(n + 1, isNegative.select(x.rsub(1), x)).mul(factorial(n));
  const reflected = size.add(horner(cotPi(x), cotangentDerivative(n))).neg();
  return isPole(x).select(sign * Infinity, isNegative.select(reflected, size.mul(sign)));
}

const polygammas: ((x: Expr) => Expr)[] = [];

/** The nth derivative of ψ. */
function polygamma(n: number, x: Expr): Expr {
  polygammas[n] ??= withDerivative(
    (a: Expr) => (n === 0 ? digammaValue(a) : polygammaValue(n, a)),
    (d, _, a) => [d.mul(polygamma(n + 1, a))],
  );
  return polygammas[n](x);
}

/** ψ(x), the derivative of `lgamma`. */
export const digamma = (x: Expr): Expr => polygamma(0, x);

/** ln |Γ(x)|. */
export const lgamma: (x: Expr) => Expr = withDerivative(lgammaValue, (d, _, x) => [d.mul(digamma(x))]);
