// The ops on one element of each of two operands.
import { strict } from "../core/calls.js";
import { isInexact } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import { Complex } from "../formulas/complex.js";
import type { Expr } from "../formulas/expr.js";
import type { FunctionName } from "../formulas/functions.js";
import { type BinaryOp, binary, type Definition, type Traits } from "./elementwise.js";
import type { Domain } from "./promotion.js";

/** The op for a row of the table of functions. */
const fromTable = (name: FunctionName, domain: Domain, complex?: Definition["complex"], traits?: Traits): BinaryOp =>
  binary(name, domain, (a, b) => a.call(name, b), complex, traits);

/** Hash functions count on sums and products that wrap round. */
const WRAPPING: Traits = { wraps: true };

/** a + b. */
export const add: BinaryOp = fromTable("add", undefined, (a, b) => a.add(b), WRAPPING);
/** a − b. */
export const sub: BinaryOp = fromTable("sub", "numeric", (a, b) => a.sub(b), WRAPPING);
/** a × b. */
export const mul: BinaryOp = fromTable("mul", undefined, (a, b) => a.mul(b), WRAPPING);
/** a / b. Integers give the default dtype. */
export const div: BinaryOp = fromTable("div", "inexact", (a, b) => a.div(b));
/** a / b, rounded toward minus infinity. An integer over 0 gives 0. */
export const floorDiv: BinaryOp = fromTable("floorDiv", "numeric");
/** The remainder of `floorDiv`, which has the sign of b. */
export const mod: BinaryOp = fromTable("mod", "numeric");
/** The remainder that has the sign of a, as that of JavaScript's `%` has. An integer over 0 gives 0. */
export const fmod: BinaryOp = fromTable("fmod", "numeric");
/** The larger, or NaN if either is. Tied operands share the gradient. */
export const maximum: BinaryOp = fromTable("maximum", undefined, undefined, { bounds: ["lower", "lower"] });
/** The smaller, or NaN if either is. Tied operands share the gradient. */
export const minimum: BinaryOp = fromTable("minimum", undefined, undefined, { bounds: ["upper", "upper"] });
/** (a − b)². */
export const squaredDifference: BinaryOp = binary(
  "squaredDifference",
  "numeric",
  (a, b) => a.sub(b).square(),
  (a, b) => a.sub(b).square(),
  { estimate: (a, b) => a.sub(b).square() },
);
/** The angle of the point whose y is a and whose x is b. */
export const arctan2: BinaryOp = fromTable("arctan2", "inexact");
/** √(a² + b²), without overflow. */
export const hypot: BinaryOp = fromTable("hypot", "inexact");
/** ln(eᵃ + eᵇ), without overflow. */
export const logaddexp: BinaryOp = fromTable("logaddexp", "inexact");
/** a = b. */
export const equal: BinaryOp = fromTable("equal", "exact", (a, b) => a.equal(b));
/** a ≠ b. */
export const notEqual: BinaryOp = fromTable("notEqual", "exact", (a, b) => a.equal(b).not());
/** a < b. */
export const less: BinaryOp = fromTable("less", "exact");
/** a ≤ b. */
export const lessEqual: BinaryOp = fromTable("lessEqual", "exact");
/** a > b. */
export const greater: BinaryOp = binary("greater", "exact", (a, b) => a.greater(b));
/** a ≥ b. */
export const greaterEqual: BinaryOp = binary("greaterEqual", "exact", (a, b) => a.greaterEqual(b));
/** True where neither is 0 or false. */
export const logicalAnd: BinaryOp = binary("logicalAnd", "logical", (a, b) => a.and(b));
/** True where either is not 0 or false. */
export const logicalOr: BinaryOp = binary("logicalOr", "logical", (a, b) => a.or(b));
/** True where just one is not 0 or false. */
export const logicalXor: BinaryOp = binary("logicalXor", "logical", (a, b) => a.call("xor", b));

/** The complex numbers with these real and imaginary parts. */
export const complex: BinaryOp = binary("complex", "inexact", (re, im) => new Complex(re, im));

const anyPower = fromTable("pow", undefined, (a, b) => a.pow(b), {
  estimate: (a, b) => a.call("pow", b.call("maximum", 0)),
});

/** Powers that arithmetic gives sooner and more exactly. Complex numbers have the same methods. */
const SHORTCUTS: readonly [number, (x: Expr) => Expr][] = [
  [2, (x) => x.square()],
  [3, (x) => x.square().mul(x)],
  [4, (x) => x.square().square()],
  [0.5, (x) => x.sqrt()],
  [-0.5, (x) => x.sqrt().reciprocal()],
  [-1, (x) => x.reciprocal()],
  [-2, (x) => x.reciprocal().square()],
];
const POWERS = new Map(
  SHORTCUTS.map(([exponent, raise]) => [
    exponent,
    binary("pow", undefined, raise, raise as unknown as (z: Complex) => Complex),
  ]),
);

/** a to the power b. */
export const pow = /* @__PURE__ */ strict("pow", (a: TensorLike, b: TensorLike): Tensor => {
  if (typeof b !== "number") return anyPower(a, b);
  if (b < 0 && Number.isInteger(b) && a instanceof Tensor && !isInexact(a.dtype)) {
    throw misuse("pow")`${a} cannot be raised to the power ${b}. Use astype("float32") first.`;
  }
  return (POWERS.get(b) ?? anyPower)(a, b);
});
