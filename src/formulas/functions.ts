// The table of elementwise functions. A row serves every engine and both modes of differentiation.
import { roundToEven } from "../core/half.js";
import type { KernelBuilder } from "../language/builder.js";
import type { Vector } from "../language/values.js";
import type { Expr } from "./expr.js";
import { bigMod, bigPow, erf, floorDiv, logaddexp, mod, pow } from "./scalar-math.js";
import { hypot, maximum, minimum } from "./vector/arithmetic.js";
import * as exponential from "./vector/exponential.js";
import * as logarithm from "./vector/logarithm.js";
import { arctan2, otherLeg, sinAndCos } from "./vector/trigonometry.js";

/** The name of a row. */
export type FunctionName =
  | (
      | "add"
      | "sub"
      | "mul"
      | "div"
      | "floorDiv"
      | "mod"
      | "pow"
      | "maximum"
      | "minimum"
      | "arctan2"
      | "hypot"
      | "logaddexp"
    )
  | ("equal" | "notEqual" | "less" | "lessEqual" | "and" | "or" | "xor" | "not" | "where")
  | ("hold" | "withRule" | "copysign" | "neg" | "abs" | "sign" | "relu" | "floor" | "ceil" | "trunc" | "round")
  | ("sqrt" | "exp" | "exp2" | "expm1" | "log" | "log2" | "log10" | "log1p" | "sigmoid" | "erf" | "normalCdf")
  | ("sin" | "cos" | "tan" | "arcsin" | "arccos" | "arctan" | "sinh" | "cosh" | "tanh");

/** One function of real numbers. Bools are 0 and 1. */
export interface Row {
  /** On doubles. The result is then rounded or wrapped to the dtype. */
  readonly plain: (a: number, b: number, c: number) => number;
  /** For integers of up to 32 bits, where `plain` would not do. */
  readonly whole?: (a: number, b: number) => number;
  /** For int64. Rows without it take floats only, or bools. */
  readonly big?: (a: bigint, b: bigint, c: bigint) => bigint | boolean;
  /** On the vector kernels. Tests, logic and `where` need none: they are the language's mask operations. */
  readonly vector?: (a: Vector, b: Vector, k: KernelBuilder) => Vector;
  /** Roughly how many instructions `vector` takes, where that is not a few. */
  readonly cost?: number;
  /** Set where `vector` needs float64 lanes: to the widest dtype for which it is then accurate. */
  readonly inDoubles?: "float32" | "float64";
  /** `d` times the derivative by each argument, where `y` is the result. Absent or `null` where that is zero. */
  readonly derivative?: (d: Expr, y: Expr, a: Expr, b: Expr, c: Expr) => readonly (Expr | null)[];
  /** Whether the result is a bool. */
  readonly isTest?: boolean;
}

const test = (holds: (a: number | bigint, b: number | bigint) => boolean): Row => ({
  plain: (a, b) => (holds(a, b) ? 1 : 0),
  big: holds,
  isTest: true,
});

/** The larger or smaller argument takes the derivative, and tied ones share it. */
const share = (d: Expr, tied: Expr, loses: Expr): Expr => tied.select(d.mul(0.5), loses.select(0, d));

/** Every function that an expression may call. */
export const FUNCTIONS: Readonly<Record<FunctionName, Row>> = {
  add: { plain: (a, b) => a + b, big: (a, b) => a + b, vector: (a, b) => a.add(b), derivative: (d) => [d, d] },
  sub: { plain: (a, b) => a - b, big: (a, b) => a - b, vector: (a, b) => a.sub(b), derivative: (d) => [d, d.neg()] },
  mul: {
    plain: (a, b) => a * b,
    whole: Math.imul,
    big: (a, b) => a * b,
    vector: (a, b) => a.mul(b),
    derivative: (d, _, a, b) => [d.mul(b), d.mul(a)],
  },
  div: {
    plain: (a, b) => a / b,
    vector: (a, b) => a.div(b),
    derivative: (d, _, a, b) => [d.div(b), d.neg().mul(a.div(b).div(b))],
  },
  floorDiv: {
    plain: floorDiv,
    whole: (a, b) => (b === 0 ? 0 : Math.floor(a / b)),
    big: (a, b) => (b === 0n ? 0n : (a - bigMod(a, b)) / b),
  },
  mod: {
    plain: mod,
    whole: (a, b) => (b === 0 ? 0 : mod(a, b)),
    big: bigMod,
    derivative: (d, _, a, b) => [d, d.neg().mul(a.call("floorDiv", b))],
  },
  pow: {
    plain: pow,
    vector: logarithm.pow,
    inDoubles: "float32",
    cost: 90,
    whole: (a, b) => Number(BigInt.asIntN(32, bigPow(BigInt(a), BigInt(b)))),
    big: bigPow,
    derivative: (d, y, a, b) => [
      b.equal(0).select(0, d.mul(b).mul(a.call("pow", b.sub(1)))),
      a.equal(0).and(b.greaterEqual(0)).select(0, d.mul(y).mul(a.log())),
    ],
  },
  maximum: {
    plain: (a, b) => Math.max(a, b),
    big: (a, b) => (a > b ? a : b),
    vector: maximum,
    derivative: (d, _, a, b) => [share(d, a.equal(b), a.less(b)), share(d, a.equal(b), b.less(a))],
  },
  minimum: {
    plain: (a, b) => Math.min(a, b),
    big: (a, b) => (a < b ? a : b),
    vector: minimum,
    derivative: (d, _, a, b) => [share(d, a.equal(b), b.less(a)), share(d, a.equal(b), a.less(b))],
  },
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

  equal: test((a, b) => a === b),
  notEqual: test((a, b) => a !== b),
  less: test((a, b) => a < b),
  lessEqual: test((a, b) => a <= b),
  and: { plain: (a, b) => a & b },
  or: { plain: (a, b) => a | b },
  xor: { plain: (a, b) => a ^ b },
  not: { plain: (a) => a ^ 1 },
  where: {
    plain: (holds, a, b) => (holds ? a : b),
    big: (holds, a, b) => (holds ? a : b),
    derivative: (d, _, holds) => [null, holds.select(d, 0), holds.select(0, d)],
  },

  /** The value without its derivative. */
  hold: { plain: (a) => a, big: (a) => a, vector: (a) => a },
  /** The first argument, whose derivative by the others comes from a rule: see `withDerivative`. */
  withRule: { plain: (a) => a, vector: (a) => a },
  copysign: {
    plain: (a, b) => (b < 0 || Object.is(b, -0) ? -Math.abs(a) : Math.abs(a)),
    vector: (a, b) => a.copySign(b),
    derivative: (d, y, a) => [d.mul(a.call("sign")).mul(y.call("sign")), null],
  },
  neg: { plain: (a) => -a, big: (a) => -a, vector: (a) => a.neg(), derivative: (d) => [d.neg()] },
  abs: {
    plain: Math.abs,
    big: (a) => (a < 0n ? -a : a),
    vector: (a) => a.abs(),
    derivative: (d, _, a) => [d.mul(a.call("sign"))],
  },
  sign: {
    plain: (a) => Math.sign(a) + 0,
    big: (a) => BigInt(Math.sign(Number(a))),
    vector: (a) => a.greater(0).select(1, a.less(0).select(-1, a.abs())),
  },
  relu: {
    plain: (a) => (a < 0 ? 0 : a),
    big: (a) => (a < 0n ? 0n : a),
    vector: (a) => a.constant(0).max(a),
    derivative: (d, y) => [y.lessEqual(0).select(0, d)],
  },
  floor: { plain: Math.floor, big: (a) => a, vector: (a) => a.floor() },
  ceil: { plain: Math.ceil, big: (a) => a, vector: (a) => a.ceil() },
  trunc: { plain: Math.trunc, big: (a) => a, vector: (a) => a.trunc() },
  round: { plain: roundToEven, big: (a) => a, vector: (a) => a.round() },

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
    vector: (a, _, k) => sinAndCos(a, k)[0],
    inDoubles: "float64",
    cost: 130,
    derivative: (d, _, a) => [d.mul(a.call("cos"))],
  },
  cos: {
    plain: Math.cos,
    vector: (a, _, k) => sinAndCos(a, k)[1],
    inDoubles: "float64",
    cost: 130,
    derivative: (d, _, a) => [d.mul(a.call("sin")).neg()],
  },
  tan: {
    plain: Math.tan,
    vector: (a, _, k) => sinAndCos(a, k).reduce((sin, cos) => sin.div(cos)),
    inDoubles: "float64",
    cost: 130,
    derivative: (d, y) => [d.mul(y.square().add(1))],
  },
  arcsin: {
    plain: Math.asin,
    vector: (a) => arctan2(a, otherLeg(a)),
    cost: 55,
    derivative: (d, _, a) => [d.div(a.from(1).mul(a.add(1)).sqrt())],
  },
  arccos: {
    plain: Math.acos,
    vector: (a) => arctan2(otherLeg(a), a),
    cost: 55,
    derivative: (d, _, a) => [d.div(a.from(1).mul(a.add(1)).sqrt()).neg()],
  },
  arctan: {
    plain: Math.atan,
    vector: (a) => arctan2(a, a.constant(1)),
    cost: 50,
    derivative: (d, _, a) => [d.div(a.square().add(1))],
  },
  sinh: { plain: Math.sinh, vector: exponential.sinh, cost: 55, derivative: (d, _, a) => [d.mul(a.call("cosh"))] },
  cosh: { plain: Math.cosh, vector: exponential.cosh, cost: 25, derivative: (d, _, a) => [d.mul(a.call("sinh"))] },
  tanh: { plain: Math.tanh, vector: exponential.tanh, cost: 25, derivative: (d, y) => [d.mul(y.square().from(1))] },
  sigmoid: {
    plain: (a) => 1 / (1 + Math.exp(-a)),
    vector: exponential.sigmoid,
    cost: 25,
    derivative: (d, y) => [d.mul(y.mul(y.from(1)))],
  },
  /** The share of the standard normal distribution that lies below the argument. */
  normalCdf: {
    plain: (a) => (1 + erf(a * Math.SQRT1_2)) / 2,
    vector: (a) => exponential.erf(a.mul(Math.SQRT1_2)).mulAdd(0.5, 0.5),
    cost: 27,
    derivative: (d, _, a) => [
      d.mul(
        a
          .square()
          .mul(-0.5)
          .exp()
          .mul(1 / Math.sqrt(2 * Math.PI)),
      ),
    ],
  },
  erf: {
    plain: erf,
    vector: exponential.erf,
    cost: 25,
    derivative: (d, _, a) => [
      d.mul(
        a
          .square()
          .neg()
          .exp()
          .mul(2 / Math.sqrt(Math.PI)),
      ),
    ],
  },
};
