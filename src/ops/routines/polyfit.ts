import { checkFlag, checkInteger, checkOptions } from "../../core/checks.js";
import { epsilonOf, inexactOf, isComplex, realOf, widestOf } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { sameShape } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { broadcastConstant } from "../../primitives/constants.js";
import { checkEverywhere } from "../../primitives/effects.js";
import { broadcast, moveAxis, reshape, stopGradient, swapLast } from "../../primitives/layout.js";
import { copy, fill } from "../../primitives/map.js";
import { reduce } from "../../primitives/reduce.js";
import { narrow } from "../../primitives/slices.js";
import { padLast } from "../../primitives/sliding.js";
import { add, div, less, lessEqual, mul, sub } from "../binary.js";
import { elementwise } from "../elementwise.js";
import { stack } from "../joining.js";
import { filledWith, masked, reshapeMasked, unionOf } from "../masks.js";
import { norm } from "../norm.js";
import { asDtype, deviceAmong } from "../operands.js";
import { matmul } from "../products.js";
import { sum } from "../reductions.js";
import { transpose } from "../shape.js";
import { meanOf } from "../statistics.js";
import { logicalNot, square } from "../unary.js";
import { resultType } from "./dtypes.js";

const lessMultiple = /* @__PURE__ */ elementwise({
  name: "polyfit",
  real: (x, factor, y) => x.sub(factor.mul(y)),
  complex: (x, factor, y) => x.sub(factor.mul(y)),
});

const rowSums = (x: Tensor): Tensor => reduce("sum", x, [1]);
const rowLengths = (x: Tensor): Tensor => norm(x, 1, { keepdims: true });

/** For each row: the coefficients, those of each orthonormal polynomial, and the weighted residuals. */
interface Fit {
  readonly coefficients: Tensor;
  readonly basis: readonly Tensor[];
  residuals(): Tensor;
}

/**
 * Fits each row of `y`, by Forsythe's method: a recurrence makes polynomials that are orthonormal over the weighted
 * points, and each takes its share of what is left of `y`. That is stabler than a system in the powers of `x`.
 */
function fitRows(x: Tensor, y: Tensor, weights: Tensor, degree: number): Fit {
  const center = stopGradient(meanOf(x, [1]));
  const offsets = filledWith(sub(x, center), 0);
  const timesOffset = (p: Tensor, shift: Tensor): Tensor =>
    lessMultiple(padLast(narrow(p, 1, 1, degree), 0, 1), add(center, shift), p);
  // Each polynomial is kept twice: as its weighted values at the points, and as its coefficients.
  let length = rowLengths(weights);
  let values = div(weights, length);
  let terms = div(padLast(fill({ shape: [1, 1], dtype: x.dtype }, 1, x.device), degree, 0), length);
  let [earlierValues, earlierTerms]: (Tensor | null)[] = [null, null];
  let [rest, fit] = [mul(y, weights), mul(terms, 0)];
  const checkRank = (noise: Tensor | number): void =>
    checkEverywhere(
      "polyfit",
      logicalNot(lessEqual(length, noise)),
      `degree ${degree} needs ${degree + 1} different x with valid y`,
    );
  checkRank(0);
  const basis: Tensor[] = [];
  for (let power = 0; ; power++) {
    const share = rowSums(mul(rest, values));
    fit = add(fit, mul(share, terms));
    basis.push(terms);
    if (power === degree) return { coefficients: fit, basis, residuals: () => lessMultiple(rest, share, values) };
    rest = lessMultiple(rest, share, values);
    const raised = mul(offsets, values);
    const shift = rowSums(mul(raised, values));
    let [nextValues, nextTerms] = [lessMultiple(raised, shift, values), timesOffset(terms, shift)];
    if (earlierValues && earlierTerms) {
      [nextValues, nextTerms] = [
        lessMultiple(nextValues, length, earlierValues),
        lessMultiple(nextTerms, length, earlierTerms),
      ];
    }
    const reach = add(rowLengths(shift), power > 0 ? length : 0);
    length = rowLengths(nextValues);
    checkRank(mul(reach, epsilonOf(x.dtype) ** 0.6));
    [earlierValues, earlierTerms, values, terms] = [values, terms, div(nextValues, length), div(nextTerms, length)];
  }
}

/** The covariance of the coefficients, with the rows last. With `freedom`, it is scaled by the residuals' variance. */
function covarianceOf({ coefficients, basis, residuals }: Fit, freedom: Tensor | null): Tensor {
  const terms = broadcast(stack(basis, 1), [coefficients.shape[0], basis.length, basis.length]);
  const unscaled = moveAxis(matmul(swapLast(terms), terms), 0, 2);
  if (!freedom) return unscaled;
  checkEverywhere("polyfit", less(0, freedom), `scaling the covariance needs more than ${basis.length} points`);
  return mul(unscaled, div(square(norm(residuals(), 1)), freedom));
}

/** The options of `polyfit`. */
export interface PolyfitOptions {
  /** Multiplies the residuals, so it is 1/σ. */
  w?: TensorLike | null;
  /** Whether to give the coefficients' covariance too. "unscaled" trusts `w`, and true estimates σ from the residuals. */
  cov?: boolean | "unscaled";
}

/**
 * The coefficients of the polynomial that fits `y` at `x` by least squares, or one column of them for each column of
 * `y`. Points with an invalid coordinate or weight are skipped.
 * @example const [slope, intercept] = pb.polyfit(x, y, 1);
 */
export function polyfit(
  x: TensorLike,
  y: TensorLike,
  degree: number,
  options: PolyfitOptions & { cov: true | "unscaled" },
): [coefficients: Tensor, covariance: Tensor];
export function polyfit(
  x: TensorLike,
  y: TensorLike,
  degree: number,
  options?: PolyfitOptions & { cov?: false },
): Tensor;
export function polyfit(x: TensorLike, y: TensorLike, degree: number, options?: PolyfitOptions): Tensor | Tensor[] {
  const { w, cov = false } = checkOptions("polyfit", options, ["w", "cov"]);
  if (cov !== "unscaled") checkFlag("polyfit", 'cov, unless it is "unscaled",', cov);
  const [dtype, device] = [resultType(x, y), deviceAmong([x, y])];
  const working = device === "cpu" ? "float64" : "float32";
  const points = asDtype("polyfit", x, working, device);
  const values = asDtype("polyfit", y, isComplex(dtype) ? widestOf(dtype) : working, device);
  const weights = asDtype("polyfit", w ?? 1, working, device);
  const count = points.size;
  const isColumn = ({ shape }: Tensor): boolean => sameShape(shape, values.shape.slice(0, 1));
  if (![1, 2].includes(values.ndim) || !isColumn(points) || !(weights.ndim === 0 || isColumn(weights))) {
    throw misuse("polyfit")`x and the weights must be vectors with an entry for each row of ${values}, got ${points}
      and ${weights}`;
  }
  if (checkInteger("polyfit", "the degree", degree, 0) >= count) {
    throw misuse("polyfit")`degree ${degree} needs ${degree + 1} points, got ${count}`;
  }
  const rows = transpose(reshapeMasked(values, [count, values.size / count]));
  const shape = rows.invalid ? rows.shape : [1, count];
  const mask = unionOf([points.invalid, rows.invalid, weights.invalid], shape);
  const valid = (part: Tensor, own = shape): Tensor =>
    masked(broadcast(masked(part, null), own), mask && broadcast(mask, own));
  const fit = fitRows(valid(points), filledWith(valid(rows, rows.shape), 0), filledWith(valid(weights), 0), degree);
  const sizes = values.shape.with(0, degree + 1);
  const coefficients = reshape(copy(transpose(fit.coefficients), inexactOf(dtype)), sizes);
  if (!cov) return coefficients;
  const freedom =
    cov === true
      ? sub(sum(mask ? logicalNot(mask) : broadcastConstant({ shape, dtype: "bool" }, 1, device), 1), degree + 1)
      : null;
  return [coefficients, reshape(copy(covarianceOf(fit, freedom), realOf(inexactOf(dtype))), [degree + 1, ...sizes])];
}
