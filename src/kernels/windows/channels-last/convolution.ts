// Chooses how a float32 weight is packed, and so the kernel that convolves with it.
import { type Shape, sizeOf } from "../../../core/shape.js";
import type { View } from "../../../core/view.js";
import { contiguousView } from "../../map.js";
import type { Epilogue } from "../../matmul/matmul.js";
import { type Convolution, placesOf } from "../window.js";
import { slideChannelwise, suitsChannelwise } from "./channelwise.js";
import { convolveDensely } from "./dense.js";
import { packedShape, packFilters } from "./panels.js";
import { PixelResults } from "./results.js";
import { convolveSquares, packComponents } from "./winograd.js";

/** With fewer filters, most lanes would idle. A longer sum would gather too much rounding error. */
const [LEAST_FILTERS, MOST_DEPTH] = [8, 10_000];
/** With fewer channels or filters, Winograd's transforms take longer than they save; with fewer squares, its larger weight does. */
const [LEAST_CHANNELS, LEAST_SQUARES] = [16, 32];

/** The ways to convolve images with their channels last. */
export type Method = "dense" | "winograd" | "depthwise";

/** The fastest method for images and a weight of these shapes, or `null` if the row-major kernels are faster. */
export function methodFor(convolution: Convolution, x: Shape, [filters, channels]: Shape): Method | null {
  const { size, stride, dilation, groups } = convolution;
  if (filters < LEAST_FILTERS || channels * sizeOf(size) > MOST_DEPTH) return null;
  if (groups > 1) return channels === 1 && filters === groups && suitsChannelwise(convolution) ? "depthwise" : null;
  const lengths = placesOf(x, convolution);
  const squares = x[0] * sizeOf(lengths.map((length) => Math.ceil(length / 2)));
  const isWorthIt =
    Math.min(filters, channels) >= LEAST_CHANNELS && squares >= LEAST_SQUARES && Math.min(...lengths) > 1;
  return `${size} ${stride} ${dilation}` === "3,3 1,1 1,1" && isWorthIt ? "winograd" : "dense";
}

/** The shape of a weight once it is packed. */
export const packedShapeFor = (method: Method, weight: Shape): Shape =>
  packedShape(method === "winograd" ? [weight[0], weight[1], 4, 4] : weight);

/** Packs a weight for a method. */
export function packingKernel(method: Method, weight: View, packed: View): void {
  (method === "winograd" ? packComponents : packFilters)(weight, packed);
}

/** Convolves images of any layout with a packed weight, and perhaps adds a bias. The outputs have their channels last. */
export function packedConvolutionKernel(
  method: Method,
  convolution: Convolution,
  [x, packed, bias]: readonly View[],
  outputs: readonly View[],
  epilogue?: Epilogue,
): void {
  const results = new PixelResults(outputs, bias && contiguousView(bias), epilogue);
  if (method === "depthwise") slideChannelwise(convolution, x, packed, results);
  else (method === "winograd" ? convolveSquares : convolveDensely)(convolution, x, packed, results);
}
