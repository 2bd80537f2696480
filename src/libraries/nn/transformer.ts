// The layer's fields have PyTorch's names, which are the keys of its weights.
import { checkChoice, checkFlag, checkOptions } from "../../core/checks.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { relu } from "../../ops/unary.js";
import { gelu } from "./activations.js";
import { dropout } from "./dropout.js";
import type { Optional } from "./floats.js";
import { Linear } from "./linear.js";
import { CONFIG } from "./members.js";
import { inputFor, Module } from "./module.js";
import { MultiheadAttention } from "./multihead.js";
import { LayerNorm } from "./norm-layers.js";
import type { DtypeOption } from "./parameter.js";

/** The options of `TransformerEncoderLayer`. */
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

/** Self-attention and then a feed-forward net, each with a residual connection and a layer norm. */
export class TransformerEncoderLayer extends Module {
  self_attn: MultiheadAttention;
  linear1: Linear;
  linear2: Linear;
  norm1: LayerNorm;
  norm2: LayerNorm;
  readonly normFirst: boolean;
  /** @internal */
  declare readonly [CONFIG]: { readonly activate: (x: Tensor) => Tensor };

  constructor(width: number, heads: number, options?: TransformerEncoderOptions) {
    super();
    const op = "TransformerEncoderLayer";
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
    this.self_attn = new MultiheadAttention(width, heads, { dropout: checked.dropout ?? 0.1, batchFirst, bias, dtype });
    this.linear1 = new Linear(width, dimFeedforward, { bias, dtype });
    this.linear2 = new Linear(dimFeedforward, width, { bias, dtype });
    this.norm1 = new LayerNorm(width, { eps, bias, dtype });
    this.norm2 = new LayerNorm(width, { eps, bias, dtype });
    this.normFirst = checkFlag(op, "normFirst", checked.normFirst);
    const activate =
      typeof activation === "function"
        ? activation
        : { relu, gelu }[checkChoice(op, "activation", activation, ["relu", "gelu"])];
    this[CONFIG] = { activate };
  }

  /** Applies the layer. The masks are those of `MultiheadAttention`. */
  forward(src: TensorLike, options?: { srcMask?: Optional; srcKeyPaddingMask?: Optional; isCausal?: boolean }): Tensor {
    const { srcMask, srcKeyPaddingMask, isCausal } = checkOptions("TransformerEncoderLayer", options, [
      "srcMask",
      "srcKeyPaddingMask",
      "isCausal",
    ]);
    const thin = (x: Tensor): Tensor => dropout(x, this.self_attn.dropout, { training: this.training });
    const around = (x: Tensor, norm: LayerNorm, block: (x: Tensor) => Tensor): Tensor =>
      this.normFirst ? x.add(thin(block(norm.forward(x)))) : norm.forward(x.add(thin(block(x))));
    const call = { attnMask: srcMask, keyPaddingMask: srcKeyPaddingMask, isCausal, needWeights: false } as const;
    const attended = around(
      inputFor("TransformerEncoderLayer", src, this.linear1.weight),
      this.norm1,
      (x) => this.self_attn.forward(x, x, x, call)[0],
    );
    return around(attended, this.norm2, (x) =>
      this.linear2.forward(thin(this[CONFIG].activate(this.linear1.forward(x)))),
    );
  }
}
