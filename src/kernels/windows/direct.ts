// Convolution as a matrix product: the filters, where they lie, times the patches of a tile. Vectors run along places.
import { DTYPES, type LaneType } from "../../core/dtype.js";
import { range, roundUp, sizeOf } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch } from "../../engines/launch.js";
import { currentEngine, currentThreads } from "../../engines/select.js";
import type { KernelBuilder } from "../../language/builder.js";
import { lanesOf } from "../../language/ir.js";
import type { Int, Pointer } from "../../language/values.js";
import { cachedBytes, evenPieces } from "../matmul/blocking.js";
import { type Cursor, type MatrixPointer, shifted } from "../matmul/matrix-pointer.js";
import type { Results } from "./epilogue.js";
import { localStep, Patches, patchLayout, type TileShape } from "./patches.js";
import { filterTile, mostLeftOver, multiplyFilters } from "./product.js";
import { fillLocal } from "./rows.js";
import { type Convolution, strideClass, windowArguments } from "./window.js";

/** About how many terms are summed in one register, which also bounds the patches of a tile. */
const CHUNK_DEPTH = 1152;
/** An output of up to this many places is one tile. */
const SMALL_OUTPUT = 256;
const MOST_PLACES = 1536;
/** What it takes to copy a vector, and to begin a block, in multiply-adds of vectors. */
const [COPY_COST, BLOCK_COST] = [8, 2000];

/** Walks the runs that a list of offsets names. */
function listedRuns(k: KernelBuilder, start: Pointer): Cursor {
  const offsets = k.local("offsets", "int32").variable();
  let ahead = 0;
  let run: Pointer | null = null;
  return {
    line(vector) {
      run ??= start.at(offsets.at(ahead).loadInt());
      return run.at(vector * k.lanes);
    },
    next() {
      ahead++;
      run = null;
    },
    settle() {
      offsets.advance(ahead);
      ahead = 0;
    },
  };
}

/** A block is some filters of one group, at one tile of one image. It takes the channels a chunk at a time. */
function buildDirect(k: KernelBuilder, stride: number, hasBias: boolean, results: Results, hasLeftOver: boolean): void {
  const [part, rest] = [k.block().mod(k.int("filterParts")), k.block().div(k.int("filterParts"))];
  const plane = rest.div(k.int("tiles"));
  const image = plane.div(k.int("groups"));
  const inGroup = part.mul(k.int("blockFilters"));
  const first = plane.mod(k.int("groups")).mul(k.int("filters")).add(inGroup);
  const filters = k.int("filters").sub(inGroup).min(k.int("blockFilters"));
  const patches = new Patches(k, stride, rest.mod(k.int("tiles")));
  k.eachVector(filters, (i, count) =>
    k
      .local("biases")
      .at(i)
      .store(hasBias ? k.input("bias").at(first).at(i).load(count) : 0),
  );

  k.for(0, k.int("channels"), k.int("chunk"), (done) => {
    const channels = k.int("channels").sub(done).min(k.int("chunk"));
    const pixels = k.int("height").mul(k.int("width"));
    patches.gather(k.input("x").at(plane.mul(k.int("channels")).add(done).mul(pixels)), channels);
    patches.listOffsets(channels);
    const taps = k.int("size", 0).mul(k.int("size", 1));
    const rowStep = k.int("channels").mul(taps);
    const local: MatrixPointer = { start: k.local("sums"), rowStep: k.int("sumsStep"), columnStep: 1 };
    const c = results.formula ? local : results.matrices(k, image, first, patches.place)[0];
    const stripStep = results.formula ? k.int("stripStep") : undefined;
    const product = {
      a: { start: k.input("weight").at(first.mul(rowStep).add(done.mul(taps))), rowStep, columnStep: 1 },
      b: { start: k.local("patches"), rowStep: 0, padded: true, walk: (start: Pointer) => listedRuns(k, start) },
      c,
      stripStep,
      rows: filters,
      columns: patches.count,
      depth: channels.mul(taps),
      isCached: results.formula !== null,
      adds: done,
      rowBias: k.local("biases"),
      alongside: results.formula
        ? results.matrices(k, image, first, patches.place).filter(({ columnStep }) => columnStep === 1)
        : [],
    };
    const entryOf = (i: Int): Pointer => k.local("patches").at(k.local("offsets", "int32").at(i).loadInt());
    multiplyFilters(k, product, hasLeftOver ? entryOf : null, (row, height, strip) => {
      if (!results.formula) return;
      k.if(done.add(channels).equal(k.int("channels")), () =>
        k.for(0, height, 1, (i) => {
          const write = results.writer(k, image, first.add(row).add(i));
          const sums = shifted({ ...c, start: strip }, i, 0).start;
          k.eachVector(patches.count, (j, count) => write(patches.place.add(j), sums.at(j).load(), count));
        }),
      );
    });
    fillLocal(k, k.local("biases"), 0, filters);
  });
}

/** The tiles that are worth trying: as large as `fits` allows, and some smaller ones. */
function tileShapes(height: number, width: number, unit: number, fits: (shape: TileShape) => boolean): TileShape[] {
  if (height * width <= SMALL_OUTPUT) return [{ tileRows: height, tileColumns: width }];
  const wholeRows = range(Math.min(height, Math.floor(MOST_PLACES / width))).map((i) => ({
    tileRows: i + 1,
    tileColumns: width,
  }));
  const pieces = range(Math.floor(Math.min(width - 1, MOST_PLACES) / unit)).map((i) => ({
    tileRows: 1,
    tileColumns: (i + 1) * unit,
  }));
  const shapes = [...wholeRows, ...pieces].filter(fits);
  return shapes.length > 0 ? shapes : [{ tileRows: 1, tileColumns: Math.min(width, unit) }];
}

/** Convolves row-major operands. Only the cuts along the channels decide how sums round, and threads change none. */
export function convolveDirectly(
  convolution: Convolution,
  x: View,
  weight: View,
  bias: View | undefined,
  results: Results,
): void {
  const dtype = x.dtype as LaneType;
  const { target } = currentEngine();
  const lanes = lanesOf(target, dtype);
  const { heights, vectors } = filterTile(target);
  const sizes = windowArguments(x.shape, convolution);
  const { outHeight, outWidth } = sizes;
  const { groups } = convolution;
  const [filters, channels, taps] = [weight.shape[0] / groups, weight.shape[1], sizeOf(convolution.size)];
  const chunk = evenPieces(channels, Math.ceil(CHUNK_DEPTH / taps));
  const [planes, threads] = [x.shape[0] * groups, currentThreads()];
  const cached = cachedBytes(target) / DTYPES[dtype].itemsize / 2;
  const fits = (shape: TileShape): boolean => patchLayout(convolution, shape, chunk).patches <= cached;
  const plans = tileShapes(outHeight, outWidth, vectors * lanes, fits).flatMap((shape) =>
    range(Math.min(threads, Math.ceil(filters / heights[0]))).map((i) => {
      const layout = patchLayout(convolution, shape, chunk);
      const tilesAcross = Math.ceil(outWidth / shape.tileColumns);
      const tiles = tilesAcross * Math.ceil(outHeight / shape.tileRows);
      const blockFilters = roundUp(filters / (i + 1), heights[0]);
      const filterParts = Math.ceil(filters / blockFilters);
      const count = Math.ceil((shape.tileRows * shape.tileColumns) / lanes);
      const copies = layout.bands * convolution.size[1] * layout.bandRows * (1 + shape.tileColumns / lanes);
      // A narrow tile at the end of a strip is slower for each vector, and so is each new strip.
      const cost = channels * (COPY_COST * copies + taps * blockFilters * (count + (count % vectors ? 0.5 : 0.2)));
      const rounds = Math.ceil((planes * tiles * filterParts) / threads);
      return { ...layout, tilesAcross, tiles, blockFilters, filterParts, time: rounds * (BLOCK_COST + cost) };
    }),
  );
  const plan = plans.reduce((best, other) => (other.time < best.time ? other : best));

  const places = outHeight * outWidth;
  const leftOver = places <= SMALL_OUTPUT && places % lanes <= mostLeftOver(lanes, chunk * taps) ? places % lanes : 0;
  const stride = strideClass(convolution);
  const kernel = kernelFor("convolution", dtype, `${stride} ${!bias} ${results.key} ${!leftOver}`, (k) =>
    buildDirect(k, stride, Boolean(bias), results, leftOver > 0),
  );
  const sumsStep = localStep(plan.tileRows * plan.tileColumns);
  const isChunked = chunk < channels;
  launch(
    kernel,
    planes * plan.tiles * plan.filterParts,
    planes * places * channels * taps * (filters + 8),
    sizes,
    plan,
    results.args,
    {
      x,
      weight,
      bias,
      groups,
      filters,
      channels,
      chunk,
      sumsStep,
      biases: plan.blockFilters + lanes,
      sums: results.formula ? (isChunked ? plan.blockFilters : heights[0]) * sumsStep : 0,
      stripStep: isChunked ? sumsStep : 0,
      leftOver: leftOver * chunk * taps + lanes,
    },
  );
}
