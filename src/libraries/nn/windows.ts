// What convolution and pooling share above their kernels. Tensors here are [batch, channels, …].
import { checkInteger } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import { checkSize, rowMajorSteps, sizeOf } from "../../core/shape.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { interiorOf, isPadded, paddedShape, placesOf, type Window } from "../../kernels/windows/window.js";
import { add, mul } from "../../ops/binary.js";
import { refuseMask } from "../../ops/masks.js";
import { takeChecked } from "../../primitives/indexing.js";
import { reshape } from "../../primitives/layout.js";
import { iota } from "../../primitives/sequences.js";
import { embed } from "../../primitives/slices.js";

/** One number for every axis of an image, or one for each. */
export type PerAxis = number | readonly number[];

const AXIS_NAMES = ["length", "height, width", "depth, height, width"];

/** A whole number from `least` up for each of `rank` axes. */
export function perAxis(op: string, what: string, given: PerAxis, rank: number, least: number): number[] {
  const list = Array.isArray(given) ? given : Array(rank).fill(given);
  if (list.length !== rank) throw misuse(op)`${what} must be one number, or an array of ${rank}, got ${quote(given)}`;
  return Array.from(list, (value) => checkInteger(op, what, value, least));
}

/** Computes on input that has `rank` axes after its channels, and may lack the batch axis. */
export function onBatch(op: string, x: Tensor, rank: number, compute: (batch: Tensor) => Tensor): Tensor {
  if (refuseMask(op, x).ndim === rank + 2) return compute(x);
  if (x.ndim !== rank + 1) {
    throw misuse(op)`expected [batch, channels, ${AXIS_NAMES[rank - 1]}], or that without the batch, got ${x}`;
  }
  const y = compute(reshape(x, [1, ...x.shape]));
  return reshape(y, y.shape.slice(1));
}

/** A window made of some axes of another. `null` stands for an axis along which it takes each entry by itself. */
export function windowAlong(window: Window, axes: readonly (number | null)[]): Window {
  const pick = (values: readonly number[], neutral: number): number[] =>
    axes.map((axis) => (axis === null ? neutral : values[axis]));
  const { size, stride, dilation, before, after } = window;
  return {
    size: pick(size, 1),
    stride: pick(stride, 1),
    dilation: pick(dilation, 1),
    before: pick(before, 0),
    after: pick(after, 0),
  };
}

/** The input with the window's padding. */
export const padded = (x: Tensor, window: Window, filler = 0): Tensor =>
  isPadded(window)
    ? embed(x, { shape: paddedShape(x.shape, window), stretches: interiorOf(x.shape, window), filler })
    : x;

/** Throws unless the window fits in the padded input. */
export function checkFits(op: string, x: Tensor, window: Window): void {
  const shape = paddedShape(x.shape, window);
  checkSize(op, shape);
  if (placesOf(x.shape, window).every((count) => count > 0)) return;
  throw misuse(op)`a window of ${window.size} with dilation ${window.dilation} does not fit in the padded input
    ${{ shape, dtype: x.dtype }}`;
}

/** What each tap of the window sees at each place: [batch, channels, taps, places]. */
export function unfolded(x: Tensor, window: Window, filler = 0): Tensor {
  const [batch, channels, ...lengths] = paddedShape(x.shape, window);
  const steps = rowMajorSteps(lengths);
  const offsets = (counts: readonly number[], gaps: readonly number[]): Tensor =>
    counts
      .map((count, i) => mul(iota(count, x.device), gaps[i] * steps[i]))
      .reduce((outer, inner) => reshape(add(reshape(outer, [outer.size, 1]), inner), [outer.size * inner.size]));
  const taps = offsets(window.size, window.dilation);
  const entries = add(reshape(taps, [taps.size, 1]), offsets(placesOf(x.shape, window), window.stride));
  return takeChecked(reshape(padded(x, window, filler), [batch, channels, sizeOf(lengths)]), entries, 2);
}
