// Builds the model that a folder describes, and fills it with its weights.
import type * as pb from "pullback";
import * as io from "pullback/io";
import * as nn from "pullback/nn";
import type { Decoder } from "./decoder.js";
import { Gpt2, type Gpt2Config } from "./gpt2.js";
import { fileIn, readJson } from "./hub.js";
import { Llama, type LlamaConfig } from "./llama.js";

/** The model that the examples take when they are given none. */
export const DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";

const KINDS = ["gpt2", "llama", "mistral", "qwen2"];
const WEIGHTS = ["model.safetensors", "pytorch_model.bin"].flatMap((name) => [name, `${name}.index.json`]);

/** The width that the flag --bits asks for, or `undefined` for the weights as they are. */
export function bitsIn(flag: string | undefined): 4 | 8 | undefined {
  if (flag === undefined) return undefined;
  if (flag !== "4" && flag !== "8") throw new Error(`--bits must be 8 or 4, got ${flag}`);
  return flag === "4" ? 4 : 8;
}

/** A frozen model, in the dtype of its checkpoint unless another is given, and quantized if `bits` is. */
export async function loadModel(
  folder: string,
  { dtype, bits }: { dtype?: pb.DType; bits?: 4 | 8 } = {},
): Promise<Decoder> {
  const config = readJson<Gpt2Config | LlamaConfig>(folder, "config.json");
  if (!KINDS.includes(config.model_type)) {
    throw new Error(`The model_type is ${config.model_type}, and the example knows only ${KINDS.join(", ")}.`);
  }
  const checkpoint = await io.load(fileIn(folder, ...WEIGHTS));
  const own = dtype ?? Object.values(checkpoint).reduce((a, b) => (b.size > a.size ? b : a)).dtype;
  const model = nn.skipInit(() => (config.model_type === "gpt2" ? new Gpt2(config, own) : new Llama(config, own)));
  model.loadStateDict(model.adapt(checkpoint)).eval();
  for (const parameter of model.parameters()) parameter.requiresGrad = false;
  return bits ? nn.quantize(model, { bits }) : model;
}
