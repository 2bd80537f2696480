// A GPT in the manner of nanoGPT: pre-norm blocks, exact GELU, and an output layer tied to the embedding.
import type * as pb from "pullback";
import * as nn from "pullback/nn";

interface Sizes {
  vocabulary: number;
  context?: number;
  width?: number;
  heads?: number;
  layers?: number;
  bias?: boolean;
}

class Block extends nn.Module {
  readonly heads: number;
  attentionNorm: nn.LayerNorm;
  qkv: nn.Linear;
  attentionOut: nn.Linear;
  mlpNorm: nn.LayerNorm;
  mlpIn: nn.Linear;
  mlpOut: nn.Linear;

  constructor(width: number, heads: number, bias: boolean) {
    super();
    this.heads = heads;
    this.attentionNorm = new nn.LayerNorm(width, { bias });
    this.qkv = new nn.Linear(width, 3 * width, { bias });
    this.attentionOut = new nn.Linear(width, width, { bias });
    this.mlpNorm = new nn.LayerNorm(width, { bias });
    this.mlpIn = new nn.Linear(width, 4 * width, { bias });
    this.mlpOut = new nn.Linear(4 * width, width, { bias });
  }

  forward(x: pb.Tensor): pb.Tensor {
    const parts = this.qkv.forward(this.attentionNorm.forward(x)).split(3, -1);
    const [q, k, v] = parts.map((part) => part.rearrange("b t (h d) -> b h t d", { h: this.heads }));
    const attended = nn.scaledDotProductAttention(q, k, v, { isCausal: true });
    const y = x.add(this.attentionOut.forward(attended.rearrange("b h t d -> b t (h d)")));
    return y.add(this.mlpOut.forward(nn.gelu(this.mlpIn.forward(this.mlpNorm.forward(y)))));
  }
}

/** Predicts the next token at each place of [batch, time] ids. */
export class Gpt extends nn.Module {
  readonly context: number;
  tokens: nn.Embedding;
  places: nn.Embedding;
  blocks: Block[];
  norm: nn.LayerNorm;

  constructor({ vocabulary, context = 64, width = 128, heads = 4, layers = 4, bias = false }: Sizes) {
    super();
    this.context = context;
    this.tokens = new nn.Embedding(vocabulary, width);
    this.places = new nn.Embedding(context, width);
    this.blocks = Array.from({ length: layers }, () => new Block(width, heads, bias));
    this.norm = new nn.LayerNorm(width, { bias });
    for (const [key, weight] of this.namedParameters()) {
      const spread = key.includes("Out.") ? 0.02 / Math.sqrt(2 * layers) : 0.02;
      if (weight.ndim === 2) nn.init.normal(weight, { std: spread });
    }
  }

  forward(ids: pb.Tensor): pb.Tensor {
    let x = this.tokens.forward(ids).add(this.places.weight.get(`:${ids.shape[1]}`));
    for (const block of this.blocks) x = block.forward(x);
    return this.tokens.asLinear(this.norm.forward(x));
  }

  /** The mean cross-entropy of the predictions against the next tokens. */
  loss(ids: pb.Tensor, targets: pb.Tensor): pb.Tensor {
    const logits = this.forward(ids);
    return nn.crossEntropy(logits.reshape(targets.size, -1), targets.flatten());
  }
}
