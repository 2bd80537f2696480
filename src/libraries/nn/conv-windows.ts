// Convolution along any number of axes, in terms of the kernels' two.
import { fusedOp } from "../../autodiff/fused.js";
import { misuse } from "../../core/errors.js";
import { checkSize, range, type Shape, sameShape, sizeOf } from "../../core/shape.js";
import { wholeAxis } from "../../core/slicing.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { contiguousView } from "../../kernels/map.js";
import {
  adjointKernel,
  biasGradientKernel,
  convolutionKernel,
  weightGradientKernel,
} from "../../kernels/windows/convolution.js";
import { type Convolution, placesOf, spanOf } from "../../kernels/windows/window.js";
import { add } from "../../ops/binary.js";
import { stack } from "../../ops/joining.js";
import { multiplyStacks } from "../../ops/products.js";
import { flip } from "../../ops/shape.js";
import { moveAxis, reshape } from "../../primitives/layout.js";
import { embed, narrow, slice } from "../../primitives/slices.js";
import { present } from "./floats.js";
import { checkFits, padded, unfolded, windowAlong } from "./windows.js";

const operandCount = ({ hasBias }: { hasBias: boolean }): number => (hasBias ? 3 : 2);

const convolveImages = /* @__PURE__ */ fusedOp("convolution", {
  composite([x, weight, bias], convolution) {
    const { groups } = convolution;
    const [batch] = x.shape;
    const places = placesOf(x.shape, convolution);
    const [filters] = weight.shape;
    const depth = sizeOf(weight.shape.slice(1));
    const patches = reshape(unfolded(x, convolution), [batch, groups, depth, sizeOf(places)]);
    const sums = multiplyStacks(reshape(weight, [groups, filters / groups, depth]), patches);
    const y = reshape(sums, [batch, filters, ...places]);
    return bias ? add(y, reshape(bias, [filters, 1, 1])) : y;
  },
  infer: ([{ shape, dtype }, weight], convolution) => [
    { shape: [shape[0], weight.shape[0], ...placesOf(shape, convolution)], dtype },
  ],
  forward(inputs, outputs, { hasBias, epilogue, ...convolution }) {
    const count = operandCount({ hasBias });
    convolutionKernel(
      convolution,
      inputs.slice(0, count),
      outputs,
      epilogue && { ...epilogue, inputs: inputs.slice(count) },
    );
  },
  fusion: { kind: "epilogue", operands: operandCount },
  backward({ dy, inputs: [x, weight] }, [dx, dWeight, dBias], convolution) {
    const slopes = contiguousView(dy);
    if (dx) adjointKernel(convolution, [slopes, weight], dx);
    if (dWeight) weightGradientKernel(convolution, slopes, x, dWeight);
    if (dBias) biasGradientKernel(slopes, dBias);
  },
});

/** A signal as an image of one row. */
const asImage = (x: Tensor): Tensor => reshape(x, x.shape.toSpliced(2, 0, 1));

function convolve(x: Tensor, weight: Tensor, bias: Tensor | null, convolution: Convolution): Tensor {
  const { groups, size, stride, dilation } = convolution;
  if (size.length === 2) return convolveImages(present([x, weight, bias]), { ...convolution, hasBias: bias !== null });
  const [batch, channels, , ...rest] = x.shape;
  const [filters, groupChannels] = weight.shape;
  const places = placesOf(x.shape, convolution);
  if (size.length === 1) {
    const y = convolve(asImage(x), asImage(weight), bias, { ...windowAlong(convolution, [null, 0]), groups });
    return reshape(y, [batch, filters, ...places]);
  }
  // Along the first axis, places join the batch and taps join the channels.
  const long = padded(x, windowAlong(convolution, [0, ...rest.map(() => null)]));
  const taps = range(size[0]).map((tap) => moveAxis(narrow(long, 2, tap * dilation[0], places[0], stride[0]), 2, 1));
  const y = convolve(
    reshape(stack(taps, 3), [batch * places[0], channels * size[0], ...rest]),
    reshape(weight, [filters, groupChannels * size[0], ...size.slice(1)]),
    bias,
    { ...windowAlong(convolution, range(size.length).slice(1)), groups },
  );
  return moveAxis(reshape(y, [batch, places[0], filters, ...places.slice(1)]), 1, 2);
}

function checkChannels(op: string, x: Tensor, bias: Tensor | null, inputs: number, outputs: number): void {
  if (x.shape[1] !== inputs) {
    throw misuse(op)`the weight is for ${inputs} input channels, but the input has ${x.shape[1]}`;
  }
  if (bias && !sameShape(bias.shape, [outputs])) {
    throw misuse(op)`the bias ${bias} must have an entry for each of ${outputs} output channels`;
  }
}

/** Slides filters [outChannels, inChannels / groups, …] over [batch, inChannels, …], all of one float dtype. */
export function convolved(
  op: string,
  x: Tensor,
  weight: Tensor,
  bias: Tensor | null,
  convolution: Convolution,
): Tensor {
  checkChannels(op, x, bias, weight.shape[1] * convolution.groups, weight.shape[0]);
  checkFits(op, x, convolution);
  return convolve(x, weight, bias, convolution);
}

/** The adjoint, as a convolution with the mirrored filters of the input spread out by the stride. */
function convolveSpread(x: Tensor, weight: Tensor, bias: Tensor | null, convolution: Convolution): Tensor {
  const { groups, size, stride, before, after } = convolution;
  const [batch, channels, ...lengths] = x.shape;
  const [inputs, outputs] = weight.shape;
  const reach = spanOf(convolution).map((span) => span - 1);
  const whole = [wholeAxis(batch), wholeAxis(channels)];
  const margin = (widths: readonly number[], i: number): number => reach[i] + Math.max(-widths[i], 0);
  const spreadLengths = lengths.map((length, i) => margin(before, i) + (length - 1) * stride[i] + 1 + margin(after, i));
  const shape = [batch, channels, ...spreadLengths];
  const spread = embed(x, {
    shape,
    stretches: [...whole, ...lengths.map((length, i) => ({ start: margin(before, i), step: stride[i], length }))],
  });
  const kept = spreadLengths.map((length, i) => {
    const [start, end] = [before[i], after[i]].map((width) => Math.max(width, 0));
    return { start, step: 1, length: Math.max(length - start - end, 0) };
  });
  const flipped = flip(
    weight,
    size.map((_, i) => 2 + i),
  );
  const grouped = reshape(flipped, [groups, inputs / groups, outputs, ...size]);
  const mirrored = reshape(moveAxis(grouped, 1, 2), [groups * outputs, inputs / groups, ...size]);
  const [ones, zeros] = [1, 0].map((value) => size.map(() => value));
  const dense = { ...convolution, stride: ones, before: zeros, after: zeros };
  return convolve(slice(spread, [...whole, ...kept]), mirrored, bias, dense);
}

/** The shape that the adjoint gives. */
function enlargedShape(x: Shape, weight: Shape, convolution: Convolution): Shape {
  const { groups, stride, before, after } = convolution;
  const lengths = spanOf(convolution).map((span, i) => (x[2 + i] - 1) * stride[i] + span - before[i] - after[i]);
  return [x[0], weight[1] * groups, ...lengths];
}

/** The convolution whose adjoint it is. What is added at the end of the output, the last window does not reach. */
const forwardOf = (convolution: Convolution): Convolution => ({
  ...convolution,
  after: convolution.after.map((width) => Math.max(width, 0)),
});

const enlargeImages = /* @__PURE__ */ fusedOp("transposed convolution", {
  composite: ([x, weight, bias], convolution) => convolveSpread(x, weight, bias ?? null, convolution),
  infer: ([x, weight], convolution) => [{ shape: enlargedShape(x.shape, weight.shape, convolution), dtype: x.dtype }],
  forward: (inputs, [y], convolution) => adjointKernel(forwardOf(convolution), inputs, y),
  backward({ dy, inputs: [x, weight] }, [dx, dWeight, dBias], convolution) {
    const slopes = contiguousView(dy);
    if (dx) convolutionKernel(forwardOf(convolution), [slopes, weight], [dx]);
    if (dWeight) weightGradientKernel(forwardOf(convolution), x, slopes, dWeight);
    if (dBias) biasGradientKernel(slopes, dBias);
  },
});

/**
 * The adjoint of `convolved`, with filters [inChannels, outChannels / groups, …]. The padding is taken off the output,
 * and a negative one at the end adds to it.
 */
export function convolvedTransposed(
  op: string,
  x: Tensor,
  weight: Tensor,
  bias: Tensor | null,
  convolution: Convolution,
): Tensor {
  const { groups, size, stride, after } = convolution;
  checkChannels(op, x, bias, weight.shape[0], weight.shape[1] * groups);
  const shape = enlargedShape(x.shape, weight.shape, convolution);
  if (shape.slice(2).some((length) => length < 1)) throw misuse(op)`the padding leaves nothing of the output for ${x}`;
  checkSize(op, shape);
  if (size.length > 2 || after.some((width, i) => -width >= stride[i]))
    return convolveSpread(x, weight, bias, convolution);
  if (size.length === 2) return enlargeImages(present([x, weight, bias]), convolution);
  const y = enlargeImages(present([asImage(x), asImage(weight), bias]), {
    ...windowAlong(convolution, [null, 0]),
    groups,
  });
  return reshape(y, shape);
}
