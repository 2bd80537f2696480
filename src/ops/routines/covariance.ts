// Covariance and correlation. With masks they follow numpy.ma: each pair of variables counts the observations it shares.

import { checkFlag, checkNumber, checkOptions, isPlainObject } from "../../core/checks.js";
import { type DType, epsilonOf, inexactOf, isComplex, realOf } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { sameShape } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { checkEverywhere } from "../../primitives/effects.js";
import { swapLast } from "../../primitives/layout.js";
import { cast } from "../../primitives/map.js";
import { div, greaterEqual, lessEqual, maximum, mul, sub } from "../binary.js";
import { diagonal } from "../diagonals.js";
import { concatenate } from "../joining.js";
import { filledWith, masked, rearranged, refuseMask, reshapeMasked, unionOf, validityOf } from "../masks.js";
import { asDtype, comparable, converted } from "../operands.js";
import { matmul } from "../products.js";
import { sum } from "../reductions.js";
import { hasValuesNow, isInRange, leastSafeSum, scaleAlong } from "../scaling.js";
import { squeeze } from "../shape.js";
import { asShiftedFloats, deviationsOf } from "../statistics.js";
import { conj, real, sqrt } from "../unary.js";
import { clip } from "../where.js";
import { resultType } from "./dtypes.js";
import { average } from "./summaries.js";

/** The options of `corrcoef`. */
export interface CorrelationOptions {
  /** More variables, with the same observations. They may also be given as the second argument. */
  y?: TensorLike | null;
  /** Whether each row is a variable, as by default, or each column. */
  rowvar?: boolean;
}

/** The options of `cov`. */
export interface CovarianceOptions extends CorrelationOptions {
  /** What is taken off the count before dividing: 1 by default, and 0 with `bias`. */
  ddof?: number;
  bias?: boolean;
  /** How often each observation occurred. */
  fweights?: TensorLike | null;
  /** How much each observation counts, relative to the others. */
  aweights?: TensorLike | null;
}

/** A function of some variables, and perhaps of more. */
export interface PairwiseOp<Options> {
  (x: TensorLike, options?: Options): Tensor;
  (x: TensorLike, y: TensorLike | null, options?: Options): Tensor;
}

/** The variables as the rows of a matrix of floats, and the dtype of the result. */
function variablesOf(op: string, x: TensorLike, { y, rowvar }: CorrelationOptions): [Tensor, DType] {
  const areRows = checkFlag(op, "rowvar", rowvar, true);
  const given = y === undefined || y === null ? [x] : [x, y];
  const parts = comparable(op, given).map((part) => {
    if (part.ndim > 2) throw misuse(op)`it takes vectors or matrices, got ${part}`;
    return part.ndim < 2 ? reshapeMasked(part, [1, part.size]) : areRows ? part : rearranged(part, swapLast);
  });
  const [first, second = first] = parts;
  if (first.shape[1] !== second.shape[1])
    throw misuse(op)`${first.shape[1]} and ${second.shape[1]} observations do not pair up`;
  const shared = sameShape(first.shape, second.shape) && unionOf([first.invalid, second.invalid], first.shape);
  const rows = parts.length === 1 ? first : concatenate(parts.map((part) => (shared ? masked(part, shared) : part)));
  return [asShiftedFloats(rows, [1]), inexactOf(resultType(...given))];
}

function weightsFor(rows: Tensor, what: string, given: TensorLike | null | undefined): Tensor | null {
  if (given === undefined || given === null) return null;
  const weights = refuseMask("cov", asDtype("cov", given, realOf(rows.dtype), rows.device));
  if (!sameShape(weights.shape, [rows.shape[1]])) {
    throw misuse("cov")`${what} must have one entry for each of ${rows.shape[1]} observations, got ${weights}`;
  }
  checkEverywhere("cov", greaterEqual(weights, 0), `${what} must not be negative`);
  return weights;
}

/** The products of each pair of rows, and the scale of each row if they needed one to stay in range. */
function productsOf(deviations: Tensor, weights: Tensor | null): [products: Tensor, scale: Tensor | null] {
  const multiply = (rows: Tensor): Tensor =>
    matmul(weights ? mul(rows, weights) : rows, swapLast(isComplex(rows.dtype) ? conj(rows) : rows));
  const rows = filledWith(deviations, 0);
  const plain = hasValuesNow(rows) ? multiply(rows) : null;
  if (plain && isInRange(real(diagonal(plain)), leastSafeSum(rows.dtype))) return [plain, null];
  const scale = scaleAlong(rows, [1]);
  return [multiply(mul(rows, scale)), scale];
}

/** The covariances of the rows once each is multiplied by its scale. */
function scaledCovariance(rows: Tensor, options: CovarianceOptions): [covariance: Tensor, scale: Tensor | null] {
  const ddof = checkNumber("cov", "ddof", options.ddof ?? (checkFlag("cov", "bias", options.bias) ? 0 : 1));
  const [often, relative] = [
    weightsFor(rows, "fweights", options.fweights),
    weightsFor(rows, "aweights", options.aweights),
  ];
  const weights = often && relative ? mul(often, relative) : (often ?? relative);
  // Float32 rounds a large mean by enough to show in the result.
  const isRough = !weights && epsilonOf(rows.dtype) > Number.EPSILON;
  const deviations = isRough ? deviationsOf(rows, [1]) : sub(rows, average(rows, 1, { weights, keepdims: true }));
  const [products, scale] = productsOf(deviations, weights);
  if (!weights && !rows.invalid) return [div(products, Math.max(rows.shape[1] - ddof, 0)), scale];
  const valid = rows.invalid && cast(validityOf(rows), realOf(rows.dtype));
  const totalOf = (terms: Tensor | null): Tensor =>
    valid ? matmul(terms ? mul(valid, terms) : valid, swapLast(valid)) : sum(terms as Tensor);
  const total = totalOf(weights);
  const count = sub(total, relative ? mul(div(totalOf(mul(weights as Tensor, relative)), total), ddof) : ddof);
  return [div(products, valid ? masked(count, lessEqual(count, 0)) : maximum(count, 0)), scale];
}

function pairwise<Options extends CorrelationOptions>(
  op: string,
  known: readonly (keyof Options & string)[],
  compute: (rows: Tensor, options: Partial<Options>) => Tensor,
): PairwiseOp<Options> {
  return (x: TensorLike, second?: TensorLike | Options | null, third?: Options) => {
    const given = isPlainObject(second) && third === undefined ? (second as object as Options) : null;
    const options = given ? checkOptions(op, given, known) : { y: second, ...checkOptions(op, third, known) };
    if (!given && second && third?.y) throw misuse(op)`y is given twice`;
    const [rows, dtype] = variablesOf(op, x, options as Options);
    return squeeze(converted(compute(rows, options as Options), dtype));
  };
}

/**
 * The covariance matrix of variables, by default one in each row. It divides by n − 1. For one variable it is 0-d.
 * @example pb.cov(samples, { rowvar: false })
 */
export const cov: PairwiseOp<CovarianceOptions> = /* @__PURE__ */ pairwise<CovarianceOptions>(
  "cov",
  ["y", "rowvar", "ddof", "bias", "fweights", "aweights"],
  (rows, options) => {
    const [covariance, scale] = scaledCovariance(rows, options);
    return scale ? div(div(covariance, scale), swapLast(scale)) : covariance;
  },
);

/** The matrix of Pearson's correlations of variables, by default one in each row. */
export const corrcoef: PairwiseOp<CorrelationOptions> = /* @__PURE__ */ pairwise<CorrelationOptions>(
  "corrcoef",
  ["y", "rowvar"],
  (rows) => {
    const [covariance] = scaledCovariance(rows, {});
    const spread = sqrt(real(diagonal(covariance)));
    const correlation = div(div(covariance, reshapeMasked(spread, [spread.size, 1])), spread);
    return rows.invalid || isComplex(rows.dtype) ? correlation : clip(correlation, -1, 1);
  },
);
