// What convolution and pooling share above their kernels.
import { checkInteger } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import { wholeAxis } from "../../core/slicing.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { type Pair, placesOf, type Window } from "../../kernels/windows/window.js";
import { add, mul } from "../../ops/binary.js";
import { refuseMask } from "../../ops/masks.js";
import { takeChecked } from "../../ops/take.js";
import { reshape } from "../../primitives/layout.js";
import { iota } from "../../primitives/sequences.js";
import { embed } from "../../primitives/slices.js";

/** One number for every axis of an image, or one for each. */
export type PerAxis = number | readonly number[];

/** A number for the rows and one for the columns. A signal of `rank` 1 is an image of one row, which gets `least`. */
export function pairOf(op: string, what: string, given: PerAxis, rank: number, least: number): Pair {
  const list = Array.isArray(given) ? given : Array(rank).fill(given);
  if (list.length !== rank) throw misuse(op)`${what} must be one number, or an array of ${rank}, got ${quote(given)}`;
  const [first, second] = Array.from(list, (value) => checkInteger(op, what, value, least));
  return rank === 1 ? [least, first] : [first, second];
}

/**
 * Computes on [batch, channels, height, width], for input that may lack the batch axis, or with `rank` 1 the height.
 */
export function onImages(op: string, x: Tensor, rank: number, compute: (images: Tensor) => Tensor): Tensor {
  const hasBatch = refuseMask(op, x).ndim === rank + 2;
  if (!hasBatch && x.ndim !== rank + 1) {
    throw misuse(op)`expected [batch, channels, ${rank === 1 ? "length" : "height, width"}], or that without the
      batch, got ${x}`;
  }
  const batched = hasBatch ? x.shape : [1, ...x.shape];
  const y = compute(reshape(x, rank === 1 ? batched.toSpliced(2, 0, 1) : batched));
  return reshape(y, (rank === 1 ? y.shape.toSpliced(2, 1) : y.shape).slice(hasBatch ? 0 : 1));
}

/** Images with a border, and with gaps of `spacing - 1` between their pixels. */
export function bordered(images: Tensor, before: Pair, after: Pair, filler = 0, spacing: Pair = [1, 1]): Tensor {
  const [batch, channels, ...sizes] = images.shape;
  if (`${before} ${after} ${spacing}` === "0,0 0,0 1,1") return images;
  const shape = [batch, channels, ...sizes.map((size, i) => before[i] + (size - 1) * spacing[i] + 1 + after[i])];
  const inner = sizes.map((length, i) => ({ start: before[i], step: spacing[i], length }));
  return embed(images, { shape, stretches: [wholeAxis(batch), wholeAxis(channels), ...inner], filler });
}

/** Throws unless the window fits in the padded images. */
export function checkFits(op: string, images: Tensor, window: Window): void {
  if (placesOf(images.shape, window).every((count) => count > 0)) return;
  throw misuse(op)`a window of ${window.size} with dilation ${window.dilation} does not fit in the padded input
    ${images}`;
}

/** What each tap of the window sees at each place: [batch, channels, taps, places]. */
export function unfolded(images: Tensor, window: Window): Tensor {
  const [batch, channels, height, width] = images.shape;
  const { size, stride, dilation } = window;
  const grid = ([rows, columns]: Pair, [down, across]: Pair): Tensor =>
    add(mul(reshape(iota(rows, images.device), [rows, 1]), down * width), mul(iota(columns, images.device), across));
  const taps = grid(size, dilation);
  const places = grid(placesOf(images.shape, window), stride);
  const pixels = add(reshape(taps, [taps.size, 1]), reshape(places, [places.size]));
  return takeChecked(reshape(images, [batch, channels, height * width]), pixels, 2);
}
