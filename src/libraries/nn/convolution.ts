// Convolution, as functions.
import { fusedOp } from "../../autodiff/fused.js";
import { checkChoice, checkInteger, checkOptions } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import { sameShape, sizeOf } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { type Convolution, convolutionGradientKernel, convolutionKernel } from "../../kernels/windows/convolution.js";
import { type Pair, placesOf } from "../../kernels/windows/window.js";
import { add } from "../../ops/binary.js";
import { refuseMask } from "../../ops/masks.js";
import { multiplyStacks } from "../../ops/products.js";
import { flip } from "../../ops/shape.js";
import { moveAxis, reshape } from "../../primitives/layout.js";
import { narrow } from "../../primitives/slices.js";
import { inFloats, type Optional, present } from "./floats.js";
import { bordered, checkFits, onImages, type PerAxis, pairOf, unfolded } from "./windows.js";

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

const convolve = fusedOp("convolution", {
  composite([x, weight, bias], convolution) {
    const { groups } = convolution;
    const places = placesOf(x.shape, convolution);
    const [filters] = weight.shape;
    const depth = sizeOf(weight.shape.slice(1));
    const patches = reshape(unfolded(x, convolution), [x.shape[0], groups, depth, sizeOf(places)]);
    const y = reshape(multiplyStacks(reshape(weight, [groups, filters / groups, depth]), patches), [
      x.shape[0],
      filters,
      ...places,
    ]);
    return bias ? add(y, reshape(bias, [filters, 1, 1])) : y;
  },
  infer: ([{ shape, dtype }, weight], convolution) => [
    { shape: [shape[0], weight.shape[0], ...placesOf(shape, convolution)], dtype },
  ],
  forward: (inputs, [y], convolution) => convolutionKernel(convolution, inputs, y),
  backward: ({ dy, inputs }, gradients, convolution) => convolutionGradientKernel(convolution, dy, inputs, gradients),
});

/** Checks the options for a window of this size. */
export function convolutionOf(
  op: string,
  rank: number,
  size: Pair,
  { stride = 1, dilation = 1, groups = 1 }: ConvOptions,
): Convolution {
  return {
    size,
    stride: pairOf(op, "stride", stride, rank, 1),
    dilation: pairOf(op, "dilation", dilation, rank, 1),
    groups: checkInteger(op, "groups", groups, 1),
  };
}

const reachOf = ({ size, dilation }: Convolution): Pair => [dilation[0] * (size[0] - 1), dilation[1] * (size[1] - 1)];
const each = (compute: (axis: number) => number): Pair => [compute(0), compute(1)];

function withOperands(
  op: string,
  rank: number,
  operands: readonly Optional[],
  options: ConvOptions,
  compute: (images: Tensor, weight: Tensor, bias: Tensor | null, convolution: Convolution) => Tensor,
): Tensor {
  return inFloats(op, operands, (x, weight, bias) => {
    if (weight?.ndim !== rank + 2 || weight.size === 0) {
      throw misuse(op)`the weight must have ${rank + 2} axes, none empty, got ${weight}`;
    }
    for (const operand of present([weight, bias])) refuseMask(op, operand);
    const filters = reshape(weight, rank === 1 ? weight.shape.toSpliced(2, 0, 1) : weight.shape);
    const convolution = convolutionOf(op, rank, [filters.shape[2], filters.shape[3]], options);
    if (filters.shape[0] % convolution.groups !== 0) {
      throw misuse(op)`axis 0 of the weight ${weight} does not divide into ${convolution.groups} groups`;
    }
    return onImages(op, x, rank, (images) => compute(images, filters, bias, convolution));
  });
}

function checkedConvolve(
  op: string,
  images: Tensor,
  weight: Tensor,
  bias: Tensor | null,
  convolution: Convolution,
): Tensor {
  const channels = weight.shape[1] * convolution.groups;
  if (images.shape[1] !== channels) {
    throw misuse(op)`the weight is for ${channels} input channels, but the input has ${images.shape[1]}`;
  }
  if (bias && !sameShape(bias.shape, [weight.shape[0]])) {
    throw misuse(op)`the bias ${bias} must have an entry for each of ${weight.shape[0]} output channels`;
  }
  checkFits(op, images, convolution);
  return convolve(present([images, weight, bias]), convolution);
}

function conv(op: string, rank: number, operands: readonly Optional[], given?: ConvOptions): Tensor {
  const options = checkOptions(op, given, CONV_OPTIONS);
  const { padding = 0 } = options;
  return withOperands(op, rank, operands, options, (images, weight, bias, convolution) => {
    const isSame = typeof padding === "string" && checkChoice(op, "padding", padding, ["same", "valid"]) === "same";
    if (isSame && sizeOf(convolution.stride) > 1) throw misuse(op)`padding "same" needs a stride of 1`;
    const reach = reachOf(convolution);
    const widths = pairOf(op, "padding", typeof padding === "string" ? 0 : padding, rank, 0);
    const [before, after] = [Math.floor, Math.ceil].map((round) =>
      isSame ? each((i) => round(reach[i] / 2)) : widths,
    );
    return checkedConvolve(op, bordered(images, before, after), weight, bias, convolution);
  });
}

/** Slides filters [outChannels, inChannels / groups, size] along [batch, inChannels, length]. */
export const conv1d = (x: TensorLike, weight: TensorLike, bias?: Optional, options?: ConvOptions): Tensor =>
  conv("conv1d", 1, [x, weight, bias], options);

/** Slides filters [outChannels, inChannels / groups, height, width] over [batch, inChannels, height, width]. */
export const conv2d = (x: TensorLike, weight: TensorLike, bias?: Optional, options?: ConvOptions): Tensor =>
  conv("conv2d", 2, [x, weight, bias], options);

/** The adjoint of `conv2d`, which enlarges images. The weight is [inChannels, outChannels / groups, height, width]. */
export function convTranspose2d(
  x: TensorLike,
  weight: TensorLike,
  bias?: Optional,
  options?: ConvTransposeOptions,
): Tensor {
  const op = "convTranspose2d";
  const checked = checkOptions(op, options, [...CONV_OPTIONS, "outputPadding"]);
  const [padding, extra] = (["padding", "outputPadding"] as const).map((name) =>
    pairOf(op, name, checked[name] ?? 0, 2, 0),
  );
  // It is a convolution with the mirrored filters, of the images spread out by the stride.
  return withOperands(op, 2, [x, weight, bias], checked, (images, filters, b, convolution) => {
    const { groups, stride, dilation, size } = convolution;
    if (extra.some((width, i) => width >= Math.max(stride[i], dilation[i]))) {
      throw misuse(op)`outputPadding ${extra} must be less than the stride or the dilation`;
    }
    const reach = reachOf(convolution);
    const [inputs, outputs] = filters.shape;
    let spread = bordered(
      images,
      reach,
      each((i) => reach[i] + extra[i]),
      0,
      stride,
    );
    for (const i of [0, 1]) {
      spread = narrow(spread, 2 + i, padding[i], Math.max(spread.shape[2 + i] - 2 * padding[i], 0));
    }
    const grouped = reshape(flip(filters, [2, 3]), [groups, inputs / groups, outputs, ...size]);
    const mirrored = reshape(moveAxis(grouped, 1, 2), [groups * outputs, inputs / groups, ...size]);
    return checkedConvolve(op, spread, mirrored, b, { ...convolution, stride: [1, 1] });
  });
}
