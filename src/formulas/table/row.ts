import type { DType } from "../../core/dtype.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { IntVector, Vector } from "../../language/values.js";
import type { Expr } from "../expr.js";

/** Where a kernel calls a function. */
export interface Site {
  readonly k: KernelBuilder;
  /** The size of the arguments' dtype, which may be narrower than the lanes. */
  readonly bits: number;
  /** The third argument of a function that has one. */
  readonly third: Vector;
}

/** One function of real numbers. Bools are 0 and 1. */
export interface Row {
  /** On doubles. The result is then rounded or wrapped to the dtype. */
  readonly plain: (a: number, b: number, c: number) => number;
  /** For integers of up to 32 bits, where `plain` would not do. */
  readonly whole?: (a: number, b: number) => number;
  /** For int64. Rows without it take floats only, or bools. */
  readonly big?: (a: bigint, b: bigint, c: bigint) => bigint | boolean;
  /** On float lanes. Tests, logic and `where` need none: they are the language's mask operations. */
  readonly vector?: (a: Vector, b: Vector, site: Site) => Vector;
  /** On integer lanes. The result is then wrapped to the dtype. */
  readonly ints?: (a: IntVector, b: IntVector, site: Site) => IntVector;
  /** Roughly how many instructions those two take, where that is not a few. */
  readonly cost?: number;
  /** The dtypes of 32 bits for which they need lanes of 64. */
  readonly inDoubles?: readonly DType[];
  /** `d` times the derivative by each argument, where `y` is the result. Absent or `null` where that is zero. */
  readonly derivative?: (d: Expr, y: Expr, a: Expr, b: Expr, c: Expr) => readonly (Expr | null)[];
  /** Whether the result is a bool. */
  readonly isTest?: boolean;
}
