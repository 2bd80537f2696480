import { isInexact } from "../../../core/dtype.js";
import { range, sizeOf } from "../../../core/shape.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { stopGradient } from "../../../primitives/layout.js";
import { cast } from "../../../primitives/map.js";
import { narrow } from "../../../primitives/slices.js";
import { type NodeCall, type Operator, type Operators, reading, roundingOnce, widened } from "../operator.js";
import { positionsAlong } from "./indexing.js";
import { axesFrom } from "./shapes.js";

type Reduce = (x: Tensor, axes: number[], options: { keepdims: boolean }) => Tensor;
type AlongAxis = (x: Tensor, axis: number) => Tensor;

const reducing = (reduce: Reduce): Operator =>
  reading([1], (node, x) => {
    const given = node.numbers(1, "axes") ?? [];
    const axes = given.length > 0 || node.flag("noop_with_empty_axes") ? axesFrom(node, x, given) : range(x.ndim);
    return cast(reduce(widened(x), axes, { keepdims: node.flag("keepdims", true) }), x.dtype);
  });

/** Integers go through float64, which holds more of them than the default dtype. */
const inFloats = (reduce: Reduce): Operator =>
  reducing((x, ...rest) => reduce(isInexact(x.dtype) ? x : cast(x, "float64"), ...rest));

/** Over no elements, the largest is the least that the dtype has, and the other way round. */
const extreme = (reduce: Reduce, end: "min" | "max"): Operator =>
  reducing((x, axes, options) => {
    if (axes.every((axis) => x.shape[axis] > 0)) return reduce(x, axes, options);
    const { dtype } = x;
    const infinity = end === "max" ? Infinity : -Infinity;
    const identity = dtype === "bool" ? end === "max" : isInexact(dtype) ? infinity : pb.iinfo(dtype)[end];
    return pb.tensor(identity, { dtype, device: x.device }).broadcastTo(x.sum(axes, options).shape);
  });

const searching =
  (search: typeof pb.argmax): Operator =>
  (node, x) => {
    const axis = node.axis(x, 0);
    const options = { keepdims: node.flag("keepdims", true) };
    if (!node.flag("select_last_index")) return node.asIndices(search(x, axis, options));
    return node.asIndices(pb.sub(x.shape[axis] - 1, search(x.flip(axis), axis, options)));
  };

const accumulating = (accumulate: AlongAxis, identity: number): Operator =>
  reading([1], (node, x) => {
    const [axis] = axesFrom(node, x, [node.scalar(1)]);
    const directed = (y: Tensor): Tensor => (node.flag("reverse") ? y.flip(axis) : y);
    const totals = cast(accumulate(directed(x), axis), x.dtype);
    if (!node.flag("exclusive")) return directed(totals);
    const widths = x.shape.map((_, i) => [Number(i === axis), 0]);
    return directed(narrow(totals.pad(widths, { value: identity }), axis, 0, x.shape[axis]));
  });

/** Before opset 13, the axis and all after it count as one. */
export function alongAxisOrRest(compute: AlongAxis, x: Tensor, axis: number, opset: number): Tensor {
  if (opset >= 13) return compute(x, axis);
  return compute(x.reshape(sizeOf(x.shape.slice(0, axis)), sizeOf(x.shape.slice(axis))), 1).reshape(x.shape);
}

const alongAxis =
  (compute: AlongAxis): Operator =>
  (node, x) =>
    alongAxisOrRest(compute, x, node.axis(x, node.opset >= 13 ? -1 : 1), node.opset);

/** ONNX wants the logarithm of a probability near 1 to keep its digits, so the largest term's 1 is never added. */
export function logSoftmax(scores: Tensor, axis: number): Tensor {
  if (scores.size === 0) return scores;
  const x = widened(scores);
  const top = x.argmax(axis, { keepdims: true });
  const shifted = x.sub(stopGradient(x).takeAlongAxis(top, axis));
  const terms = pb.where(top.equal(positionsAlong(x.shape, axis, x.device)), shifted.expm1(), shifted.exp());
  return cast(shifted.sub(terms.sum(axis, { keepdims: true }).log1p()), scores.dtype);
}

function topK(node: NodeCall, x: Tensor): Tensor[] {
  const [count, axis] = [node.requiredNumbers(1)[0], node.axis(x, -1)];
  const reversed = (): Tensor => (isInexact(x.dtype) ? x.neg() : pb.invert(x));
  const { indices } = (node.flag("largest", true) ? x : reversed()).topk(count, axis);
  return [x.takeAlongAxis(indices, axis), node.asIndices(indices)];
}

const spatialAxes = (x: Tensor): number[] => range(x.ndim).slice(2);

/** Operators that combine the elements along some axes. */
export const REDUCTIONS: Operators = {
  ReduceSum: reducing(pb.sum),
  ReduceProd: reducing(pb.prod),
  ReduceMax: extreme(pb.max, "min"),
  ReduceMin: extreme(pb.min, "max"),
  ReduceMean: inFloats(pb.mean),
  ReduceL1: reducing((x, ...rest) => x.abs().sum(...rest)),
  ReduceL2: inFloats(pb.norm),
  ReduceSumSquare: reducing((x, ...rest) => x.square().sum(...rest)),
  ReduceLogSum: inFloats((x, ...rest) => x.sum(...rest).log()),
  ReduceLogSumExp: inFloats((x, ...rest) => (x.size > 0 ? x.logsumexp(...rest) : x.sum(...rest).log())),
  GlobalAveragePool: (_, x) => x.mean(spatialAxes(x), { keepdims: true }),
  GlobalMaxPool: (_, x) => x.max(spatialAxes(x), { keepdims: true }),
  GlobalLpPool: roundingOnce((node, x) => x.norm(spatialAxes(x), { keepdims: true, ord: node.number("p", 2) })),
  ArgMax: searching(pb.argmax),
  ArgMin: searching(pb.argmin),
  CumSum: accumulating(pb.cumsum, 0),
  CumProd: accumulating(pb.cumprod, 1),
  LogCumSumExp: roundingOnce((node, x) => pb.logcumsumexp(x, node.axis(x, 0))),
  Softmax: alongAxis(pb.softmax),
  LogSoftmax: alongAxis(logSoftmax),
  Hardmax: alongAxis((x, axis) =>
    cast(x.argmax(axis, { keepdims: true }).equal(positionsAlong(x.shape, axis, x.device)), x.dtype),
  ),
  TopK: reading([1], topK),
};
