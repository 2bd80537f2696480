// The attention operators that ONNX Runtime's optimizer and its builder of language models write.
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { fixing, type NodeCall, type Operators, roundingOnce, withTraits } from "../operator.js";
import { afterPast, attend, biasFor, mergeHeads, rotated, splitHeads } from "./attention.js";
import { positionsAlong } from "./indexing.js";
import { dequantized } from "./quantization.js";

/** Throws if a node uses one of these inputs or sets one of these attributes. */
function refuse(node: NodeCall, inputs: readonly number[], flags: readonly string[]): void {
  const input = inputs.find((i) => node.inputs[i]);
  if (input !== undefined) throw node.fail`input ${input} is not supported`;
  const flag = flags.find((name) => node.number(name, 0) > 0);
  if (flag) throw node.fail`the attribute ${flag} is not supported`;
}

/** Which keys are no padding, from the length of each sequence or from a mask that has 1 for those. */
function unpadded(node: NodeCall, mask: Tensor, k: Tensor): Tensor {
  if (mask.ndim === 2) return mask.greater(0).get(":", null, null);
  if (mask.ndim === 3) return mask.greater(0).unsqueeze(1);
  if (mask.ndim !== 1 || mask.size !== k.shape[0]) throw node.fail`the mask ${mask} has a form that is not supported`;
  return pb.arange(0, k.shape[2], 1, { device: k.device }).less(mask.reshape(-1, 1, 1, 1));
}

/** Attention to all keys, or if it is unidirectional to those up to each query. The last query is at the last key. */
function attendToUnpadded(node: NodeCall, q: Tensor, k: Tensor, v: Tensor, mask?: Tensor, given?: Tensor): Tensor {
  const [queries, keys] = [q.shape[2], k.shape[2]];
  const padding = mask && pb.where(unpadded(node, mask, k), 0, node.number("mask_filter_value", -10_000));
  const bias = padding && given ? padding.add(given) : (padding ?? given);
  const isVisible = node.flag("unidirectional")
    ? pb.ones([queries, keys], { dtype: "bool", device: q.device }).tril(keys - queries)
    : null;
  return mergeHeads(attend(node, q, k, v, biasFor(q, keys, bias, isVisible)));
}

/** Self-attention with its projection in. The keys and values of earlier steps come stacked. */
function selfAttention(node: NodeCall, x: Tensor, weight: Tensor, ...optional: Tensor[]): Tensor[] {
  refuse(node, [], ["do_rotary", "past_present_share_buffer"]);
  const [bias, mask, past, scoreBias]: (Tensor | undefined)[] = optional;
  const projected = bias ? x.matmul(weight).add(bias) : x.matmul(weight);
  const sizes = node.list("qkv_hidden_sizes");
  const parts = projected.split(sizes ? [sizes[0], sizes[0] + sizes[1]] : 3, 2);
  const [q, ...fresh] = parts.map((part) => splitHeads(part, node.number("num_heads")));
  const [k, v] = fresh.map((y, i) => afterPast(past?.get(i), y));
  return [attendToUnpadded(node, q, k, v, mask, scoreBias), ...(node.wants(1) ? [pb.stack([k, v])] : [])];
}

/** The same for an input and a weight of bytes. */
function quantizedSelfAttention(node: NodeCall, x: Tensor, weight: Tensor, ...others: Tensor[]): Tensor[] {
  const [bias, xScale, weightScale, mask, xZero, weightZero, past] = others;
  const floats = [dequantized(x, xScale, xZero), dequantized(weight, weightScale, weightZero, 1)] as const;
  return selfAttention(node, ...floats, bias, mask, past).map((y) => y.astype(bias.dtype));
}

/** Keys and values that already have their heads are from a cache, and so have their bias too. */
function multiHeadAttention(node: NodeCall, ...inputs: Tensor[]): Tensor[] {
  refuse(node, [8, 9], []);
  const [bias, mask, scoreBias, ...past]: (Tensor | undefined)[] = inputs.slice(3);
  const width = inputs[0].shape[2];
  if (!inputs[2]) throw node.fail`queries, keys and values that are packed together are not supported`;
  const biases = bias?.split([width, 2 * width], 0);
  const [q, ...fresh] = inputs
    .slice(0, 3)
    .map((x, i) => (x.ndim === 4 ? x : splitHeads(biases ? x.add(biases[i]) : x, node.number("num_heads"))));
  const [k, v] = fresh.map((x, i) => afterPast(past[i], x));
  return [attendToUnpadded(node, q, k, v, mask, scoreBias), k, v];
}

/** A cache of at least `total` slots, with new entries at positions [batch, 1, length]. */
function writtenAt(past: Tensor | undefined, fresh: Tensor, positions: Tensor, total: number): Tensor {
  const { shape, dtype, device } = fresh;
  const spare = pb.zeros(shape.with(2, Math.max(total - (past?.shape[2] ?? 0), 0)), { dtype, device });
  const [batches, heads] = [0, 1].map((axis) => positionsAlong(shape.slice(0, 3), axis, device));
  return afterPast(past, spare).with(fresh, batches, heads, positions);
}

/** Causal attention with a cache, in which each sequence has a length of its own. */
function groupQueryAttention(node: NodeCall, query: Tensor, ...optional: Tensor[]): Tensor[] {
  refuse(node, [11, 12, 13, 14, 15], ["smooth_softmax", "qk_output"]);
  const [key, value, pastKeys, pastValues, lastPositions, , cosines, sines, givenPositions, bias] = optional;
  const [heads, keyHeads] = [node.number("num_heads"), node.number("kv_num_heads")];
  const [q, newKeys, newValues] = key
    ? [splitHeads(query, heads), splitHeads(key, keyHeads), splitHeads(value, keyHeads)]
    : splitHeads(query, heads + 2 * keyHeads).split([heads, heads + keyHeads], 1);
  const [[batch, length], total] = [query.shape, node.scalar(6)];
  const steps = pb.arange(0, length, 1, { device: q.device }).broadcastTo([batch, length]);
  const positions = length === total ? steps : steps.add(lastPositions.reshape(-1, 1).sub(length - 1));
  const rotate = (x: Tensor): Tensor => {
    if (!node.flag("do_rotary")) return x;
    const [cos, sin] = [cosines, sines].map((table) => table.take(givenPositions ?? positions, 0));
    return rotated(x, cos, sin, node.flag("rotary_interleaved"));
  };
  const k = writtenAt(pastKeys, rotate(newKeys), positions.unsqueeze(1), total);
  const v = writtenAt(pastValues, newValues, positions.unsqueeze(1), total);
  const slots = k.shape[2];
  const distances = positions.get(":", null, ":", null).sub(pb.arange(0, slots, 1, { device: q.device }));
  const window = node.number("local_window_size", -1);
  const isVisible = distances.greaterEqual(0).logicalAnd(distances.less(window < 0 ? slots : window));
  return [mergeHeads(attend(node, rotate(q), k, v, biasFor(q, slots, bias, isVisible))), k, v];
}

/** Those operators. */
export const RUNTIME_ATTENTION: Operators = {
  "com.microsoft.Attention": roundingOnce(selfAttention),
  "com.microsoft.QAttention": fixing([3, 4], quantizedSelfAttention),
  "com.microsoft.MultiHeadAttention": roundingOnce(multiHeadAttention),
  "com.microsoft.GroupQueryAttention": withTraits(
    { reads: [6], isFixed: (input) => input === 7 || input === 8 },
    roundingOnce(groupQueryAttention),
  ),
};
