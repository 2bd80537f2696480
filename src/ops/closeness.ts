// Whether tensors are equal, or nearly so.
import { strict } from "../core/calls.js";
import { checkFlag, checkNumber, checkOptions } from "../core/checks.js";
import { isInexact } from "../core/dtype.js";
import { sameShape } from "../core/shape.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import type { Complex } from "../formulas/complex.js";
import type { Expr } from "../formulas/expr.js";
import { equal, logicalAnd, logicalOr } from "./binary.js";
import { elementwise } from "./elementwise.js";
import { filledWith } from "./masks.js";
import { comparable, converted } from "./operands.js";
import { all } from "./reductions.js";
import { isnan } from "./unary.js";
import { item } from "./values.js";

/** How near two numbers must be to count as close. */
export interface Tolerances {
  /** Relative to the second; 1e-5 by default. */
  rtol?: number;
  /** Absolute; 1e-8 by default. */
  atol?: number;
  /** Whether NaN is close to NaN. By default it is close to nothing. */
  equalNan?: boolean;
}

const isWithin = (gap: Expr, size: Expr, rtol: Expr, atol: Expr): Expr =>
  gap.lessEqual(size.mul(rtol).add(atol)).and(size.less(Infinity));

const areClose = elementwise({
  name: "isclose",
  real: (a, b, rtol, atol) => a.equal(b).or(isWithin(a.sub(b).abs(), b.abs(), rtol, atol)),
  complex: (a: Complex, b, rtol, atol) => a.equal(b).or(isWithin(a.sub(b).abs(), b.abs(), rtol.re, atol.re)),
});

const orBothNan = (holds: Tensor, x: Tensor, y: Tensor): Tensor => logicalOr(holds, logicalAnd(isnan(x), isnan(y)));
const holdsEverywhere = (holds: Tensor): boolean => item(all(filledWith(holds, 1))) === 1;

function closeness(op: string, a: TensorLike, b: TensorLike, options?: Tolerances): Tensor {
  const { rtol = 1e-5, atol = 1e-8, equalNan } = checkOptions(op, options, ["rtol", "atol", "equalNan"]);
  const [x, y] = comparable(op, [a, b]).map((side) =>
    isInexact(side.dtype) ? side : converted(side, side.device === "cpu" ? "float64" : "float32"),
  );
  const isClose = areClose(x, y, checkNumber(op, "rtol", rtol, 0), checkNumber(op, "atol", atol, 0));
  return checkFlag(op, "equalNan", equalNan) ? orBothNan(isClose, x, y) : isClose;
}

/** True where `|a − b| ≤ atol + rtol × |b|`. */
export const isclose = strict(
  "isclose",
  (a: TensorLike, b: TensorLike, options?: Tolerances): Tensor => closeness("isclose", a, b, options),
);

/** Whether `isclose` holds for all valid elements. */
export const allclose = (a: TensorLike, b: TensorLike, options?: Tolerances): boolean =>
  holdsEverywhere(closeness("allclose", a, b, options));

/** Whether two tensors have one shape, and equal elements wherever both are valid. */
export function arrayEqual(a: TensorLike, b: TensorLike, options?: { equalNan?: boolean }): boolean {
  const equalNan = checkFlag("arrayEqual", "equalNan", checkOptions("arrayEqual", options, ["equalNan"]).equalNan);
  const [x, y] = comparable("arrayEqual", [a, b]);
  return sameShape(x.shape, y.shape) && holdsEverywhere(equalNan ? orBothNan(equal(x, y), x, y) : equal(x, y));
}
