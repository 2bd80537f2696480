// Convolution of images with their channels last. What a row of the window sees is one run in memory, so nothing is
// gathered: a tile multiplies the runs of some places by some panels of filters.
import { range, roundUp, sizeOf } from "../../../core/shape.js";
import type { View } from "../../../core/view.js";
import { kernelFor } from "../../../engines/kernel-cache.js";
import { launch } from "../../../engines/launch.js";
import { currentThreads } from "../../../engines/select.js";
import type { KernelBuilder } from "../../../language/builder.js";
import type { Int } from "../../../language/values.js";
import { placesOf, type Window } from "../window.js";
import { channelsLast, positionOf } from "./layout.js";
import { PANEL, type Pace, PanelProduct, type PanelTile, paceFor, panelsFrom, panelTile } from "./panels.js";
import type { PixelResults } from "./results.js";

/** The most places of a block, and the most elements that they should cover of the input. */
const [MOST_PLACES, MOST_ELEMENTS] = [256, 65_536];
/** A weight of up to this many elements stays in the cache, and is not fetched ahead. */
const SMALL_WEIGHT = 4096;

interface Variant extends PanelTile, Pace {
  /** Whether place i of the output sees only pixel i. */
  readonly isPointwise: boolean;
  /** Whether the filters end inside a tile. */
  readonly isRagged: boolean;
}

/** Emits what finds the corner of the window, for the places from `first` up to `end` and a tile's overhang. */
function cornersOf(k: KernelBuilder, { isPointwise, height }: Variant, first: Int, end: Int): (place: Int) => Int {
  if (isPointwise) return (place) => place.min(end.sub(1)).mul(k.int("channels"));
  const corners = k.local("corners", "int32").at(first.mul(-1));
  k.for(first, end.add(height), 1, (place) => {
    const position = positionOf(place.min(end.sub(1)), k.int("outHeight"), k.int("outWidth"));
    corners.at(place).storeInt(position.map((i, axis) => i.mul(k.int("moves", axis))).reduce((a, b) => a.add(b)));
  });
  return (place) => corners.at(place).loadInt();
}

/** A block is one tile's width of filters, at a stretch of places. */
function buildDense(k: KernelBuilder, variant: Variant, results: PixelResults): void {
  const { height, panels, isPointwise, isRagged } = variant;
  const width = panels * PANEL;
  const stretch = k.block().div(k.int("stretchPeriod")).mod(k.int("stretches"));
  const filter = k.block().div(k.int("filterPeriod")).mod(k.int("filterParts")).mul(width);
  const first = stretch.mul(k.int("stretchPlaces"));
  const end = first.add(k.int("stretchPlaces")).min(k.int("places"));
  const cornerOf = cornersOf(k, variant, first, end);
  const filters = panelsFrom(k, filter, panels);
  const ahead = filters[0].at(k.int("filterSize").mul(width)).variable();
  k.for(first, end, height, (place) => {
    const product = new PanelProduct(k, height, filters, variant, ahead);
    const addRun = (offset: Int | number): void => {
      const start = k.input("x").at(offset);
      const rows = range(height).map((i) => start.at(cornerOf(place.add(i))).variable());
      product.add(rows, k.int("runLength"));
    };
    if (isPointwise) addRun(0);
    else {
      k.for(0, k.int("runEnds", 0), k.int("runGaps", 0), (down) =>
        k.for(down, down.add(k.int("runEnds", 1)), k.int("runGaps", 1), addRun),
      );
    }
    const sums = k.local("sums").variable();
    product.store(sums);
    const writerAt = results.writer(k, filter);
    k.for(place, place.add(height).min(end), 1, (own) => {
      const write = writerAt(own);
      for (let j = 0; j < width; j += k.lanes) {
        const count = isRagged ? k.int("filters").sub(filter).sub(j).max(0).min(k.lanes) : undefined;
        write(sums.at(j).load(), j, count);
      }
      sums.advance(width);
    });
  });
}

/** Convolves with packed filters, of one group. */
export function convolveDensely(window: Window, given: View, packed: View, results: PixelResults): void {
  const filters = results.channels;
  const { size, stride, dilation } = window;
  const x = channelsLast(given, window.before, window.after);
  const [batch, channels, height, width] = x.shape;
  const [outHeight, outWidth] = placesOf(given.shape, window);
  const [places, filterSize, pitch] = [batch * outHeight * outWidth, sizeOf(size) * channels, width * channels];
  const tile = panelTile(places, filters, filterSize);
  const filterParts = Math.ceil(filters / (tile.panels * PANEL));
  const threads = currentThreads();
  const fewest = Math.ceil(places / Math.min(MOST_PLACES, MOST_ELEMENTS / channels));
  const sharesEvenly = (fewest * filterParts) % threads === 0 || fewest * filterParts >= 16 * threads;
  const stretchPlaces = roundUp(places / (sharesEvenly ? fewest : roundUp(fewest, threads)), tile.height);
  const stretches = Math.ceil(places / stretchPlaces);
  // Each thread takes a run of blocks, and so its own part of whichever is larger: the weight or the images.
  const isByFilter = sizeOf(packed.shape) > sizeOf(x.shape) + places * filters;
  const runTaps = dilation[1] === 1 ? size[1] : 1;
  const pace = paceFor(tile, runTaps * channels, stretchPlaces / tile.height);
  const variant: Variant = {
    ...tile,
    ...pace,
    fetches: sizeOf(packed.shape) > SMALL_WEIGHT ? pace.fetches : 0,
    isPointwise: sizeOf([...size, ...stride]) === 1,
    isRagged: filters % (tile.panels * PANEL) !== 0,
  };
  const kernel = kernelFor("channels-last convolution", "float32", `${Object.values(variant)} ${results.key}`, (k) =>
    buildDense(k, variant, results),
  );
  const runGaps = [dilation[0] * pitch, dilation[1] * runTaps * channels];
  launch(kernel, stretches * filterParts, (places + 8) * filters * (filterSize + 8), results.args, {
    x,
    packed,
    channels,
    filters,
    filterSize,
    outHeight,
    outWidth,
    places,
    stretchPlaces,
    stretches,
    filterParts,
    stretchPeriod: isByFilter ? 1 : filterParts,
    filterPeriod: isByFilter ? stretches : 1,
    moves: [height * pitch, stride[0] * pitch, stride[1] * channels],
    runLength: runTaps * channels,
    runGaps,
    runEnds: [size[0] * runGaps[0], (size[1] / runTaps) * runGaps[1]],
    corners: stretchPlaces + tile.height,
    sums: tile.height * tile.panels * PANEL,
  });
}
