// The rows of a small image leave most lanes of a vector idle. A batch of such images is faster to convolve with its
// channels last, even though it must be copied there and back.
import { sizeOf } from "../../core/shape.js";
import { broadcastView, narrowView, type View } from "../../core/view.js";
import { temporary } from "../../engines/launch.js";
import { currentEngine } from "../../engines/select.js";
import { copying } from "../../formulas/mapping.js";
import { mapKernel } from "../map.js";
import { evenPieces } from "../matmul/blocking.js";
import type { Epilogue } from "../matmul/matmul.js";
import { methodFor, packedConvolutionKernel, packedShapeFor, packingKernel } from "./channels-last/convolution.js";
import { channelsLastView } from "./channels-last/layout.js";
import type { Convolution } from "./window.js";

/** The widest output that counts as small, and the fewest places that repay packing the weight. */
const [MOST_WIDTH, LEAST_PLACES] = [12, 512];
/** The copies of as many images as have this many elements stay in the cache. */
const CACHED_ELEMENTS = 400_000;

/** Does what `convolutionKernel` does, or returns false where that is faster. */
export function convolveSmallImages(
  convolution: Convolution,
  [x, weight, bias]: readonly View[],
  outputs: readonly View[],
  epilogue?: Epilogue,
): boolean {
  const [{ shape }, { dtype }] = [outputs[0], x];
  const [batch, , height, width] = shape;
  const isSmall = width <= MOST_WIDTH && batch * height * width >= LEAST_PLACES;
  const method = isSmall && dtype === "float32" && methodFor(convolution, x.shape, weight.shape);
  if (method !== "winograd" || !currentEngine().target.isNative) return false;

  const packed = temporary(dtype, packedShapeFor(method, weight.shape));
  packingKernel(method, weight, packed);
  const fitting = (batch * Math.max(CACHED_ELEMENTS, sizeOf(packed.shape))) / (sizeOf(x.shape) + sizeOf(shape));
  const chunk = shape.with(0, evenPieces(batch, Math.ceil(fitting)));
  const room = channelsLastView(temporary(dtype, chunk).storage, chunk);
  const others = epilogue?.inputs.map((input) => broadcastView(input, shape)) ?? [];
  for (let first = 0; first < batch; first += chunk[0]) {
    const count = Math.min(chunk[0], batch - first);
    const part = (images: View): View => narrowView(images, 0, first, count);
    const sums = narrowView(room, 0, 0, count);
    packedConvolutionKernel(method, convolution, [part(x), packed, bias], [sums]);
    mapKernel(epilogue ?? copying(dtype), [sums, ...others.map(part)], outputs.map(part));
  }
  return true;
}
