// Convolution, as functions.
import { checkChoice, checkInteger, checkOptions } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import { sizeOf } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { type Convolution, spanOf } from "../../kernels/windows/window.js";
import { refuseMask } from "../../ops/masks.js";
import { convolved, convolvedTransposed } from "./conv-windows.js";
import { inFloats, type Optional, present } from "./floats.js";
import { onBatch, type PerAxis, perAxis } from "./windows.js";

/** The options of convolution. */
export interface ConvOptions {
  stride?: PerAxis;
  /** Zeros on each side. "same" keeps the size, for a stride of 1. */
  padding?: PerAxis | "same" | "valid";
  dilation?: PerAxis;
  /** Into how many groups the channels fall, each with filters of its own. */
  groups?: number;
}

/** The options of transposed convolution. */
export interface ConvTransposeOptions extends ConvOptions {
  /** Taken off each side of the output. */
  padding?: PerAxis;
  /** Added to the end of each axis of the output. */
  outputPadding?: PerAxis;
}

/** The names of `ConvOptions`. */
export const CONV_OPTIONS = ["stride", "padding", "dilation", "groups"] as const;

/** The names of `ConvTransposeOptions`. */
export const TRANSPOSE_OPTIONS = ["stride", "padding", "dilation", "groups", "outputPadding"] as const;

/** Checks the options for filters of this size. `outputPadding` counts against the padding at the end. */
export function convolutionOf(
  op: string,
  size: readonly number[],
  options: ConvOptions & { outputPadding?: PerAxis },
): Convolution {
  const { padding = 0, outputPadding = 0, groups = 1 } = options;
  const rank = size.length;
  const [stride, dilation] = (["stride", "dilation"] as const).map((name) =>
    perAxis(op, name, options[name] === undefined ? 1 : options[name], rank, 1),
  );
  const isSame = typeof padding === "string" && checkChoice(op, "padding", padding, ["same", "valid"]) === "same";
  if (isSame && sizeOf(stride) > 1) throw misuse(op)`padding "same" needs a stride of 1`;
  const widths = perAxis(op, "padding", typeof padding === "string" ? 0 : padding, rank, 0);
  const [before, after] = [Math.floor, Math.ceil].map((round) =>
    isSame ? spanOf({ size, dilation }).map((span) => round((span - 1) / 2)) : widths,
  );
  const extra = perAxis(op, "outputPadding", outputPadding, rank, 0);
  if (extra.some((width, i) => width >= Math.max(stride[i], dilation[i]))) {
    throw misuse(op)`outputPadding ${extra} must be less than the stride or the dilation`;
  }
  return {
    size,
    stride,
    dilation,
    before,
    after: after.map((width, i) => width - extra[i]),
    groups: checkInteger(op, "groups", groups, 1),
  };
}

/** Checks and promotes the input, the weight and the bias, and slides. */
function slide(
  op: string,
  rank: number,
  operands: readonly Optional[],
  options: ConvOptions,
  apply: typeof convolved,
): Tensor {
  return inFloats(op, operands, (x, weight, bias) => {
    if (weight?.ndim !== rank + 2 || weight.size === 0) {
      throw misuse(op)`the weight must have ${rank + 2} axes, none empty, got ${weight}`;
    }
    for (const operand of present([weight, bias])) refuseMask(op, operand);
    const convolution = convolutionOf(op, weight.shape.slice(2), options);
    if (weight.shape[0] % convolution.groups !== 0) {
      throw misuse(op)`axis 0 of the weight ${weight} does not divide into ${convolution.groups} groups`;
    }
    return onBatch(op, x, rank, (batch) => apply(op, batch, weight, bias, convolution));
  });
}

const conv = (op: string, rank: number, operands: readonly Optional[], options?: ConvOptions): Tensor =>
  slide(op, rank, operands, checkOptions(op, options, CONV_OPTIONS), convolved);

function convTranspose(op: string, rank: number, operands: readonly Optional[], given?: ConvTransposeOptions): Tensor {
  const options = checkOptions(op, given, TRANSPOSE_OPTIONS);
  const padding = perAxis(op, "padding", options.padding ?? 0, rank, 0);
  return slide(op, rank, operands, { ...options, padding }, convolvedTransposed);
}

/** Slides filters [outChannels, inChannels / groups, size] along [batch, inChannels, length]. */
export const conv1d = (x: TensorLike, weight: TensorLike, bias?: Optional, options?: ConvOptions): Tensor =>
  conv("conv1d", 1, [x, weight, bias], options);

/** Slides filters [outChannels, inChannels / groups, height, width] over [batch, inChannels, height, width]. */
export const conv2d = (x: TensorLike, weight: TensorLike, bias?: Optional, options?: ConvOptions): Tensor =>
  conv("conv2d", 2, [x, weight, bias], options);

/** Slides filters [outChannels, inChannels / groups, …size] through [batch, inChannels, depth, height, width]. */
export const conv3d = (x: TensorLike, weight: TensorLike, bias?: Optional, options?: ConvOptions): Tensor =>
  conv("conv3d", 3, [x, weight, bias], options);

/** The adjoint of `conv1d`, which lengthens signals. The weight is [inChannels, outChannels / groups, size]. */
export const convTranspose1d = (
  x: TensorLike,
  weight: TensorLike,
  bias?: Optional,
  options?: ConvTransposeOptions,
): Tensor => convTranspose("convTranspose1d", 1, [x, weight, bias], options);

/** The adjoint of `conv2d`, which enlarges images. The weight is [inChannels, outChannels / groups, height, width]. */
export const convTranspose2d = (
  x: TensorLike,
  weight: TensorLike,
  bias?: Optional,
  options?: ConvTransposeOptions,
): Tensor => convTranspose("convTranspose2d", 2, [x, weight, bias], options);
