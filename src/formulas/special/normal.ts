// The tails of the error function and of the normal distribution, and its inverse.
import type { Expr } from "../expr.js";
import { withDerivative } from "../rules.js";
import { INVERSE_ERF, SCALED_ERFC } from "./coefficients.js";
import { fitted, forPrecision } from "./polynomials.js";

const ROOT_PI = Math.sqrt(Math.PI);
const ROOT_TWO_PI = Math.sqrt(2 * Math.PI);

/** erfc(x) exp(x²), for x from 0 up. */
const scaledErfc = (x: Expr): Expr => fitted(x.like(6).div(x.add(3)).rsub(1), SCALED_ERFC).div(x.add(0.5));

/** exp(−rate x²) for a rate that is a power of two, corrected by what rounding the square lost. */
function bellValue(x: Expr, rate: number): Expr {
  const size = x.abs().call("minimum", forPrecision(x, 15, 40));
  const grid = forPrecision(x, 2 ** 8, 2 ** 20);
  const high = size
    .mul(grid)
    .call("round")
    .mul(1 / grid);
  const lost = high
    .square()
    .sub(size.square())
    .add(size.sub(high).mul(size.add(high)));
  return size.square().mul(-rate).exp().mul(lost.mul(rate).rsub(1));
}

function bellOf(rate: number): (x: Expr) => Expr {
  return withDerivative(
    (x: Expr) => bellValue(x, rate),
    (d, y, x) => [d.mul(y.equal(0).select(0, y.mul(x).mul(-2 * rate)))],
  );
}
const [narrowBell, normalBell] = [1, 0.5].map(bellOf);

/** The normal distribution's mass beyond |x|, over exp(−x²/2). */
const scaledTail = (x: Expr): Expr => scaledErfc(x.abs().mul(Math.SQRT1_2)).mul(0.5);
const tail = (x: Expr): Expr => scaledTail(x).mul(normalBell(x));

/** 1 − erf(x). */
export const erfc: (x: Expr) => Expr = withDerivative(
  (x: Expr) => {
    const beyond = x.equal(0).select(1, scaledErfc(x.abs()).mul(narrowBell(x)));
    return x.less(0).select(beyond.rsub(2), beyond);
  },
  (d, _, x) => [d.mul(narrowBell(x).mul(-2 / ROOT_PI))],
);

/** The normal distribution's mass below x. */
export const ndtr: (x: Expr) => Expr = withDerivative(
  (x: Expr) => x.less(0).select(tail(x), x.equal(0).select(0.5, tail(x).rsub(1))),
  (d, _, x) => [d.mul(normalBell(x).div(ROOT_TWO_PI))],
);

/** x + `hazard(x)`. Far to the left that sum cancels, and Laplace's continued fraction takes over. */
function hazardExcess(x: Expr, hazard: Expr): Expr {
  const isFar = x.less(-4);
  const distance = isFar.select(x.neg(), 4);
  let fraction = distance;
  for (let k = forPrecision(x, 12, 36); k > 1; k--) fraction = distance.add(x.like(k).div(fraction));
  return isFar.select(fraction.reciprocal(), x.add(hazard));
}

/** The normal density over the mass below x. */
const hazard: (x: Expr) => Expr = withDerivative(
  (x: Expr) =>
    x
      .less(0)
      .select(scaledTail(x).reciprocal(), normalBell(x).div(tail(x).rsub(1)))
      .div(ROOT_TWO_PI),
  (d, y, x) => [d.mul(y.equal(0).select(0, y.mul(hazardExcess(x, y)).neg()))],
);

/** ln `ndtr(x)`. */
export const logNdtr: (x: Expr) => Expr = withDerivative(
  (x: Expr) => x.less(0).select(scaledTail(x).log().sub(x.mul(0.5).mul(x)), tail(x).neg().call("log1p")),
  (d, _, x) => [d.mul(hazard(x))],
);

/** The inverse of erf. */
export const erfinv: (x: Expr) => Expr = withDerivative(
  (x: Expr) => {
    const u = x.rsub(1).mul(x.add(1)).log().rsub(4).sqrt();
    const ratio = fitted(u.reciprocal().sub(3 / 8), INVERSE_ERF).mul(u);
    return x.abs().equal(1).select(Infinity, ratio).mul(x);
  },
  (d, y) => [d.mul(ROOT_PI / 2).div(narrowBell(y))],
);
