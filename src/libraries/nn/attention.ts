import { fusedOp } from "../../autodiff/fused.js";
import { checkFlag, checkNumber, checkOptions } from "../../core/checks.js";
import { DTYPES, inexactOf, isInexact, Kind, promote } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { broadcastShapes, broadcastsTo, type Shape } from "../../core/shape.js";
import { mayBeDifferentiated } from "../../dispatch/no-grad.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import {
  type Attending,
  attentionGradientKernel,
  attentionInputs,
  attentionKernel,
  attentionLaneType,
} from "../../kernels/attention/attention.js";
import { add, equal, greater, mul } from "../../ops/binary.js";
import { refuseMask } from "../../ops/masks.js";
import { asTensor, refuseComplex } from "../../ops/operands.js";
import { asFactors, multiplyStacks } from "../../ops/products.js";
import { all } from "../../ops/reductions.js";
import { softmax } from "../../ops/softmax.js";
import { logicalNot } from "../../ops/unary.js";
import { replaceWhere } from "../../primitives/arithmetic.js";
import { broadcast, reshape, swapLast } from "../../primitives/layout.js";
import { cast } from "../../primitives/map.js";
import { drawWith, nextDrawKey } from "../../primitives/random.js";
import { iota } from "../../primitives/sequences.js";
import { droppedWhere } from "./dropout.js";
import { type Optional, present } from "./floats.js";

const OP = "scaledDotProductAttention";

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
  /** Whether keys and values may have fewer heads (axis -3) than the queries. Consecutive heads of those share one. */
  enableGqa?: boolean;
}

/** How much each query attends to each key. A query that may attend to none gets zeros. */
export function attentionWeights(
  q: Tensor,
  k: Tensor,
  mask: Tensor | null,
  { scale, isCausal }: Omit<Attending, "dropoutP">,
): Tensor {
  let scores = mul(multiplyStacks(q, swapLast(k)), scale);
  const [queries, keys] = scores.shape.slice(-2);
  if (mask) scores = mask.dtype === "bool" ? replaceWhere(scores, logicalNot(mask), -Infinity) : add(scores, mask);
  if (isCausal) {
    const isLater = greater(iota(keys, q.device), reshape(iota(queries, q.device), [queries, 1]));
    scores = replaceWhere(scores, isLater, -Infinity);
  }
  if (!mask) return softmax(scores);
  const isBlind = all(equal(scores, -Infinity), -1, { keepdims: true });
  return replaceWhere(softmax(replaceWhere(scores, isBlind, 0)), isBlind, 0);
}

function composite(inputs: readonly Tensor[], attending: Attending): Tensor {
  const { q, k, v, mask, dropoutKey } = attentionInputs(inputs, attending);
  const weights = attentionWeights(cast(q, attentionLaneType(q.dtype)), k, mask ?? null, attending);
  const draws = dropoutKey && drawWith(dropoutKey, weights.shape, "float32");
  return cast(multiplyStacks(draws ? droppedWhere(weights, draws, attending.dropoutP) : weights, v), q.dtype);
}

const attend = /* @__PURE__ */ fusedOp("attention", {
  composite,
  takes: isInexact,
  infer: ([{ shape, dtype }, , v]) => [
    { shape: shape.with(-1, v.shape[v.shape.length - 1]), dtype },
    { shape: shape.with(-1, 2), dtype: attentionLaneType(dtype) },
  ],
  forward: (inputs, outputs, attending) => attentionKernel(attending, inputs, outputs),
  readsResult: true,
  backward: ({ dy, inputs, outputs }, gradients, attending) =>
    attentionGradientKernel(attending, dy, inputs, outputs, gradients),
});

/** Throws for a mask that is neither bools nor floats. `meaning` is what the op takes true to mean. */
export function checkMaskDtype(op: string, name: string, mask: Tensor, meaning: "attend" | "hidden"): void {
  if (mask.dtype === "bool" || DTYPES[mask.dtype].kind === Kind.float) return;
  const conversion = meaning === "attend" ? 'mask.astype("bool")' : "mask.equal(0)";
  throw misuse(op)`${name} must be bools, in which true means ${meaning}, or floats to add to the scores, got ${mask}.
    For a tokenizer's mask, which has 1 for a token and 0 for padding, pass ${conversion}.`;
}

/** The queries in the dtype of the result. Keys and values stay as they are unless that is float64. */
function checkOperands(operands: readonly TensorLike[]): Tensor[] {
  const given = asFactors(OP, operands).map((x) => refuseMask(OP, refuseComplex(OP, x)));
  const [q, k, v] = given;
  if (given.some((x) => x.ndim < 2) || q.shape.at(-1) !== k.shape.at(-1) || k.shape.at(-2) !== v.shape.at(-2)) {
    throw misuse(OP)`expected [..., queries, depth], [..., keys, depth] and [..., keys, width], got ${given}`;
  }
  const dtype = inexactOf(given.map((x) => x.dtype).reduce(promote));
  return given.map((x, i) => (i > 0 && dtype !== "float64" && isInexact(x.dtype) ? x : cast(x, dtype)));
}

function checkMask(given: Optional, q: Tensor, shape: Shape): Tensor | null {
  if (given === undefined || given === null) return null;
  const mask = refuseMask(OP, asTensor(OP, given, q.device));
  checkMaskDtype(OP, "attnMask", mask, "attend");
  if (!broadcastsTo(mask.shape, shape)) {
    throw misuse(OP)`the mask ${mask} does not broadcast to the scores' shape ${shape}`;
  }
  return broadcast(mask.dtype === "bool" ? mask : cast(mask, attentionLaneType(q.dtype)), shape);
}

/** Into how many groups the heads of the queries fall, each of which shares a head of keys and one of values. */
function countGroups(given: readonly Tensor[]): number {
  const [heads, ...others] = given.map((x) => x.shape[x.ndim - 3]);
  if (given.some((x) => x.ndim < 3) || others.some((count) => heads % count !== 0)) {
    throw misuse(OP)`with enableGqa, the heads (axis -3) of the keys and of the values must divide those of the queries,
      got ${given}`;
  }
  let groups = Math.max(...others);
  while (others.some((count) => groups % count !== 0)) groups++;
  return groups;
}

function refuseGroups(q: Tensor, k: Tensor): void {
  const [heads, keyHeads] = [q, k].map((x) => x.shape.at(-3) ?? 1);
  if (keyHeads <= 1 || keyHeads >= heads || heads % keyHeads !== 0) return;
  throw misuse(OP)`the keys ${k} have fewer heads (axis -3) than the queries ${q}. To share them, pass
    enableGqa: true.`;
}

/** Keys or values with their heads as [groups, 1]. It is a view unless they have fewer heads than the others. */
function withGroups(x: Tensor, groups: number): Tensor {
  const repeats = groups / x.shape[x.ndim - 3];
  const repeated = broadcast(reshape(x, x.shape.toSpliced(-2, 0, 1)), x.shape.toSpliced(-2, 0, repeats));
  return reshape(repeated, x.shape.toSpliced(-3, 1, groups, 1));
}

/**
 * softmax(q kᵀ × scale) v, for [..., queries, depth], [..., keys, depth] and [..., keys, width]. Its time grows with
 * the keys that the mask leaves visible. Its memory grows with the length, not with its square, unless the mask needs a
 * gradient. 16-bit floats are read where they lie, and summed in float32.
 * @example nn.scaledDotProductAttention(q, cachedKeys, cachedValues, { attnMask: isFilled, enableGqa: true });
 */
export function scaledDotProductAttention(
  queries: TensorLike,
  keys: TensorLike,
  values: TensorLike,
  options?: AttentionOptions,
): Tensor {
  const checked = checkOptions(OP, options, ["attnMask", "isCausal", "scale", "dropoutP", "enableGqa"]);
  const given = checkOperands([queries, keys, values]);
  const [q, k, v] = given;
  const attending = {
    scale: checkNumber(OP, "scale", checked.scale ?? q.shape[q.ndim - 1] ** -0.5),
    isCausal: checkFlag(OP, "isCausal", checked.isCausal),
    dropoutP: checkNumber(OP, "dropoutP", checked.dropoutP ?? 0, 0, 1),
  };
  // The heads become two axes, [groups, members], and keys and values are broadcast along the second.
  const groups = checkFlag(OP, "enableGqa", checked.enableGqa) ? countGroups(given) : null;
  if (!groups) refuseGroups(q, k);
  const heads = groups ? q.shape.slice(-3, -2) : [];
  const stacks = given.map(({ shape }) => ({ shape: shape.slice(0, groups ? -3 : -2) }));
  const outer = broadcastShapes(OP, stacks);
  const batch = groups ? [...outer, groups, heads[0] / groups] : outer;
  const shapeOver = (leading: Shape, x: Tensor): Shape => [...leading, ...x.shape.slice(-2)];
  const grouped = (x: Tensor): Tensor => reshape(broadcast(x, shapeOver([...outer, ...heads], x)), shapeOver(batch, x));
  const shared = (x: Tensor): Tensor => broadcast(groups ? withGroups(x, groups) : x, shapeOver(batch, x));
  const rows = [...outer, ...heads, q.shape[q.ndim - 2]];
  const mask = checkMask(checked.attnMask, q, [...rows, k.shape[k.ndim - 2]]);
  const drops = attending.dropoutP > 0;
  const inputs = present([
    grouped(q),
    shared(k),
    shared(v),
    mask && grouped(mask),
    drops ? nextDrawKey(q.device) : null,
  ]);
  const hasKernel = !(mask && mayBeDifferentiated(mask)) && !(drops && q.device !== "cpu");
  return reshape((hasKernel ? attend : composite)(inputs, attending), [...rows, v.shape[v.ndim - 1]]);
}
