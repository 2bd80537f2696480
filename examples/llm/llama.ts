// The Llama family: Llama, SmolLM, Mistral and Qwen2. Fields have the names of the checkpoint's keys.
import type * as pb from "pullback";
import * as nn from "pullback/nn";
import { type Attend, Decoder, joinHeads, type Sizes, splitHeads } from "./decoder.js";
import { type RotaryConfig, type Rotate, rotaryFrequencies, rotationAt } from "./rotary.js";

/** What config.json says. */
export interface LlamaConfig {
  model_type: "llama" | "mistral" | "qwen2";
  vocab_size: number;
  hidden_size: number;
  intermediate_size: number;
  num_hidden_layers: number;
  num_attention_heads: number;
  num_key_value_heads?: number | null;
  head_dim?: number | null;
  hidden_act: string;
  max_position_embeddings: number;
  sliding_window?: number | null;
  rms_norm_eps: number;
  rope_theta?: number;
  rope_scaling?: RotaryConfig | null;
  rope_parameters?: RotaryConfig | null;
  attention_bias?: boolean;
  mlp_bias?: boolean;
  tie_word_embeddings?: boolean;
}

class Block extends nn.Module {
  input_layernorm: nn.RMSNorm;
  self_attn: Record<"q_proj" | "k_proj" | "v_proj" | "o_proj", nn.Linear>;
  post_attention_layernorm: nn.RMSNorm;
  mlp: Record<"gate_proj" | "up_proj" | "down_proj", nn.Linear>;

  constructor(
    config: LlamaConfig,
    readonly index: number,
    readonly sizes: Sizes,
  ) {
    super();
    const { hidden_size: width, intermediate_size: inner, rms_norm_eps: eps, attention_bias, mlp_bias } = config;
    const { keyHeads, headWidth, dtype } = sizes;
    const linear = (from: number, to: number, bias = false) => new nn.Linear(from, to, { bias, dtype });
    const toHeads = (heads: number) =>
      linear(width, heads * headWidth, attention_bias || config.model_type === "qwen2");
    this.input_layernorm = new nn.RMSNorm(width, { eps, dtype });
    this.self_attn = {
      q_proj: toHeads(config.num_attention_heads),
      k_proj: toHeads(keyHeads),
      v_proj: toHeads(keyHeads),
      o_proj: linear(config.num_attention_heads * headWidth, width, attention_bias),
    };
    this.post_attention_layernorm = new nn.RMSNorm(width, { eps, dtype });
    this.mlp = {
      gate_proj: linear(width, inner, mlp_bias),
      up_proj: linear(width, inner, mlp_bias),
      down_proj: linear(inner, width, mlp_bias),
    };
  }

  forward(x: pb.Tensor, rotate: Rotate, attend: Attend): pb.Tensor {
    const { q_proj, k_proj, v_proj, o_proj } = this.self_attn;
    const { gate_proj, up_proj, down_proj } = this.mlp;
    const before = this.input_layernorm.forward(x);
    const [q, k, v] = [q_proj, k_proj, v_proj].map((layer) => splitHeads(layer.forward(before), this.sizes.headWidth));
    const y = x.add(o_proj.forward(joinHeads(attend(rotate(q), rotate(k), v, this.index))));
    const after = this.post_attention_layernorm.forward(y);
    return y.add(down_proj.forward(nn.silu(gate_proj.forward(after)).mul(up_proj.forward(after))));
  }
}

/** A model of the Llama family. */
export class Llama extends Decoder {
  readonly sizes: Sizes;
  embed_tokens: nn.Embedding;
  layers: Block[];
  norm: nn.RMSNorm;
  /** `null` where the embedding is the output layer too. */
  lm_head: nn.Linear | null;
  frequencies: pb.Tensor;

  constructor(config: LlamaConfig, dtype: pb.DType) {
    super();
    if (config.hidden_act !== "silu") throw new Error(`The example does not know the activation ${config.hidden_act}.`);
    const { hidden_size: width, num_attention_heads: heads, num_hidden_layers: layers, vocab_size: count } = config;
    this.sizes = {
      layers,
      keyHeads: config.num_key_value_heads ?? heads,
      headWidth: config.head_dim ?? width / heads,
      // Within its sliding window, a model attends as any other does.
      context: Math.min(config.max_position_embeddings, config.sliding_window ?? Infinity),
      dtype,
    };
    this.embed_tokens = new nn.Embedding(count, width, { dtype });
    this.layers = Array.from({ length: layers }, (_, index) => new Block(config, index, this.sizes));
    this.norm = new nn.RMSNorm(width, { eps: config.rms_norm_eps, dtype });
    this.lm_head = config.tie_word_embeddings ? null : new nn.Linear(width, count, { bias: false, dtype });
    const rotary = { rope_theta: config.rope_theta, ...config.rope_scaling, ...config.rope_parameters };
    this.frequencies = nn.buffer(rotaryFrequencies(this.sizes.headWidth, rotary), { persistent: false });
  }

  features(ids: pb.Tensor, positions: pb.Tensor, attend: Attend): pb.Tensor {
    const rotate = rotationAt(positions, this.frequencies);
    let x = this.embed_tokens.forward(ids);
    for (const block of this.layers) x = block.forward(x, rotate, attend);
    return this.norm.forward(x);
  }

  logits(features: pb.Tensor): pb.Tensor {
    return this.lm_head ? this.lm_head.forward(features) : this.embed_tokens.asLinear(features);
  }

  /** A checkpoint may also hold the rotary frequencies, and a copy of a tied output layer. */
  adapt(checkpoint: nn.StateDict): nn.StateDict {
    const entries = Object.entries(checkpoint)
      .filter(([key]) => !key.endsWith(".inv_freq") && (this.lm_head || key !== "lm_head.weight"))
      .map(([key, x]) => [key.replace(/^model\./, ""), x]);
    return Object.fromEntries(entries);
  }
}
