// Inverse hyperbolic functions, roots and the like, written so that nothing overflows or cancels on the way.
import type { Expr } from "../expr.js";
import { withDerivative } from "../rules.js";
import { forPrecision, offWhole, smallSinc } from "./polynomials.js";

/** Beyond this, adding 1 changes nothing, and a square may overflow. */
const HUGE = 2 ** 52;

/** ln(1 + excess), where 1 + excess tends to twice `x`. */
function logOfNearlyDouble(x: Expr, excess: Expr): Expr {
  const isHuge = x.greater(HUGE);
  return isHuge
    .select(x, excess)
    .call("log1p")
    .add(isHuge.select(x.like(Math.LN2), 0));
}

/** The inverse hyperbolic sine. */
export const arcsinh: (x: Expr) => Expr = withDerivative(
  (x: Expr) => {
    const excess = x.square().div(x.square().add(1).sqrt().add(1)).add(x.abs());
    return logOfNearlyDouble(x.abs(), excess).call("copysign", x);
  },
  (d, _, x) => [d.div(x.call("hypot", 1))],
);

/** The inverse hyperbolic cosine. */
export const arccosh: (x: Expr) => Expr = withDerivative(
  (x: Expr) => x.less(1).select(Number.NaN, logOfNearlyDouble(x, x.sub(1).mul(x.add(1)).sqrt().add(x.sub(1)))),
  (d, _, x) => [d.div(x.sub(1).sqrt()).div(x.add(1).sqrt())],
);

/** The inverse hyperbolic tangent. */
export const arctanh: (x: Expr) => Expr = withDerivative(
  (x: Expr) => x.abs().mul(2).div(x.abs().rsub(1)).call("log1p").mul(0.5).call("copysign", x),
  (d, _, x) => [d.div(x.rsub(1).mul(x.add(1)))],
);

/** The cube root: a guess, and one step of Newton's method. */
export const cbrt: (x: Expr) => Expr = withDerivative(
  (x: Expr) => {
    const rough = x.abs().log().div(3).exp();
    // Dropping its last digits makes the guess exact for a perfect cube.
    const spread = rough.mul(forPrecision(x, 2 ** 10, 2 ** 24)).add(rough);
    const guess = spread.sub(spread.sub(rough));
    const root = guess.sub(guess.sub(x.abs().div(guess.square())).div(3));
    return root.isNaN().select(x, root.call("copysign", x));
  },
  (d, y) => [d.div(y.square().mul(3))],
);

/** sin(πx) / πx. */
export function sinc(x: Expr): Expr {
  const whole = x.call("round");
  const [isCentral, isEven] = [whole.equal(0), offWhole(whole.mul(0.5)).equal(0)];
  const ratio = offWhole(x).div(isCentral.select(1, isEven.select(x, x.neg())));
  return smallSinc(offWhole(x)).mul(isCentral.select(1, ratio));
}

/** ln(p / (1 − p)). */
export const logit: (p: Expr) => Expr = withDerivative(
  (p: Expr) => p.less(0.25).select(p.div(p.rsub(1)).log(), p.mul(2).sub(1).div(p.rsub(1)).call("log1p")),
  (d, _, p) => [
    p
      .less(0)
      .or(p.greater(1))
      .select(Number.NaN, d.div(p.mul(p.rsub(1)))),
  ],
);

/** x ln y, and 0 where x is 0. */
export const xlogy: (x: Expr, y: Expr) => Expr = withDerivative(
  (x: Expr, y: Expr) => x.equal(0).and(y.isNaN().not()).select(0, x.mul(y.log())),
  (d, _, x, y) => {
    const safe = x.equal(0).and(y.lessEqual(0)).select(1, y);
    return [d.mul(safe.log()), d.mul(x.div(safe))];
  },
);
