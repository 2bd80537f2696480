// What GPT-2 and Llama have in common, and all that generating and fine-tuning need of a model.
import * as pb from "pullback";
import * as nn from "pullback/nn";

/** Causal attention in one layer. All three tensors are [batch, heads, time, headWidth]. */
export type Attend = (q: pb.Tensor, k: pb.Tensor, v: pb.Tensor, layer: number) => pb.Tensor;

/** The sizes that a cache of keys and values depends on. */
export interface Sizes {
  layers: number;
  keyHeads: number;
  headWidth: number;
  /** The most tokens that the model can take. */
  context: number;
  dtype: pb.DType;
}

/** A model that predicts the next token. */
export abstract class Decoder extends nn.Module {
  abstract readonly sizes: Sizes;

  /** From ids [batch, time] at some positions [time] to features [batch, time, width]. */
  abstract features(ids: pb.Tensor, positions: pb.Tensor, attend: Attend): pb.Tensor;

  /** From features to a score for each token of the vocabulary. */
  abstract logits(features: pb.Tensor): pb.Tensor;

  /** The weights of a Hugging Face checkpoint, under this model's keys and in its layouts. */
  abstract adapt(checkpoint: nn.StateDict): nn.StateDict;

  /** The logits at each place of whole sequences [batch, time]. */
  forward(ids: pb.Tensor): pb.Tensor {
    const attend: Attend = (q, k, v) => nn.scaledDotProductAttention(q, k, v, { isCausal: true, enableGqa: true });
    return this.logits(this.features(ids, pb.arange(ids.shape[1]), attend));
  }

  /** The mean cross-entropy of each token of a sequence, given those before it. */
  loss(ids: pb.Tensor): pb.Tensor {
    return nn.crossEntropy(this.forward(ids.get(null, ":-1")).get(0).astype("float32"), ids.get("1:"));
  }
}

/** From [batch, time, heads × headWidth] to [batch, heads, time, headWidth]. */
export const splitHeads = (x: pb.Tensor, d: number): pb.Tensor => x.rearrange("b t (h d) -> b h t d", { d });

/** The way back. */
export const joinHeads = (x: pb.Tensor): pb.Tensor => x.rearrange("b h t d -> b t (h d)");
