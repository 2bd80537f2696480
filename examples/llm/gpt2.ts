// GPT-2. Fields have the names of the checkpoint's keys.
import type * as pb from "pullback";
import * as nn from "pullback/nn";
import { type Attend, Decoder, joinHeads, type Sizes, splitHeads } from "./decoder.js";

/** What config.json says. */
export interface Gpt2Config {
  model_type: "gpt2";
  vocab_size: number;
  n_positions: number;
  n_embd: number;
  n_head: number;
  n_layer: number;
  n_inner?: number | null;
  layer_norm_epsilon: number;
  activation_function: string;
  scale_attn_weights?: boolean;
  scale_attn_by_inverse_layer_idx?: boolean;
  tie_word_embeddings?: boolean;
}

class Block extends nn.Module {
  ln_1: nn.LayerNorm;
  attn: Record<"c_attn" | "c_proj", nn.Linear>;
  ln_2: nn.LayerNorm;
  mlp: Record<"c_fc" | "c_proj", nn.Linear>;

  constructor(
    { n_embd: width, n_inner, layer_norm_epsilon: eps }: Gpt2Config,
    readonly index: number,
    readonly sizes: Sizes,
  ) {
    super();
    const [{ dtype }, inner] = [sizes, n_inner ?? 4 * width];
    const linear = (from: number, to: number) => new nn.Linear(from, to, { dtype });
    this.ln_1 = new nn.LayerNorm(width, { eps, dtype });
    this.attn = { c_attn: linear(width, 3 * width), c_proj: linear(width, width) };
    this.ln_2 = new nn.LayerNorm(width, { eps, dtype });
    this.mlp = { c_fc: linear(width, inner), c_proj: linear(inner, width) };
  }

  forward(x: pb.Tensor, attend: Attend): pb.Tensor {
    const { attn, mlp } = this;
    const parts = attn.c_attn.forward(this.ln_1.forward(x)).split(3, -1);
    const [q, k, v] = parts.map((part) => splitHeads(part, this.sizes.headWidth));
    const y = x.add(attn.c_proj.forward(joinHeads(attend(q, k, v, this.index))));
    return y.add(mlp.c_proj.forward(nn.gelu(mlp.c_fc.forward(this.ln_2.forward(y)), { approximate: "tanh" })));
  }
}

/** GPT-2 of any size. */
export class Gpt2 extends Decoder {
  readonly sizes: Sizes;
  wte: nn.Embedding;
  wpe: nn.Embedding;
  h: Block[];
  ln_f: nn.LayerNorm;
  /** `null` where the embedding is the output layer too, as it usually is. */
  lm_head: nn.Linear | null;

  constructor(config: Gpt2Config, dtype: pb.DType) {
    super();
    const hasOtherScale = config.scale_attn_weights === false || config.scale_attn_by_inverse_layer_idx;
    if (config.activation_function !== "gelu_new" || hasOtherScale) {
      throw new Error("This variant of GPT-2 has another activation or attention scale than the example knows.");
    }
    const { n_embd: width, n_head: keyHeads, n_layer: layers, n_positions: context } = config;
    this.sizes = { layers, keyHeads, headWidth: width / keyHeads, context, dtype };
    this.wte = new nn.Embedding(config.vocab_size, width, { dtype });
    this.wpe = new nn.Embedding(context, width, { dtype });
    this.h = Array.from({ length: layers }, (_, index) => new Block(config, index, this.sizes));
    this.ln_f = new nn.LayerNorm(width, { eps: config.layer_norm_epsilon, dtype });
    const isTied = config.tie_word_embeddings ?? true;
    this.lm_head = isTied ? null : new nn.Linear(width, config.vocab_size, { bias: false, dtype });
  }

  features(ids: pb.Tensor, positions: pb.Tensor, attend: Attend): pb.Tensor {
    let x = this.wte.forward(ids).add(this.wpe.forward(positions));
    for (const block of this.h) x = block.forward(x, attend);
    return this.ln_f.forward(x);
  }

  logits(features: pb.Tensor): pb.Tensor {
    return this.lm_head ? this.lm_head.forward(features) : this.wte.asLinear(features);
  }

  /** A checkpoint has its linear layers transposed, and may hold causal masks and a copy of a tied output layer. */
  adapt(checkpoint: nn.StateDict): nn.StateDict {
    const entries = Object.entries(checkpoint)
      .filter(([key]) => !/\.attn\.(?:masked_)?bias$/.test(key) && (this.lm_head || key !== "lm_head.weight"))
      .map(([key, x]) => [key.replace(/^transformer\./, ""), /\.c_\w+\.weight$/.test(key) ? x.T : x]);
    return Object.fromEntries(entries);
  }
}
