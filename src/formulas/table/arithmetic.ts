import { roundToEven } from "../../core/half.js";
import type { Expr } from "../expr.js";
import { bigMod, bigPow, floorDiv, mod, pow } from "../scalar-math.js";
import { maximum, minimum } from "../vector/arithmetic.js";
import * as integers from "../vector/integers.js";
import * as power from "../vector/power.js";
import * as remainder from "../vector/remainder.js";
import type { Row } from "./row.js";

/** The names of the rows below. */
export type ArithmeticName =
  | ("add" | "sub" | "mul" | "div" | "mulAdd" | "floorDiv" | "mod" | "fmod" | "pow")
  | ("maximum" | "minimum" | "stopGradient" | "withRule" | "copysign" | "neg" | "abs" | "sign" | "relu")
  | ("floor" | "ceil" | "trunc" | "round");

/** The larger or smaller argument takes the derivative, and tied ones share it. */
const share = (d: Expr, tied: Expr, loses: Expr): Expr => tied.select(d.mul(0.5), loses.select(0, d));

/** The functions that integers have too, and their close kin. */
export const ARITHMETIC: Record<ArithmeticName, Row> = {
  add: {
    plain: (a, b) => a + b,
    big: (a, b) => a + b,
    vector: (a, b) => a.add(b),
    ints: (a, b) => a.add(b),
    derivative: (d) => [d, d],
  },
  sub: {
    plain: (a, b) => a - b,
    big: (a, b) => a - b,
    vector: (a, b) => a.sub(b),
    ints: (a, b) => a.sub(b),
    derivative: (d) => [d, d.neg()],
  },
  mul: {
    plain: (a, b) => a * b,
    whole: Math.imul,
    big: (a, b) => a * b,
    vector: (a, b) => a.mul(b),
    ints: (a, b) => a.mul(b),
    derivative: (d, _, a, b) => [d.mul(b), d.mul(a)],
  },
  div: {
    plain: (a, b) => a / b,
    vector: (a, b) => a.div(b),
    derivative: (d, _, a, b) => [d.div(b), d.neg().mul(a.div(b).div(b))],
  },
  /** a × b + c on floats, rounded once or twice. */
  mulAdd: {
    plain: (a, b, c) => a * b + c,
    vector: (a, b, { third }) => a.mulAdd(b, third),
    derivative: (d, _, a, b) => [d.mul(b), d.mul(a), d],
  },
  floorDiv: {
    plain: floorDiv,
    whole: (a, b) => (b === 0 ? 0 : Math.floor(a / b)),
    big: (a, b) => (b === 0n ? 0n : (a - bigMod(a, b)) / b),
    vector: remainder.floorDiv,
    ints: (a, b, site) => integers.divide(a, b, site, "floor")[0],
    inDoubles: ["int32", "float32"],
    cost: 40,
  },
  mod: {
    plain: mod,
    whole: (a, b) => (b === 0 ? 0 : mod(a, b)),
    big: bigMod,
    vector: remainder.mod,
    ints: (a, b, site) => integers.divide(a, b, site, "floor")[1],
    inDoubles: ["int32"],
    cost: 30,
    derivative: (d, _, a, b) => [d, d.neg().mul(a.call("floorDiv", b))],
  },
  /** The remainder with the sign of the dividend. */
  fmod: {
    plain: (a, b) => a % b,
    whole: (a, b) => (b === 0 ? 0 : a % b),
    big: (a, b) => (b === 0n ? 0n : a % b),
    vector: remainder.fmod,
    ints: (a, b, site) => integers.divide(a, b, site, "trunc")[1],
    inDoubles: ["int32"],
    cost: 25,
    derivative: (d, y, a, b) => [d, d.mul(y.sub(a).div(b).call("round"))],
  },
  pow: {
    plain: pow,
    vector: power.pow,
    ints: integers.pow,
    cost: 120,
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
    ints: (a, b) => a.max(b),
    derivative: (d, _, a, b) => [share(d, a.equal(b), a.less(b)), share(d, a.equal(b), b.less(a))],
  },
  minimum: {
    plain: (a, b) => Math.min(a, b),
    big: (a, b) => (a < b ? a : b),
    vector: minimum,
    ints: (a, b) => a.min(b),
    derivative: (d, _, a, b) => [share(d, a.equal(b), b.less(a)), share(d, a.equal(b), a.less(b))],
  },
  /** The value without its derivative. */
  stopGradient: { plain: (a) => a, big: (a) => a, vector: (a) => a },
  /** The first argument, whose derivative by the others comes from a rule: see `withDerivative`. */
  withRule: { plain: (a) => a, vector: (a) => a },
  copysign: {
    plain: (a, b) => (b < 0 || Object.is(b, -0) ? -Math.abs(a) : Math.abs(a)),
    vector: (a, b) => a.copySign(b),
    derivative: (d, y, a) => [d.mul(a.call("sign")).mul(y.call("sign")), null],
  },
  neg: { plain: (a) => -a, big: (a) => -a, vector: (a) => a.neg(), ints: (a) => a.neg(), derivative: (d) => [d.neg()] },
  abs: {
    plain: Math.abs,
    big: (a) => (a < 0n ? -a : a),
    vector: (a) => a.abs(),
    ints: (a) => a.abs(),
    derivative: (d, _, a) => [d.mul(a.call("sign"))],
  },
  sign: {
    plain: (a) => Math.sign(a) + 0,
    big: (a) => BigInt(Math.sign(Number(a))),
    vector: (a) => a.greater(0).select(1, a.less(0).select(-1, a.abs())),
    ints: (a) => a.min(1).max(-1),
  },
  relu: {
    plain: (a) => (a < 0 ? 0 : a),
    big: (a) => (a < 0n ? 0n : a),
    vector: (a) => a.constant(0).max(a),
    ints: (a) => a.max(0),
    derivative: (d, y) => [y.lessEqual(0).select(0, d)],
  },
  floor: { plain: Math.floor, big: (a) => a, vector: (a) => a.floor(), ints: (a) => a },
  ceil: { plain: Math.ceil, big: (a) => a, vector: (a) => a.ceil(), ints: (a) => a },
  trunc: { plain: Math.trunc, big: (a) => a, vector: (a) => a.trunc(), ints: (a) => a },
  round: { plain: roundToEven, big: (a) => a, vector: (a) => a.round(), ints: (a) => a },
};
