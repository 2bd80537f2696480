// The gradient of a convolution's weight: the patches of each tile times the output's gradient, summed over all tiles.
// Vectors run along filters.
import type { LaneType } from "../../core/dtype.js";
import { sizeOf } from "../../core/shape.js";
import { permuteView, reshapeView, type View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch, temporary } from "../../engines/launch.js";
import type { KernelBuilder } from "../../language/builder.js";
import { copyKernel } from "../map.js";
import { evenPieces } from "../matmul/blocking.js";
import { pack, packedSize } from "../matmul/pack.js";
import { multiply, tileFor } from "../matmul/tile.js";
import { reduceKernel } from "../reduce.js";
import { Patches, patchLayout } from "./patches.js";
import { type Convolution, strideClass, windowArguments } from "./window.js";

const MOST_PLACES = 256;
/** The channels of a block. With fewer than the least, all taps go into one product so that it has enough rows. */
const [LEAST_CHUNK, MOST_CHUNK] = [8, 48];
/** The sum is taken in parts until there are this many blocks, as long as each part has that many places. */
const [ENOUGH_BLOCKS, LEAST_PART_PLACES] = [16, 1024];

/** A block sums, over its part of all tiles of all images, a chunk of the channels of one group: [tap, channel, filter]. */
function buildWeightGradient(k: KernelBuilder, stride: number, vectors: number): void {
  const tile = tileFor(k.target, vectors);
  const done = k.block().mod(k.int("chunks")).mul(k.int("chunk"));
  const channels = k.int("channels").sub(done).min(k.int("chunk"));
  const partial = k.block().div(k.int("chunks"));
  const first = partial.div(k.int("groups")).mul(k.int("partTiles"));
  k.for(first, first.add(k.int("partTiles")).min(k.int("allTiles")), 1, (index) => {
    const plane = index
      .div(k.int("tiles"))
      .mul(k.int("groups"))
      .add(partial.mod(k.int("groups")));
    const patches = new Patches(k, stride, index.mod(k.int("tiles")));
    const pixels = k.int("height").mul(k.int("width"));
    patches.gather(k.input("x").at(plane.mul(k.int("channels")).add(done).mul(pixels)), channels);
    patches.listOffsets(channels);
    const [filters, places] = [k.int("filters"), k.int("outHeight").mul(k.int("outWidth"))];
    const slopes = {
      start: k.input("dy").at(plane.mul(filters).mul(places).add(patches.place)),
      rowStep: 1,
      columnStep: places,
    };
    const b = pack(k, slopes, patches.count, filters, k.local("panels"), tile.vectors * k.lanes);
    const taps = k.int("size", 0).mul(k.int("size", 1));
    k.for(0, taps, k.int("tapsAtOnce"), (tap) => {
      const runs = k.local("patches").at(k.local("offsets", "int32").at(tap).loadInt());
      const row = partial.mul(taps).add(tap).mul(k.int("channels")).add(done);
      multiply(k, tile, {
        a: { start: runs, rowStep: k.int("runStep"), columnStep: 1 },
        b,
        c: { start: k.output("partials").at(row.mul(filters)), rowStep: filters, columnStep: 1 },
        rows: channels.mul(k.int("tapsAtOnce")),
        columns: filters,
        depth: patches.count,
        adds: index.sub(first),
      });
    });
  });
}

/** Writes it from row-major `dy` and `x`. */
export function weightGradient(convolution: Convolution, dy: View, x: View, dWeight: View): void {
  const dtype = x.dtype as LaneType;
  const sizes = windowArguments(x.shape, convolution);
  const { outHeight, outWidth } = sizes;
  const { groups } = convolution;
  const [filters, channels, taps] = [dWeight.shape[0] / groups, dWeight.shape[1], sizeOf(convolution.size)];
  const [stride, vectors] = [strideClass(convolution), filters >= 64 ? Infinity : 2];
  const kernel = kernelFor("convolution weight gradient", dtype, `${stride} ${vectors}`, (k) =>
    buildWeightGradient(k, stride, vectors),
  );

  const tileColumns = evenPieces(outWidth, MOST_PLACES);
  const tileRows = tileColumns < outWidth ? 1 : evenPieces(outHeight, Math.floor(MOST_PLACES / tileColumns));
  const tilesAcross = Math.ceil(outWidth / tileColumns);
  const tiles = tilesAcross * Math.ceil(outHeight / tileRows);
  const isThin = channels < LEAST_CHUNK;
  const chunk = isThin ? channels : evenPieces(channels, MOST_CHUNK * Math.ceil(4 / taps), LEAST_CHUNK);
  const chunks = Math.ceil(channels / chunk);
  const [allTiles, places] = [x.shape[0] * tiles, x.shape[0] * outHeight * outWidth];
  const partTiles = Math.ceil(
    allTiles / Math.ceil(Math.min(ENOUGH_BLOCKS / (groups * chunks), places / LEAST_PART_PLACES)),
  );
  const partials = temporary(dtype, [Math.ceil(allTiles / partTiles), groups, taps, channels, filters]);
  const layout = patchLayout(convolution, { tileRows, tileColumns }, chunk, !isThin);
  launch(kernel, partials.shape[0] * groups * chunks, places * sizeOf(dWeight.shape), sizes, layout, {
    dy,
    x,
    partials,
    groups,
    filters,
    channels,
    chunk,
    chunks,
    tiles,
    tilesAcross,
    allTiles,
    partTiles,
    tapsAtOnce: isThin ? taps : 1,
    panels: packedSize(tileRows * tileColumns, filters, 4 * kernel.lanes, kernel.lanes),
  });
  const total = partials.shape[0] > 1 ? temporary(dtype, partials.shape.with(0, 1)) : partials;
  if (total !== partials) reduceKernel({ kind: "sum", axes: [0] }, [partials], total);
  copyKernel(permuteView(total, [0, 1, 4, 3, 2]), reshapeView(dWeight, [1, groups, filters, channels, taps]) as View);
}
