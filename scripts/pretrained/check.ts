// Checks the examples' models on real weights: against transformers, and by their perplexity when quantized and fine-tuned.
// Usage: npm run check:pretrained -- [text file] [--model name] [--only logits|quantized|lora]
//          [--windows 16] [--steps 30]
// PULLBACK_PYTHON names a Python that has transformers.
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import * as pb from "pullback";
import * as io from "pullback/io";
import * as nn from "pullback/nn";
import type { Decoder } from "../../examples/llm/decoder.js";
import { generate } from "../../examples/llm/generate.js";
import { findModel } from "../../examples/llm/hub.js";
import { loadModel } from "../../examples/llm/load.js";
import { finetune, Lora, perplexity } from "../../examples/llm/lora.js";
import { Vocabulary } from "../../examples/llm/tokenizer.js";
import { numberIn } from "../../examples/support/flags.js";
import { readText } from "../../examples/support/text.js";

const { values: flags, positionals } = parseArgs({
  options: {
    model: { type: "string", default: "openai-community/gpt2" },
    only: { type: "string" },
    windows: { type: "string", default: "16" },
    steps: { type: "string", default: "30" },
  },
  allowPositionals: true,
});
const [PROMPT, GREEDY_TOKENS, WINDOW] = ["The history of the printing press begins", 50, 256];

const folder = await findModel(flags.model);
const vocabulary = new Vocabulary(folder);
const ids = pb.tensor(vocabulary.encode(readText(positionals[0])), { dtype: "int32" });
const [training, heldOut] = ids.split([Math.floor(0.9 * ids.size)], 0);
const score = (model: Decoder) => perplexity(model, heldOut, WINDOW, numberIn(flags, "windows", 1));
const change = (from: number, to: number) =>
  `${from.toFixed(3)} → ${to.toFixed(3)} (${(100 * (to / from - 1)).toFixed(2)}%)`;

function verdict(holds: boolean, text: string): void {
  console.log(`${holds ? "ok    " : "FAILED"} ${text}`);
  if (!holds) process.exitCode = 1;
}

async function logits(): Promise<void> {
  const [script, path] = [fileURLToPath(new URL("reference.py", import.meta.url)), "out/reference.safetensors"];
  mkdirSync("out", { recursive: true });
  execFileSync(process.env.PULLBACK_PYTHON ?? "python3", [script, folder, PROMPT, `${GREEDY_TOKENS}`, path]);
  const [theirs, model] = [await io.load(path), await loadModel(folder, { dtype: "float32" })];
  const prompt = vocabulary.encode(PROMPT);
  verdict(pb.arrayEqual(prompt, theirs.ids), "the prompt has transformers' ids");
  const gap = model.forward(theirs.ids.unsqueeze(0)).sub(theirs.logits).abs().max().item();
  verdict(gap <= 1e-3, `logits differ from transformers' by ${gap.toExponential(1)}, of 1e-3 allowed`);
  const same = theirs.greedy
    .equal([...generate(model, prompt, GREEDY_TOKENS, 0)])
    .sum()
    .item();
  verdict(same === GREEDY_TOKENS, `${same} of ${GREEDY_TOKENS} greedy tokens are the same`);
}

/** A weight as llama.cpp's Q4_0 rounds it: in blocks of 32, the entry of the largest size is −8 steps of a float16. */
function roundedToQ4(weight: pb.Tensor): pb.Tensor {
  const blocks = weight.reshape(-1, 32);
  const step = blocks.takeAlongAxis(blocks.abs().argmax(1).unsqueeze(1), 1).div(-8);
  const codes = blocks
    .mul(step.reciprocal().maskedFill(step.equal(0), 0))
    .add(8.5)
    .floor()
    .minimum(15);
  return codes.sub(8).mul(step.astype("float16")).reshape(weight.shape);
}

/** The perplexity before and after that rounding, in float32, which holds its results exactly. */
async function scoresWithQ4(): Promise<[number, number]> {
  const model = await loadModel(folder, { dtype: "float32" });
  const before = score(model);
  model.apply((layer) => {
    if (layer instanceof nn.Linear || layer instanceof nn.Embedding) layer.weight.set(roundedToQ4(layer.weight));
  });
  return [before, score(model)];
}

async function quantized(): Promise<void> {
  const [whole, eight] = [score(await loadModel(folder)), score(await loadModel(folder, { bits: 8 }))];
  verdict(eight <= 1.02 * whole, `perplexity at 8 bits ${change(whole, eight)}, of 2% allowed`);
  const [four, [before, after]] = [score(await loadModel(folder, { bits: 4 })), await scoresWithQ4()];
  verdict(four / whole <= after / before, `perplexity at 4 bits ${change(whole, four)}; Q4_0 ${change(before, after)}`);
}

async function lora(): Promise<void> {
  pb.manualSeed(0);
  const model = await loadModel(folder);
  const before = score(model);
  const losses = [
    ...finetune(model, new Lora(model, 8), training, { steps: numberIn(flags, "steps", 1), window: WINDOW, lr: 2e-3 }),
  ];
  const after = score(model);
  verdict(after < before, `perplexity after ${losses.length} steps of LoRA ${change(before, after)}`);
}

const checks = Object.entries({ logits, quantized, lora }).filter(([name]) => (flags.only ?? name) === name);
if (checks.length === 0) throw new Error(`--only must be logits, quantized or lora, got ${flags.only}`);
for (const [, check] of checks) await check();
