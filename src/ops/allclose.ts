import { checkNumber, checkOptions } from "../core/checks.js";
import { isInexact } from "../core/dtype.js";
import type { TensorLike } from "../dispatch/tensor.js";
import { add, equal, lessEqual, logicalAnd, logicalOr, mul, sub } from "./binary.js";
import { filledWith } from "./masks.js";
import { converted, promoted, workingDtype } from "./operands.js";
import { all } from "./reductions.js";
import { abs, isfinite } from "./unary.js";
import { item } from "./values.js";

/** Whether `|a − b| ≤ atol + rtol × |b|` for all valid elements. NaN is close to nothing. */
export function allclose(a: TensorLike, b: TensorLike, options?: { rtol?: number; atol?: number }): boolean {
  const { rtol = 1e-5, atol = 1e-8 } = checkOptions("allclose", options, ["rtol", "atol"]);
  checkNumber("allclose", "rtol", rtol, 0);
  checkNumber("allclose", "atol", atol, 0);
  const [x, y] = promoted("allclose", [a, b]).map((side) =>
    converted(side, isInexact(side.dtype) || side.device !== "cpu" ? workingDtype(side.dtype) : "float64"),
  );
  const isNear = logicalAnd(lessEqual(abs(sub(x, y)), add(mul(abs(y), rtol), atol)), isfinite(y));
  return item(all(filledWith(logicalOr(isNear, equal(x, y)), 1))) === 1;
}
