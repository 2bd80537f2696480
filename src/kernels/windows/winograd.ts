// Winograd's convolution for row-major images. Vectors run along the squares of a row.
import type { LaneType } from "../../core/dtype.js";
import { range, roundUp } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch, temporary } from "../../engines/launch.js";
import { currentEngine, currentThreads } from "../../engines/select.js";
import type { KernelBuilder } from "../../language/builder.js";
import { lanesOf } from "../../language/ir.js";
import type { Int, Vector } from "../../language/values.js";
import { evenPieces } from "../matmul/blocking.js";
import type { Results } from "./epilogue.js";
import { MOST_LANES } from "./patches.js";
import { filterTile, mostLeftOver, multiplyFilters } from "./product.js";
import { fillLocal, insideOf } from "./rows.js";
import { type Convolution, placesOf, windowArguments } from "./window.js";
import { bothWays, COMPONENTS, ofPixels, ofProducts, ofTaps } from "./winograd-transforms.js";

/** With fewer channels, filters or squares, the transforms take longer than the products save. */
const [LEAST_CHANNELS, MOST_CHANNELS, LEAST_SQUARES] = [16, 1024, 40];
/** How many filters are multiplied before their outputs are written, and how many channels are transformed at a time. */
const [FILTER_BATCH, CHANNEL_BATCH] = [32, 8];
const FILTER_BLOCK = 1024;

/** Whether this is the faster way for images and a weight of these shapes. */
export function suitsWinograd(
  convolution: Convolution,
  x: readonly number[],
  [filters, channels]: readonly number[],
): boolean {
  const { size, stride, dilation, groups } = convolution;
  const [height, width] = placesOf(x, convolution);
  return (
    `${size} ${stride} ${dilation} ${groups}` === "3,3 1,1 1,1 1" &&
    Math.min(filters, channels) >= LEAST_CHANNELS &&
    channels <= MOST_CHANNELS &&
    Math.min(height, width) >= 8 &&
    height * width >= 4 * LEAST_SQUARES
  );
}

/** From [filters × channels, 9] to [16, filters × channels]. */
function buildFilterTransform(k: KernelBuilder): void {
  const first = k.block().mul(FILTER_BLOCK);
  k.eachVector(k.int("pairs").sub(first).min(FILTER_BLOCK), (i, count) => {
    const from = k.input("weight").at(first.add(i).mul(9));
    const square = (tap: number): readonly Vector[] =>
      k.transpose(range(k.lanes).map((lane) => from.at(9 * lane + tap).load(9 - tap < k.lanes ? 9 - tap : undefined)));
    const taps = count
      ? range(9).map((tap) => from.at(tap).loadStrided(9, count))
      : range(Math.ceil(9 / k.lanes)).flatMap((j) => square(j * k.lanes));
    const to = k.output("transformed").at(first.add(i)).variable();
    for (const component of bothWays(ofTaps, 3, (tap) => taps[tap])) {
      to.store(component, count);
      to.advance(k.int("filterStep"));
    }
  });
}

/** In a kernel: consecutive squares of one image, counted in row-major order. */
class Squares {
  readonly count: Int;
  private readonly row: Int;
  private readonly column: Int;

  /** The last stretch takes all that is left. */
  constructor(
    private readonly k: KernelBuilder,
    stretch: Int,
  ) {
    const first = stretch.mul(k.int("stretchSquares"));
    this.count = k.int("squares").sub(first).variable();
    k.if(stretch.add(1).less(k.int("stretches")), () => this.count.set(k.int("stretchSquares")));
    this.row = first.div(k.int("squaresAcross"));
    this.column = first.mod(k.int("squaresAcross"));
  }

  /** Emits a loop over up to a vector of squares side by side: how many came before, their first place, their count. */
  eachPiece(body: (done: Int, row: Int, column: Int, count: Int) => void): void {
    const { k } = this;
    const [done, row, column] = [k.counter(0), this.row.variable(), this.column.variable()];
    k.while(done.less(this.count), () => {
      const count = k.int("squaresAcross").sub(column).min(this.count.sub(done)).min(k.lanes);
      body(done, row.mul(2), column.mul(2), count);
      done.set(done.add(count));
      column.set(column.add(count));
      k.if(column.equal(k.int("squaresAcross")), () => {
        column.set(0);
        row.set(row.add(1));
      });
    });
  }
}

/** The length of a local row under a piece, with room for the padding and for whole vectors. */
const LINE = 5 * MOST_LANES;

/** Fills the local "pixels", [16, channels, squares]: down the columns into local "lines", and then along those. */
function transformImage(k: KernelBuilder, squares: Squares, image: Int): void {
  squares.eachPiece((done, row, column, count) => {
    const [top, left] = [row.sub(k.int("before", 0)), column.sub(k.int("before", 1))];
    const length = count.mul(2).add(2);
    const [first, end] = insideOf(left, 1, length, k.int("width"));
    // A row of the padding is a row of no pixels.
    const counts = range(4).map((i) => {
      const [from, to] = insideOf(top.add(i), 1, k.counter(1), k.int("height"));
      return to.sub(from).mul(end.sub(first));
    });
    k.for(0, CHANNEL_BATCH * 4 * LINE, LINE, (start) => fillLocal(k, k.local("lines").at(start), 0, first));
    k.for(0, k.int("channels"), CHANNEL_BATCH, (channel) => {
      const batchEnd = k
        .int("channels")
        .sub(channel)
        .min(CHANNEL_BATCH)
        .mul(4 * LINE);
      const corner = image
        .mul(k.int("channels"))
        .add(channel)
        .mul(k.int("height"))
        .add(top)
        .mul(k.int("width"))
        .add(left)
        .add(first);
      k.for(0, length.sub(first), k.lanes, (j) => {
        const used = counts.map((all) => all.sub(j).max(0).min(k.lanes));
        const rows = range(4).map((i) =>
          k
            .input("x")
            .at(corner.add(j).add(k.int("width").mul(i)))
            .variable(),
        );
        const [lines, channelStep] = [k.local("lines").at(first.add(j)), k.int("height").mul(k.int("width"))];
        k.for(0, batchEnd, 4 * LINE, (start) => {
          const to = lines.at(start);
          for (const [i, values] of ofPixels(rows.map((from, n) => from.load(used[n]))).entries())
            to.at(i * LINE).store(values);
          for (const from of rows) from.advance(channelStep);
        });
      });
      const run = k
        .local("pixels")
        .at(channel.mul(k.int("runStep")).add(done))
        .variable();
      const step = k.int("pixelStep");
      k.for(0, batchEnd, 4 * LINE, (start) => {
        const [lines, to] = [k.local("lines").at(start), run.variable()];
        for (let i = 0; i < 4; i++) {
          const pixels = [0, 2].flatMap((j) =>
            lines
              .at(i * LINE + j)
              .load()
              .unzip(lines.at(i * LINE + j + k.lanes).load()),
          );
          for (const component of ofPixels(pixels)) {
            to.store(component);
            to.advance(step);
          }
        }
        run.advance(k.int("runStep"));
      });
    });
  });
}

/** Writes the outputs of one filter, whose products are in this row of the local "products". */
function writeOutputs(
  k: KernelBuilder,
  squares: Squares,
  index: Int,
  write: ReturnType<Results["writer"]>,
  bias: Vector,
): void {
  const run = k.local("products").at(index.mul(k.int("runStep")));
  squares.eachPiece((done, row, column, count) => {
    const [from, step] = [run.at(done).variable(), k.int("productStep")];
    const outputs = bothWays(ofProducts, 4, () => {
      const component = from.load();
      from.advance(step);
      return component;
    }).map((sums) => sums.add(bias));
    const length = count.mul(2).min(k.int("outWidth").sub(column));
    const writeRow = (i: number): void => {
      const place = row.add(i).mul(k.int("outWidth")).add(column);
      const [low, high] = outputs[2 * i].zip(outputs[2 * i + 1]);
      write(place, low, length.min(k.lanes));
      k.if(length.greater(k.lanes), () => write(place.add(k.lanes), high, length.sub(k.lanes)));
    };
    writeRow(0);
    k.if(row.add(1).less(k.int("outHeight")), () => writeRow(1));
  });
}

/** A block is some filters at a stretch of the squares of one image. */
function buildWinograd(k: KernelBuilder, hasBias: boolean, results: Results, hasLeftOver: boolean): void {
  const [part, rest] = [k.block().mod(k.int("filterParts")), k.block().div(k.int("filterParts"))];
  const image = rest.div(k.int("stretches"));
  const squares = new Squares(k, rest.mod(k.int("stretches")));
  transformImage(k, squares, image);
  const start = part.mul(k.int("blockFilters"));
  const end = start.add(k.int("blockFilters")).min(k.int("filters"));
  k.for(start, end, FILTER_BATCH, (first) => {
    const rows = end.sub(first).min(FILTER_BATCH);
    k.for(0, COMPONENTS, 1, (component) => {
      const [depth, rowStep] = [k.int("channels"), k.int("runStep")];
      const pixels = k.local("pixels").at(component.mul(k.int("pixelStep")));
      const filters = k.input("transformed").at(component.mul(k.int("filterStep")).add(first.mul(depth)));
      const product = {
        a: { start: filters, rowStep: depth, columnStep: 1 },
        b: { start: pixels, rowStep, padded: true },
        c: { start: k.local("products").at(component.mul(k.int("productStep"))), rowStep, columnStep: 1 },
        rows,
        columns: squares.count,
        depth,
      };
      multiplyFilters(k, product, hasLeftOver ? (i) => pixels.at(i.mul(rowStep)) : null);
    });
    k.for(0, rows, 1, (i) => {
      const bias = hasBias ? k.input("bias").at(first.add(i)).loadSplat() : k.constant(0);
      writeOutputs(k, squares, i, results.writer(k, image, first.add(i)), bias);
    });
  });
}

/** Convolves row-major operands. */
export function convolveByWinograd(
  convolution: Convolution,
  x: View,
  weight: View,
  bias: View | undefined,
  results: Results,
): void {
  const dtype = x.dtype as LaneType;
  const [filters, channels] = weight.shape;
  const pairs = filters * channels;
  // The spare vectors here and below keep the components in different sets of the cache.
  const filterStep = roundUp(pairs, MOST_LANES) + MOST_LANES;
  const transformed = temporary(dtype, [COMPONENTS, filterStep]);
  const transform = kernelFor("Winograd filters", dtype, "", buildFilterTransform);
  launch(transform, Math.ceil(pairs / FILTER_BLOCK), 100 * pairs, { weight, transformed, pairs, filterStep });

  const { target } = currentEngine();
  const lanes = lanesOf(target, dtype);
  const { heights, vectors } = filterTile(target);
  const sizes = windowArguments(x.shape, convolution);
  const squaresAcross = Math.ceil(sizes.outWidth / 2);
  const squares = squaresAcross * Math.ceil(sizes.outHeight / 2);
  const leftOver = squares % lanes <= mostLeftOver(lanes, channels) ? squares % lanes : 0;
  const stretchSquares = roundUp(LEAST_SQUARES, vectors * lanes);
  const stretches = Math.ceil((squares - leftOver) / stretchSquares);
  const blockFilters = evenPieces(
    filters,
    filters / Math.ceil(currentThreads() / (x.shape[0] * stretches)),
    heights[0],
  );
  const filterParts = Math.ceil(filters / blockFilters);
  const runStep = roundUp(stretchSquares + leftOver + lanes - 1, lanes);
  const [pixelStep, productStep] = [channels, FILTER_BATCH].map((rows) => rows * runStep + MOST_LANES);
  const kernel = kernelFor("Winograd convolution", dtype, `${!bias} ${results.key} ${!leftOver}`, (k) =>
    buildWinograd(k, Boolean(bias), results, leftOver > 0),
  );
  launch(kernel, x.shape[0] * stretches * filterParts, x.shape[0] * squares * pairs * COMPONENTS, sizes, results.args, {
    x,
    bias,
    transformed,
    filters,
    channels,
    squares,
    squaresAcross,
    stretches,
    stretchSquares,
    blockFilters,
    filterParts,
    filterStep,
    runStep,
    pixelStep,
    productStep,
    lines: CHANNEL_BATCH * 4 * LINE,
    pixels: COMPONENTS * pixelStep,
    products: COMPONENTS * productStep,
    leftOver: leftOver * channels + lanes,
  });
}
