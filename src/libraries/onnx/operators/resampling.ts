import { isInexact } from "../../../core/dtype.js";
import { checkShape, range } from "../../../core/shape.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { cast } from "../../../primitives/map.js";
import * as nn from "../../nn/index.js";
import { cubicWeight, linearWeight, picked, resampled, type Tap } from "../../nn/resampling.js";
import { type NodeCall, type Operators, reading, widened } from "../operator.js";
import { axesFrom } from "./shapes.js";

/** How one axis is resized. `exactSize` is the length times the scale, of which `size` is the whole part. */
interface Resizing {
  readonly length: number;
  readonly size: number;
  readonly exactSize: number;
  /** The region to crop, as fractions of the axis. */
  readonly start: number;
  readonly end: number;
}

const halfPixel = (i: number, { length, exactSize }: Resizing): number => ((i + 0.5) * length) / exactSize - 0.5;

/** Where in the input each place of the output lies. */
const COORDINATES: Readonly<Record<string, (i: number, axis: Resizing) => number>> = {
  half_pixel: halfPixel,
  half_pixel_symmetric: (i, axis) => (axis.length / 2) * (1 - axis.size / axis.exactSize) + halfPixel(i, axis),
  pytorch_half_pixel: (i, axis) => (axis.size > 1 ? halfPixel(i, axis) : 0),
  tf_half_pixel_for_nn: (i, axis) => halfPixel(i, axis) + 0.5,
  align_corners: (i, { length, size }) => (size > 1 ? (i * (length - 1)) / (size - 1) : 0),
  asymmetric: (i, { length, exactSize }) => (i * length) / exactSize,
  tf_crop_and_resize: (i, { length, size, start, end }) =>
    (start + (end - start) * (size > 1 ? i / (size - 1) : 0.5)) * (length - 1),
};

const ROUNDINGS: Readonly<Record<string, (place: number) => number>> = {
  round_prefer_floor: (place) => Math.ceil(place - 0.5),
  round_prefer_ceil: (place) => Math.floor(place + 0.5),
  floor: Math.floor,
  ceil: Math.ceil,
};

const clamped = (index: number, length: number): number => Math.min(Math.max(index, 0), length - 1);

function tapsAround(node: NodeCall, { length, exactSize }: Resizing): (place: number) => Tap[] {
  const slope = node.number("cubic_coeff_a", -0.75);
  const [radius, weigh] = node.choice<[number, (distance: number) => number]>("mode", {
    linear: [1, linearWeight],
    cubic: [2, (distance) => cubicWeight(distance, slope)],
  });
  const stretch = node.flag("antialias") ? Math.max(length / exactSize, 1) : 1;
  const skipsOutside = node.flag("exclude_outside");
  return (place) => {
    const first = Math.floor(place - radius * stretch) + 1;
    const taps = range(Math.ceil(2 * radius * stretch))
      .map((i): Tap => [first + i, weigh((first + i - place) / stretch)])
      .filter(([index, weight]) => weight !== 0 && !(skipsOutside && index !== clamped(index, length)));
    const total = taps.reduce((sum, [, weight]) => sum + weight, 0);
    return taps.length > 0 ? taps.map(([index, weight]) => [clamped(index, length), weight / total]) : [[0, 0]];
  };
}

function resizedAlong(node: NodeCall, x: Tensor, axis: number, resizing: Resizing): Tensor {
  const { length, size } = resizing;
  const isOld = node.opset < 11;
  const locate = node.choice("coordinate_transformation_mode", COORDINATES, isOld ? "asymmetric" : "half_pixel");
  const places = range(size).map((i) => locate(i, resizing));
  if (size === length && places.every((place, i) => place === i)) return x;
  const round = node.choice("nearest_mode", ROUNDINGS, isOld ? "floor" : "round_prefer_floor");
  const nearest = (): number[] => places.map((place) => clamped(round(place), length));
  const isNearest = node.text("mode", "nearest") === "nearest" || size === 0;
  const y = isNearest ? picked(x, axis, nearest()) : resampled(x, axis, places.map(tapsAround(node, resizing)));
  if (locate !== COORDINATES.tf_crop_and_resize) return y;
  const shape = x.shape.map((_, i) => (i === axis ? size : 1));
  const isOutside = pb.tensor(
    places.map((place) => place < 0 || place > length - 1),
    { shape, device: x.device },
  );
  return pb.where(isOutside, node.number("extrapolation_value", 0), y);
}

/** The whole and the exact size of each resized axis. */
function sizesFor(node: NodeCall, lengths: readonly number[]): (readonly [number, number])[] {
  const sizes = node.numbers(3) ?? [];
  const scales =
    sizes.length > 0
      ? sizes.map((size, i) => size / lengths[i])
      : node.requiredNumbers(node.opset < 11 ? 1 : 2, "scales");
  if (scales.length !== lengths.length)
    throw node.fail`expected ${lengths.length} scales or sizes, got ${scales.length}`;
  if (sizes.length === 0)
    return lengths.map((length, i) => [Math.floor(Math.fround(length * scales[i])), length * scales[i]]);
  const choose = node.choice(
    "keep_aspect_ratio_policy",
    { stretch: null, not_larger: Math.min, not_smaller: Math.max },
    "stretch",
  );
  const scale = choose?.(...scales);
  return lengths.map((length, i) =>
    scale === undefined ? [sizes[i], sizes[i]] : [Math.round(length * scale), length * scale],
  );
}

const resize = reading([1, 2, 3], (node, x) => {
  const axes = axesFrom(node, x, node.list("axes"));
  const lengths = axes.map((axis) => x.shape[axis]);
  const sizes = sizesFor(node, lengths);
  const resultShape = axes.reduce((shape, axis, i) => shape.with(axis, sizes[i][0]), x.shape);
  checkShape(node.operator, resultShape);
  const region = node.opset < 11 ? [] : (node.numbers(1) ?? []);
  const rounds = !isInexact(x.dtype) && node.text("mode", "nearest") !== "nearest";
  const y = sizes.reduce(
    (z, [size, exactSize], i) => {
      const [start, end] = [region[i] ?? 0, region[axes.length + i] ?? 1];
      return resizedAlong(node, z, axes[i], { length: lengths[i], size, exactSize, start, end });
    },
    rounds ? cast(x, "float32") : widened(x),
  );
  return cast(rounds ? pb.round(y) : y, x.dtype);
});

const SAMPLING = {
  linear: "bilinear",
  bilinear: "bilinear",
  cubic: "bicubic",
  bicubic: "bicubic",
  nearest: "nearest",
} as const;

function affineGrid(node: NodeCall, theta: Tensor): Tensor {
  const lengths = node.requiredNumbers(1).slice(2);
  const options = { dtype: theta.dtype, device: theta.device };
  const along = lengths.map((length) => {
    const edge = node.flag("align_corners") ? 1 : 1 - 1 / length;
    return pb.linspace(-edge, edge, length, options);
  });
  const points = pb.stack([...pb.meshgrid(along, { indexing: "ij" }).toReversed(), pb.ones(lengths, options)], -1);
  return points
    .reshape(-1, lengths.length + 1)
    .matmul(theta.swapaxes(1, 2))
    .reshape([-1, ...lengths, lengths.length]);
}

/** Operators that sample between the entries of images. */
export const RESAMPLING: Operators = {
  Resize: resize,
  Upsample: resize,
  GridSample: (node, x, grid) =>
    nn.gridSample(x, grid, {
      mode: node.choice("mode", SAMPLING, "linear"),
      paddingMode: node.text("padding_mode", "zeros") as nn.GridSampleOptions["paddingMode"],
      alignCorners: node.flag("align_corners"),
    }),
  AffineGrid: reading([1], affineGrid),
};
