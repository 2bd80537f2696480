import { broadcastPair, broadcastsTo } from "../../../core/shape.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { cast } from "../../../primitives/map.js";
import * as nn from "../../nn/index.js";
import { type NodeCall, type Operators, reading, roundingOnce } from "../operator.js";
import { positionsAlong } from "./indexing.js";
import { alongAxisOrRest } from "./reductions.js";

/** From [batch, length, heads × width] to [batch, heads, length, width]. */
export const splitHeads = (x: Tensor, heads: number): Tensor =>
  x.reshape(x.shape[0], x.shape[1], heads, x.shape[2] / heads).swapaxes(1, 2);

/** The reverse of `splitHeads`. */
export const mergeHeads = (x: Tensor): Tensor =>
  x.swapaxes(1, 2).reshape(x.shape[0], x.shape[2], x.shape[1] * x.shape[3]);

/** The keys or values of earlier steps, if there are any, and then the new ones. */
export const afterPast = (past: Tensor | undefined, x: Tensor): Tensor => (past ? pb.concatenate([past, x], 2) : x);

/** How the products of queries and keys become scores. A cap of 0 is none. */
interface Scoring {
  readonly scale: number;
  readonly cap: number;
  readonly bias: Tensor | null;
}

/** The result, and then the scores at each stage: scaled, capped, biased, and as weights. */
function attendInStages(q: Tensor, keys: Tensor, values: Tensor, { scale, cap, bias }: Scoring): Tensor[] {
  const [k, v] = [keys, values].map((x) => x.repeat(q.shape[1] / x.shape[1], 1));
  const scores = q.matmul(k.swapaxes(2, 3)).mul(scale);
  const capped = cap > 0 ? scores.div(cap).tanh().mul(cap) : scores;
  const biased = bias ? capped.add(bias) : capped;
  const isBlind = biased.equal(-Infinity).all(-1, { keepdims: true });
  const weights = pb.where(isBlind, 0, pb.where(isBlind, 0, biased).softmax());
  return [weights.matmul(v), scores, capped, biased, weights];
}

const scoringOf = (node: NodeCall, q: Tensor, bias: Tensor | null): Scoring => ({
  scale: node.number("scale", 0) || q.shape[3] ** -0.5,
  cap: node.number("softcap", 0),
  bias,
});

/** Attention over [batch, heads, length, width], with the node's scale and cap. Queries may share heads of keys. */
export function attend(node: NodeCall, q: Tensor, k: Tensor, v: Tensor, bias: Tensor | null): Tensor {
  const scoring = scoringOf(node, q, bias);
  if (scoring.cap > 0) return attendInStages(q, k, v, scoring)[0];
  return nn.scaledDotProductAttention(q, k, v, { scale: scoring.scale, attnMask: bias, enableGqa: true });
}

/** Which keys each query may see by their positions, if that is not all. The first query is at `offset`. */
function visibility(node: NodeCall, q: Tensor, k: Tensor, offset: Tensor | number, counts?: Tensor): Tensor | null {
  const shape = [1, 1, q.shape[2], k.shape[2]];
  const keys = positionsAlong(shape, 3, q.device);
  const distance = (): Tensor => positionsAlong(shape, 2, q.device).add(offset).sub(keys);
  const behind = node.number("left_window_size", -1);
  const ahead = node.flag("is_causal") ? 0 : node.number("right_window_size", -1);
  const rules = [
    ...(behind >= 0 ? [distance().lessEqual(behind)] : []),
    ...(ahead >= 0 ? [distance().greaterEqual(-ahead)] : []),
    ...(counts ? [keys.less(counts)] : []),
  ];
  return rules.length > 0 ? rules.reduce((a, b) => a.logicalAnd(b)) : null;
}

/** What is added to the scores. A mask that is too short hides the remaining keys. */
export function biasFor(q: Tensor, keys: number, mask: Tensor | undefined, isVisible: Tensor | null): Tensor | null {
  const zero = pb.zeros([], { dtype: q.dtype, device: q.device });
  let bias = mask?.dtype === "bool" ? pb.where(mask, zero, -Infinity) : mask;
  if (bias && bias.ndim > 0 && bias.shape[bias.ndim - 1] < keys) {
    const widths = bias.shape.map((length, axis, { length: rank }) => [0, axis === rank - 1 ? keys - length : 0]);
    bias = bias.pad(widths, { value: -Infinity });
  }
  return isVisible ? pb.where(isVisible, bias ?? zero, -Infinity) : (bias ?? null);
}

function attention(node: NodeCall, ...inputs: Tensor[]): Tensor[] {
  const [mask, pastKeys, pastValues, counts]: (Tensor | undefined)[] = inputs.slice(3);
  const isFlat = inputs[0].ndim === 3;
  const [q, newKeys, newValues] = inputs
    .slice(0, 3)
    .map((x, i) => (isFlat ? splitHeads(x, node.number(i === 0 ? "q_num_heads" : "kv_num_heads")) : x));
  const [k, v] = [afterPast(pastKeys, newKeys), afterPast(pastValues, newValues)];
  const ends = counts?.reshape(-1, 1, 1, 1);
  const isVisible = visibility(node, q, k, pastKeys?.shape[2] ?? ends?.sub(q.shape[2]) ?? 0, ends);
  const bias = biasFor(q, k.shape[2], mask, isVisible);
  const [y, ...stages] = node.wants(3)
    ? attendInStages(q, k, v, scoringOf(node, q, bias))
    : [attend(node, q, k, v, bias)];
  return [isFlat ? mergeHeads(y) : y, k, v, ...stages.slice(node.number("qk_matmul_output_mode", 0))];
}

/** Turns the first entries of each head of [batch, heads, length, width] in pairs, by angles [batch, length, pairs]. */
export function rotated(x: Tensor, cos: Tensor, sin: Tensor, isInterleaved: boolean): Tensor {
  const [c, s] = [cos.unsqueeze(1), sin.unsqueeze(1)];
  const [turning, resting] = x.split([2 * cos.shape[2]], 3);
  const [a, b] = isInterleaved ? [turning.get("...", "::2"), turning.get("...", "1::2")] : turning.split(2, 3);
  const halves = [a.mul(c).sub(b.mul(s)), a.mul(s).add(b.mul(c))];
  return pb.concatenate([...(isInterleaved ? [pb.stack(halves, 4).reshape(turning.shape)] : halves), resting], 3);
}

function rotaryEmbedding(node: NodeCall, x: Tensor, cosines: Tensor, sines: Tensor, positions?: Tensor): Tensor {
  const heads =
    x.ndim === 3 ? splitHeads(x, node.number("num_heads", 0) || x.shape[2] / (2 * cosines.shape[cosines.ndim - 1])) : x;
  const pairs = (node.number("rotary_embedding_dim", 0) || heads.shape[3]) / 2;
  const [cos, sin] = [cosines, sines].map((table) =>
    (positions ? table.take(positions, 0) : table).get("...", `:${pairs}`),
  );
  const y = rotated(heads, cos, sin, node.flag("interleaved"));
  return x.ndim === 3 ? mergeHeads(y) : y;
}

/** softmax(q k × scales + mask) v, as `patterns.ts` finds it. Operands of unusual shapes take the plain way. */
function joinedAttention(
  node: NodeCall,
  q: Tensor,
  k: Tensor,
  v: Tensor,
  mask?: Tensor,
  ...factors: (Tensor | undefined)[]
): Tensor {
  const { around } = node;
  const axis = node.number("axis");
  const batch = broadcastPair(q.shape.slice(0, -2), k.shape.slice(0, -2));
  const scoresShape = batch && [...batch, q.shape[q.ndim - 2], k.shape[k.ndim - 1]];
  const fits =
    scoresShape &&
    [q, k, v].every(({ ndim }) => ndim >= 2) &&
    (axis === -1 || axis === scoresShape.length - 1) &&
    [k, v, mask].every((x) => !x || x.dtype === q.dtype) &&
    (!mask || broadcastsTo(mask.shape, scoresShape)) &&
    factors.every((x) => !x || (around.isKnown(x) && x.size === 1 && x.ndim <= 2));
  if (fits) {
    const scale = (node.scalar(4, 1) * node.scalar(5, 1) * node.scalar(6, 1)) / node.scalar(7, 1);
    return nn.scaledDotProductAttention(q, k.swapaxes(-1, -2), v, { scale, attnMask: mask });
  }
  const [qScale, kScale, scale, divisor] = factors.map((x) => (x ? (around.placed(x) as Tensor) : 1));
  const product = q.mul(qScale).matmul(k.mul(kScale)).mul(scale).div(divisor);
  const scores = mask ? product.add(mask) : product;
  const weights = alongAxisOrRest(pb.softmax, scores, axis, node.opset);
  return cast(pb.where(scores.equal(-Infinity), 0, weights).matmul(v), v.dtype);
}

/** Attention, and the rotation of its queries and keys. */
export const ATTENTION: Operators = {
  Attention: roundingOnce(attention),
  RotaryEmbedding: roundingOnce(rotaryEmbedding),
  "com.microsoft.RotaryEmbedding": roundingOnce((node, x, given, cosines, sines) => {
    const length = x.shape[x.ndim - 2];
    const positions = given.size === 1 ? given.reshape(1, 1).add(positionsAlong([1, length], 1, x.device)) : given;
    return rotaryEmbedding(node, x, cosines, sines, positions);
  }),
  "pullback.Attention": reading([4, 5, 6, 7], joinedAttention),
};
