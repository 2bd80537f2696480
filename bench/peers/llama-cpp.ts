// The language-model workloads in llama.cpp, through node-llama-cpp.
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { type Bits, DECODED_LENGTH, PROMPT_LENGTH, SIZES, tokensOf } from "../llm/sizes.js";
import { serve } from "../serve.js";
import { writeRandomLlama } from "./gguf.js";

/** The part of the package that is used here. It is not installed with the library, so its own types are out of reach. */
interface Sequence {
  clearHistory(): Promise<void>;
  eraseContextTokenRanges(ranges: { start: number; end: number }[]): Promise<void>;
  evaluate(tokens: number[], options: object): AsyncGenerator<number, void>;
}
interface Engine {
  readonly llamaCppRelease: { readonly release: string };
  loadModel(options: object): Promise<{ createContext(options: object): Promise<{ getSequence(): Sequence }> }>;
}

const PACKAGE = "node-llama-cpp";
const GREEDY = { temperature: 0, yieldEogToken: true };

const threads = availableParallelism();
const { getLlama } = (await import(PACKAGE)) as { getLlama(options: object): Promise<Engine> };
const engine = await getLlama({ gpu: false, build: "never", maxThreads: threads });

async function startSequence(bits: Bits): Promise<Sequence> {
  const folder = mkdtempSync(join(tmpdir(), "pullback-"));
  try {
    const modelPath = join(folder, "llama.gguf");
    writeRandomLlama(modelPath, bits);
    const model = await engine.loadModel({ modelPath, useMmap: false });
    return (await model.createContext({ contextSize: SIZES.slots, threads, flashAttention: true })).getSequence();
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function prefill(sequence: Sequence): Promise<void> {
  await sequence.clearHistory();
  const tokens = sequence.evaluate(tokensOf(PROMPT_LENGTH), GREEDY);
  await tokens.next();
  await tokens.return();
}

async function* decode(sequence: Sequence): AsyncGenerator<void> {
  await prefill(sequence);
  for (;;) {
    const tokens = sequence.evaluate(tokensOf(1), GREEDY);
    for (let count = 0; count < DECODED_LENGTH; count++) {
      await tokens.next();
      yield;
    }
    await tokens.return();
    await sequence.eraseContextTokenRanges([{ start: PROMPT_LENGTH, end: SIZES.slots }]);
  }
}

await serve(
  `llama.cpp ${engine.llamaCppRelease.release}, ${threads} threads`,
  async (workload: string, { bits }: { bits: Bits }) => {
    if (workload !== "prefill" && workload !== "decode") return null;
    const sequence = await startSequence(bits);
    const steps = decode(sequence);
    return workload === "prefill" ? () => prefill(sequence) : () => steps.next();
  },
);
