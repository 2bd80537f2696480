// The language-model workloads in Pullback.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";
import { Adapted, Llama } from "./llama.js";
import { type Bits, DECODED_LENGTH, PROMPT_LENGTH, tokensOf } from "./sizes.js";

interface Options {
  readonly compiled: boolean;
  readonly device?: pb.Device;
  readonly bits?: Bits;
  /** Of the activations, and of the weights before they are quantized. */
  readonly dtype?: pb.DType;
}

type Run = () => pb.Tensor;

const RANK = 8;

const integers = (values: number[] | number[][], device?: pb.Device): pb.Tensor =>
  pb.tensor(values, { dtype: "int32", device });

function frozenLlama({ bits = 16, dtype = "bfloat16" }: Options): Llama {
  const model = new Llama();
  for (const parameter of model.parameters()) parameter.requiresGrad = false;
  model.embedding.weight.set(model.embedding.weight.mul(0.02));
  model.astype(dtype);
  return bits === 16 ? model : nn.quantize(model, { bits });
}

/** Puts tokens into the cache, and gives the likeliest to follow. */
function predictor(options: Options): (ids: pb.Tensor, positions: pb.Tensor) => pb.Tensor {
  const model = frozenLlama(options)
    .eval()
    .to(options.device ?? "cpu");
  const predict = (ids: pb.Tensor, positions: pb.Tensor): pb.Tensor =>
    pb.noGrad(() => model.embedding.asLinear(model.forward(ids, positions, true).get(":", "-1:")).argmax(-1));
  return options.compiled ? pb.compile(predict) : predict;
}

function prefill(options: Options, predict = predictor(options)): Run {
  const [ids, positions] = [
    integers([tokensOf(PROMPT_LENGTH)], options.device),
    pb.arange(PROMPT_LENGTH).to(options.device ?? "cpu"),
  ];
  return () => predict(ids, positions);
}

function decode(options: Options): Run {
  const predict = predictor(options);
  let [token, count] = [prefill(options, predict)(), 0];
  return () => {
    token = predict(token, integers([PROMPT_LENGTH + (count++ % DECODED_LENGTH)], options.device));
    return token;
  };
}

function lora(options: Options): Run {
  const model = frozenLlama(options);
  for (const block of model.blocks) {
    for (const name of ["query", "value"] as const) block[name] = new Adapted(block[name] as nn.Linear, RANK);
  }
  const optimizer = new optim.AdamW(model.parameters().filter(({ requiresGrad }) => requiresGrad));
  const step = (ids: pb.Tensor, labels: pb.Tensor): pb.Tensor => {
    optimizer.zeroGrad();
    const logits = model.embedding.asLinear(model.forward(ids, pb.arange(PROMPT_LENGTH), false));
    const loss = nn.crossEntropy(logits.get(0), labels);
    loss.backward();
    optimizer.step();
    return loss;
  };
  const run = options.compiled ? pb.compile(step) : step;
  const tokens = tokensOf(PROMPT_LENGTH + 1);
  const [ids, labels] = [integers([tokens.slice(0, -1)]), integers(tokens.slice(1))];
  return () => run(ids, labels);
}

/** By name. Each returns a function that does one run. */
export const LLM_WORKLOADS: Readonly<Record<string, (options: Options) => Run>> = { prefill, decode, lora };
