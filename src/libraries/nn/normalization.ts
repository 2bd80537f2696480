// The norms, as functions.

import { fusedOp } from "../../autodiff/fused.js";
import { checkInteger, checkNumber, checkOptions } from "../../core/checks.js";
import { epsilonOf, isInexact } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { checkShape, type Shape, sameShape, sizeOf } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { type Normalization, normalizeGradientKernel, normalizeKernel } from "../../kernels/rows/normalize.js";
import { add, minimum, mul, sub } from "../../ops/binary.js";
import { reshapeMasked } from "../../ops/masks.js";
import { converted, workingDtype } from "../../ops/operands.js";
import { ifInRange, scaleAlong } from "../../ops/scaling.js";
import { mean } from "../../ops/statistics.js";
import { rsqrt, square } from "../../ops/unary.js";
import { besideFloats, inFloats, type Optional, present } from "./floats.js";

/** With fewer columns than this, the composite's reductions, which run across rows, fill vectors better. */
const LEAST_SEGMENT = 8;

/** `x × weight + bias`, either of which may be absent, with both in a shape that broadcasts. */
export function affine(x: Tensor, weight: Tensor | null, bias: Tensor | null, shape: Shape): Tensor {
  const scaled = weight ? mul(x, reshapeMasked(weight, shape)) : x;
  return bias ? add(scaled, reshapeMasked(bias, shape)) : scaled;
}

function composite([given, ...others]: readonly Tensor[], norm: Normalization): Tensor {
  const x = converted(given, workingDtype(given.dtype));
  const average = (y: Tensor): Tensor => mean(y, [0, 2], { keepdims: true });
  const deviations = norm.centers ? sub(x, average(x)) : x;
  const squares = ifInRange(x, () => average(square(deviations)));
  // Deviations whose squares would overflow are first brought near to 1.
  const unit = squares ? null : minimum(scaleAlong(deviations, [0, 2]), 1);
  const scaled = unit ? mul(deviations, unit) : deviations;
  const eps = unit ? mul(square(unit), norm.eps) : norm.eps;
  const normalized = mul(scaled, rsqrt(add(squares ?? average(square(scaled)), eps)));
  const weight = norm.hasWeight ? others[0] : null;
  const bias = norm.hasBias ? others[others.length - 1] : null;
  return converted(
    affine(normalized, weight, bias, norm.affinePer === "row" ? [x.shape[1], 1] : [x.shape[2]]),
    given.dtype,
  );
}

const fused = fusedOp("normalize", {
  composite,
  takes: isInexact,
  infer: ([x]) => [x, { shape: [x.shape[1], 3], dtype: workingDtype(x.dtype) }],
  forward: (inputs, [y, statistics], norm) => normalizeKernel(norm, inputs, y, statistics),
  backward: ({ dy, inputs, outputs: [statistics] }, gradients, norm) =>
    normalizeGradientKernel(norm, dy, inputs, statistics, gradients),
});

/** Normalizes `x`, seen as [segments, rows, columns], over the segments and columns of each row. */
export function normalize(
  x: Tensor,
  layout: Shape,
  weight: Tensor | null,
  bias: Tensor | null,
  how: Omit<Normalization, "hasWeight" | "hasBias">,
): Tensor {
  const inputs = [reshapeMasked(x, layout), ...present([weight, bias]).map((y) => reshapeMasked(y, [y.size]))];
  const isPlain = inputs.some((y) => y.invalid) || (layout[0] > 1 && layout[2] < LEAST_SEGMENT);
  return reshapeMasked(
    (isPlain ? composite : fused)(inputs, { ...how, hasWeight: weight !== null, hasBias: bias !== null }),
    x.shape,
  );
}

/** The options of the norms. */
export interface NormOptions {
  weight?: Optional;
  bias?: Optional;
  /** Added to the variance; 1e-5 by default. */
  eps?: number;
}

function checkAffine(op: string, operands: readonly (Tensor | null)[], shape: Shape): void {
  const misfit = present(operands).find((x) => !sameShape(x.shape, shape));
  if (misfit) throw misuse(op)`the weight and the bias must have shape ${shape}, got ${misfit}`;
}

function overLastAxes(
  op: string,
  input: TensorLike,
  given: Shape | number,
  { weight, bias, eps }: NormOptions,
  centers: boolean,
): Tensor {
  const shape = checkShape(op, given);
  return besideFloats(op, [input, weight, bias], (x, w, b) => {
    const leading = x.ndim - shape.length;
    if (leading < 0 || !sameShape(x.shape.slice(leading), shape)) {
      throw misuse(op)`the last axes of ${x} must have shape ${shape}`;
    }
    checkAffine(op, [w, b], shape);
    const usual = centers ? 1e-5 : epsilonOf(workingDtype(x.dtype));
    const how = { eps: checkNumber(op, "eps", eps ?? usual, 0), centers, affinePer: "column" } as const;
    return normalize(x, [1, sizeOf(x.shape.slice(0, leading)), sizeOf(shape)], w, b, how);
  });
}

/** Gives the last axes, which have `shape`, a mean of 0 and a variance of 1, then applies the weight and the bias. */
export function layerNorm(x: TensorLike, shape: Shape | number, options?: NormOptions): Tensor {
  return overLastAxes("layerNorm", x, shape, checkOptions("layerNorm", options, ["weight", "bias", "eps"]), true);
}

/**
 * Divides the last axes by their root mean square, then applies the weight. `eps` defaults to the dtype's precision.
 */
export function rmsNorm(x: TensorLike, shape: Shape | number, options?: Omit<NormOptions, "bias">): Tensor {
  return overLastAxes("rmsNorm", x, shape, checkOptions("rmsNorm", options, ["weight", "eps"]), false);
}

/** Normalizes each group of channels of [batch, channels, …], then applies a weight and a bias for each channel. */
export function groupNorm(input: TensorLike, groups: number, options?: NormOptions): Tensor {
  const { weight, bias, eps = 1e-5 } = checkOptions("groupNorm", options, ["weight", "bias", "eps"]);
  return inFloats("groupNorm", [input, weight, bias], (x, w, b) => {
    const [batch, channels, ...rest] = x.shape;
    if (channels % checkInteger("groupNorm", "groups", groups, 1) !== 0) {
      throw misuse("groupNorm")`axis 1 of ${x} does not divide into ${groups} groups`;
    }
    checkAffine("groupNorm", [w, b], [channels]);
    const how = { eps: checkNumber("groupNorm", "eps", eps, 0), centers: true, affinePer: "column" } as const;
    const normalized = normalize(x, [1, batch * groups, (channels / groups) * sizeOf(rest)], null, null, how);
    return affine(normalized, w, b, [channels, ...rest.map(() => 1)]);
  });
}
