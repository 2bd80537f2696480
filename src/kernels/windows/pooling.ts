// The largest entry of each window, or their sum. Vectors run along the rows of the output.
import type { LaneType } from "../../core/dtype.js";
import { range, sizeOf } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { type Arguments, launch, temporary } from "../../engines/launch.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, Pointer, Vector } from "../../language/values.js";
import { contiguousView } from "../map.js";
import { times } from "../matmul/matrix-pointer.js";
import { eachRow, rowBlocks } from "../rows/rows.js";
import { sweep } from "../stream/sweep.js";
import { MOST_LANES } from "./patches.js";
import { cropChannel, padChannel } from "./rows.js";
import {
  eachTap,
  isPadded,
  loadAcross,
  paddedShape,
  strideAcross,
  strideClass,
  type Window,
  windowArguments,
} from "./window.js";

/** A pooling of [batch, channels, height, width]. */
export interface Pooling extends Window {
  readonly kind: "max" | "sum";
}

/**
 * Whether the windows are 2 × 2 squares that tile the image, as they mostly are. Two vectors then hold a row of them.
 */
const isTiled = ({ size, stride, dilation }: Window): boolean => `${size} ${stride} ${dilation}` === "2,2 2,2 1,1";

/** Whether the forward pass writes down the winning taps. Beside the work of other windows, that costs too much for inference. */
export const keepsWinners = (pooling: Pooling): boolean => pooling.kind === "max" && isTiled(pooling);

/** Emits a loop over the vectors of one output image, with their place in it and the first window's in the input. */
function eachSpan(
  k: KernelBuilder,
  stride: number,
  plane: Int,
  image: Pointer,
  body: (place: Int, corner: Pointer, count: Int | undefined, row: Int, column: Int) => void,
): void {
  k.for(0, k.int("outHeight"), 1, (row) => {
    const start = plane.mul(k.int("outHeight")).add(row).mul(k.int("outWidth"));
    const line = image.at(row.mul(k.int("stride", 0)).mul(k.int("paddedWidth")));
    k.eachVector(k.int("outWidth"), (i, count) =>
      body(start.add(i), line.at(times(i, strideAcross(k, stride))), count, row, i),
    );
  });
}

/** The two vectors of each of the two rows under some tiled windows, with how many of their lanes are in use. */
function halvesOf(k: KernelBuilder, corner: Pointer, count?: Int): [Pointer, Int | undefined][][] {
  const counts = [count?.mul(2).min(k.lanes), count?.mul(2).sub(k.lanes).max(0)];
  return [corner, corner.at(k.int("paddedWidth"))].map((line) =>
    range(2).map((half) => [line.at(half * k.lanes), counts[half]]),
  );
}

/** The number of the first tap that is not on the padding, for the windows from a place on. */
function firstRealTap(k: KernelBuilder, row: Int, column: Int): Vector {
  const [down, across] = [row.toVector(), column.toVector().add(k.laneNumbers())].map((place, axis) =>
    place.negMulAdd(k.number("steps", axis), k.number("margins", axis)).div(k.number("gaps", axis)).ceil().max(0),
  );
  return down.mulAdd(k.int("size", 1).toVector(), across);
}

function buildForward(k: KernelBuilder, pooling: Pooling, hasWinners: boolean, plane: Int, start: Int): void {
  const channel = k.input("x").at(start);
  const image = isPadded(pooling) ? k.local("padded") : channel;
  if (image !== channel) padChannel(k, channel, image, k.int("paddedWidth"), pooling.kind === "max" ? -Infinity : 0);
  const stride = strideClass(pooling);
  const isMax = pooling.kind === "max";
  eachSpan(k, stride, plane, image, (place, corner, count, row, column) => {
    const [best, winner, tap] = [isMax ? -Infinity : 0, 0, 0].map((value) => k.constant(value).variable());
    const hasNaN = tap.isNaN().variable();
    const take = (value: Vector, number: Vector | number): void => {
      if (hasWinners) {
        const wins = value.lessEqual(best).not().and(best.equal(best));
        winner.set(wins.select(number, winner));
        best.set(wins.select(value, best));
      } else if (isMax) {
        best.set(value.max(best));
        hasNaN.set(value.isNaN().or(hasNaN));
      } else best.set(best.add(value));
    };
    if (isTiled(pooling)) {
      const taps = halvesOf(k, corner, count).flatMap(([low, high]) =>
        low[0].load(low[1]).unzip(high[0].load(high[1])),
      );
      for (const [number, value] of taps.entries()) take(value, number);
    } else {
      eachTap(k, k.int("paddedWidth"), (offset) => {
        take(loadAcross(k, stride, corner.at(offset), count), tap);
        tap.set(tap.add(1));
      });
    }
    k.output("y")
      .at(place)
      .store(isMax && !hasWinners ? hasNaN.select(Number.NaN, best) : best, count);
    if (!hasWinners) return;
    // The padding is −∞ too, but must not win a tie.
    k.if(best.equal(-Infinity).any(), () => winner.set(winner.max(firstRealTap(k, row, column))));
    k.output("winners").at(place).store(winner, count);
  });
}

function buildBackward(k: KernelBuilder, pooling: Pooling, hasWinners: boolean, plane: Int, start: Int): void {
  const stride = strideClass(pooling);
  const channel = k.output("dx").at(start);
  const image = isPadded(pooling) ? k.local("padded") : channel;
  const size = k.int("paddedHeight").mul(k.int("paddedWidth"));
  k.if(k.int("needsClearing").notEqual(0), () => sweep(k, size, 4, (span) => span.store(image, 0)));
  eachSpan(k, stride, plane, image, (place, corner, count) => {
    const dy = k.input("dy").at(place).load(count);
    const winner = hasWinners ? k.input("winners").at(place).load(count) : null;
    const shareOf = (tap: Vector | number): Vector => winner?.equal(tap).select(dy, 0) ?? dy;
    if (isTiled(pooling)) {
      for (const [row, halves] of halvesOf(k, corner, count).entries()) {
        const zipped = shareOf(2 * row).zip(shareOf(2 * row + 1));
        for (const [half, [to, used]] of halves.entries()) to.store(zipped[half], used);
      }
      return;
    }
    const tap = k.constant(0).variable();
    const step = strideAcross(k, stride);
    eachTap(k, k.int("paddedWidth"), (offset) => {
      const to = corner.at(offset);
      const sum = loadAcross(k, stride, to, count).add(shareOf(tap));
      if (stride === 1) to.store(sum, count);
      else to.storeStrided(step, sum, count);
      tap.set(tap.add(1));
    });
  });
  if (image !== channel) cropChannel(k, image, k.int("paddedWidth"), channel);
}

function launchPlanes(
  name: string,
  build: typeof buildBackward,
  pooling: Pooling,
  { shape, dtype }: View,
  named: Arguments,
): void {
  const variant = `${strideClass(pooling)} ${isTiled(pooling)} ${isPadded(pooling)} ${!named.winners}`;
  const kernel = kernelFor(name, dtype as LaneType, variant, (k) =>
    eachRow(k, (plane, start) => build(k, pooling, Boolean(named.winners), plane, start)),
  );
  const blocks = rowBlocks(shape[0] * shape[1], shape[2] * shape[3]);
  const padded = sizeOf(paddedShape(shape, pooling).slice(2)) + MOST_LANES;
  launch(kernel, blocks.blocks, 6 * sizeOf(shape), windowArguments(shape, pooling), blocks, { padded }, named);
}

/** Pools images. For "max", `winners`, if given, gets the number of the first tap that has the largest entry, or a NaN. */
export function poolingKernel(pooling: Pooling, x: View, y: View, winners?: View): void {
  const { kind, stride: steps, before: margins, dilation: gaps } = pooling;
  launchPlanes(`${kind} pooling`, buildForward, pooling, x, { x: contiguousView(x), y, winners, steps, margins, gaps });
}

/** Writes the gradient of `poolingKernel`. */
export function poolingGradientKernel(pooling: Pooling, dy: View, x: View, kept: View | undefined, dx: View): void {
  const winners = kept ?? (pooling.kind === "max" ? temporary(dy.dtype, dy.shape) : undefined);
  if (winners !== kept) poolingKernel(pooling, x, temporary(dy.dtype, dy.shape), winners);
  const needsClearing = Number(
    !isTiled(pooling) ||
      paddedShape(dx.shape, pooling)
        .slice(2)
        .some((length) => length % 2 > 0),
  );
  const named = { dy: contiguousView(dy), winners, dx, needsClearing };
  launchPlanes(`${pooling.kind} pooling gradient`, buildBackward, pooling, dx, named);
}
