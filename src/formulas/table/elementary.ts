import type { Expr } from "../expr.js";
import { erf, logaddexp } from "../scalar-math.js";
import { hypot } from "../vector/arithmetic.js";
import * as exponential from "../vector/exponential.js";
import * as logarithm from "../vector/logarithm.js";
import { arctan2, otherLeg, sinAndCos } from "../vector/trigonometry.js";
import type { Row } from "./row.js";

/** The names of the rows below. */
export type ElementaryName =
  | ("arctan2" | "hypot" | "logaddexp" | "sqrt" | "exp" | "exp2" | "expm1" | "log" | "log2")
  | ("log10" | "log1p" | "sin" | "cos" | "tan" | "arcsin" | "arccos" | "arctan" | "sinh")
  | ("cosh" | "tanh" | "sigmoid" | "normalCdf" | "erf");

/** exp(−rate x²). */
const bell = (x: Expr, rate: number): Expr => x.square().mul(-rate).exp();

/** Roots, exponentials, logarithms and angles, which take floats only. */
export const ELEMENTARY: Record<ElementaryName, Row> = {
  arctan2: {
    plain: Math.atan2,
    vector: arctan2,
    cost: 50,
    derivative: (d, _, a, b) => {
      const length = a.call("hypot", b);
      const scale = d.div(length.equal(0).select(Infinity, length));
      const unit = length.equal(0).select(1, length);
      return [scale.mul(b.div(unit)), scale.mul(a.div(unit)).neg()];
    },
  },
  hypot: {
    plain: (a, b) => Math.hypot(a, b),
    vector: hypot,
    cost: 20,
    derivative: (d, y, a, b) => [a, b].map((side) => d.mul(side.div(y.equal(0).select(1, y)))),
  },
  logaddexp: {
    plain: logaddexp,
    vector: logarithm.logaddexp,
    cost: 70,
    derivative: (d, _, a, b) => [d.mul(a.sub(b).call("sigmoid")), d.mul(b.sub(a).call("sigmoid"))],
  },
  sqrt: { plain: Math.sqrt, vector: (a) => a.sqrt(), derivative: (d, y) => [d.div(y.mul(2))] },
  exp: { plain: Math.exp, vector: exponential.exp, cost: 20, derivative: (d, y) => [d.mul(y)] },
  exp2: { plain: (a) => 2 ** a, vector: exponential.exp2, cost: 22, derivative: (d, y) => [d.mul(y.mul(Math.LN2))] },
  expm1: { plain: Math.expm1, vector: exponential.expm1, cost: 25, derivative: (d, _, a) => [d.mul(a.exp())] },
  log: { plain: Math.log, vector: logarithm.log, cost: 35, derivative: (d, _, a) => [d.div(a)] },
  log2: { plain: Math.log2, vector: logarithm.log2, cost: 35, derivative: (d, _, a) => [d.div(a.mul(Math.LN2))] },
  log10: { plain: Math.log10, vector: logarithm.log10, cost: 35, derivative: (d, _, a) => [d.div(a.mul(Math.LN10))] },
  log1p: { plain: Math.log1p, vector: logarithm.log1p, cost: 45, derivative: (d, _, a) => [d.div(a.add(1))] },
  sin: {
    plain: Math.sin,
    vector: (a, _, site) => sinAndCos(a, site)[0],
    inDoubles: ["float32"],
    cost: 130,
    derivative: (d, _, a) => [d.mul(a.call("cos"))],
  },
  cos: {
    plain: Math.cos,
    vector: (a, _, site) => sinAndCos(a, site)[1],
    inDoubles: ["float32"],
    cost: 130,
    derivative: (d, _, a) => [d.mul(a.call("sin")).neg()],
  },
  tan: {
    plain: Math.tan,
    vector: (a, _, site) => sinAndCos(a, site).reduce((sin, cos) => sin.div(cos)),
    inDoubles: ["float32"],
    cost: 130,
    derivative: (d, y) => [d.mul(y.square().add(1))],
  },
  arcsin: {
    plain: Math.asin,
    vector: (a) => arctan2(a, otherLeg(a)),
    cost: 55,
    derivative: (d, _, a) => [d.div(a.rsub(1).mul(a.add(1)).sqrt())],
  },
  arccos: {
    plain: Math.acos,
    vector: (a) => arctan2(otherLeg(a), a),
    cost: 55,
    derivative: (d, _, a) => [d.div(a.rsub(1).mul(a.add(1)).sqrt()).neg()],
  },
  arctan: {
    plain: Math.atan,
    vector: (a) => arctan2(a, a.constant(1)),
    cost: 50,
    derivative: (d, _, a) => [d.div(a.square().add(1))],
  },
  sinh: { plain: Math.sinh, vector: exponential.sinh, cost: 55, derivative: (d, _, a) => [d.mul(a.call("cosh"))] },
  cosh: { plain: Math.cosh, vector: exponential.cosh, cost: 25, derivative: (d, _, a) => [d.mul(a.call("sinh"))] },
  tanh: { plain: Math.tanh, vector: exponential.tanh, cost: 25, derivative: (d, y) => [d.mul(y.square().rsub(1))] },
  sigmoid: {
    plain: (a) => 1 / (1 + Math.exp(-a)),
    vector: exponential.sigmoid,
    cost: 25,
    derivative: (d, y) => [d.mul(y.mul(y.rsub(1)))],
  },
  /** The share of the standard normal distribution that lies below the argument. */
  normalCdf: {
    plain: (a) => (1 + erf(a * Math.SQRT1_2)) / 2,
    vector: (a) => exponential.erf(a.mul(Math.SQRT1_2)).mulAdd(0.5, 0.5),
    cost: 27,
    derivative: (d, _, a) => [d.mul(bell(a, 0.5).mul(1 / Math.sqrt(2 * Math.PI)))],
  },
  erf: {
    plain: erf,
    vector: exponential.erf,
    cost: 25,
    derivative: (d, _, a) => [d.mul(bell(a, 1).mul(2 / Math.sqrt(Math.PI)))],
  },
};
