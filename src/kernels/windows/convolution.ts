// Convolution as matrix products. A tile of places at a time, what the window sees is laid out in local memory as
// "patches": a row for each channel and tap, and a column for each place.
import type { LaneType } from "../../core/dtype.js";
import { roundUp, sizeOf } from "../../core/shape.js";
import { permuteView, relayout, type View, wholeView } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { type Arguments, launch, temporary } from "../../engines/launch.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, Pointer } from "../../language/values.js";
import { contiguousView, copyKernel } from "../map.js";
import { evenPieces } from "../matmul/blocking.js";
import { pack, packedSize } from "../matmul/pack.js";
import { flipped, inPlace, type Matrix, multiply, tileFor, times } from "../matmul/tile.js";
import { reduceKernel } from "../reduce.js";
import { sweep } from "../stream/sweep.js";
import {
  eachTap,
  loadAcross,
  paddedView,
  strideAcross,
  strideClass,
  type Window,
  windowArguments,
  writePadded,
} from "./window.js";

/** A convolution of [batch, channels, height, width] with [filters, channels / groups, …size]. */
export interface Convolution extends Window {
  readonly groups: number;
}

/** Patches of about this many elements stay in a core's own cache. */
const PATCH_ELEMENTS = 48 * 1024;
const [LEAST_PLACES, MOST_PLACES] = [64, 1024];
/** The weight's gradient is summed in up to this many parts, as long as they take no more than the elements below. */
const [MOST_PARTS, MOST_PARTIAL_ELEMENTS] = [16, 2 ** 22];
/** No vector is longer, so a local with this many spare elements can be read and written in whole ones. */
const SLACK = 16;

/** In a kernel: some whole rows of the output of one group of one image, or a piece of one row. */
class Places {
  readonly rows: Int;
  readonly columns: Int;
  readonly count: Int;
  private readonly row: Int;
  private readonly column: Int;

  /** `plane` counts the groups of all images, and `tile` the tiles of each. */
  constructor(
    private readonly k: KernelBuilder,
    private readonly stride: number,
    private readonly plane: Int,
    tile: Int,
  ) {
    this.row = tile.div(k.int("tilesAcross")).mul(k.int("tileRows"));
    this.column = tile.mod(k.int("tilesAcross")).mul(k.int("tileColumns"));
    this.rows = k.int("outHeight").sub(this.row).min(k.int("tileRows"));
    this.columns = k.int("outWidth").sub(this.column).min(k.int("tileColumns"));
    this.count = this.rows.mul(this.columns);
  }

  get patches(): Matrix {
    return { start: this.k.local("patches"), rowStep: this.k.int("patchStep"), columnStep: 1 };
  }

  /** The tile in the output or its gradient: a row for each filter. */
  of(output: Pointer): Matrix {
    const { k } = this;
    const rowStep = k.int("outHeight").mul(k.int("outWidth"));
    const corner = this.plane
      .mul(k.int("filters"))
      .mul(rowStep)
      .add(this.row.mul(k.int("outWidth")))
      .add(this.column);
    return { start: output.at(corner), rowStep, columnStep: 1 };
  }

  /** Emits a loop that pairs each run of the patches with where its first element lies in images of this pitch. */
  eachRun(images: Pointer, pitch: Int, body: (run: Pointer, pixels: Pointer) => void): void {
    const { k } = this;
    const down = k.int("stride", 0).mul(pitch);
    const channel = images
      .at(this.row.mul(down))
      .at(times(this.column, strideAcross(k, this.stride)))
      .variable();
    const line = this.patches.start.variable();
    k.for(0, k.int("channels"), 1, () => {
      eachTap(k, pitch, (offset) => {
        const run = line.variable();
        const pixels = channel.at(offset).variable();
        k.for(0, this.rows, 1, () => {
          body(run, pixels);
          run.advance(this.columns);
          pixels.advance(down);
        });
        line.advance(k.int("patchStep"));
      });
      channel.advance(k.int("height").mul(pitch));
    });
  }

  /** Fills the patches. A run's last vector spills into the next run, which is written after it. */
  unfold(): void {
    const { k, stride } = this;
    const images = k.input("x").at(this.plane.mul(k.int("channels")).mul(k.int("height")).mul(k.int("width")));
    this.eachRun(images, k.int("width"), (run, pixels) =>
      k.eachVector(this.columns, (i, count) =>
        run.at(i).store(loadAcross(k, stride, pixels.at(times(i, strideAcross(k, stride))), count)),
      ),
    );
  }
}

function weightOf(k: KernelBuilder, plane: Int): Matrix {
  const start = k.input("weight").at(plane.mod(k.int("groups")).mul(k.int("filters")).mul(k.int("depth")));
  return { start, rowStep: k.int("depth"), columnStep: 1 };
}

function buildForward(k: KernelBuilder, stride: number, hasBias: boolean): void {
  const plane = k.block().div(k.int("tiles"));
  const tile = tileFor(k.target, Infinity);
  const places = new Places(k, stride, plane, k.block().mod(k.int("tiles")));
  places.unfold();
  multiply(k, tile, {
    a: weightOf(k, plane),
    b: inPlace(k, tile, places.patches),
    c: places.of(k.output("y")),
    rows: k.int("filters"),
    columns: places.count,
    depth: k.int("depth"),
    rowBias: hasBias ? k.input("bias").at(plane.mod(k.int("groups")).mul(k.int("filters"))) : undefined,
  });
}

/** Sums collect in a local image whose rows are padded, so that no vector overlaps the one stored just before it. */
function buildInputGradient(k: KernelBuilder, stride: number): void {
  const plane = k.block();
  const tile = tileFor(k.target, Infinity);
  const lines = k.int("channels").mul(k.int("height"));
  k.for(0, lines.mul(k.int("pitch")), k.lanes, (i) => k.local("sums").at(i).store(0));
  k.for(0, k.int("tiles"), 1, (index) => {
    const places = new Places(k, stride, plane, index);
    const b = inPlace(k, tile, places.of(k.input("dy")));
    multiply(k, tile, {
      a: flipped(weightOf(k, plane)),
      b,
      c: places.patches,
      rows: k.int("depth"),
      columns: places.count,
      depth: k.int("filters"),
    });
    places.eachRun(k.local("sums"), k.int("pitch"), (run, pixels) =>
      k.eachVector(places.columns, (i, count) => {
        const terms = run.at(i).load(count);
        const step = strideAcross(k, stride);
        const to = pixels.at(times(i, step));
        if (stride === 0 || k.lanes === 1) to.storeStrided(step, to.loadStrided(step, count).add(terms), count);
        else {
          for (const [half, part] of (stride === 1 ? [terms] : terms.zip(k.constant(0))).entries()) {
            to.at(half * k.lanes).store(
              to
                .at(half * k.lanes)
                .load()
                .add(part),
            );
          }
        }
      }),
    );
  });
  k.for(0, lines, 1, (line) => {
    const from = k.local("sums").at(line.mul(k.int("pitch")));
    const to = k.output("dx").at(plane.mul(lines).add(line).mul(k.int("width")));
    sweep(k, k.int("width"), 1, (span) => span.store(to, span.load(from)));
  });
}

/** A block sums the transposed gradient of one group over its part of all tiles of all images. */
function buildWeightGradient(k: KernelBuilder, stride: number, vectors: number): void {
  const group = k.block().mod(k.int("groups"));
  const tile = tileFor(k.target, vectors);
  const first = k.block().div(k.int("groups")).mul(k.int("partTiles"));
  k.for(first, first.add(k.int("partTiles")).min(k.int("allTiles")), 1, (index) => {
    const places = new Places(
      k,
      stride,
      index.div(k.int("tiles")).mul(k.int("groups")).add(group),
      index.mod(k.int("tiles")),
    );
    places.unfold();
    const b = pack(
      k,
      flipped(places.of(k.input("dy"))),
      places.count,
      k.int("filters"),
      k.local("panels"),
      tile.vectors * k.lanes,
    );
    const c = {
      start: k.output("partials").at(k.block().mul(k.int("depth")).mul(k.int("filters"))),
      rowStep: k.int("filters"),
      columnStep: 1,
    };
    multiply(k, tile, {
      a: places.patches,
      b,
      c,
      rows: k.int("depth"),
      columns: k.int("filters"),
      depth: places.count,
      adds: index.sub(first),
    });
  });
}

function planFor(convolution: Convolution, x: View, weight: View) {
  const sizes = windowArguments(x.shape, convolution);
  const { groups } = convolution;
  const channels = weight.shape[1];
  const filters = weight.shape[0] / groups;
  const depth = sizeOf(weight.shape.slice(1));
  const most = Math.min(Math.max(Math.floor(PATCH_ELEMENTS / depth), LEAST_PLACES), MOST_PLACES);
  const tileColumns = evenPieces(sizes.outWidth, most);
  const tileRows = tileColumns < sizes.outWidth ? 1 : evenPieces(sizes.outHeight, Math.floor(most / tileColumns));
  const tilesAcross = Math.ceil(sizes.outWidth / tileColumns);
  // An odd number of cache lines keeps the rows of the patches from falling into the same sets.
  const patchStep = roundUp(tileRows * tileColumns + SLACK / 2, 2 * SLACK) + SLACK;
  return {
    ...sizes,
    groups,
    channels,
    filters,
    depth,
    tileRows,
    tileColumns,
    tilesAcross,
    patchStep,
    tiles: tilesAcross * Math.ceil(sizes.outHeight / tileRows),
    patches: depth * patchStep,
    planes: x.shape[0] * groups,
    work: x.shape[0] * groups * sizes.outHeight * sizes.outWidth * depth * (filters + 8),
  } satisfies Arguments;
}

/** The inputs are the images, the weight and perhaps a bias. */
export function convolutionKernel(convolution: Convolution, inputs: readonly View[], y: View): void {
  const [x, weight, bias] = inputs.map(contiguousView);
  const stride = strideClass(convolution);
  const kernel = kernelFor("convolution", y.dtype as LaneType, `${stride} ${!bias}`, (k) =>
    buildForward(k, stride, Boolean(bias)),
  );
  const plan = planFor(convolution, x, weight);
  launch(kernel, plan.planes * plan.tiles, plan.work, plan, { x: paddedView(x, convolution, 0), weight, bias, y });
}

/** Writes the gradient of each input of `convolutionKernel` that has a view for it. */
export function convolutionGradientKernel(
  convolution: Convolution,
  given: View,
  [x, weight]: readonly View[],
  [dx, dWeight, dBias]: readonly (View | null)[],
): void {
  const dy = contiguousView(given);
  const dtype = given.dtype as LaneType;
  const stride = strideClass(convolution);
  const plan = planFor(convolution, x, weight);
  const { groups, depth, filters, work } = plan;
  if (dx) {
    const kernel = kernelFor("convolution gradient", dtype, `${stride}`, (k) => buildInputGradient(k, stride));
    const pitch = roundUp(plan.width, kernel.lanes) + stride * kernel.lanes;
    writePadded(dx, convolution, (padded) =>
      launch(kernel, plan.planes, work, plan, {
        dy,
        dx: padded,
        weight: contiguousView(weight),
        pitch,
        sums: plan.channels * plan.height * pitch,
      }),
    );
  }
  if (dWeight) {
    const vectors = filters >= 64 ? Infinity : 2;
    const kernel = kernelFor("convolution weight gradient", dtype, `${stride} ${vectors}`, (k) =>
      buildWeightGradient(k, stride, vectors),
    );
    const allTiles = x.shape[0] * plan.tiles;
    const partTiles = Math.ceil(
      allTiles / Math.min(MOST_PARTS, Math.max(2, MOST_PARTIAL_ELEMENTS / sizeOf(weight.shape))),
    );
    const partials = temporary(dtype, [Math.ceil(allTiles / partTiles), groups, depth, filters]);
    const panels = packedSize(plan.tileRows * plan.tileColumns, filters, 4 * kernel.lanes, kernel.lanes);
    launch(kernel, partials.shape[0] * groups, work, plan, {
      dy,
      x: paddedView(x, convolution, 0),
      partials,
      allTiles,
      partTiles,
      panels,
    });
    const total = temporary(dtype, [1, groups, depth, filters]);
    reduceKernel({ kind: "sum", axes: [0] }, [partials], total);
    copyKernel(permuteView(total, [0, 1, 3, 2]), {
      ...wholeView(dWeight.storage, [1, groups, filters, depth]),
      offset: dWeight.offset,
    });
  }
  if (dBias) {
    reduceKernel({ kind: "sum", axes: [0, 2, 3] }, [dy], relayout(dBias, [1, dBias.shape[0], 1, 1], [0, 1, 0, 0]));
  }
}
