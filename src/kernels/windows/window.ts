// The sliding window that convolution and pooling share. Padding has been added before a kernel sees an image.
import type { Shape } from "../../core/shape.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, IntLike, Pointer, Vector } from "../../language/values.js";

/** Two numbers: one for the rows of an image, and one for its columns. */
export type Pair = readonly [number, number];

/** A window and its moves. */
export interface Window {
  readonly size: Pair;
  readonly stride: Pair;
  readonly dilation: Pair;
}

/** How many places the window has in images of this shape, down and across. */
export function placesOf(shape: Shape, { size, stride, dilation }: Window): Pair {
  const along = (i: number): number =>
    Math.floor((shape[shape.length - 2 + i] - dilation[i] * (size[i] - 1) - 1) / stride[i]) + 1;
  return [along(0), along(1)];
}

/** The arguments that the functions below read. */
export function windowArguments(
  shape: Shape,
  window: Window,
): Record<"height" | "width" | "outHeight" | "outWidth", number> & Record<keyof Window, Pair> {
  const [height, width] = shape.slice(-2);
  const [outHeight, outWidth] = placesOf(shape, window);
  return { size: window.size, stride: window.stride, dilation: window.dilation, height, width, outHeight, outWidth };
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
