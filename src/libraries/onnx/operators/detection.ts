// Operators of object detectors. What they do depends on the values of the boxes, so `compile` cannot trace them.
import { range } from "../../../core/shape.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { resampled, type Tap } from "../../nn/resampling.js";
import { type NodeCall, type Operators, reading, roundingOnce } from "../operator.js";

/** The two ends of a box along each of its axes. */
type Box = readonly (readonly [number, number])[];

function overlap(a: Box, b: Box): number {
  const area = (box: Box): number => box.reduce((product, [low, high]) => product * Math.max(high - low, 0), 1);
  const shared = area(a.map(([low, high], i) => [Math.max(low, b[i][0]), Math.min(high, b[i][1])]));
  return shared > 0 ? Math.fround(shared / (area(a) + area(b) - shared)) : 0;
}

function suppress(node: NodeCall, _: Tensor, { shape: [batch, classes, count] }: Tensor): Tensor {
  const [corners, scores] = [node.requiredNumbers(0), node.requiredNumbers(1)];
  const [most, mostOverlap, leastScore] = [node.scalar(2, 0), node.scalar(3, 0), node.scalar(4, -Infinity)];
  const isCentered = node.flag("center_point_box");
  const boxes = range(batch * count).map(
    (i): Box =>
      [0, 1].map((axis) => {
        const [a, b] = [corners[4 * i + axis], corners[4 * i + axis + 2]];
        return isCentered ? [a - b / 2, a + b / 2] : [Math.min(a, b), Math.max(a, b)];
      }),
  );
  const selected = range(batch * classes).flatMap((list) => {
    const image = Math.floor(list / classes);
    const scoreOf = (i: number): number => scores[list * count + i];
    const kept: number[] = [];
    for (const i of range(count)
      .filter((j) => scoreOf(j) > leastScore)
      .sort((a, b) => scoreOf(b) - scoreOf(a))) {
      if (kept.length >= most) break;
      if (kept.every((j) => overlap(boxes[image * count + i], boxes[image * count + j]) <= mostOverlap)) kept.push(i);
    }
    return kept.flatMap((i) => [image, list % classes, i]);
  });
  return pb.tensor(selected, {
    dtype: node.around.dtypeFor("int64"),
    shape: [selected.length / 3, 3],
    device: node.around.device,
  });
}

/** For each bin along one axis of a region, the taps of the mean of its samples. */
function binTaps(start: number, extent: number, bins: number, given: number, length: number): Tap[][] {
  const samples = Math.max(given > 0 ? given : Math.ceil(extent / bins), 1);
  return range(bins).map((bin) =>
    range(samples).flatMap((sample): Tap[] => {
      const place = start + ((bin + (sample + 0.5) / samples) * extent) / bins;
      if (!(place >= -1 && place <= length)) return [[0, 0]];
      const inside = Math.min(Math.max(place, 0), length - 1);
      const low = Math.floor(inside);
      return [
        [low, (1 - inside + low) / samples],
        [Math.min(low + 1, length - 1), (inside - low) / samples],
      ];
    }),
  );
}

function alignRegions(node: NodeCall, x: Tensor): Tensor {
  if (node.text("mode", "avg") !== "avg") throw node.fail`only the mode "avg" is supported`;
  const shift = node.choice(
    "coordinate_transformation_mode",
    { half_pixel: 0.5, output_half_pixel: 0 },
    node.opset < 16 ? "output_half_pixel" : "half_pixel",
  );
  const corners = node.requiredNumbers(1).map((corner) => corner * node.number("spatial_scale", 1) - shift);
  const bins = [node.number("output_height", 1), node.number("output_width", 1)];
  const regions = node.requiredNumbers(2).map((image, i) =>
    bins.reduce((y, count, axis) => {
      const [start, end] = [corners[4 * i + 1 - axis], corners[4 * i + 3 - axis]];
      const extent = shift ? end - start : Math.max(end - start, 1);
      return resampled(y, 1 + axis, binTaps(start, extent, count, node.number("sampling_ratio", 0), x.shape[2 + axis]));
    }, x.get(image)),
  );
  return regions.length > 0
    ? pb.stack(regions)
    : pb.zeros([0, x.shape[1], ...bins], { dtype: x.dtype, device: x.device });
}

/** Operators on boxes. */
export const DETECTION: Operators = {
  NonMaxSuppression: reading([0, 1, 2, 3, 4], suppress),
  RoiAlign: reading([1, 2], roundingOnce(alignRegions)),
};
