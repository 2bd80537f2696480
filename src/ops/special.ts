// Elementwise functions beyond those of JavaScript's Math: SciPy's special functions, and NumPy's rarer ones.
import { Complex } from "../formulas/complex.js";
import * as elementary from "../formulas/special/elementary.js";
import * as gamma from "../formulas/special/gamma.js";
import * as normal from "../formulas/special/normal.js";
import { type BinaryOp, binary, type UnaryOp, unary } from "./elementwise.js";

/** The inverse hyperbolic sine. */
export const arcsinh: UnaryOp = unary("arcsinh", "inexact", elementary.arcsinh, (z) => z.timesI().arcsin().overI());
/** The inverse hyperbolic cosine. */
export const arccosh: UnaryOp = unary("arccosh", "inexact", elementary.arccosh, (z) => z.arccosh());
/** The inverse hyperbolic tangent. */
export const arctanh: UnaryOp = unary("arctanh", "inexact", elementary.arctanh, (z) => z.timesI().arctan().overI());
/** The cube root, which has the sign of x. */
export const cbrt: UnaryOp = unary("cbrt", "inexact", elementary.cbrt);
/** 2ˣ. */
export const exp2: UnaryOp = unary(
  "exp2",
  "inexact",
  (x) => x.call("exp2"),
  (z) => z.map((part) => part.mul(Math.LN2)).exp(),
);
/** sin(πx) / πx, and 1 at 0. */
export const sinc: UnaryOp = unary("sinc", "inexact", elementary.sinc, (z) => {
  const angle = z.like(1).where(
    z.isZero(),
    z.map((part) => part.mul(Math.PI)),
  );
  return new Complex(z.re.like(1), 0).where(z.isZero(), angle.timesI().sinh().overI().div(angle));
});
/** 1 − erf(x), accurate where that is tiny. */
export const erfc: UnaryOp = unary("erfc", "inexact", normal.erfc);
/** The inverse of `erf`. */
export const erfinv: UnaryOp = unary("erfinv", "inexact", normal.erfinv);
/** The share of the standard normal distribution that lies below x. */
export const ndtr: UnaryOp = unary("ndtr", "inexact", normal.ndtr);
/** ln `ndtr(x)`, accurate in both tails. */
export const logNdtr: UnaryOp = unary("logNdtr", "inexact", normal.logNdtr);
/**
 * ln |Γ(x)|.
 * @example pb.lgamma(n.add(1)) // ln n!
 */
export const lgamma: UnaryOp = unary("lgamma", "inexact", gamma.lgamma);
/** The derivative of `lgamma`. */
export const digamma: UnaryOp = unary("digamma", "inexact", gamma.digamma);
/** ln(x / (1 − x)), the inverse of `sigmoid`. */
export const logit: UnaryOp = unary("logit", "inexact", elementary.logit);
/** a ln b, and 0 where a is 0. */
export const xlogy: BinaryOp = binary("xlogy", "inexact", elementary.xlogy);
/** Degrees as radians. */
export const deg2rad: UnaryOp = unary("deg2rad", "inexact", (x) => x.mul(Math.PI / 180));
/** Radians as degrees. */
export const rad2deg: UnaryOp = unary("rad2deg", "inexact", (x) => x.mul(180 / Math.PI));
