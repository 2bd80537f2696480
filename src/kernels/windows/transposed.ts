// The adjoint of convolution, which is both the gradient of its input and transposed convolution. A product gives what
// each tap sends back from each place of a tile, and those runs are added into a padded image in local memory.
import type { LaneType } from "../../core/dtype.js";
import { roundUp, sizeOf } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch } from "../../engines/launch.js";
import { currentThreads } from "../../engines/select.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, Pointer } from "../../language/values.js";
import { evenPieces } from "../matmul/blocking.js";
import { times } from "../matmul/matrix-pointer.js";
import { multiply, tileFor } from "../matmul/tile.js";
import { localStep, MOST_LANES, Patches } from "./patches.js";
import { cropChannel, fillLocal } from "./rows.js";
import { type Convolution, eachTap, strideAcross, strideClass, windowArguments } from "./window.js";

const MOST_PLACES = 256;
/** The elements of the local image, and the rows of a block's product, unless one channel has more. */
const [MOST_SUMS, MOST_RUNS] = [2 ** 16, 72];

/** Adds a run into a row of the local image, whose padding is wide enough for whole vectors. */
function addRun(k: KernelBuilder, stride: number, run: Pointer, pixels: Pointer, length: Int): void {
  k.eachVector(length, (i, count) => {
    const terms = run.at(i).load(count);
    const step = strideAcross(k, stride);
    const to = pixels.at(times(i, step));
    if (stride === 0 || k.lanes === 1) to.storeStrided(step, to.loadStrided(step, count).add(terms), count);
    else {
      for (const [half, part] of (stride === 1 ? [terms] : terms.zip(k.constant(0))).entries()) {
        const place = to.at(half * k.lanes);
        place.store(place.load().add(part));
      }
    }
  });
}

/** A block is a chunk of the channels of one group of one image. */
function buildTransposed(k: KernelBuilder, stride: number, hasBias: boolean): void {
  const tile = tileFor(k.target, Infinity);
  const plane = k.block().div(k.int("chunks"));
  const group = plane.mod(k.int("groups"));
  const done = k.block().mod(k.int("chunks")).mul(k.int("chunk"));
  const channels = k.int("channels").sub(done).min(k.int("chunk"));
  const channelStep = k.int("paddedHeight").mul(k.int("pitch"));
  fillLocal(k, k.local("sums"), 0, channels.mul(channelStep));
  k.for(0, k.int("tiles"), 1, (index) => {
    const places = new Patches(k, stride, index);
    const taps = k.int("size", 0).mul(k.int("size", 1));
    const [filters, depth, size] = [
      k.int("filters"),
      k.int("channels").mul(taps),
      k.int("outHeight").mul(k.int("outWidth")),
    ];
    const slopes = k.input("dy").at(plane.mul(filters).mul(size).add(places.place));
    multiply(k, tile, {
      a: {
        start: k.input("weight").at(group.mul(filters).mul(depth).add(done.mul(taps))),
        rowStep: 1,
        columnStep: depth,
      },
      b: { start: slopes, rowStep: size, panelStep: tile.vectors * k.lanes, padded: false },
      c: { start: k.local("runs"), rowStep: k.int("runStep"), columnStep: 1 },
      rows: channels.mul(taps),
      columns: places.count,
      depth: filters,
      isCached: true,
    });
    const down = k.int("stride", 0).mul(k.int("pitch"));
    const corner = k
      .local("sums")
      .at(places.row.mul(down))
      .at(times(places.column, strideAcross(k, stride)));
    const first = k.local("runs").variable();
    k.for(0, channels, 1, (channel) =>
      eachTap(k, k.int("pitch"), (offset) => {
        const [run, pixels] = [first.variable(), corner.at(channel.mul(channelStep).add(offset)).variable()];
        k.for(0, places.rows, 1, () => {
          addRun(k, stride, run, pixels, places.columns);
          run.advance(places.columns);
          pixels.advance(down);
        });
        first.advance(k.int("runStep"));
      }),
    );
  });
  k.for(0, channels, 1, (i) => {
    const channel = done.add(i);
    const to = k.output("dx").at(plane.mul(k.int("channels")).add(channel).mul(k.int("height")).mul(k.int("width")));
    const bias = hasBias ? k.input("bias").at(group.mul(k.int("channels")).add(channel)) : undefined;
    cropChannel(k, k.local("sums").at(i.mul(channelStep)), k.int("pitch"), to, bias);
  });
}

/** Writes `dx` from row-major operands, with a bias for each of its channels if one is given. */
export function convolveTransposed(
  convolution: Convolution,
  dy: View,
  weight: View,
  bias: View | undefined,
  dx: View,
): void {
  const stride = strideClass(convolution);
  const kernel = kernelFor("transposed convolution", dy.dtype as LaneType, `${stride} ${!bias}`, (k) =>
    buildTransposed(k, stride, Boolean(bias)),
  );
  const sizes = windowArguments(dx.shape, convolution);
  const { outHeight, outWidth } = sizes;
  const { groups } = convolution;
  const [filters, channels, taps] = [weight.shape[0] / groups, weight.shape[1], sizeOf(convolution.size)];
  const tileColumns = evenPieces(outWidth, MOST_PLACES);
  const tileRows = tileColumns < outWidth ? 1 : evenPieces(outHeight, Math.floor(MOST_PLACES / tileColumns));
  const tilesAcross = Math.ceil(outWidth / tileColumns);
  const runStep = localStep(tileRows * tileColumns);
  // Rows are padded, so that no vector overlaps the one stored just before it.
  const pitch = roundUp(sizes.paddedWidth, kernel.lanes) + stride * kernel.lanes;
  const planes = dx.shape[0] * groups;
  const fitting = Math.min(
    MOST_SUMS / (sizes.paddedHeight * pitch),
    MOST_RUNS / taps,
    (channels * planes) / currentThreads(),
  );
  const chunk = evenPieces(channels, Math.ceil(Math.max(fitting, 12 / taps)));
  const chunks = Math.ceil(channels / chunk);
  launch(kernel, planes * chunks, planes * outHeight * outWidth * channels * taps * (filters + 8), sizes, {
    dy,
    weight,
    bias,
    dx,
    groups,
    filters,
    channels,
    chunk,
    chunks,
    tileRows,
    tileColumns,
    tilesAcross,
    runStep,
    pitch,
    tiles: tilesAcross * Math.ceil(outHeight / tileRows),
    runs: chunk * taps * runStep,
    sums: chunk * sizes.paddedHeight * pitch + MOST_LANES,
  });
}
