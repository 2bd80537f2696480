// Convolution in which each filter sees one channel. A tile of the channel is copied to local memory with its padding,
// in rows of a fixed length and with the phases of the stride across apart. Each tap is then a load at a fixed offset.
import type { LaneType } from "../../core/dtype.js";
import { range, sizeOf } from "../../core/shape.js";
import { relayout, type View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { type Arguments, launch, temporary } from "../../engines/launch.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, Vector } from "../../language/values.js";
import { evenPieces } from "../matmul/blocking.js";
import { reduceKernel } from "../reduce.js";
import type { Results } from "./epilogue.js";
import { localStep, MOST_LANES } from "./patches.js";
import { copyRun, fillLocal, insideOf } from "./rows.js";
import { type Convolution, spanOf, strideClass, type Window, windowArguments } from "./window.js";

const [TILE_ROWS, TILE_COLUMNS] = [14, 128];
const [MOST_TAPS, MOST_SPAN, MOST_STRIDE, MOST_FILTERS] = [64, 128, 4, 4];
const BLOCK_PLACES = 4096;

/** Whether these kernels suit a convolution with a weight of this shape. */
export const isDepthwise = (convolution: Convolution, [filters, channels]: readonly number[]): boolean =>
  channels === 1 &&
  filters <= MOST_FILTERS * convolution.groups &&
  sizeOf(convolution.size) <= MOST_TAPS &&
  Math.max(...spanOf(convolution)) <= MOST_SPAN &&
  Math.max(...convolution.stride) <= MOST_STRIDE;

/** How many rows and columns a tile's copy has, beyond those of its places. */
const haloOf = (window: Window): number[] =>
  spanOf(window).map((span, i) => Math.floor((span - 1) / (i === 0 ? 1 : window.stride[1])));

const pitchOf = (window: Window): number => localStep(TILE_COLUMNS + haloOf(window)[1] + MOST_LANES);

/** Emits a loop over a tile's vectors. `seenBy` loads what a tap sees, by its number in row-major order. */
type EachVector = (body: (place: Int, seenBy: (tap: number) => Vector, count?: Int) => void) => void;

/**
 * A block is some channels of the output, at one tile of one image. Channels vary fastest, so a thread gets the part
 * of the image that it also gets in the dense convolutions before and after.
 */
function eachChannel(
  k: KernelBuilder,
  window: Window,
  body: (image: Int, channel: Int, tile: Int, eachVector: EachVector) => void,
): void {
  const { size, stride, dilation } = window;
  const [pitch, halo] = [pitchOf(window), haloOf(window)];
  const rowStep = stride[1] * pitch;
  const rest = k.block().div(k.int("channelParts"));
  const [image, tile] = [rest.div(k.int("tiles")), rest.mod(k.int("tiles"))];
  const row = tile.div(k.int("tilesAcross")).mul(k.int("tileRows"));
  const column = tile.mod(k.int("tilesAcross")).mul(TILE_COLUMNS);
  const rows = k.int("outHeight").sub(row).min(k.int("tileRows"));
  const columns = k.int("outWidth").sub(column).min(TILE_COLUMNS);
  const [copiedRows, copiedColumns] = [
    rows
      .sub(1)
      .mul(stride[0])
      .add(halo[0] + 1),
    columns.add(halo[1]),
  ];
  const top = row.mul(stride[0]).sub(k.int("before", 0));
  const [firstRow, endRow] = insideOf(top, 1, copiedRows, k.int("height"));
  const phases = range(stride[1]).map((phase) => {
    const left = column.mul(stride[1]).add(phase).sub(k.int("before", 1));
    const [first, end] = insideOf(left, stride[1], copiedColumns, k.int("width"));
    return { from: left.add(first.mul(stride[1])), to: first.add(phase * pitch), count: end.sub(first) };
  });
  // The padding is the same for all channels, so it is written once.
  k.for(0, copiedRows.mul(rowStep), pitch, (start) =>
    fillLocal(k, k.local("copy").at(start), 0, copiedColumns.add(k.lanes)),
  );

  const offsets = range(size[0]).flatMap((i) =>
    range(size[1]).map((j) => {
      const across = j * dilation[1];
      return i * dilation[0] * rowStep + (across % stride[1]) * pitch + Math.floor(across / stride[1]);
    }),
  );
  const eachVector: EachVector = (visit) => {
    const line = k.local("copy").variable();
    const outWidth = k.int("outWidth");
    const start = row.mul(outWidth).add(column);
    k.for(start, start.add(rows.mul(outWidth)), outWidth, (place) => {
      k.eachVector(columns, (i, count) => {
        const corner = line.at(i);
        visit(place.add(i), (tap) => corner.at(offsets[tap]).load(), count);
      });
      line.advance(stride[0] * rowStep);
    });
  };
  const first = k.block().mod(k.int("channelParts")).mul(k.int("blockChannels"));
  k.for(first, first.add(k.int("blockChannels")).min(k.int("outChannels")), 1, (channel) => {
    const [width, plane] = [k.int("width"), image.mul(k.int("outChannels")).add(channel).div(k.int("filters"))];
    const from = k.input("x").at(plane.mul(k.int("height")).add(top).add(firstRow).mul(width));
    for (const phase of phases) {
      const [pixels, copy] = [from.at(phase.from).variable(), k.local("copy").at(phase.to)];
      k.for(firstRow.mul(rowStep), endRow.mul(rowStep), rowStep, (start) => {
        copyRun(k, strideClass(window), pixels, copy.at(start), phase.count);
        pixels.advance(width);
      });
    }
    body(image, channel, tile, eachVector);
  });
}

function planFor(convolution: Convolution, x: View, outChannels: number) {
  const sizes = windowArguments(x.shape, convolution);
  const tileRows = evenPieces(sizes.outHeight, TILE_ROWS);
  const tilesAcross = Math.ceil(sizes.outWidth / TILE_COLUMNS);
  const tiles = tilesAcross * Math.ceil(sizes.outHeight / tileRows);
  const planes = x.shape[0] * outChannels;
  const blockChannels = Math.ceil(
    BLOCK_PLACES / (tileRows * Math.max(Math.min(sizes.outWidth, TILE_COLUMNS), MOST_LANES)),
  );
  const channelParts = Math.ceil(outChannels / blockChannels);
  const copiedRows = (tileRows - 1) * convolution.stride[0] + haloOf(convolution)[0] + 1;
  return {
    ...sizes,
    x,
    tileRows,
    tilesAcross,
    tiles,
    planes,
    blockChannels,
    channelParts,
    outChannels,
    filters: outChannels / convolution.groups,
    copy: copiedRows * convolution.stride[1] * pitchOf(convolution),
    blocks: x.shape[0] * tiles * channelParts,
    work: planes * sizes.outHeight * Math.max(sizes.outWidth, MOST_LANES) * (sizeOf(convolution.size) + 16),
  } satisfies Arguments;
}

const keyOf = ({ size, stride, dilation }: Window): string => `${size} ${stride} ${dilation}`;

/** Convolves row-major operands. */
export function convolveDepthwise(
  convolution: Convolution,
  x: View,
  weight: View,
  bias: View | undefined,
  results: Results,
): void {
  const taps = sizeOf(convolution.size);
  const kernel = kernelFor(
    "depthwise convolution",
    x.dtype as LaneType,
    `${keyOf(convolution)} ${!bias} ${results.key}`,
    (k) =>
      eachChannel(k, convolution, (image, channel, _, eachVector) => {
        const filter = k.input("weight").at(channel.mul(taps));
        const held = taps < k.target.registers - 6 ? range(taps).map((tap) => filter.at(tap).loadSplat()) : [];
        const start = bias ? k.input("bias").at(channel).loadSplat() : k.constant(0);
        const write = results.writer(k, image, channel);
        eachVector((place, seenBy, count) => {
          // Two chains of additions, so that each has to wait half as long.
          const sums = [start];
          for (let tap = 0; tap < taps; tap++) {
            const [pixels, factor] = [seenBy(tap), held[tap] ?? filter.at(tap).loadSplat()];
            sums[tap % 2] = tap === 1 ? pixels.mul(factor) : pixels.mulAdd(factor, sums[tap % 2]);
          }
          const sum = sums.reduce((a, b) => a.add(b));
          write(place, sum, count);
        });
      }),
  );
  const plan = planFor(convolution, x, weight.shape[0]);
  launch(kernel, plan.blocks, plan.work, plan, results.args, { weight, bias });
}

/** Writes the gradient of the weight, from row-major `dy` and `x`. */
export function depthwiseWeightGradient(convolution: Convolution, dy: View, x: View, dWeight: View): void {
  const taps = sizeOf(convolution.size);
  const kernel = kernelFor("depthwise weight gradient", x.dtype as LaneType, keyOf(convolution), (k) =>
    eachChannel(k, convolution, (image, channel, tile, eachVector) => {
      const plane = image.mul(k.int("outChannels")).add(channel);
      const given = k.input("dy").at(plane.mul(k.int("outHeight")).mul(k.int("outWidth")));
      const sums = range(taps).map(() => k.constant(0).variable());
      eachVector((place, seenBy, count) => {
        const slopes = given.at(place).load(count);
        const isUsed = count && k.firstLanes(count);
        for (const [tap, sum] of sums.entries())
          sum.set(slopes.mulAdd(isUsed?.select(seenBy(tap), 0) ?? seenBy(tap), sum));
      });
      const partials = k.output("partials").at(tile.mul(k.int("planes")).add(plane).mul(taps));
      for (const [tap, sum] of sums.entries()) partials.at(tap).store(sum.sumLanes(), 1);
    }),
  );
  const plan = planFor(convolution, x, dWeight.shape[0]);
  const size = sizeOf(dWeight.shape);
  const partials = temporary(x.dtype, [plan.tiles * x.shape[0], size]);
  launch(kernel, plan.blocks, plan.work, plan, { dy, partials });
  reduceKernel({ kind: "sum", axes: [0] }, [partials], relayout(dWeight, [1, size], [0, 1]));
}
