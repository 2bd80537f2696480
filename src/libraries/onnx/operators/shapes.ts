import { broadcastShapes, checkAxis, range, sizeOf } from "../../../core/shape.js";
import { wholeAxis } from "../../../core/slicing.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { cut } from "../../../primitives/partition.js";
import { narrow, slice } from "../../../primitives/slices.js";
import { type NodeCall, type Operators, reading, withTraits } from "../operator.js";

/** The axes that a node lists, counted from 0; by default the first `count`. */
export const axesFrom = (node: NodeCall, x: Tensor, given: readonly number[] | undefined, count = x.ndim): number[] =>
  (given ?? range(count)).map((axis) => checkAxis(node.operator, axis, x));

function sliced(node: NodeCall, x: Tensor): Tensor {
  const [starts, ends] = [node.requiredNumbers(1, "starts"), node.requiredNumbers(2, "ends")];
  const steps = node.numbers(4);
  const stretches = x.shape.map(wholeAxis);
  for (const [i, axis] of axesFrom(node, x, node.numbers(3, "axes"), starts.length).entries()) {
    const [size, step] = [x.shape[axis], steps?.[i] ?? 1];
    if (step === 0 || ![starts[i], ends[i], step].every(Number.isInteger)) {
      throw node.fail`cannot slice from ${starts} to ${ends} by ${steps ?? 1}`;
    }
    const most = step > 0 ? size : size - 1;
    const place = (index: number, least: number): number =>
      Math.min(Math.max(index < 0 ? index + size : index, least), most);
    const start = place(starts[i], 0);
    const length = Math.max(Math.ceil((place(ends[i], step > 0 ? 0 : -1) - start) / step), 0);
    stretches[axis] = { start: length > 0 ? start : 0, step: length > 1 ? step : 1, length };
  }
  return slice(x, stretches);
}

/** Views of stretches of an axis that have these lengths. */
export function partsOf(node: NodeCall, x: Tensor, axis: number, lengths: readonly number[]): readonly Tensor[] {
  const areSizes = lengths.every((length) => Number.isInteger(length) && length >= 0);
  if (areSizes && lengths.reduce((a, b) => a + b, 0) === x.shape[axis]) return cut(x, axis, lengths);
  throw node.fail`axis ${axis} of ${x} does not split into ${lengths}`;
}

/** The lengths of `count` parts of `size` each, but for those that the end cuts short. */
export const evenLengths = (length: number, size: number, count: number): number[] =>
  range(count).map((i) => Math.max(Math.min(size, length - i * size), 0));

function split(node: NodeCall, x: Tensor): readonly Tensor[] {
  const axis = node.axis(x, 0);
  const [length, count] = [x.shape[axis], node.outputCount];
  return partsOf(node, x, axis, node.numbers(1, "split") ?? evenLengths(length, Math.ceil(length / count), count));
}

/** Pads, or for a negative width crops. Other modes than "constant" repeat only what the cropping leaves. */
function resized(x: Tensor, widths: readonly (readonly number[])[], options: pb.PadOptions = {}): Tensor {
  const crop = (whole: Tensor): Tensor =>
    widths.reduce((y, pair, axis) => {
      const [start, end] = pair.map((width) => Math.max(-width, 0));
      return narrow(y, axis, Math.min(start, y.shape[axis]), Math.max(y.shape[axis] - start - end, 0));
    }, whole);
  const added = widths.map((pair) => pair.map((width) => Math.max(width, 0)));
  if (!added.flat().some(Boolean)) return crop(x);
  return options.mode ? crop(x).pad(added, options) : crop(x.pad(added, options));
}

function padded(node: NodeCall, x: Tensor, _: Tensor, filler?: Tensor): Tensor {
  const pads = node.requiredNumbers(1, "pads");
  const axes = axesFrom(node, x, node.numbers(3));
  if (pads.length !== 2 * axes.length) throw node.fail`the pads ${pads} are not two for each of the axes ${axes}`;
  const widths = x.shape.map(() => [0, 0]);
  for (const [i, axis] of axes.entries()) widths[axis] = [pads[i], pads[axes.length + i]];
  const mode = node.text("mode", "constant") as pb.PadOptions["mode"];
  if (mode !== "constant") return resized(x, widths, { mode });
  if (!filler?.size) return resized(x, widths, { value: node.number("value", 0) });
  return resized(x, widths, { value: node.around.isKnown(filler) ? node.scalar(2) : filler.reshape([]) });
}

function centered(node: NodeCall, x: Tensor): Tensor {
  const sizes = node.requiredNumbers(1);
  const widths = x.shape.map(() => [0, 0]);
  for (const [i, axis] of axesFrom(node, x, node.list("axes")).entries()) {
    const change = sizes[i] - x.shape[axis];
    widths[axis] = [Math.trunc(change / 2) + 0, change - Math.trunc(change / 2)];
  }
  return resized(x, widths);
}

const BLOCKS_IN_DEPTH = { DCR: "n (i j c) h w", CRD: "n (c i j) h w" };
const BLOCKS_IN_SPACE = "n c (h i) (w j)";
const blockSizes = (node: NodeCall) => ({ i: node.number("blocksize"), j: node.number("blocksize") });

/** Operators that move elements about, or tell of shapes. */
export const SHAPES: Operators = {
  Shape: withTraits({ isOfShapes: true }, (node, { shape }) =>
    pb.tensor(shape.slice(node.number("start", 0), node.number("end", shape.length)), { dtype: "int64" }),
  ),
  Size: withTraits({ isOfShapes: true }, (_, { shape }) => pb.tensor(sizeOf(shape), { dtype: "int64" })),
  Reshape: reading([1], (node, x) =>
    x.reshape(
      node.requiredNumbers(1).map((size, axis) => (size === 0 && !node.flag("allowzero") ? x.shape[axis] : size)),
    ),
  ),
  Flatten(node, x) {
    const axis = node.number("axis", 1);
    if (Math.abs(axis) > x.ndim) throw node.fail`${x} has no axis ${axis}`;
    return x.reshape(sizeOf(x.shape.slice(0, axis)), sizeOf(x.shape.slice(axis)));
  },
  Squeeze: reading([1], (node, x) => {
    const axes = node.numbers(1, "axes");
    return axes?.length ? x.squeeze(axes) : x.squeeze();
  }),
  Unsqueeze: reading([1], (node, x) => {
    const given = node.requiredNumbers(1, "axes");
    const axes = given.map((axis) => checkAxis(node.operator, axis, x, x.ndim + given.length));
    return x.reshape(axes.sort((a, b) => a - b).reduce((shape, axis) => shape.toSpliced(axis, 0, 1), x.shape));
  }),
  Transpose: (node, x) => x.transpose(node.list("perm")),
  Expand: reading([1], (node, x) =>
    x.broadcastTo(broadcastShapes(node.operator, [x, { shape: node.requiredNumbers(1) }])),
  ),
  Tile: reading([1], (node, x) => x.tile(node.requiredNumbers(1))),
  Concat: (node, ...parts) => pb.concatenate(parts, node.number("axis")),
  Split: reading([1], split),
  Slice: reading([1, 2, 3, 4], sliced),
  Pad: reading([1, 3], padded),
  CenterCropPad: reading([1], centered),
  Trilu: reading([1], (node, x) => (node.flag("upper", true) ? pb.triu : pb.tril)(x, node.scalar(1, 0))),
  DepthToSpace: (node, x) =>
    x.rearrange(`${node.choice("mode", BLOCKS_IN_DEPTH, "DCR")} -> ${BLOCKS_IN_SPACE}`, blockSizes(node)),
  SpaceToDepth: (node, x) =>
    x.rearrange(`${BLOCKS_IN_SPACE} -> ${node.choice("mode", BLOCKS_IN_DEPTH, "DCR")}`, blockSizes(node)),
};
