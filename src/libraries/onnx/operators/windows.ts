import { isInexact } from "../../../core/dtype.js";
import { type Shape, sameShape, sizeOf } from "../../../core/shape.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { type Convolution, placesOf, spanOf, type Window } from "../../../kernels/windows/window.js";
import { cast } from "../../../primitives/map.js";
import { convolved, convolvedTransposed } from "../../nn/conv-windows.js";
import * as nn from "../../nn/index.js";
import { averagePooled, pooled, winningTaps, withOverhang } from "../../nn/pool-windows.js";
import { checkFits, perAxis, unfolded } from "../../nn/windows.js";
import { type NodeCall, type Operators, reading, roundingOnce, widened } from "../operator.js";

/** How each automatic padding rounds its half at the start. */
const AUTOMATIC = { NOTSET: null, VALID: null, SAME_UPPER: Math.floor, SAME_LOWER: Math.ceil };

/** The window with some total of padding along each axis. */
function sharing(window: Window, totals: readonly number[], round: (half: number) => number): Window {
  const before = totals.map((total) => round(total / 2) + 0);
  return { ...window, before, after: totals.map((total, i) => total - before[i]) };
}

/** The window that a node's attributes spell out, for an input that it must match in axes. */
function explicitWindow(node: NodeCall, { length: axes }: Shape, given: readonly number[] | undefined): Window {
  const rank = axes - 2;
  if (rank < 1 || given?.length !== rank) throw node.fail`a window of ${given} does not suit an input of ${axes} axes`;
  const numbers = (name: string, count: number, least: number): number[] =>
    perAxis(node.operator, name, node.list(name) ?? least, count, least);
  const pads = numbers("pads", 2 * rank, 0);
  return {
    size: perAxis(node.operator, "the window's size", given, rank, 1),
    stride: numbers("strides", rank, 1),
    dilation: numbers("dilations", rank, 1),
    before: pads.slice(0, rank),
    after: pads.slice(rank),
  };
}

function windowOf(
  node: NodeCall,
  { shape }: Tensor,
  size: readonly number[] | undefined = node.list("kernel_shape"),
): Window {
  const window = explicitWindow(node, shape, size);
  const round = node.choice("auto_pad", AUTOMATIC, "NOTSET");
  if (!round) return window;
  const totals = spanOf(window).map((span, i) => {
    const [length, stride] = [shape[2 + i], window.stride[i]];
    return Math.max((Math.ceil(length / stride) - 1) * stride + span - length, 0);
  });
  return sharing(window, totals, round);
}

function withGroups(node: NodeCall, weight: Tensor, window: Window): Convolution {
  const groups = node.number("group", 1);
  if (groups >= 1 && weight.shape[0] % groups === 0) return { ...window, groups };
  throw node.fail`axis 0 of the weight ${weight} does not divide into ${groups} groups`;
}

/** The convolution that a node describes, in the dtype of `x`. */
export function convolution(node: NodeCall, x: Tensor, weight: Tensor, bias?: Tensor): Tensor {
  const how = withGroups(node, weight, windowOf(node, x, weight.shape.slice(2)));
  return convolved(node.operator, x, cast(weight, x.dtype), bias ? cast(bias, x.dtype) : null, how);
}

function transposedConvolution(node: NodeCall, x: Tensor, weight: Tensor, bias?: Tensor): Tensor {
  let window = explicitWindow(node, x.shape, weight.shape.slice(2));
  const lengths = x.shape.slice(2);
  const extra = perAxis(node.operator, "output_padding", node.list("output_padding") ?? 0, lengths.length, 0);
  const round = node.choice("auto_pad", AUTOMATIC, "NOTSET");
  const wanted =
    node.list("output_shape")?.slice(-lengths.length) ??
    (round && lengths.map((length, i) => length * window.stride[i]));
  if (wanted) {
    const totals = spanOf(window).map((span, i) => window.stride[i] * (lengths[i] - 1) + extra[i] + span - wanted[i]);
    window = sharing(window, totals, (half) => Math.max((round ?? Math.ceil)(half), 0));
  }
  const how = withGroups(node, weight, { ...window, after: window.after.map((width, i) => width - extra[i]) });
  return convolvedTransposed(node.operator, x, cast(weight, x.dtype), bias ? cast(bias, x.dtype) : null, how);
}

function poolingWindow(node: NodeCall, x: Tensor): Window {
  const window = windowOf(node, x);
  return node.flag("ceil_mode") ? withOverhang(x.shape, window) : window;
}

/** Where each entry of one channel lies, in row-major or in column-major order: [1, 1, …lengths]. */
function placesInChannel(lengths: Shape, isColumnMajor: boolean, device: pb.Device): Tensor {
  const flat = pb.arange(0, sizeOf(lengths), 1, { device });
  return (isColumnMajor ? flat.reshape(lengths.toReversed()).T : flat).reshape([1, 1, ...lengths]);
}

function maxPool(node: NodeCall, given: Tensor): Tensor[] {
  const x = isInexact(given.dtype) ? widened(given) : cast(given, "float32");
  const window = poolingWindow(node, x);
  const y = cast(pooled(node.operator, "max", x, window), given.dtype);
  if (!node.wants(1)) return [y];
  const [batch, channels, ...lengths] = x.shape;
  const places = unfolded(placesInChannel(lengths, node.flag("storage_order"), x.device), window);
  const winners = places.takeAlongAxis(winningTaps(x, unfolded(x, window, -Infinity), window), 2);
  const starts = pb.arange(0, batch * channels, 1, { device: x.device }).reshape(batch, channels, 1, 1);
  const indices = node.asIndices(winners).add(node.asIndices(starts).mul(sizeOf(lengths)));
  return [y, indices.reshape(y.shape)];
}

function averagePool(node: NodeCall, x: Tensor): Tensor {
  const window = windowOf(node, x);
  const [ceilMode, countsPadding] = [node.flag("ceil_mode"), node.flag("count_include_pad")];
  const hangsOver = poolingWindow(node, x).after.some((width, i) => width > window.after[i]);
  if (hangsOver && countsPadding && !node.list("pads")) {
    throw node.fail`ONNX's reference and its runtimes differ on whether ceil_mode's overhang counts as padding when no
      pads are given. Give pads of 0 to leave it out, as PyTorch does.`;
  }
  return averagePooled(node.operator, x, window, { ceilMode, countsPadding });
}

function maxUnpool(node: NodeCall, x: Tensor, indices: Tensor): Tensor {
  const { size, stride, before, after } = windowOf(node, x);
  const inferred = x.shape.map((length, axis) => {
    const i = axis - 2;
    return i < 0 ? length : (length - 1) * stride[i] + size[i] - before[i] - after[i];
  });
  const shape = node.numbers(2) ?? inferred;
  return pb
    .zeros([sizeOf(shape)], { dtype: x.dtype, device: x.device })
    .with(x.flatten(), indices.flatten())
    .reshape(shape);
}

/** Adds up the blocks that `unfolded` would take from an image. */
function columnsToImage(node: NodeCall, columns: Tensor): Tensor {
  const lengths = node.requiredNumbers(1);
  const window = explicitWindow(node, [1, 1, ...lengths], node.requiredNumbers(2));
  const [batch, rows, count] = columns.shape;
  const channels = rows / sizeOf(window.size);
  // The padding's entries go to one more place at the end.
  const places = placesInChannel(lengths, false, columns.device);
  checkFits(node.operator, places, window);
  if (sizeOf(placesOf(places.shape, window)) !== count)
    throw node.fail`${columns} does not have a column for each block`;
  const targets = unfolded(places, window, places.size).reshape(1, 1, -1);
  const sums = pb
    .zeros([batch, channels, places.size + 1], { dtype: columns.dtype, device: columns.device })
    .scatterAdd(targets, columns.reshape(batch, channels, targets.size), 2);
  return sums.get("...", ":-1").reshape([batch, channels, ...lengths]);
}

function causalConvolution(node: NodeCall, x: Tensor, weight: Tensor, bias?: Tensor, past?: Tensor): Tensor[] {
  const dilation = node.number("dilation", 1);
  const [, channels, length] = x.shape;
  const history = x.shape.with(2, (weight.shape[2] - 1) * dilation);
  if (past && !sameShape(past.shape, history)) throw node.fail`the state must have the shape ${history}, got ${past}`;
  const all = pb.concatenate([past ?? pb.zeros(history, { dtype: x.dtype, device: x.device }), x], 2);
  const y = length === 0 ? x : nn.conv1d(all, weight, bias, { dilation, groups: channels });
  const activate = node.choice("activation", { none: (z: Tensor) => z, silu: nn.silu, swish: nn.silu }, "none");
  return [activate(y), all.get("...", `${length}:`)];
}

/** Convolution and pooling, along any number of axes. */
export const WINDOWS: Operators = {
  Conv: roundingOnce(convolution),
  ConvTranspose: roundingOnce(transposedConvolution),
  CausalConvWithState: roundingOnce(causalConvolution),
  MaxPool: maxPool,
  AveragePool: roundingOnce(averagePool),
  LpPool: roundingOnce((node, x) => {
    const p = node.number("p", 2);
    return pooled(node.operator, "sum", x.abs().pow(p), poolingWindow(node, x)).pow(1 / p);
  }),
  MaxUnpool: reading([2], maxUnpool),
  Col2Im: reading([1, 2], columnsToImage),
};
