// Ops on how floats are represented: their signs, their neighbours and their special values.
import { strict } from "../core/calls.js";
import { checkOptions } from "../core/checks.js";
import { type DType, inexactOf, isInexact, realOf } from "../core/dtype.js";
import { floatRangeOf } from "../core/limits.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import type { Expr } from "../formulas/expr.js";
import { withDerivative } from "../formulas/rules.js";
import { mapper } from "../primitives/map.js";
import { clone } from "./copies.js";
import { type BinaryOp, binary, elementwise, type UnaryOp, unary } from "./elementwise.js";
import { pointwise, underMasks } from "./masks.js";
import { asDtype, asTensor, converted, promoted, refuseComplex } from "./operands.js";

/** The sign of a NaN depends on the processor that made it, so it counts as plus. */
const withSignOf = (size: Expr, sign: Expr): Expr => size.call("copysign", sign.isNaN().select(1, sign));

/** The size of a with the sign of b, which is minus for -0 and plus for NaN. */
export const copysign: BinaryOp = binary("copysign", "inexact", withSignOf);

/** True where the sign is minus, as that of -0 is. */
export const signbit: UnaryOp = unary("signbit", undefined, (x) => (x.isSmooth ? withSignOf(x.like(1), x) : x).less(0));

const BITS_OF: Partial<Record<DType, DType>> = { float32: "int32", float64: "int64" };

/** Floats of one sign are in the order of their bits. */
function neighbour(from: Expr, toward: Expr): Expr {
  const start = from.equal(0).select(from.call("copysign", toward), from);
  const bits = start.bitcast(BITS_OF[from.dtype] ?? "int16");
  const grows = from.equal(0).or(from.less(toward).call("xor", from.less(0)));
  const next = grows.select(bits.add(1), bits.sub(1)).bitcast(from.dtype);
  return from.isNaN().or(toward.isNaN()).select(Number.NaN, from.equal(toward).select(toward, next));
}

const step = mapper(
  "nextafter",
  withDerivative(neighbour, (d) => [d, null]),
);

/** The float of the dtype that comes next after a, in the direction of b. */
export const nextafter: BinaryOp = strict("nextafter", (a, b) => {
  const floats = promoted("nextafter", [a, b]).map((x) => converted(refuseComplex("nextafter", x), inexactOf(x.dtype)));
  return underMasks(pointwise("nextafter"), floats, (...values) => step(values));
});

/** What `nanToNum` puts in the place of each special value. */
export interface NanToNumOptions {
  /** 0 by default. */
  nan?: TensorLike;
  /** The dtype's largest number by default. */
  posinf?: TensorLike;
  /** The dtype's most negative number by default. */
  neginf?: TensorLike;
}

const replaced = (x: Expr, nan: Expr, high: Expr, low: Expr): Expr =>
  x.isNaN().select(nan, x.equal(Infinity).select(high, x.equal(-Infinity).select(low, x)));

const replaceSpecial = elementwise({
  name: "nanToNum",
  real: replaced,
  complex: (z, nan, high, low) => z.map((part) => replaced(part, nan.re, high.re, low.re)),
});

/** A copy with numbers in the place of NaN and infinities. */
export const nanToNum = strict("nanToNum", (x: TensorLike, options?: NanToNumOptions): Tensor => {
  const source = asTensor("nanToNum", x);
  const { max } = floatRangeOf(source.dtype);
  const { nan = 0, posinf = max, neginf = -max } = checkOptions("nanToNum", options, ["nan", "posinf", "neginf"]);
  if (!isInexact(source.dtype)) return clone(source);
  const fillers = [nan, posinf, neginf].map((value) =>
    typeof value === "number" ? value : asDtype("nanToNum", value, realOf(source.dtype), source.device),
  );
  return replaceSpecial(source, ...fillers);
});
