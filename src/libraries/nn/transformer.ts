// The layers' fields have PyTorch's names, which are the keys of its weights.
import { checkChoice, checkFlag, checkOptions } from "../../core/checks.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { relu } from "../../ops/unary.js";
import { gelu } from "./activations.js";
import { dropout } from "./dropout.js";
import type { Optional } from "./floats.js";
import { Linear } from "./linear.js";
import { CONFIG } from "./members.js";
import { inputFor, Module } from "./module.js";
import { MultiheadAttention, type MultiheadForwardOptions } from "./multihead.js";
import { LayerNorm } from "./norm-layers.js";
import type { DtypeOption } from "./parameter.js";

/** The options of `TransformerEncoderLayer` and `TransformerDecoderLayer`. */
export interface TransformerEncoderOptions extends DtypeOption {
  /** 2048 by default. */
  dimFeedforward?: number;
  /** 0.1 by default. */
  dropout?: number;
  activation?: "relu" | "gelu" | ((x: Tensor) => Tensor);
  layerNormEps?: number;
  batchFirst?: boolean;
  /** Whether each norm comes before its block rather than after. */
  normFirst?: boolean;
  bias?: boolean;
}

/** Makes the parts of a layer from its options. */
function partsFor(op: string, width: number, heads: number, options?: TransformerEncoderOptions) {
  const checked = checkOptions(op, options, [
    "dimFeedforward",
    "dropout",
    "activation",
    "layerNormEps",
    "batchFirst",
    "normFirst",
    "bias",
    "dtype",
  ]);
  const { dimFeedforward = 2048, activation = "relu", layerNormEps: eps, batchFirst, bias, dtype } = checked;
  return {
    attention: () => new MultiheadAttention(width, heads, { dropout: checked.dropout ?? 0.1, batchFirst, bias, dtype }),
    widening: () => new Linear(width, dimFeedforward, { bias, dtype }),
    narrowing: () => new Linear(dimFeedforward, width, { bias, dtype }),
    norm: () => new LayerNorm(width, { eps, bias, dtype }),
    normFirst: checkFlag(op, "normFirst", checked.normFirst),
    activation:
      typeof activation === "function"
        ? activation
        : { relu, gelu }[checkChoice(op, "activation", activation, ["relu", "gelu"])],
  };
}

type Block = (x: Tensor) => Tensor;
type TransformerLayer = TransformerEncoderLayer | TransformerDecoderLayer;

const withDropout = (layer: TransformerLayer, x: Tensor): Tensor =>
  dropout(x, layer.self_attn.dropout, { training: layer.training });

/** A block with its residual connection and its norm. */
const residual = (layer: TransformerLayer, x: Tensor, norm: LayerNorm, block: Block): Tensor =>
  layer.normFirst
    ? x.add(withDropout(layer, block(norm.forward(x))))
    : norm.forward(x.add(withDropout(layer, block(x))));

const feedForward =
  (layer: TransformerLayer): Block =>
  (x) =>
    layer.linear2.forward(withDropout(layer, layer[CONFIG].activate(layer.linear1.forward(x))));

/** Attention to `memory`, or without it to the input itself. */
const attending =
  (attention: MultiheadAttention, masks: MultiheadForwardOptions, memory?: Tensor): Block =>
  (x) =>
    attention.forward(x, memory ?? x, memory ?? x, { ...masks, needWeights: false })[0];

/** Self-attention and then a feed-forward net, each with a residual connection and a layer norm. */
export class TransformerEncoderLayer extends Module {
  self_attn: MultiheadAttention;
  linear1: Linear;
  linear2: Linear;
  norm1: LayerNorm;
  norm2: LayerNorm;
  readonly normFirst: boolean;
  /** @internal */
  declare readonly [CONFIG]: { readonly activate: Block };

  constructor(width: number, heads: number, options?: TransformerEncoderOptions) {
    super();
    const parts = partsFor("TransformerEncoderLayer", width, heads, options);
    this.self_attn = parts.attention();
    this.linear1 = parts.widening();
    this.linear2 = parts.narrowing();
    this.norm1 = parts.norm();
    this.norm2 = parts.norm();
    this.normFirst = parts.normFirst;
    this[CONFIG] = { activate: parts.activation };
  }

  /** Applies the layer. The masks are those of `MultiheadAttention`. */
  forward(src: TensorLike, options?: { srcMask?: Optional; srcKeyPaddingMask?: Optional; isCausal?: boolean }): Tensor {
    const op = "TransformerEncoderLayer";
    const given = checkOptions(op, options, ["srcMask", "srcKeyPaddingMask", "isCausal"]);
    const masks = { attnMask: given.srcMask, keyPaddingMask: given.srcKeyPaddingMask, isCausal: given.isCausal };
    const x = inputFor(op, src, this.norm1.weight ?? this.linear1.weight);
    const attended = residual(this, x, this.norm1, attending(this.self_attn, masks));
    return residual(this, attended, this.norm2, feedForward(this));
  }
}

/** The options of `TransformerDecoderLayer.forward`. The masks are those of `MultiheadAttention`. */
export interface TransformerDecoderForwardOptions {
  tgtMask?: Optional;
  memoryMask?: Optional;
  tgtKeyPaddingMask?: Optional;
  memoryKeyPaddingMask?: Optional;
  tgtIsCausal?: boolean;
  memoryIsCausal?: boolean;
}

/** Self-attention, attention to an encoder's output, and a feed-forward net, each with a residual and a layer norm. */
export class TransformerDecoderLayer extends Module {
  self_attn: MultiheadAttention;
  multihead_attn: MultiheadAttention;
  linear1: Linear;
  linear2: Linear;
  norm1: LayerNorm;
  norm2: LayerNorm;
  norm3: LayerNorm;
  readonly normFirst: boolean;
  /** @internal */
  declare readonly [CONFIG]: { readonly activate: Block };

  constructor(width: number, heads: number, options?: TransformerEncoderOptions) {
    super();
    const parts = partsFor("TransformerDecoderLayer", width, heads, options);
    this.self_attn = parts.attention();
    this.multihead_attn = parts.attention();
    this.linear1 = parts.widening();
    this.linear2 = parts.narrowing();
    this.norm1 = parts.norm();
    this.norm2 = parts.norm();
    this.norm3 = parts.norm();
    this.normFirst = parts.normFirst;
    this[CONFIG] = { activate: parts.activation };
  }

  /** Applies the layer to the target sequence `tgt`, given the encoder's output `memory`. */
  forward(tgt: TensorLike, memory: TensorLike, options?: TransformerDecoderForwardOptions): Tensor {
    const op = "TransformerDecoderLayer";
    const given = checkOptions(op, options, [
      "tgtMask",
      "memoryMask",
      "tgtKeyPaddingMask",
      "memoryKeyPaddingMask",
      "tgtIsCausal",
      "memoryIsCausal",
    ]);
    const own = { attnMask: given.tgtMask, keyPaddingMask: given.tgtKeyPaddingMask, isCausal: given.tgtIsCausal };
    const cross = {
      attnMask: given.memoryMask,
      keyPaddingMask: given.memoryKeyPaddingMask,
      isCausal: given.memoryIsCausal,
    };
    const [x, encoded] = [tgt, memory].map((y) => inputFor(op, y, this.norm1.weight ?? this.linear1.weight));
    const attended = residual(this, x, this.norm1, attending(this.self_attn, own));
    const informed = residual(this, attended, this.norm2, attending(this.multihead_attn, cross, encoded));
    return residual(this, informed, this.norm3, feedForward(this));
  }
}
