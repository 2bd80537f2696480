// A Llama as a program would write it, from the library's public layers. Its weights are random.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import { SIZES } from "./sizes.js";

const { layers, width, heads, keyHeads, hidden, vocabulary, slots } = SIZES;
const headWidth = width / heads;

/** What every block needs to know of the tokens' positions. */
interface Places {
  readonly cos: pb.Tensor;
  readonly sin: pb.Tensor;
  /** With a cache: the slots to write, and which slots each token may see. */
  readonly cached?: { readonly positions: pb.Tensor; readonly attnMask: pb.Tensor };
}

const projection = (inputs: number, outputs: number): nn.Layer => new nn.Linear(inputs, outputs, { bias: false });

function rotate(x: pb.Tensor, { cos, sin }: Places): pb.Tensor {
  const [first, second] = x.split(2, -1);
  return x.mul(cos).add(pb.concatenate([second.neg(), first], -1).mul(sin));
}

class Block extends nn.Module {
  attentionNorm = new nn.RMSNorm(width, { eps: 1e-5 });
  query = projection(width, width);
  key = projection(width, keyHeads * headWidth);
  value = projection(width, keyHeads * headWidth);
  output = projection(width, width);
  mlpNorm = new nn.RMSNorm(width, { eps: 1e-5 });
  gate = projection(width, hidden);
  up = projection(width, hidden);
  down = projection(hidden, width);
  keys = nn.buffer(pb.zeros([1, keyHeads, slots, headWidth]), { persistent: false });
  values = nn.buffer(pb.zeros([1, keyHeads, slots, headWidth]), { persistent: false });

  attend(x: pb.Tensor, places: Places): pb.Tensor {
    const project = (layer: nn.Layer): pb.Tensor =>
      layer.forward(x).rearrange("b t (h d) -> b h t d", { d: headWidth });
    const [q, k, v] = [rotate(project(this.query), places), rotate(project(this.key), places), project(this.value)];
    if (!places.cached) return nn.scaledDotProductAttention(q, k, v, { isCausal: true, enableGqa: true });
    const { positions, attnMask } = places.cached;
    this.keys.set(k, ":", ":", positions);
    this.values.set(v, ":", ":", positions);
    return nn.scaledDotProductAttention(q, this.keys, this.values, { attnMask, enableGqa: true });
  }

  forward(x: pb.Tensor, places: Places): pb.Tensor {
    const attended = this.attend(this.attentionNorm.forward(x), places);
    const y = x.add(this.output.forward(attended.rearrange("b h t d -> b t (h d)")));
    const z = this.mlpNorm.forward(y);
    return y.add(this.down.forward(nn.silu(this.gate.forward(z)).mul(this.up.forward(z))));
  }
}

const angles = (): pb.Tensor =>
  pb.outer(pb.arange(slots), pb.pow(1e5, pb.arange(0, headWidth, 2).div(-headWidth))).tile([1, 2]);

/** The model, with its output layer tied to its embedding. */
export class Llama extends nn.Module {
  embedding = new nn.Embedding(vocabulary, width);
  blocks = Array.from({ length: layers }, () => new Block());
  norm = new nn.RMSNorm(width, { eps: 1e-5 });
  cos = nn.buffer(angles().cos(), { persistent: false });
  sin = nn.buffer(angles().sin(), { persistent: false });

  /** The last hidden states of tokens [1, length] at these positions. */
  forward(ids: pb.Tensor, positions: pb.Tensor, usesCache: boolean): pb.Tensor {
    const cached = usesCache
      ? { positions, attnMask: pb.arange(0, slots, 1, { device: positions.device }).lessEqual(positions.unsqueeze(1)) }
      : undefined;
    const places = { cos: this.cos.take(positions, 0), sin: this.sin.take(positions, 0), cached };
    return this.norm.forward(this.blocks.reduce((x, block) => block.forward(x, places), this.embedding.forward(ids)));
  }
}

/** A frozen layer, plus a trained product of two thin matrices in float32. */
export class Adapted extends nn.Module {
  readonly down: nn.Linear;
  readonly up: nn.Linear;

  constructor(
    readonly base: nn.Linear,
    rank: number,
  ) {
    super();
    const [outputs, inputs] = base.weight.shape;
    this.down = new nn.Linear(inputs, rank, { bias: false });
    this.up = new nn.Linear(rank, outputs, { bias: false });
  }

  forward(x: pb.Tensor): pb.Tensor {
    return this.base.forward(x).add(this.up.forward(this.down.forward(x)).astype(x.dtype));
  }
}
