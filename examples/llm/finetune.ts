// Fine-tunes a pretrained model with LoRA on a text file, saves the adapter, and shows samples from before and after.
// Usage: npm run example:lora -- [file] [--model name] [--bits 8|4] [--steps 100] [--rank 8]
//          [--window 256] [--lr 0.002] [--prompt text] [--out file]
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { parseArgs } from "node:util";
import * as pb from "pullback";
import { progress } from "pullback/data";
import { numberIn, reportErrorsBriefly } from "../support/flags.js";
import { readText } from "../support/text.js";
import { generate } from "./generate.js";
import { findModel } from "./hub.js";
import { bitsIn, DEFAULT_MODEL, loadModel } from "./load.js";
import { finetune, Lora, perplexity } from "./lora.js";
import { Vocabulary } from "./tokenizer.js";

reportErrorsBriefly();
const { values: flags, positionals } = parseArgs({
  options: {
    model: { type: "string", default: DEFAULT_MODEL },
    bits: { type: "string" },
    steps: { type: "string", default: "100" },
    rank: { type: "string", default: "8" },
    window: { type: "string", default: "256" },
    lr: { type: "string", default: "0.002" },
    prompt: { type: "string" },
    out: { type: "string", default: "out/lora/adapter.safetensors" },
  },
  allowPositionals: true,
});
const [steps, rank, lr] = [numberIn(flags, "steps", 1), numberIn(flags, "rank", 1), numberIn(flags, "lr", 0)];
const [longest, bits] = [numberIn(flags, "window", 1), bitsIn(flags.bits)];
const [SAMPLE_TOKENS, HELD_OUT_WINDOWS, FEWEST_TOKENS] = [60, 8, 100];
if (!flags.out.endsWith(".safetensors")) throw new Error(`--out must end with .safetensors, got ${flags.out}`);
mkdirSync(dirname(flags.out), { recursive: true });

const text = readText(positionals[0]);
const folder = await findModel(flags.model);
const model = await loadModel(folder, { bits });
const vocabulary = new Vocabulary(folder);
const ids = pb.tensor(vocabulary.encode(text), { dtype: "int32" });
if (ids.size < FEWEST_TOKENS) throw new Error(`The text has ${ids.size} tokens, and needs at least ${FEWEST_TOKENS}.`);
const [training, heldOut] = ids.split([Math.floor(0.9 * ids.size)], 0);
const windowIn = (part: pb.Tensor) => Math.min(longest, model.sizes.context, part.size - 1);

/** The samples go on from the text's first two words, unless there is a prompt. */
const opening = flags.prompt || (/\S+\s*\S*/.exec(text)?.[0] ?? "").slice(0, 40);

function report(title: string): void {
  const score = perplexity(model, heldOut, windowIn(heldOut), HELD_OUT_WINDOWS);
  const prompt = vocabulary.encode(opening);
  process.stdout.write(`\n── ${title}: held-out perplexity ${score.toFixed(2)} ──\n${opening}`);
  pb.manualSeed(0);
  for (const piece of vocabulary.decode(prompt, generate(model, prompt, SAMPLE_TOKENS, 0.7)))
    process.stdout.write(piece);
  console.log("\n");
}

console.log(`${training.size} tokens to train on, and ${heldOut.size} held out.`);
report("Before");
const lora = new Lora(model, rank);
const losses: number[] = [];
const label = `training ${lora.parameters().reduce((sum, x) => sum + x.size, 0)} weights`;
const note = () => `loss ${pb.mean(losses.slice(-10)).item().toFixed(3)}`;
const run = finetune(model, lora, training, { steps, window: windowIn(training), lr });
for (const loss of progress(run, { label, note, total: steps })) losses.push(loss);
await lora.save(flags.out);
report("After");
console.log(
  `The adapter is saved. To use it:\n  npm run example:llm -- --model ${flags.model} --adapter ${flags.out} --raw`,
);
