// The layer's fields have PyTorch's names, which are the keys of its weights.
import { checkFlag, checkInteger, checkNumber, checkOptions } from "../../core/checks.js";
import type { DType } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { type Shape, sameShape } from "../../core/shape.js";
import type { Leaf, Tensor, TensorLike } from "../../dispatch/tensor.js";
import { zeros } from "../../ops/creation.js";
import { refuseMask } from "../../ops/masks.js";
import { asTensor } from "../../ops/operands.js";
import { attentionWeights, checkMaskDtype, scaledDotProductAttention } from "./attention.js";
import { dropout } from "./dropout.js";
import type { Optional } from "./floats.js";
import { Linear, linear } from "./linear.js";
import { inputFor, Module } from "./module.js";
import { type DtypeOption, initialParameter, layerDtype, uniformParameter } from "./parameter.js";

/** The options of `MultiheadAttention`. */
export interface MultiheadOptions extends DtypeOption {
  dropout?: number;
  bias?: boolean;
  /** Whether input is [batch, length, width] rather than [length, batch, width]. */
  batchFirst?: boolean;
  /** The widths of the keys and values, where they differ from that of the queries. */
  kdim?: number;
  vdim?: number;
}

/**
 * The options of `MultiheadAttention.forward`. In a mask of bools true means hidden; floats are added to the scores.
 */
export interface MultiheadForwardOptions {
  /** [queries, keys] or [batch × heads, queries, keys]. */
  attnMask?: Optional;
  /** [batch, keys]. */
  keyPaddingMask?: Optional;
  isCausal?: boolean;
  /** With `false` the weights are `null`, and memory does not grow with the square of the length. */
  needWeights?: boolean;
  /** With `false` the weights of each head are returned, not their mean. */
  averageAttnWeights?: boolean;
}

const OP = "MultiheadAttention";

const xavier = (rows: number, columns: number, dtype: DType): Leaf =>
  uniformParameter([rows, columns], Math.sqrt(6 / (rows + columns)), dtype);

/** A mask as floats to add to the scores. It must have one of two shapes, of which the first is the usual one. */
function additive(name: string, given: Optional, q: Tensor, usual: Shape, other: Shape): Tensor | null {
  if (given === undefined || given === null) return null;
  const { dtype, device } = q;
  const mask = refuseMask(OP, asTensor(OP, given, device));
  if (!sameShape(mask.shape, usual) && !sameShape(mask.shape, other)) {
    throw misuse(OP)`${name} must have shape ${usual}, got ${mask}`;
  }
  checkMaskDtype(OP, name, mask, "hidden");
  return mask.dtype === "bool" ? zeros(mask.shape, { dtype, device }).maskedFill(mask, -Infinity) : mask.astype(dtype);
}

/** The two masks as one to add to scores of shape [batch, heads, queries, keys]. */
function additiveMask({ attnMask, keyPaddingMask }: MultiheadForwardOptions, q: Tensor, keys: number): Tensor | null {
  const [batch, heads, queries] = q.shape;
  let pairs = additive("attnMask", attnMask, q, [queries, keys], [batch * heads, queries, keys]);
  let padding = additive("keyPaddingMask", keyPaddingMask, q, [batch, keys], [keys]);
  if (pairs?.ndim === 3) pairs = pairs.reshape(batch, heads, queries, keys);
  if (padding?.ndim === 2) padding = padding.reshape(batch, 1, 1, keys);
  return pairs && padding ? pairs.add(padding) : (pairs ?? padding);
}

/** The query, key and value after the projection in. */
function project(layer: MultiheadAttention, ...given: TensorLike[]): Tensor[] {
  const like = (layer.in_proj_weight ?? layer.q_proj_weight) as Tensor;
  const inputs = given.map((x) => refuseMask(OP, inputFor(OP, x, like)));
  if (inputs.some((x) => x.ndim !== inputs[0].ndim || x.ndim < 2 || x.ndim > 3)) {
    throw misuse(OP)`the query, key and value must all have 3 axes, or all 2, got ${inputs}`;
  }
  const { in_proj_weight: joint, in_proj_bias: bias } = layer;
  if (joint && given.every((x) => x === given[0])) return linear(inputs[0], joint, bias).split(3, -1);
  const weights = joint?.split(3, 0) ?? [layer.q_proj_weight, layer.k_proj_weight, layer.v_proj_weight];
  const biases = bias?.split(3, 0);
  return inputs.map((x, i) => linear(x, weights[i] as Tensor, biases?.[i]));
}

/** Attention with several heads, and projections in and out. */
export class MultiheadAttention extends Module {
  in_proj_weight: Leaf | null = null;
  q_proj_weight: Leaf | null = null;
  k_proj_weight: Leaf | null = null;
  v_proj_weight: Leaf | null = null;
  in_proj_bias: Leaf | null;
  out_proj: Linear;
  readonly dropout: number;
  readonly batchFirst: boolean;

  constructor(
    width: number,
    readonly heads: number,
    options?: MultiheadOptions,
  ) {
    super();
    const {
      kdim = width,
      vdim = width,
      ...others
    } = checkOptions(OP, options, ["dropout", "bias", "batchFirst", "kdim", "vdim", "dtype"]);
    const dtype = layerDtype(OP, others.dtype);
    const widths = [width, kdim, vdim].map((size) => checkInteger(OP, "a width", size, 1));
    if (width % checkInteger(OP, "heads", heads, 1) !== 0) {
      throw misuse(OP)`a width of ${width} does not divide into ${heads} heads`;
    }
    if (kdim === width && vdim === width) this.in_proj_weight = xavier(3 * width, width, dtype);
    else
      [this.q_proj_weight, this.k_proj_weight, this.v_proj_weight] = widths.map((size) => xavier(width, size, dtype));
    const bias = checkFlag(OP, "bias", others.bias, true);
    this.in_proj_bias = bias ? initialParameter([3 * width], dtype, zeros) : null;
    this.out_proj = new Linear(width, width, { bias, dtype });
    this.out_proj.bias?.set(0);
    this.dropout = checkNumber(OP, "dropout", others.dropout ?? 0, 0, 1);
    this.batchFirst = checkFlag(OP, "batchFirst", others.batchFirst);
  }

  /** Returns the output, and the attention weights [batch, queries, keys]. */
  forward(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    options: MultiheadForwardOptions & { needWeights: false },
  ): [Tensor, null];
  forward(query: TensorLike, key: TensorLike, value: TensorLike, options?: MultiheadForwardOptions): [Tensor, Tensor];
  forward(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    options?: MultiheadForwardOptions,
  ): [Tensor, Tensor | null] {
    const call = checkOptions(OP, options, [
      "attnMask",
      "keyPaddingMask",
      "isCausal",
      "needWeights",
      "averageAttnWeights",
    ]);
    const projected = project(this, query, key, value);
    const hasBatch = projected[0].ndim === 3;
    const outer = hasBatch ? (this.batchFirst ? "b t" : "t b") : "t";
    const inner = hasBatch ? "b h t d" : "1 h t d";
    const [q, k, v] = projected.map((x) => x.rearrange(`${outer} (h d) -> ${inner}`, { h: this.heads }));
    if (q.shape[0] !== k.shape[0] || !sameShape(k.shape, v.shape)) {
      throw misuse(OP)`the batches and lengths of ${projected} do not match`;
    }
    const attnMask = additiveMask(call, q, k.shape[2]);
    const isCausal = checkFlag(OP, "isCausal", call.isCausal);
    const dropoutP = this.training ? this.dropout : 0;
    const finish = (y: Tensor): Tensor => this.out_proj.forward(y.rearrange(`${inner} -> ${outer} (h d)`));
    if (!checkFlag(OP, "needWeights", call.needWeights, true)) {
      return [finish(scaledDotProductAttention(q, k, v, { attnMask, isCausal, dropoutP })), null];
    }
    const whole = attentionWeights(q, k, attnMask, { scale: q.shape[3] ** -0.5, isCausal });
    const weights = dropout(whole, dropoutP, { training: true });
    const shown = checkFlag(OP, "averageAttnWeights", call.averageAttnWeights, true) ? weights.mean(1) : weights;
    return [finish(weights.matmul(v)), hasBatch ? shown : shown.squeeze(0)];
  }
}
