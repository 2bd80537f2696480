// The sliding window that convolution and pooling share.
import type { Shape } from "../../core/shape.js";
import { type Stretch, wholeAxis } from "../../core/slicing.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, IntLike, Pointer, Vector } from "../../language/values.js";

/** A window and its moves, with a number for each axis that it slides along. Kernels know two: rows and columns. */
export interface Window {
  readonly size: readonly number[];
  readonly stride: readonly number[];
  readonly dilation: readonly number[];
  /** The padding at the start and at the end of each axis. */
  readonly before: readonly number[];
  readonly after: readonly number[];
}

/** A convolution of [batch, channels, …] with [filters, channels / groups, …size]. */
export interface Convolution extends Window {
  readonly groups: number;
}

/** How many entries lie from the first tap to the last, along each axis. */
export const spanOf = ({ size, dilation }: Pick<Window, "size" | "dilation">): number[] =>
  size.map((taps, i) => dilation[i] * (taps - 1) + 1);

/** The shape of [batch, channels, …] with its padding. */
export const paddedShape = (shape: Shape, { before, after }: Window): Shape =>
  shape.map((length, axis) => (axis < 2 ? length : before[axis - 2] + length + after[axis - 2]));

/** Where [batch, channels, …] lies in its padded form. */
export const interiorOf = (shape: Shape, { before }: Window): Stretch[] =>
  shape.map((length, axis) => (axis < 2 ? wholeAxis(length) : { start: before[axis - 2], step: 1, length }));

/** Whether there is any padding. */
export const isPadded = ({ before, after }: Window): boolean => [...before, ...after].some((width) => width > 0);

/** How many places the window has along each axis of [batch, channels, …]. */
export function placesOf(shape: Shape, window: Window): number[] {
  const lengths = paddedShape(shape, window).slice(2);
  return spanOf(window).map((span, i) => Math.floor((lengths[i] - span) / window.stride[i]) + 1);
}

/** The arguments that describe the window and its images to a kernel. */
export function windowArguments(shape: Shape, window: Window) {
  const [[, , height, width], [, , paddedHeight, paddedWidth]] = [shape, paddedShape(shape, window)];
  const [outHeight, outWidth] = placesOf(shape, window);
  const { size, stride, dilation, before } = window;
  return { size, stride, dilation, before, height, width, paddedHeight, paddedWidth, outHeight, outWidth };
}

/**
 * Emits a loop over the taps of the window in row-major order. `body` gets the tap's offset in an image of this pitch.
 */
export function eachTap(k: KernelBuilder, pitch: Int, body: (offset: Int) => void): void {
  k.for(0, k.int("size", 0), 1, (i) => {
    const start = i.mul(k.int("dilation", 0)).mul(pitch);
    k.for(0, k.int("size", 1), 1, (j) => body(start.add(j.mul(k.int("dilation", 1)))));
  });
}

/** The strides across that have code of their own; 0 stands for any other. */
export const strideClass = ({ stride }: Window): number => (stride[1] <= 2 ? stride[1] : 0);

/** The stride across, as a number where the kernel is built for it. */
export const strideAcross = (k: KernelBuilder, known: number): IntLike => known || k.int("stride", 1);

/** Loads `count` elements that are the stride across apart, and touches no memory beyond the last of them. */
export function loadAcross(k: KernelBuilder, known: number, place: Pointer, count?: Int): Vector {
  if (known === 1) return place.load(count);
  if (known === 0 || k.lanes === 1) return place.loadStrided(strideAcross(k, known), count);
  const span = count?.mul(2).sub(1);
  return place.load(span?.min(k.lanes)).unzip(place.at(k.lanes).load(span?.sub(k.lanes).max(0) ?? k.lanes - 1))[0];
}
