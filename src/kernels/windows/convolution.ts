// Chooses the kernels of a convolution and of its gradients.
import { sizeOf } from "../../core/shape.js";
import { permuteView, relayout, reshapeView, type View } from "../../core/view.js";
import { temporary } from "../../engines/launch.js";
import { contiguousView, copyKernel, mapKernel } from "../map.js";
import type { Epilogue } from "../matmul/matmul.js";
import { reduceKernel } from "../reduce.js";
import { convolveDepthwise, depthwiseWeightGradient, isDepthwise } from "./depthwise.js";
import { convolveDirectly } from "./direct.js";
import { Results, runsInLanes } from "./epilogue.js";
import { convolveSmallImages } from "./small-images.native.js";
import { convolveTransposed } from "./transposed.js";
import { weightGradient } from "./weight-gradient.js";
import { type Convolution, isPadded, spanOf } from "./window.js";
import { convolveByWinograd, suitsWinograd } from "./winograd.js";

/** For a window of one pixel, an image is as good as one long row, which fills vectors better. */
function asRow(convolution: Convolution, images: View): View {
  const isPointwise = sizeOf([...convolution.size, ...convolution.stride]) === 1 && !isPadded(convolution);
  const [batch, channels, height, width] = images.shape;
  const whole = contiguousView(images);
  return isPointwise ? (reshapeView(whole, [batch, channels, 1, height * width]) as View) : whole;
}

/** Convolves images with a weight, and perhaps adds a bias. There is an output for each result of the epilogue. */
export function convolutionKernel(
  convolution: Convolution,
  inputs: readonly View[],
  outputs: readonly View[],
  epilogue?: Epilogue,
): void {
  if (convolveSmallImages(convolution, inputs, outputs, epilogue)) return;
  if (epilogue && !runsInLanes(epilogue)) {
    const sums = temporary(inputs[0].dtype, outputs[0].shape);
    convolutionKernel(convolution, inputs, [sums]);
    mapKernel(epilogue, [sums, ...epilogue.inputs], outputs);
    return;
  }
  const [weight, bias] = inputs.slice(1).map(contiguousView);
  const dense = suitsWinograd(convolution, inputs[0].shape, weight.shape) ? convolveByWinograd : convolveDirectly;
  const convolve = isDepthwise(convolution, weight.shape) ? convolveDepthwise : dense;
  convolve(convolution, asRow(convolution, inputs[0]), weight, bias, new Results(outputs, epilogue));
}

/** The filters of the adjoint, for a stride of 1: turned by a half, with inputs and outputs exchanged in each group. */
function mirrored(weight: View, groups: number): View {
  const [filters, channels, ...size] = weight.shape;
  const taps = sizeOf(size);
  const grouped = reshapeView(weight, [groups, filters / groups, channels, taps]) as View;
  const turned = relayout(grouped, grouped.shape, grouped.steps.with(3, -1), grouped.offset + taps - 1);
  const copy = temporary(weight.dtype, [groups, channels, filters / groups, taps]);
  copyKernel(permuteView(turned, [0, 2, 1, 3]), copy);
  return reshapeView(copy, [groups * channels, filters / groups, ...size]) as View;
}

/** Writes the adjoint of a convolution, applied to images, a weight and perhaps a bias. */
export function adjointKernel(convolution: Convolution, inputs: readonly View[], dx: View): void {
  const [dy, weight, bias] = inputs.map(contiguousView);
  const reach = spanOf(convolution).map((span) => span - 1);
  const [before, after] = [convolution.before, convolution.after].map((widths) =>
    widths.map((width, i) => reach[i] - width),
  );
  // As a convolution it needs no adding up, but multiplies the padding too.
  const growth = sizeOf(dx.shape.slice(2)) / sizeOf(dy.shape.slice(2));
  const isConvolution =
    sizeOf(convolution.stride) === 1 && Math.min(...before, ...after) >= 0 && (growth <= 1.25 || weight.shape[1] === 1);
  if (!isConvolution) convolveTransposed(convolution, dy, weight, bias, dx);
  else
    convolutionKernel(
      { ...convolution, before, after },
      [dy, mirrored(weight, convolution.groups), ...(bias ? [bias] : [])],
      [dx],
    );
}

/** Writes the gradient of a convolution's weight. */
export function weightGradientKernel(convolution: Convolution, dy: View, x: View, dWeight: View): void {
  const write = isDepthwise(convolution, dWeight.shape) ? depthwiseWeightGradient : weightGradient;
  write(convolution, asRow(convolution, dy), asRow(convolution, x), dWeight);
}

/** Writes the gradient of a bias for each channel. */
export function biasGradientKernel(dy: View, dBias: View): void {
  reduceKernel({ kind: "sum", axes: [0, 2, 3] }, [dy], relayout(dBias, [1, dBias.shape[0], 1, 1], [0, 1, 0, 0]));
}
