import * as integers from "../vector/integers.js";
import type { Row } from "./row.js";

/** The names of the rows below. */
export type LogicName =
  | ("equal" | "notEqual" | "less" | "lessEqual" | "and" | "or" | "xor" | "not" | "where")
  | ("bitwiseAnd" | "bitwiseOr" | "bitwiseXor" | "bitwiseNot" | "shiftLeft" | "shiftRight");

const test = (holds: (a: number | bigint, b: number | bigint) => boolean): Row => ({
  plain: (a, b) => (holds(a, b) ? 1 : 0),
  big: holds,
  isTest: true,
});

/** Comparisons, and the functions of bools and of bits. */
export const LOGIC: Record<LogicName, Row> = {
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
  bitwiseAnd: { plain: (a, b) => a & b, big: (a, b) => a & b, ints: (a, b) => a.and(b) },
  bitwiseOr: { plain: (a, b) => a | b, big: (a, b) => a | b, ints: (a, b) => a.or(b) },
  bitwiseXor: { plain: (a, b) => a ^ b, big: (a, b) => a ^ b, ints: (a, b) => a.xor(b) },
  /** For integers only: a bool takes `not`. */
  bitwiseNot: { plain: (a) => ~a, big: (a) => ~a, ints: (a) => a.not() },
  /** As in NumPy, a count that is negative or too large shifts every bit out. */
  shiftLeft: {
    plain: (a, b) => (b >= 0 && b < 32 ? a << b : 0),
    big: (a, b) => (b >= 0n && b < 64n ? a << b : 0n),
    ints: integers.shiftLeft,
  },
  shiftRight: {
    plain: (a, b) => a >> (b >= 0 && b < 32 ? b : 31),
    big: (a, b) => a >> (b >= 0n && b < 64n ? b : 63n),
    ints: integers.shiftRight,
  },
};
