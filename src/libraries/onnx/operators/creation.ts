import type { DType } from "../../../core/dtype.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { cast } from "../../../primitives/map.js";
import { type Compute, type NodeCall, type Operator, type Operators, reading, withTraits } from "../operator.js";

function constant(node: NodeCall): Tensor {
  const stored = node.tensor("value");
  if (stored) return stored;
  const integers = node.attribute("value_int") ?? node.attribute("value_ints");
  if (integers !== undefined) return pb.tensor(integers as bigint | bigint[], { dtype: "int64" });
  const floats = node.attribute("value_float") ?? node.attribute("value_floats");
  if (floats !== undefined) return pb.tensor(floats as number | number[], { dtype: "float32" });
  throw node.fail`only dense tensors of numbers are supported`;
}

function range(node: NodeCall, start: Tensor): Tensor {
  const [first, limit, step] = [0, 1, 2].map((i) => node.scalar(i));
  const count = Math.max(Math.ceil((limit - first) / step), 0);
  const { device } = node.around;
  const steps = pb.arange(0, count, 1, { dtype: device === "cpu" ? "float64" : "float32", device });
  return cast(steps.mul(step).add(first), node.around.dtypeFor(start.dtype));
}

/** The shape and options of a draw: from the node's attributes, or like an input. */
function drawFor(node: NodeCall, like?: Tensor): [readonly number[], { dtype: DType; device: pb.Device }] {
  const dtype = node.dtype("dtype", like?.dtype ?? "float32");
  return [like?.shape ?? node.list("shape") ?? [], { dtype, device: node.around.device }];
}

function uniform(node: NodeCall, like?: Tensor): Tensor {
  const low = node.number("low", 0);
  return pb
    .rand(...drawFor(node, like))
    .mul(node.number("high", 1) - low)
    .add(low);
}

const normal = (node: NodeCall, like?: Tensor): Tensor =>
  pb
    .randn(...drawFor(node, like))
    .mul(node.number("scale", 1))
    .add(node.number("mean", 0));

/** Draws come from Pullback's random state, so a node that asks for a seed's own draws cannot be served. */
function refuseSeed(node: NodeCall): void {
  if (node.attribute("seed") !== undefined) throw node.fail`the attribute seed is not supported. Use pb.manualSeed.`;
}

const drawing = (compute: Compute): Operator =>
  withTraits({ isVolatile: true }, (node, ...inputs) => {
    refuseSeed(node);
    return compute(node, ...inputs);
  });

function dropout(node: NodeCall, x: Tensor): (Tensor | undefined)[] {
  const ratio = node.scalar(2, 0) ? node.scalar(1, 0.5) : 0;
  const { shape, device } = x;
  if (ratio === 0) return [x, node.wants(1) ? pb.ones(shape, { dtype: "bool", device }) : undefined];
  refuseSeed(node);
  const isKept = pb.rand(shape, { device }).greaterEqual(ratio);
  return [pb.where(isKept, x.div(1 - ratio), 0), isKept];
}

/** Operators that make tensors. */
export const CREATION: Operators = {
  Constant: constant,
  ConstantOfShape: reading([0], (node) => {
    const filler = node.tensor("value") ?? pb.zeros([], { dtype: "float32" });
    const placed = node.around.placed(node.around.known(() => filler.reshape([]))) as Tensor;
    return placed.broadcastTo(node.requiredNumbers(0));
  }),
  Range: reading([0, 1, 2], range),
  EyeLike: (node, { shape, dtype, device }) =>
    pb.eye(shape[0], { columns: shape[1], k: node.number("k", 0), dtype: node.dtype("dtype", dtype), device }),

  RandomUniform: drawing(uniform),
  RandomUniformLike: drawing(uniform),
  RandomNormal: drawing(normal),
  RandomNormalLike: drawing(normal),
  Bernoulli: drawing((node, p) => cast(pb.bernoulli(p), node.dtype("dtype", p.dtype))),
  Multinomial: drawing((node, logits) =>
    cast(
      pb.multinomial(logits.softmax(), node.number("sample_size", 1), { replacement: true }),
      node.dtype("dtype", "int32"),
    ),
  ),
  Dropout: withTraits({ isVolatile: true, reads: [1, 2] }, dropout),
};
