// Low-rank adaptation (Hu et al., 2021): a frozen layer's output gains the product of two small matrices that are trained.
import * as pb from "pullback";
import * as io from "pullback/io";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";
import type { Decoder } from "./decoder.js";

/** The projections to queries and values. GPT-2 has one layer for those and the keys. */
const ADAPTED = /\.(?:q_proj|v_proj|c_attn)$/;
const SCALE = 2;

/** Adapters for a model's attention. They are hooked to its layers, but are a module of their own, and so saved alone. */
export class Lora extends nn.Module {
  adapters = new Map<string, { down: nn.Linear; up: nn.Linear }>();

  constructor(
    model: Decoder,
    readonly rank: number,
  ) {
    super();
    for (const [key, layer] of model.namedModules()) {
      if (!ADAPTED.test(key) || !(layer instanceof nn.Linear || layer instanceof nn.QuantizedLinear)) continue;
      const [outputs, inputs] = layer.weight.shape;
      const [down, up] = [new nn.Linear(inputs, rank, { bias: false }), new nn.Linear(rank, outputs, { bias: false })];
      nn.init.zeros(up.weight); // So that the model starts as it was.
      const adapted: nn.Module & nn.Layer = layer;
      adapted.registerForwardHook((_layer, [x], y) => y.add(up.forward(down.forward(x).mul(SCALE))).astype(y.dtype));
      this.adapters.set(key, { down, up });
    }
  }

  /** Adds the adapters in a file to a model. */
  static async load(model: Decoder, path: string): Promise<Lora> {
    const { rank } = await io.loadMetadata(path);
    if (!rank) throw new Error(`${path} is not an adapter that the example saved.`);
    return new Lora(model, Number(rank)).loadStateDict(await io.load(path));
  }

  /** Writes the adapters to a safetensors file. */
  save(path: string): Promise<void> {
    return io.save(path, this.stateDict(), { metadata: { rank: `${this.rank}` } });
  }
}

/** Trains adapters on random windows of some ids, and gives the loss of each step as it is taken. */
export function* finetune(
  model: Decoder,
  lora: Lora,
  ids: pb.Tensor,
  { steps, window, lr }: { steps: number; window: number; lr: number },
): Generator<number> {
  const optimizer = new optim.AdamW(lora.parameters(), { weightDecay: 0 });
  const schedule = optim.cosineSchedule(lr, steps, { warmup: Math.floor(steps / 10), minLr: lr / 10 });
  const step = pb.compile(() => {
    optimizer.zeroGrad();
    const loss = model.loss(ids.take(pb.randint(0, ids.size - window, []).add(pb.arange(window + 1))));
    loss.backward();
    optim.clipGradNorm(lora.parameters(), 1);
    optimizer.step();
    return loss;
  });
  for (let done = 0; done < steps; done++) {
    optimizer.lr = schedule(done);
    yield step().item();
  }
}

/** The perplexity on up to `count` windows that are spread evenly over some ids. */
export function perplexity(model: Decoder, ids: pb.Tensor, window: number, count: number): number {
  const length = Math.min(count, Math.floor((ids.size - 1) / window));
  const stride = Math.floor((ids.size - 1) / length);
  const lossOf = pb.compile((part) => pb.noGrad(() => model.loss(part)));
  const losses = Array.from({ length }, (_, i) => lossOf(ids.get(`${i * stride}:${i * stride + window + 1}`)));
  return pb.stack(losses).mean().exp().item();
}
