// Images whose channels lie side by side in memory. They keep the shape [batch, channels, rows, columns], so the layout
// is only a matter of steps. With vectors along the channels, no lane idles at the end of a short row.
import { type Shape, sizeOf } from "../../../core/shape.js";
import type { Storage } from "../../../core/storage.js";
import { isContiguous, narrowView, permuteView, type View, wholeView } from "../../../core/view.js";
import { kernelFor } from "../../../engines/kernel-cache.js";
import { launch, temporary } from "../../../engines/launch.js";
import type { KernelBuilder } from "../../../language/builder.js";
import type { Int, Pointer } from "../../../language/values.js";
import { copyKernel } from "../../map.js";

/** The same elements as [batch, rows, columns, channels]. */
export const byPixel = (images: View): View => permuteView(images, [0, 2, 3, 1]);

/** A whole storage as images with their channels last. */
export const channelsLastView = (storage: Storage, [batch, channels, height, width]: Shape): View =>
  permuteView(wholeView(storage, [batch, height, width, channels]), [0, 3, 1, 2]);

/** Whether images lie with their channels last, and without gaps. */
export const isChannelsLast = (images: View): boolean => images.shape.length === 4 && isContiguous(byPixel(images));

/** A block clears the margins of one row, which may be all of it. */
function buildMargins(k: KernelBuilder): void {
  const row = k.block().mod(k.int("paddedHeight")).sub(k.int("top"));
  const line = k.update("whole").at(k.block().mul(k.int("pitch")));
  const clear = (start: Pointer, length: Int): void => k.eachVector(length, (i, count) => start.at(i).store(0, count));
  const left = k.int("left").variable();
  k.if(row.min(k.int("height").sub(row).sub(1)).less(0), () => left.set(k.int("pitch")));
  clear(line, left);
  clear(line.at(k.int("pitch").sub(k.int("right"))), k.int("right"));
}

/** Images with their channels last and these margins of zeros, which only float32 may have: the very same where they already are that. */
export function channelsLast(images: View, before: readonly number[] = [0, 0], after = before): View {
  const shape = images.shape.map((length, axis) => (axis < 2 ? length : before[axis - 2] + length + after[axis - 2]));
  if (sizeOf(shape) === sizeOf(images.shape) && isChannelsLast(images)) return images;
  const whole = channelsLastView(temporary(images.dtype, shape).storage, shape);
  const [height, width] = images.shape.slice(2);
  if (sizeOf(shape) > sizeOf(images.shape)) {
    const pitch = shape[3] * shape[1];
    launch(kernelFor("margins", "float32", "", buildMargins), shape[0] * shape[2], 0, {
      whole,
      pitch,
      paddedHeight: shape[2],
      top: before[0],
      height,
      left: before[1] * shape[1],
      right: after[1] * shape[1],
    });
  }
  copyKernel(images, narrowView(narrowView(whole, 2, before[0], height), 3, before[1], width));
  return whole;
}

/** In a kernel: the image, the row and the column of a cell, in grids whose cells are counted in row-major order. */
export function positionOf(cell: Int, down: Int, across: Int): [image: Int, row: Int, column: Int] {
  const line = cell.div(across);
  const image = line.div(down);
  return [image, line.sub(image.mul(down)), cell.sub(line.mul(across))];
}
