// Windows that keep each channel to itself, over images with their channels last: depthwise convolution and pooling.
// A tile is some places side by side, so that a pixel which is loaded serves every window that sees it.
import { range, sizeOf } from "../../../core/shape.js";
import type { View } from "../../../core/view.js";
import { kernelFor } from "../../../engines/kernel-cache.js";
import { launch } from "../../../engines/launch.js";
import { currentEngine } from "../../../engines/select.js";
import type { KernelBuilder } from "../../../language/builder.js";
import type { Vector } from "../../../language/values.js";
import { evenPieces } from "../../matmul/blocking.js";
import type { Pooling } from "../pooling.js";
import { insideOf } from "../rows.js";
import { spanOf, type Window, windowArguments } from "../window.js";
import { channelsLast } from "./layout.js";
import { PANEL } from "./panels.js";
import type { PixelResults } from "./results.js";

const [MOST_PLACES, MOST_TAPS_ACROSS, MOST_STRIDE, MOST_SPAN] = [8, 13, 4, 64];

/** What a window starts from, and how it takes in a pixel. */
const KINDS: Record<Pooling["kind"] | "weighted", [number, (total: Vector, pixel: Vector, factor: Vector) => Vector]> =
  {
    weighted: [0, (total, pixel, factor) => pixel.mulAdd(factor, total)],
    sum: [0, (total, pixel) => total.add(pixel)],
    max: [-Infinity, (best, pixel) => pixel.isNaN().select(pixel, pixel.max(best))],
  };

/** Whether the kernel, which spells out a row of the window, suits it. */
export const suitsChannelwise = (window: Window): boolean =>
  window.size[1] <= MOST_TAPS_ACROSS && window.stride[1] <= MOST_STRIDE && spanOf(window)[1] <= MOST_SPAN;

interface Variant {
  readonly kind: keyof typeof KINDS;
  readonly places: number;
  /** Whether the channels end inside a vector. */
  readonly isRagged: boolean;
}

/** A block is one row of the output. Its last tile overlaps the one before, and so is whole. */
function buildChannelwise(k: KernelBuilder, window: Window, variant: Variant, results: PixelResults): void {
  const { kind, places, isRagged } = variant;
  const [taps, stride, dilation, before, after] = (["size", "stride", "dilation", "before", "after"] as const).map(
    (name) => window[name][1],
  );
  const [neutral, take] = KINDS[kind];
  const span = (places - 1) * stride + spanOf(window)[1];
  const image = k.block().div(k.int("outHeight"));
  const top = k.block().mod(k.int("outHeight")).mul(k.int("stride", 0)).sub(k.int("before", 0));
  const [firstRow, endRow] = insideOf(top, k.int("dilation", 0), k.int("size", 0), k.int("height"));
  const line = image
    .mul(k.int("height"))
    .add(top)
    .add(firstRow.mul(k.int("dilation", 0)));
  k.for(0, k.int("outWidth"), places, (nominal) => {
    const column = nominal.min(k.int("outWidth").sub(places));
    const left = column.mul(stride).sub(before);
    const [firstInside, endInside] = [left.mul(-1), k.int("width").sub(left)];
    const channels = k.int("channels");
    const corner = k.input("x").at(line.mul(k.int("width")).add(left).mul(channels));
    const place = k.block().mul(k.int("outWidth")).add(column);
    k.for(0, channels, k.lanes, (channel) => {
      const count = isRagged ? channels.sub(channel).min(k.lanes) : undefined;
      const totals = range(places).map(() => k.constant(neutral).variable());
      const pixels = corner.at(channel).variable();
      const panel = channel
        .and(-PANEL)
        .mul(k.int("filterSize"))
        .add(channel.and(PANEL - 1));
      const filter =
        kind === "weighted"
          ? k
              .input("packed")
              .at(panel.add(firstRow.mul(taps * PANEL)))
              .variable()
          : null;
      k.for(firstRow, endRow, 1, () => {
        const factors = filter ? range(taps).map((tap) => filter.at(tap * PANEL).load()) : [];
        const from = pixels.variable();
        for (let across = 0; across < span; across++) {
          const takeIn = (): void => {
            const pixel = from.load(count);
            for (const [i, total] of totals.entries()) {
              const tap = (across - i * stride) / dilation;
              if (Number.isInteger(tap) && tap >= 0 && tap < taps) total.set(take(total, pixel, factors[tap]));
            }
          };
          const unlessAfter = across < span - after ? takeIn : () => k.if(endInside.greater(across), takeIn);
          if (across < before) k.if(firstInside.lessEqual(across), unlessAfter);
          else unlessAfter();
          from.advance(channels);
        }
        pixels.advance(k.int("rowGap"));
        filter?.advance(taps * PANEL);
      });
      const writerAt = results.writer(k, channel);
      for (const [i, total] of totals.entries()) writerAt(place.add(i))(total, 0, count);
    });
  });
}

/** Pools, or convolves each channel with its own packed filter. */
export function slideChannelwise(window: Window, given: View, by: View | Pooling["kind"], results: PixelResults): void {
  const x = channelsLast(given);
  const [batch, channels] = x.shape;
  const sizes = windowArguments(x.shape, window);
  const { size, stride, dilation, before, after } = window;
  const room = Math.max(1, Math.min(MOST_PLACES, currentEngine().target.registers - size[1] - 4));
  const variant: Variant = {
    kind: typeof by === "string" ? by : "weighted",
    places: evenPieces(sizes.outWidth, room),
    isRagged: channels % PANEL !== 0,
  };
  const across = [size, stride, dilation, before, after].map((pair) => pair[1]);
  const kernel = kernelFor("channelwise window", "float32", `${Object.values(variant)} ${across} ${results.key}`, (k) =>
    buildChannelwise(k, window, variant, results),
  );
  const blocks = batch * sizes.outHeight;
  launch(kernel, blocks, blocks * sizes.outWidth * channels * (sizeOf(size) + 16), sizes, results.args, {
    x,
    packed: typeof by === "string" ? null : by,
    channels,
    filterSize: sizeOf(size),
    rowGap: dilation[0] * sizes.width * channels,
  });
}
