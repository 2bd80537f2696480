import { fusedOp } from "../../autodiff/fused.js";
import { checkFlag, checkNumber, checkOptions } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import { broadcastShapes, broadcastsTo } from "../../core/shape.js";
import { isWatched } from "../../dispatch/no-grad.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { type Attending, attentionGradientKernel, attentionKernel } from "../../kernels/attention.js";
import { add, equal, greater, mul } from "../../ops/binary.js";
import { refuseMask } from "../../ops/masks.js";
import { asTensor, converted } from "../../ops/operands.js";
import { multiplyStacks } from "../../ops/products.js";
import { all } from "../../ops/reductions.js";
import { softmax } from "../../ops/softmax.js";
import { logicalNot } from "../../ops/unary.js";
import { replaceWhere } from "../../primitives/arithmetic.js";
import { broadcast, reshape, swapLast } from "../../primitives/layout.js";
import { iota } from "../../primitives/sequences.js";
import { dropout } from "./dropout.js";
import { inFloats, type Optional, present } from "./floats.js";

/** The options of `scaledDotProductAttention`. */
export interface AttentionOptions {
  /** Bools in which true means attend, or floats to add to the scores. It broadcasts to [..., queries, keys]. */
  attnMask?: Optional;
  /** Whether query i attends only to the keys up to i. */
  isCausal?: boolean;
  /** Multiplies the scores; 1 / √depth by default. */
  scale?: number;
  /** Dropout on the weights. Pass 0 when evaluating. */
  dropoutP?: number;
}

/** How much each query attends to each key. A query that may attend to none gets zeros. */
export function attentionWeights(q: Tensor, k: Tensor, mask: Tensor | null, { scale, isCausal }: Attending): Tensor {
  let scores = mul(multiplyStacks(q, swapLast(k)), scale);
  const [queries, keys] = scores.shape.slice(-2);
  if (mask) scores = mask.dtype === "bool" ? replaceWhere(scores, logicalNot(mask), -Infinity) : add(scores, mask);
  if (isCausal) {
    scores = replaceWhere(
      scores,
      greater(iota(keys, q.device), reshape(iota(queries, q.device), [queries, 1])),
      -Infinity,
    );
  }
  if (!mask) return softmax(scores);
  const isBlind = all(equal(scores, -Infinity), -1, { keepdims: true });
  return replaceWhere(softmax(replaceWhere(scores, isBlind, 0)), isBlind, 0);
}

const attend = fusedOp("attention", {
  composite: ([q, k, v, mask], attending) => multiplyStacks(attentionWeights(q, k, mask ?? null, attending), v),
  infer: ([{ shape, dtype }, , v]) =>
    [v.shape[v.shape.length - 1], 2].map((width) => ({ shape: shape.with(-1, width), dtype })),
  forward: (inputs, outputs, attending) => attentionKernel(attending, inputs, outputs),
  readsResult: true,
  backward: ({ dy, inputs, outputs }, gradients, attending) =>
    attentionGradientKernel(attending, dy, inputs, outputs, gradients),
});

/**
 * softmax(q kᵀ × scale) v, for [..., queries, depth], [..., keys, depth] and [..., keys, width]. Its memory grows with
 * the length, not with its square, unless there is dropout or the mask needs a gradient.
 */
export function scaledDotProductAttention(
  queries: TensorLike,
  keys: TensorLike,
  values: TensorLike,
  options?: AttentionOptions,
): Tensor {
  const op = "scaledDotProductAttention";
  const {
    attnMask,
    isCausal,
    scale,
    dropoutP = 0,
  } = checkOptions(op, options, ["attnMask", "isCausal", "scale", "dropoutP"]);
  return inFloats(op, [queries, keys, values], (...operands) => {
    const given = present(operands).map((x) => refuseMask(op, x));
    const fit =
      given.length === 3 &&
      given.every((x) => x.ndim >= 2) &&
      given[0].shape.at(-1) === given[1].shape.at(-1) &&
      given[1].shape.at(-2) === given[2].shape.at(-2);
    if (!fit) throw misuse(op)`expected [..., queries, depth], [..., keys, depth] and [..., keys, width], got ${given}`;
    const batch = broadcastShapes(
      op,
      given.map(({ shape }) => ({ shape: shape.slice(0, -2) })),
    );
    const [q, k, v] = given.map((x) => broadcast(x, [...batch, ...x.shape.slice(-2)]));
    const attending = {
      scale: checkNumber(op, "scale", scale ?? q.shape[q.ndim - 1] ** -0.5),
      isCausal: checkFlag(op, "isCausal", isCausal),
    };
    const shape = q.shape.with(-1, k.shape[k.ndim - 2]);
    const raw = attnMask === undefined || attnMask === null ? null : refuseMask(op, asTensor(op, attnMask, q.device));
    if (raw && !broadcastsTo(raw.shape, shape)) {
      throw misuse(op)`the mask ${raw} does not broadcast to the scores' shape ${shape}`;
    }
    const mask = raw && broadcast(raw.dtype === "bool" ? raw : converted(raw, q.dtype), shape);
    if (checkNumber(op, "dropoutP", dropoutP, 0, 1) === 0 && !(mask && isWatched(mask))) {
      return attend(present([q, k, v, mask]), attending);
    }
    return multiplyStacks(dropout(attentionWeights(q, k, mask, attending), dropoutP, { training: true }), v);
  });
}
