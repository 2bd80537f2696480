import { range, sameShape } from "../../../core/shape.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { cast } from "../../../primitives/map.js";
import { narrow } from "../../../primitives/slices.js";
import * as nn from "../../nn/index.js";
import { fixing, type NodeCall, type Operator, type Operators, roundingOnce, widened } from "../operator.js";
import { dequantized } from "./quantization.js";

const KEEP = { keepdims: true };
const epsilonOf = (node: NodeCall): number => node.number("epsilon", 1e-5);

/** A vector with an entry for each channel, lined up with [batch, channels, …]. */
const perChannel = (vector: Tensor, x: Tensor): Tensor => vector.reshape([-1, ...x.shape.slice(2).map(() => 1)]);

function batchNorm(node: NodeCall, x: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, variance: Tensor): Tensor[] {
  const normalized = (center: Tensor, spread: Tensor): Tensor => {
    const factor = weight.mul(spread.add(epsilonOf(node)).rsqrt());
    return x.sub(perChannel(center, x)).mul(perChannel(factor, x)).add(perChannel(bias, x));
  };
  if (!node.flag("training_mode", node.opset < 14 && node.outputCount > 1)) return [normalized(mean, variance)];
  const axes = range(x.ndim).toSpliced(1, 1);
  const [center, spread] = [x.mean(axes), x.var(axes)];
  const momentum = node.number("momentum", 0.9);
  const moved = (old: Tensor, own: Tensor): Tensor => old.mul(momentum).add(own.mul(1 - momentum));
  return [normalized(center, spread), moved(mean, center), moved(variance, spread), center, spread];
}

/** Layer norm, or without `centers` RMS norm. Its later outputs are the mean, if it centers, and 1 / deviation. */
function layerNorm(node: NodeCall, centers: boolean, x: Tensor, weight?: Tensor, bias?: Tensor): Tensor[] {
  const first = node.axis(x, -1);
  const shape = x.shape.slice(first);
  const eps = epsilonOf(node);
  const isWhole = [weight, bias].every((part) => !part || sameShape(part.shape, shape));
  const options = isWhole ? { eps, weight } : { eps };
  let y = centers ? nn.layerNorm(x, shape, { ...options, bias: isWhole ? bias : null }) : nn.rmsNorm(x, shape, options);
  if (weight && !isWhole) y = y.mul(weight);
  if (bias && !(isWhole && centers)) y = y.add(bias);
  if (!node.wants(1) && !node.wants(2)) return [y];
  const [wide, axes] = [widened(x), range(x.ndim).slice(first)];
  const spread = centers ? wide.var(axes, KEEP) : wide.square().mean(axes, KEEP);
  const statistics = [...(centers ? [wide.mean(axes, KEEP)] : []), spread.add(eps).rsqrt()];
  return [y, ...statistics.map((z) => cast(z, node.dtype("stash_type", "float32")))];
}

/** Normalizes the sum of an input and a residual, which is also its fourth output. */
function skipLayerNorm(
  node: NodeCall,
  centers: boolean,
  terms: readonly (Tensor | undefined)[],
  weight: Tensor,
  bias?: Tensor,
): (Tensor | undefined)[] {
  const sum = terms.filter((term) => term !== undefined).reduce((a, b) => a.add(b));
  const options = { weight, eps: node.number("epsilon", 1e-12) };
  const y = centers ? nn.layerNorm(sum, weight.shape, { ...options, bias }) : nn.rmsNorm(sum, weight.shape, options);
  return [y, undefined, undefined, sum];
}

function localResponse(node: NodeCall, x: Tensor): Tensor {
  const size = node.number("size");
  const margins = [Math.floor((size - 1) / 2), Math.ceil((size - 1) / 2)];
  const squares = x.square().pad(x.shape.map((_, axis) => (axis === 1 ? margins : [0, 0])));
  const sums = range(size)
    .map((i) => narrow(squares, 1, i, x.shape[1]))
    .reduce((a, b) => a.add(b));
  const base = sums.mul(node.number("alpha", 1e-4) / size).add(node.number("bias", 1));
  return x.div(base.pow(node.number("beta", 0.75)));
}

/** BERT's first layer. Its later outputs are the length of each sequence, and the sum before the norm. */
function embedAndNormalize(node: NodeCall, ids: Tensor, segments: Tensor | undefined, ...others: Tensor[]): Tensor[] {
  const [words, places, kinds, weight, bias, mask, positions] = others;
  const terms = [
    nn.embedding(ids, words),
    positions ? nn.embedding(positions, places) : narrow(places, 0, 0, ids.shape[1]),
    segments && nn.embedding(segments, kinds),
  ];
  const [y, , , sum] = skipLayerNorm(node, true, terms, weight, bias);
  return [y, cast((mask ?? pb.zerosLike(ids)).sum(1), "int32"), sum] as Tensor[];
}

/** The same with its five weights in bytes. Their scales and then their zero points follow the mask. */
const embedBytesAndNormalize = fixing(range(18).slice(2), (node, ids, segments, ...others) => {
  const weights = range(5).map((i) => others[i] && dequantized(others[i], others[6 + i], others[11 + i]));
  return embedAndNormalize(node, ids, segments, ...weights, others[5]);
});

const rmsNorm: Operator = (node, x, weight) => layerNorm(node, false, x, weight);

/** Normalizations. */
export const NORMALIZATION: Operators = {
  BatchNormalization: fixing([3, 4], roundingOnce(batchNorm)),
  LayerNormalization: (node, x, weight, bias) => layerNorm(node, true, x, weight, bias),
  RMSNormalization: rmsNorm,
  SimplifiedLayerNormalization: rmsNorm,
  "com.microsoft.SkipLayerNormalization": (node, x, skip, weight, bias, inputBias) =>
    skipLayerNorm(node, true, [x, inputBias, skip], weight, bias),
  "com.microsoft.SkipSimplifiedLayerNormalization": (node, x, skip, weight, inputBias) =>
    skipLayerNorm(node, false, [x, inputBias, skip], weight),
  "com.microsoft.EmbedLayerNormalization": embedAndNormalize,
  "com.microsoft.QEmbedLayerNormalization": embedBytesAndNormalize,
  InstanceNormalization: (node, x, weight, bias) => nn.groupNorm(x, x.shape[1], { weight, bias, eps: epsilonOf(node) }),
  GroupNormalization(node, x, ...affine) {
    // Before opset 21 there is one scale and one bias for each group.
    const [weight, bias] = affine.map((part) => (node.opset < 21 ? part.repeat(x.shape[1] / part.size) : part));
    return nn.groupNorm(x, node.number("num_groups"), { weight, bias, eps: epsilonOf(node) });
  },
  MeanVarianceNormalization: roundingOnce((node, x) => {
    const given = node.list("axes") ?? [0, 2, 3];
    const axes = given.length > 0 ? given : null;
    return x.sub(x.mean(axes, KEEP)).div(x.std(axes, KEEP).add(node.number("epsilon", 1e-9)));
  }),
  LpNormalization: roundingOnce((node, x) => {
    const norm = x.norm(node.axis(x, -1), { ...KEEP, ord: node.number("p", 2) });
    return x.div(pb.where(norm.equal(0), 1, norm));
  }),
  LRN: roundingOnce(localResponse),
};
