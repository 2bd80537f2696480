// The ops on one element at a time.
import type { Expr } from "../formulas/expr.js";
import type { FunctionName } from "../formulas/functions.js";
import { type Definition, type UnaryOp, unary } from "./elementwise.js";
import type { Domain } from "./promotion.js";

/** The op for a row of the table of functions. */
const fromTable = (name: FunctionName, domain: Domain, complex?: Definition["complex"]): UnaryOp =>
  unary(name, domain, (x) => x.call(name), complex);

const isOrdinary = (x: Expr): Expr => (x.isSmooth ? x.abs().less(Infinity) : x.equal(x));
const isInfinite = (x: Expr): Expr => isOrdinary(x).or(x.isNaN()).not();

/** The negative. */
export const neg: UnaryOp = fromTable("neg", "numeric", (z) => z.neg());
/** The absolute value, which is real. */
export const abs: UnaryOp = fromTable("abs", undefined, (z) => z.abs());
/** -1, 0 or 1; for a complex number, the one of length 1 in its direction. */
export const sign: UnaryOp = fromTable("sign", undefined, (z) => z.sign());
/** x². */
export const square: UnaryOp = unary(
  "square",
  undefined,
  (x) => x.square(),
  (z) => z.square(),
);
/** The square root. */
export const sqrt: UnaryOp = fromTable("sqrt", "inexact", (z) => z.sqrt());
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
export const exp: UnaryOp = fromTable("exp", "inexact", (z) => z.exp());
/** eˣ − 1, accurate near 0. */
export const expm1: UnaryOp = fromTable("expm1", "inexact", (z) => z.expm1());
/** The natural logarithm. */
export const log: UnaryOp = fromTable("log", "inexact", (z) => z.log());
/** The logarithm to base 2. */
export const log2: UnaryOp = fromTable("log2", "inexact", (z) => z.log().map((part) => part.div(Math.LN2)));
/** The logarithm to base 10. */
export const log10: UnaryOp = fromTable("log10", "inexact", (z) => z.log().map((part) => part.div(Math.LN10)));
/** ln(1 + x), accurate near 0. */
export const log1p: UnaryOp = fromTable("log1p", "inexact", (z) => z.log1p());
/** The sine. */
export const sin: UnaryOp = fromTable("sin", "inexact", (z) => z.timesI().sinh().overI());
/** The cosine. */
export const cos: UnaryOp = fromTable("cos", "inexact", (z) => z.timesI().cosh());
/** The tangent. */
export const tan: UnaryOp = fromTable("tan", "inexact", (z) => z.timesI().tanh().overI());
/** The inverse sine. */
export const arcsin: UnaryOp = fromTable("arcsin", "inexact", (z) => z.arcsin());
/** The inverse cosine. */
export const arccos: UnaryOp = fromTable("arccos", "inexact", (z) => z.arccos());
/** The inverse tangent. */
export const arctan: UnaryOp = fromTable("arctan", "inexact", (z) => z.arctan());
/** The hyperbolic sine. */
export const sinh: UnaryOp = fromTable("sinh", "inexact", (z) => z.sinh());
/** The hyperbolic cosine. */
export const cosh: UnaryOp = fromTable("cosh", "inexact", (z) => z.cosh());
/** The hyperbolic tangent. */
export const tanh: UnaryOp = fromTable("tanh", "inexact", (z) => z.tanh());
/** The error function. */
export const erf: UnaryOp = fromTable("erf", "inexact");
/** The largest whole number that is no greater. */
export const floor: UnaryOp = fromTable("floor", undefined);
/** The smallest whole number that is no less. */
export const ceil: UnaryOp = fromTable("ceil", undefined);
/** The number without its fraction. */
export const trunc: UnaryOp = fromTable("trunc", undefined);
/** max(x, 0), with a gradient of 0 at 0. */
export const relu: UnaryOp = fromTable("relu", undefined);
/** 1 / (1 + e⁻ˣ). */
export const sigmoid: UnaryOp = fromTable("sigmoid", "inexact", (z) => z.sigmoid());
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
export const isinf: UnaryOp = unary("isinf", undefined, isInfinite, (z) => isInfinite(z.re).or(isInfinite(z.im)));
/** True where the element is neither NaN nor infinite. */
export const isfinite: UnaryOp = unary("isfinite", undefined, isOrdinary, (z) =>
  isOrdinary(z.re).and(isOrdinary(z.im)),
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
  (x) => x.less(0).select(Math.PI, x.isNaN().select(x.call("stopGradient"), 0)),
  (z) => z.angle(),
);
