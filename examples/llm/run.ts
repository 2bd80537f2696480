// Streams text from GPT-2 or a model of the Llama family, given by its name on Hugging Face or by its folder.
// Usage: npm run example:llm -- [prompt] [--model name] [--bits 8|4] [--adapter file] [--raw]
//          [--tokens 200] [--temperature 0.7] [--seed n]
import { parseArgs } from "node:util";
import * as pb from "pullback";
import { numberIn, reportErrorsBriefly } from "../support/flags.js";
import { generate } from "./generate.js";
import { findModel } from "./hub.js";
import { bitsIn, DEFAULT_MODEL, loadModel } from "./load.js";
import { Lora } from "./lora.js";
import { Vocabulary } from "./tokenizer.js";

reportErrorsBriefly();
const { values: flags, positionals } = parseArgs({
  options: {
    model: { type: "string", default: DEFAULT_MODEL },
    bits: { type: "string" },
    adapter: { type: "string" },
    // The prompt is text to continue, even for a model that has a chat template.
    raw: { type: "boolean", default: false },
    tokens: { type: "string", default: "200" },
    temperature: { type: "string", default: "0.7" },
    seed: { type: "string" },
  },
  allowPositionals: true,
});
const [count, temperature, bits] = [
  numberIn(flags, "tokens", 1),
  numberIn(flags, "temperature", 0),
  bitsIn(flags.bits),
];
if (flags.seed !== undefined) pb.manualSeed(Number(flags.seed));

const folder = await findModel(flags.model);
const start = performance.now();
const model = await loadModel(folder, { bits });
if (flags.adapter) await Lora.load(model, flags.adapter);
const { engine, threads } = pb.info();
const seconds = ((performance.now() - start) / 1000).toFixed(2);
const format = bits ? `${bits} bits` : model.sizes.dtype;
console.error(`${flags.model} in ${format} is ready in ${seconds} s (${engine}, threads: ${threads}).\n`);

const vocabulary = new Vocabulary(folder);
const isChat = vocabulary.canChat && !flags.raw;
const text = positionals.join(" ") || (isChat ? "Why is the sky blue?" : "The sky is blue because");
const prompt = isChat ? vocabulary.encodeMessage(text) : vocabulary.encode(text);
process.stdout.write(isChat ? `> ${text}\n\n` : text);
const times = [performance.now()];
for (const piece of vocabulary.decode(prompt, generate(model, prompt, count, temperature))) {
  process.stdout.write(piece);
  times.push(performance.now());
}
console.log();

const [first = 0, ...later] = times.slice(1).map((time, i) => time - times[i]);
const usual = later.sort((a, b) => a - b)[later.length >> 1];
const pace = usual ? ` at ${usual.toFixed(1)} ms each` : "";
console.error(
  `\n${prompt.length} tokens read in ${first.toFixed(0)} ms, and ${times.length - 1} written${pace}.`,
  `Peak memory ${(process.resourceUsage().maxRSS * 1.024e-3).toFixed(0)} MB.`,
);
