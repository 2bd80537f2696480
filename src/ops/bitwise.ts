// Ops on the bits of integers, in two's complement. On bools they are the logical ops.
import { misuse } from "../core/errors.js";
import type { Expr } from "../formulas/expr.js";
import { type BinaryOp, binary, type Traits, type UnaryOp, unary } from "./elementwise.js";

/** The bits that are set in both. */
export const bitwiseAnd: BinaryOp = binary("bitwiseAnd", "integral", (a, b) => a.call("bitwiseAnd", b));
/** The bits that are set in either. */
export const bitwiseOr: BinaryOp = binary("bitwiseOr", "integral", (a, b) => a.call("bitwiseOr", b));
/** The bits that are set in just one. */
export const bitwiseXor: BinaryOp = binary("bitwiseXor", "integral", (a, b) => a.call("bitwiseXor", b));
/** Every bit flipped. */
export const invert: UnaryOp = unary("invert", "integral", (x) => x.call(x.dtype === "bool" ? "not" : "bitwiseNot"));

function shift(op: string, row: "shiftLeft" | "shiftRight", traits?: Traits): BinaryOp {
  const shifted = (a: Expr, count: Expr): Expr => {
    if (a.dtype === "bool") throw misuse(op)`it is not defined for bool. Use astype().`;
    return a.call(row, count);
  };
  return binary(op, "integral", shifted, undefined, traits);
}

/** The bits of a moved up by b places. A count that is negative, or the dtype's width or more, gives 0. */
export const leftShift: BinaryOp = shift("leftShift", "shiftLeft", {
  estimate: (a, count) => count.less(64).select(a.mul(count.call("exp2")), 0),
});
/** The bits of a moved down by b places, with its sign. A count out of range gives 0, or -1 for a negative a. */
export const rightShift: BinaryOp = shift("rightShift", "shiftRight");
