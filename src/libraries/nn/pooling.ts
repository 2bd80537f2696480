// Pooling, as functions and as layers.
import { fusedOp } from "../../autodiff/fused.js";
import { checkFlag, checkOptions } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { type Pooling, poolingGradientKernel, poolingKernel } from "../../kernels/windows/pooling.js";
import { type Pair, placesOf, type Window } from "../../kernels/windows/window.js";
import { div } from "../../ops/binary.js";
import { argmax } from "../../ops/reductions.js";
import { gather } from "../../primitives/indexing.js";
import { reshape } from "../../primitives/layout.js";
import { fill } from "../../primitives/map.js";
import { reduce } from "../../primitives/reduce.js";
import { inFloats } from "./floats.js";
import { FunctionLayer } from "./function-layer.js";
import { bordered, checkFits, onImages, type PerAxis, pairOf, unfolded } from "./windows.js";

/** The options of both poolings. */
export interface PoolOptions {
  /** The size of the window by default. */
  stride?: PerAxis;
  padding?: PerAxis;
  /** Whether a last window that hangs over the edge counts. */
  ceilMode?: boolean;
}

/** The options of `maxPool2d`. */
export interface MaxPoolOptions extends PoolOptions {
  dilation?: PerAxis;
}

/** The options of `avgPool2d`. */
export interface AvgPoolOptions extends PoolOptions {
  /** Whether the padding counts in the divisor, as it does by default. */
  countIncludePad?: boolean;
}

const pool = fusedOp("pooling", {
  composite([x], pooling) {
    const taps = unfolded(x, pooling);
    const y = pooling.kind === "sum" ? reduce("sum", taps, [2]) : gather(taps, argmax(taps, 2, { keepdims: true }), 2);
    return reshape(y, [...x.shape.slice(0, 2), ...placesOf(x.shape, pooling)]);
  },
  infer([{ shape, dtype }], pooling) {
    const y = { shape: [...shape.slice(0, 2), ...placesOf(shape, pooling)], dtype };
    return pooling.kind === "max" ? [y, y] : [y];
  },
  forward: ([x], [y, winners], pooling) => poolingKernel(pooling, x, y, winners),
  backward: ({ dy, outputs: [winners] }, [dx], pooling) => dx && poolingGradientKernel(pooling, dy, winners, dx),
});

const NONE: Pair = [0, 0];

/** Checks the options, and makes a function that pools images with a border of `filler`. */
function pooler(op: string, kind: Pooling["kind"], given: PerAxis, options: MaxPoolOptions) {
  const size = pairOf(op, "size", given, 2, 1);
  const window: Window = {
    size,
    stride: pairOf(op, "stride", options.stride ?? given, 2, 1),
    dilation: pairOf(op, "dilation", options.dilation ?? 1, 2, 1),
  };
  const padding = pairOf(op, "padding", options.padding ?? 0, 2, 0);
  const ceilMode = checkFlag(op, "ceilMode", options.ceilMode);
  const span = size.map((length, i) => window.dilation[i] * (length - 1) + 1);
  if (padding.some((width, i) => 2 * width > span[i])) {
    throw misuse(op)`the padding ${padding} must be at most half of the window ${span}`;
  }
  // In ceil mode, a last window counts if it starts before the padding at the end.
  const overhang = (images: Tensor, i: number): number => {
    const length = images.shape[2 + i] + 2 * padding[i];
    const step = window.stride[i];
    const start = Math.ceil((length - span[i]) / step) * step;
    return ceilMode && start < length - padding[i] ? start + span[i] - length : 0;
  };
  const apply = (images: Tensor, filler: number): Tensor => {
    const padded = bordered(
      bordered(images, padding, padding, filler),
      NONE,
      [overhang(images, 0), overhang(images, 1)],
      kind === "max" ? filler : 0,
    );
    checkFits(op, padded, window);
    return pool([padded], { ...window, kind });
  };
  return { apply, size, ceilMode };
}

function maxPooler(op: string, size: PerAxis, options?: MaxPoolOptions): (x: TensorLike) => Tensor {
  const { apply } = pooler(op, "max", size, checkOptions(op, options, ["stride", "padding", "dilation", "ceilMode"]));
  return (input) => inFloats(op, [input], (x) => onImages(op, x, 2, (images) => apply(images, -Infinity)));
}

function avgPooler(op: string, given: PerAxis, options?: AvgPoolOptions): (x: TensorLike) => Tensor {
  const checked = checkOptions(op, options, ["stride", "padding", "ceilMode", "countIncludePad"]);
  const { apply, size, ceilMode } = pooler(op, "sum", given, checked);
  const countsPadding = checkFlag(op, "countIncludePad", checked.countIncludePad, true);
  const divisorFor = ({ shape, dtype, device }: Tensor): Tensor | number =>
    countsPadding && !ceilMode
      ? size[0] * size[1]
      : apply(fill({ shape: [1, 1, ...shape.slice(2)], dtype }, 1, device), Number(countsPadding));
  return (input) =>
    inFloats(op, [input], (x) => onImages(op, x, 2, (images) => div(apply(images, 0), divisorFor(images))));
}

/** The largest entry of each window of [batch, channels, height, width]. The first of tied ones gets the gradient. */
export const maxPool2d = (x: TensorLike, size: PerAxis, options?: MaxPoolOptions): Tensor =>
  maxPooler("maxPool2d", size, options)(x);

/** The mean of each window of [batch, channels, height, width]. */
export const avgPool2d = (x: TensorLike, size: PerAxis, options?: AvgPoolOptions): Tensor =>
  avgPooler("avgPool2d", size, options)(x);

/** `maxPool2d` as a layer. */
export class MaxPool2d extends FunctionLayer {
  constructor(size: PerAxis, options?: MaxPoolOptions) {
    super(maxPooler("MaxPool2d", size, options));
  }
}

/** `avgPool2d` as a layer. */
export class AvgPool2d extends FunctionLayer {
  constructor(size: PerAxis, options?: AvgPoolOptions) {
    super(avgPooler("AvgPool2d", size, options));
  }
}
