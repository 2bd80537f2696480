// The ops on one element at a time.
import type { Expr } from "../formulas/expr.js";
import { type UnaryOp, unary } from "./elementwise.js";

const isOrdinary = (x: Expr): Expr => (x.isSmooth ? x.abs().less(Infinity) : x.equal(x));
const isInfinite = (x: Expr): Expr => isOrdinary(x).or(x.isNaN()).not();

/** The negative. */
export const neg: UnaryOp = unary(
  "neg",
  "numeric",
  (x) => x.call("neg"),
  (z) => z.neg(),
);
/** The absolute value, which is real. */
export const abs: UnaryOp = unary(
  "abs",
  undefined,
  (x) => x.call("abs"),
  (z) => z.abs(),
);
/** -1, 0 or 1; for a complex number, the one of length 1 in its direction. */
export const sign: UnaryOp = unary(
  "sign",
  undefined,
  (x) => x.call("sign"),
  (z) => z.sign(),
);
/** x². */
export const square: UnaryOp = unary(
  "square",
  undefined,
  (x) => x.square(),
  (z) => z.square(),
);
/** The square root. */
export const sqrt: UnaryOp = unary(
  "sqrt",
  "inexact",
  (x) => x.call("sqrt"),
  (z) => z.sqrt(),
);
/** 1 / √x. */
export const rsqrt: UnaryOp = unary(
  "rsqrt",
  "inexact",
  (x) => x.sqrt().reciprocal(),
  (z) => z.sqrt().reciprocal(),
);
/** 1 / x. */
export const reciprocal: UnaryOp = unary(
  "reciprocal",
  "inexact",
  (x) => x.reciprocal(),
  (z) => z.reciprocal(),
);
/** eˣ. */
export const exp: UnaryOp = unary(
  "exp",
  "inexact",
  (x) => x.call("exp"),
  (z) => z.exp(),
);
/** eˣ − 1, accurate near 0. */
export const expm1: UnaryOp = unary(
  "expm1",
  "inexact",
  (x) => x.call("expm1"),
  (z) => z.expm1(),
);
/** The natural logarithm. */
export const log: UnaryOp = unary(
  "log",
  "inexact",
  (x) => x.call("log"),
  (z) => z.log(),
);
/** The logarithm to base 2. */
export const log2: UnaryOp = unary(
  "log2",
  "inexact",
  (x) => x.call("log2"),
  (z) => z.log().map((part) => part.div(Math.LN2)),
);
/** The logarithm to base 10. */
export const log10: UnaryOp = unary(
  "log10",
  "inexact",
  (x) => x.call("log10"),
  (z) => z.log().map((part) => part.div(Math.LN10)),
);
/** ln(1 + x), accurate near 0. */
export const log1p: UnaryOp = unary(
  "log1p",
  "inexact",
  (x) => x.call("log1p"),
  (z) => z.log1p(),
);
/** The sine. */
export const sin: UnaryOp = unary(
  "sin",
  "inexact",
  (x) => x.call("sin"),
  (z) => z.timesI().sinh().overI(),
);
/** The cosine. */
export const cos: UnaryOp = unary(
  "cos",
  "inexact",
  (x) => x.call("cos"),
  (z) => z.timesI().cosh(),
);
/** The tangent. */
export const tan: UnaryOp = unary(
  "tan",
  "inexact",
  (x) => x.call("tan"),
  (z) => z.timesI().tanh().overI(),
);
/** The inverse sine. */
export const arcsin: UnaryOp = unary(
  "arcsin",
  "inexact",
  (x) => x.call("arcsin"),
  (z) => z.arcsin(),
);
/** The inverse cosine. */
export const arccos: UnaryOp = unary(
  "arccos",
  "inexact",
  (x) => x.call("arccos"),
  (z) => z.like(Math.PI / 2).sub(z.arcsin()),
);
/** The inverse tangent. */
export const arctan: UnaryOp = unary(
  "arctan",
  "inexact",
  (x) => x.call("arctan"),
  (z) => z.arctan(),
);
/** The hyperbolic sine. */
export const sinh: UnaryOp = unary(
  "sinh",
  "inexact",
  (x) => x.call("sinh"),
  (z) => z.sinh(),
);
/** The hyperbolic cosine. */
export const cosh: UnaryOp = unary(
  "cosh",
  "inexact",
  (x) => x.call("cosh"),
  (z) => z.cosh(),
);
/** The hyperbolic tangent. */
export const tanh: UnaryOp = unary(
  "tanh",
  "inexact",
  (x) => x.call("tanh"),
  (z) => z.tanh(),
);
/** The error function. */
export const erf: UnaryOp = unary("erf", "inexact", (x) => x.call("erf"));
/** The largest whole number that is no greater. */
export const floor: UnaryOp = unary("floor", undefined, (x) => x.call("floor"));
/** The smallest whole number that is no less. */
export const ceil: UnaryOp = unary("ceil", undefined, (x) => x.call("ceil"));
/** The nearest whole number; halves go to the even one. */
export const round: UnaryOp = unary("round", undefined, (x) => x.call("round"));
/** The number without its fraction. */
export const trunc: UnaryOp = unary("trunc", undefined, (x) => x.call("trunc"));
/** max(x, 0), with a gradient of 0 at 0. */
export const relu: UnaryOp = unary("relu", undefined, (x) => x.call("relu"));
/** 1 / (1 + e⁻ˣ). */
export const sigmoid: UnaryOp = unary(
  "sigmoid",
  "inexact",
  (x) => x.call("sigmoid"),
  (z) => z.neg().exp().add(z.like(1)).reciprocal(),
);
/** True where the element is 0 or false. */
export const logicalNot: UnaryOp = unary("logicalNot", "logical", (x) => x.not());
/** True where the element is NaN. */
export const isnan: UnaryOp = unary(
  "isnan",
  undefined,
  (x) => x.isNaN(),
  (z) => z.re.isNaN().or(z.im.isNaN()),
);
/** True where the element is infinite. */
export const isinf: UnaryOp = unary(
  "isinf",
  undefined,
  (x) => isInfinite(x),
  (z) => isInfinite(z.re).or(isInfinite(z.im)),
);
/** True where the element is neither NaN nor infinite. */
export const isfinite: UnaryOp = unary(
  "isfinite",
  undefined,
  (x) => isOrdinary(x),
  (z) => isOrdinary(z.re).and(isOrdinary(z.im)),
);
/** The real part. */
export const real: UnaryOp = unary(
  "real",
  undefined,
  (x) => x,
  (z) => z.re,
);
/** The imaginary part; zeros for a real tensor. */
export const imag: UnaryOp = unary(
  "imag",
  undefined,
  (x) => x.equal(x).select(x.like(0), 0),
  (z) => z.im,
);
/** The complex conjugate. */
export const conj: UnaryOp = unary(
  "conj",
  undefined,
  (x) => x,
  (z) => z.conj(),
);
/** The angle of a complex number, from −π to π. */
export const angle: UnaryOp = unary(
  "angle",
  "inexact",
  (x) => x.less(0).select(Math.PI, x.isNaN().select(x.call("hold"), 0)),
  (z) => z.angle(),
);
