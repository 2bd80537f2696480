// Convolution and its gradients as tiled products, whose factors are read straight from the images.

import { sizeOf } from "../../core/shape.js";
import { broadcastView, type View } from "../../core/view.js";
import type { Call } from "../../dispatch/primitive.js";
import { distribute } from "../../dispatch/primitive.js";
import { copying } from "../../formulas/mapping.js";
import type { Convolution } from "../../kernels/windows/window.js";
import type { BackwardParams, FusedOps } from "../../primitives/catalog.js";
import type { Gpu } from "../gpu.js";
import { Shader } from "../shader.js";
import { emitFormula } from "./map.js";
import { multiply } from "./matmul.js";
import { reduce } from "./reduce.js";

/**
 * The weight's gradient is summed in up to this many parts of the batch, which gives a small weight enough workgroups.
 */
const MOST_PARTS = 32;

/** The pieces of code that all three products are made of. Each item is one group of one image, or of one part. */
class Geometry {
  readonly shader = new Shader();
  readonly filters: number;
  readonly channels: number;

  constructor(
    private readonly convolution: Convolution,
    private readonly weight: View,
  ) {
    this.filters = weight.shape[0] / convolution.groups;
    this.channels = weight.shape[1];
  }

  /** The channel that number `index` of `count` in the item's group has among all. */
  inGroup(index: string, count: number): string {
    return `(item % ${this.shader.int(this.convolution.groups)} * ${this.shader.int(count)} + ${index})`;
  }

  get image(): string {
    return `(item / ${this.shader.int(this.convolution.groups)})`;
  }

  /** Defines `name0`, `name1` and so on as the indices of a position in a shape. */
  split(position: string, shape: readonly number[], name: string): string {
    return this.shader.unravel(position, shape, name)[1];
  }

  /** The weight for a filter and a channel of the group, at the tap in `tap1` and `tap2`. */
  weightAt(filter: string, channel: string): string {
    return this.shader.at(this.weight, [this.inGroup(filter, this.filters), channel, "tap1", "tap2"]);
  }

  /** What the channel and tap in `tap0` to `tap2` see of an image at a place of the output. */
  pixel(x: View, image: string, place: readonly string[]): string {
    const { stride, dilation, before } = this.convolution;
    const { shader } = this;
    const along = (i: number): string =>
      `(${place[i]} * ${shader.int(stride[i])} + tap${i + 1} * ${shader.int(dilation[i])} - ${shader.int(before[i])})`;
    const isInside = (i: number): string => `${along(i)} >= 0 && ${along(i)} < ${shader.int(x.shape[2 + i])}`;
    const value = shader.at(x, [image, this.inGroup("tap0", this.channels), along(0), along(1)]);
    return `select(0.0, ${value}, ${isInside(0)} && ${isInside(1)})`;
  }
}

/** The forward kernel. */
export function convolution(gpu: Gpu, { inputs, outputs, params }: Call<FusedOps["convolution"]>): void {
  const [x, weight, ...extras] = inputs;
  const bias = params.hasBias ? extras.shift() : undefined;
  const [y] = outputs;
  const g = new Geometry(params, weight);
  const { shader } = g;
  const taps = weight.shape.slice(1);
  const places = y.shape.slice(2);
  const filter = g.inGroup("row", g.filters);
  const place = [g.image, filter, "place0", "place1"];
  const sum = bias ? `(sum + ${shader.at(bias, [filter])})` : "sum";
  const [statements, results] = emitFormula(shader, params.epilogue ?? copying(x.dtype), (i) =>
    i === 0 ? sum : shader.at(broadcastView(extras[i - 1], y.shape), place),
  );
  multiply(gpu, shader, {
    type: "f32",
    items: x.shape[0] * params.groups,
    rows: g.filters,
    depth: sizeOf(taps),
    columns: sizeOf(places),
    left: `${g.split("p", taps, "tap")} return ${g.weightAt("row", "tap0")};`,
    right: `${g.split("p", taps, "tap")} ${g.split("column", places, "place")} return ${g.pixel(x, g.image, ["place0", "place1"])};`,
    finish: [
      g.split("column", places, "place"),
      statements,
      ...results.map((result, i) => shader.set(outputs[i], place, result)),
    ].join("\n  "),
  });
}

function inputGradient(gpu: Gpu, params: Convolution, dy: View, weight: View, dx: View): void {
  const g = new Geometry(params, weight);
  const { shader } = g;
  const taps = [g.filters, ...params.size];
  const pixels = dx.shape.slice(2);
  const pairOf = (values: readonly number[]): string => `vec2(${values.map((value) => shader.int(value))})`;
  multiply(gpu, shader, {
    type: "f32",
    items: dx.shape[0] * params.groups,
    rows: g.channels,
    depth: sizeOf(taps),
    columns: sizeOf(pixels),
    left: `${g.split("p", taps, "tap")} return ${g.weightAt("tap0", "row")};`,
    right: `${g.split("p", taps, "tap")} ${g.split("column", pixels, "pixel")}
      let corner = vec2(pixel0, pixel1) + ${pairOf(params.before)} - vec2(tap1, tap2) * ${pairOf(params.dilation)};
      let place = corner / ${pairOf(params.stride)};
      if (any(corner < vec2(0)) || any(place * ${pairOf(params.stride)} != corner) || any(place >= ${pairOf(dy.shape.slice(2))})) { return 0; }
      return ${shader.at(dy, [g.image, g.inGroup("tap0", g.filters), "place.x", "place.y"])};`,
    finish: `${g.split("column", pixels, "pixel")} ${shader.set(dx, [g.image, g.inGroup("row", g.channels), "pixel0", "pixel1"], "sum")}`,
  });
}

function weightGradient(gpu: Gpu, params: Convolution, dy: View, x: View, dWeight: View): void {
  const g = new Geometry(params, dWeight);
  const { shader } = g;
  const [batch] = x.shape;
  const taps = dWeight.shape.slice(1);
  const images = Math.ceil(batch / Math.min(MOST_PARTS, Math.ceil(2 ** 22 / sizeOf(dWeight.shape))));
  const places = [images, ...dy.shape.slice(2)];
  const parts = Math.ceil(batch / images);
  const locate = `${g.split("p", places, "place")} let image = ${g.image} * ${shader.int(images)} + place0; if (image >= ${shader.int(batch)}) { return 0; }`;
  gpu.withTemporary("float32", [parts, dWeight.shape[0], sizeOf(taps)], (partials) => {
    multiply(gpu, shader, {
      type: "f32",
      items: parts * params.groups,
      rows: g.filters,
      depth: sizeOf(places),
      columns: sizeOf(taps),
      left: `${locate} return ${shader.at(dy, ["image", g.inGroup("row", g.filters), "place1", "place2"])};`,
      right: `${locate} ${g.split("column", taps, "tap")} return ${g.pixel(x, "image", ["place1", "place2"])};`,
      finish: shader.set(partials, [g.image, g.inGroup("row", g.filters), "column"], "sum"),
    });
    reduce(gpu, { kind: "sum", axes: [0] }, [partials], dWeight);
  });
}

/** The backward kernel. */
export function convolutionGradient(
  gpu: Gpu,
  { inputs: [dy, x, weight], outputs, params: { params, wanted } }: Call<BackwardParams<Convolution>>,
): void {
  const [dx, dWeight, dBias] = distribute(wanted, outputs);
  if (dx) inputGradient(gpu, params, dy, weight, dx);
  if (dWeight) weightGradient(gpu, params, dy, x, dWeight);
  if (dBias) reduce(gpu, { kind: "sum", axes: [0, 2, 3] }, [dy], dBias);
}
