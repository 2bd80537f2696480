// Pooling, as functions and as layers.
import { strict } from "../../core/calls.js";
import { checkFlag, checkOptions } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { spanOf, type Window } from "../../kernels/windows/window.js";
import type { UnaryOp } from "../../ops/elementwise.js";
import { inFloats } from "./floats.js";
import { FunctionLayer } from "./function-layer.js";
import { adaptivelyAveraged, averagePooled, pooled, withOverhang } from "./pool-windows.js";
import { onBatch, type PerAxis, perAxis } from "./windows.js";

/** The options of both poolings. */
export interface PoolOptions {
  /** The size of the window by default. */
  stride?: PerAxis;
  padding?: PerAxis;
  /** Whether a last window that hangs over the edge counts. */
  ceilMode?: boolean;
}

/** The options of max pooling. */
export interface MaxPoolOptions extends PoolOptions {
  dilation?: PerAxis;
}

/** The options of average pooling. */
export interface AvgPoolOptions extends PoolOptions {
  /** Whether the padding counts in the divisor, as it does by default. */
  countIncludePad?: boolean;
}

function windowOf(op: string, rank: number, size: PerAxis, options: MaxPoolOptions): Window {
  const padding = perAxis(op, "padding", options.padding ?? 0, rank, 0);
  const window = {
    size: perAxis(op, "size", size, rank, 1),
    stride: perAxis(op, "stride", options.stride ?? size, rank, 1),
    dilation: perAxis(op, "dilation", options.dilation ?? 1, rank, 1),
    before: padding,
    after: padding,
  };
  const span = spanOf(window);
  if (padding.some((width, i) => 2 * width > span[i])) {
    throw misuse(op)`the padding ${padding} must be at most half of the window ${span}`;
  }
  return window;
}

const onFloatBatches =
  (op: string, rank: number, compute: (batch: Tensor) => Tensor): UnaryOp =>
  (input) =>
    inFloats(op, [input], (x) => onBatch(op, x, rank, compute));

function maxPooler(op: string, rank: number, size: PerAxis, given?: MaxPoolOptions): UnaryOp {
  const options = checkOptions(op, given, ["stride", "padding", "dilation", "ceilMode"]);
  const window = windowOf(op, rank, size, options);
  const ceilMode = checkFlag(op, "ceilMode", options.ceilMode);
  return onFloatBatches(op, rank, (x) => pooled(op, "max", x, ceilMode ? withOverhang(x.shape, window) : window));
}

function avgPooler(op: string, rank: number, size: PerAxis, given?: AvgPoolOptions): UnaryOp {
  const options = checkOptions(op, given, ["stride", "padding", "ceilMode", "countIncludePad"]);
  const window = windowOf(op, rank, size, options);
  const ceilMode = checkFlag(op, "ceilMode", options.ceilMode);
  const countsPadding = checkFlag(op, "countIncludePad", options.countIncludePad, true);
  return onFloatBatches(op, rank, (x) => averagePooled(op, x, window, { ceilMode, countsPadding }));
}

/** The size of the output, for all axes or for each. `null` keeps that of the input. */
export type OutputSize = number | readonly (number | null)[];

function adaptivePooler(op: string, size: OutputSize): UnaryOp {
  const sizesFor = (kept: readonly number[]): number[] =>
    perAxis(op, "size", Array.isArray(size) ? size.map((n, i) => (n === null ? kept[i] : n)) : (size as number), 2, 1);
  sizesFor([1, 1]); // A layer refuses a bad size when it is made.
  return onFloatBatches(op, 2, (x) => adaptivelyAveraged(op, x, sizesFor(x.shape.slice(2))));
}

/** The largest entry of each window of [batch, channels, length]. The first of tied ones gets the gradient. */
export const maxPool1d = (x: TensorLike, size: PerAxis, options?: MaxPoolOptions): Tensor =>
  maxPooler("maxPool1d", 1, size, options)(x);

/** The largest entry of each window of [batch, channels, height, width]. The first of tied ones gets the gradient. */
export const maxPool2d = (x: TensorLike, size: PerAxis, options?: MaxPoolOptions): Tensor =>
  maxPooler("maxPool2d", 2, size, options)(x);

/** The mean of each window of [batch, channels, length]. */
export const avgPool1d = (x: TensorLike, size: PerAxis, options?: AvgPoolOptions): Tensor =>
  avgPooler("avgPool1d", 1, size, options)(x);

/** The mean of each window of [batch, channels, height, width]. */
export const avgPool2d = (x: TensorLike, size: PerAxis, options?: AvgPoolOptions): Tensor =>
  avgPooler("avgPool2d", 2, size, options)(x);

/**
 * Means over windows of [batch, channels, height, width] that are chosen to give an output of this size.
 * @example nn.adaptiveAvgPool2d(features, 1) // [batch, channels, 1, 1]
 */
export const adaptiveAvgPool2d = /* @__PURE__ */ strict(
  "adaptiveAvgPool2d",
  (x: TensorLike, size: OutputSize): Tensor => adaptivePooler("adaptiveAvgPool2d", size)(x),
);

/** `maxPool1d` as a layer. */
export class MaxPool1d extends FunctionLayer {
  constructor(size: PerAxis, options?: MaxPoolOptions) {
    super(maxPooler("MaxPool1d", 1, size, options), "max pooling");
  }
}

/** `maxPool2d` as a layer. */
export class MaxPool2d extends FunctionLayer {
  constructor(size: PerAxis, options?: MaxPoolOptions) {
    super(maxPooler("MaxPool2d", 2, size, options), "max pooling");
  }
}

/** `avgPool1d` as a layer. */
export class AvgPool1d extends FunctionLayer {
  constructor(size: PerAxis, options?: AvgPoolOptions) {
    super(avgPooler("AvgPool1d", 1, size, options));
  }
}

/** `avgPool2d` as a layer. */
export class AvgPool2d extends FunctionLayer {
  constructor(size: PerAxis, options?: AvgPoolOptions) {
    super(avgPooler("AvgPool2d", 2, size, options));
  }
}

/** `adaptiveAvgPool2d` as a layer. */
export class AdaptiveAvgPool2d extends FunctionLayer {
  constructor(size: OutputSize) {
    super(adaptivePooler("AdaptiveAvgPool2d", size));
  }
}
