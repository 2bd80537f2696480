// Winograd's convolution for images with their channels last. Its transforms then need no shuffles, and the filters
// are transformed when they are packed.
import { range, roundUp, sizeOf } from "../../../core/shape.js";
import type { View } from "../../../core/view.js";
import { kernelFor } from "../../../engines/kernel-cache.js";
import { launch, temporary } from "../../../engines/launch.js";
import { currentThreads } from "../../../engines/select.js";
import type { KernelBuilder } from "../../../language/builder.js";
import type { Int, Pointer, Vector } from "../../../language/values.js";
import { evenPieces } from "../../matmul/blocking.js";
import { placesOf, type Window } from "../window.js";
import { bothWays, COMPONENTS, ofPixels, ofProducts, ofTaps } from "../winograd-transforms.js";
import { channelsLast, positionOf } from "./layout.js";
import {
  PANEL,
  type Pace,
  PanelProduct,
  type PanelTile,
  paceFor,
  packedShape,
  packFilters,
  panelsFrom,
  panelTile,
} from "./panels.js";
import type { PixelResults } from "./results.js";

/** The most squares of a block. Fewer stay in a nearer cache, which pays while the whole weight is in the next one. */
const [MOST_SQUARES, FEW_SQUARES, SMALL_WEIGHT] = [64, 24, 131_072];

/** Gives, call by call, the places that are `step` apart from `start` on, in one register. */
function stepper(start: Pointer, step: Int): () => Pointer {
  const place = start.at(step.mul(-1)).variable();
  return () => {
    place.advance(step);
    return place;
  };
}

/** Packs a weight of 3 × 3 taps as one of 4 × 4 components. */
export function packComponents(weight: View, packed: View): void {
  const taps = temporary(weight.dtype, packedShape(weight.shape));
  packFilters(weight, taps);
  const kernel = kernelFor("channels-last Winograd filters", "float32", "", (k) => {
    const step = k.int("step");
    const panel = k.block().mul(step);
    k.for(0, step, k.lanes, (i) => {
      const from = stepper(k.input("taps").at(panel.mul(9).add(i)), step);
      const to = stepper(k.output("packed").at(panel.mul(COMPONENTS).add(i)), step);
      for (const component of bothWays(ofTaps, 3, () => from().load())) to().store(component);
    });
  });
  launch(kernel, packed.shape[0], 8 * sizeOf(packed.shape), { taps, packed, step: weight.shape[1] * PANEL });
}

const positionOfSquare = (k: KernelBuilder, square: Int): Int[] =>
  positionOf(square, k.int("squaresDown"), k.int("squaresAcross"));

/** Fills the local "pixels", [16, squares, channels]. */
function transformPixels(k: KernelBuilder, first: Int, count: Int): void {
  k.for(0, count, 1, (i) => {
    const corner = positionOfSquare(k, first.add(i)).reduce(
      (pointer, index, axis) => pointer.at(index.mul(k.int("moves", axis))),
      k.input("x"),
    );
    const row = k.local("pixels").at(i.mul(k.int("rowStep")));
    k.eachVector(k.int("channels"), (channel, used) => {
      const lines = stepper(corner.at(channel), k.int("pitch"));
      const pixels = range(4).flatMap(() => {
        const next = stepper(lines(), k.int("channels"));
        return range(4).map(() => next().load(used));
      });
      const to = stepper(row.at(channel), k.int("pixelStep"));
      for (const component of bothWays(ofPixels, 4, (j) => pixels[j])) to().store(component);
    });
  });
}

/** Fills the local "products", [16, squares, filters of a tile]. */
function multiplyComponents(k: KernelBuilder, variant: PanelTile & Pace, filter: Int, count: Int): void {
  const { height, panels } = variant;
  const filters = panelsFrom(k, filter, panels);
  const ahead = filters[0].at(k.int("filterSize").mul(panels * PANEL)).variable();
  k.for(0, COMPONENTS, 1, (component) => {
    const own = filters.map((panel) => panel.at(component.mul(k.int("channels")).mul(PANEL)));
    const pixels = k.local("pixels").at(component.mul(k.int("pixelStep")));
    const products = k.local("products").at(component.mul(k.int("productStep")));
    k.for(0, count, height, (square) => {
      const product = new PanelProduct(k, height, own, variant, ahead);
      const rowOf = (i: number): Pointer => pixels.at(square.add(i).min(count.sub(1)).mul(k.int("rowStep")));
      product.add(
        range(height).map((i) => rowOf(i).variable()),
        k.int("channels"),
      );
      product.store(products.at(square.mul(panels * PANEL)));
    });
  });
}

/** Writes the outputs that the local "products" stand for. */
function writeOutputs(
  k: KernelBuilder,
  results: PixelResults,
  width: number,
  filter: Int,
  first: Int,
  count: Int,
): void {
  k.for(0, count, 1, (i) => {
    const [image, row, column] = positionOfSquare(k, first.add(i));
    const [top, left] = [row.mul(2), column.mul(2)];
    const corner = image.mul(k.int("outHeight")).add(top).mul(k.int("outWidth")).add(left);
    // Where a square hangs over the edge, its first row or column is written over the second.
    const down = k.int("outHeight").sub(top).sub(1).min(1).mul(k.int("outWidth"));
    const across = k.int("outWidth").sub(left).sub(1).min(1);
    const places = [corner, corner.add(across), corner.add(down), corner.add(down).add(across)];
    k.eachVector(k.int("filters").sub(filter).min(width), (j, used) => {
      const from = stepper(k.local("products").at(i.mul(width).add(j)), k.int("productStep"));
      const sums: Vector[] = bothWays(ofProducts, 4, () => from().load());
      const writerAt = results.writer(k, filter.add(j));
      for (const n of [3, 2, 1, 0]) writerAt(places[n])(sums[n], 0, used);
    });
  });
}

/** A block is some filters at a stretch of squares, which are counted over the whole batch. */
function buildWinograd(k: KernelBuilder, variant: PanelTile & Pace, results: PixelResults): void {
  const width = variant.panels * PANEL;
  const first = k.block().mod(k.int("stretches")).mul(k.int("stretchSquares"));
  const count = k.int("squares").sub(first).min(k.int("stretchSquares"));
  const start = k.block().div(k.int("stretches")).mul(k.int("blockFilters"));
  transformPixels(k, first, count);
  k.for(start, start.add(k.int("blockFilters")).min(k.int("filters")), width, (filter) => {
    multiplyComponents(k, variant, filter, count);
    writeOutputs(k, results, width, filter, first, count);
  });
}

/** Convolves with the filters that `packComponents` made. */
export function convolveSquares(window: Window, given: View, packed: View, results: PixelResults): void {
  const filters = results.channels;
  const lengths = placesOf(given.shape, window);
  const [squaresDown, squaresAcross] = lengths.map((length) => Math.ceil(length / 2));
  const after = window.after.map((width, i) => width + (lengths[i] % 2));
  const x = channelsLast(given, window.before, after);
  const [batch, channels, height, width] = x.shape;
  const [squares, pitch, threads] = [batch * squaresDown * squaresAcross, width * channels, currentThreads()];
  const isSmall = sizeOf(packed.shape) <= SMALL_WEIGHT;
  const fewest = Math.ceil(squares / (isSmall ? FEW_SQUARES : MOST_SQUARES));
  const evenSquares = squares / (fewest > 1 ? roundUp(fewest, threads) : 1);
  const tile = panelTile(fewest > 4 * threads ? squares : evenSquares, filters, COMPONENTS * channels);
  const stretchSquares = roundUp(evenSquares, tile.height);
  const stretches = Math.ceil(squares / stretchSquares);
  const blockFilters = evenPieces(filters, filters / Math.ceil(threads / stretches), tile.panels * PANEL);
  const pace = paceFor(tile, channels, stretchSquares / tile.height);
  const variant = { ...tile, ...pace, fetches: isSmall ? 0 : pace.fetches };
  const kernel = kernelFor("channels-last Winograd", "float32", `${Object.values(variant)} ${results.key}`, (k) =>
    buildWinograd(k, variant, results),
  );
  // The spare lines keep the components in different sets of the cache.
  const rowStep = roundUp(channels, PANEL);
  const [pixelStep, productStep] = [rowStep, tile.panels * PANEL].map((step) => stretchSquares * step + PANEL);
  launch(kernel, stretches * Math.ceil(filters / blockFilters), squares * sizeOf(packed.shape), results.args, {
    x,
    packed,
    channels,
    filters,
    filterSize: COMPONENTS * channels,
    outHeight: lengths[0],
    outWidth: lengths[1],
    squares,
    squaresDown,
    squaresAcross,
    stretches,
    stretchSquares,
    blockFilters,
    pitch,
    moves: [height * pitch, 2 * pitch, 2 * channels],
    rowStep,
    pixelStep,
    productStep,
    pixels: COMPONENTS * pixelStep,
    products: COMPONENTS * productStep,
  });
}
