// The examples for pretrained models, on tiny ones with random weights. `npm run check:pretrained` takes real ones.
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import * as pb from "pullback";
import * as io from "pullback/io";
import { expect, test, vi } from "vitest";
import { generate } from "../../examples/llm/generate.js";
import { Gpt2 } from "../../examples/llm/gpt2.js";
import { findModel } from "../../examples/llm/hub.js";
import { Llama } from "../../examples/llm/llama.js";
import { loadModel } from "../../examples/llm/load.js";
import { finetune, Lora, perplexity } from "../../examples/llm/lora.js";
import { scratchFolder } from "../support/system.js";

const GPT2: any = {
  model_type: "gpt2",
  vocab_size: 16,
  n_positions: 12,
  n_embd: 32,
  n_head: 2,
  n_layer: 1,
  layer_norm_epsilon: 1e-5,
  activation_function: "gelu_new",
};
const LLAMA: any = {
  model_type: "llama",
  vocab_size: 16,
  hidden_size: 32,
  intermediate_size: 32,
  num_hidden_layers: 2,
  num_attention_heads: 4,
  num_key_value_heads: 2,
  hidden_act: "silu",
  max_position_embeddings: 12,
  rms_norm_eps: 1e-5,
};

async function folderFor(config: any): Promise<string> {
  pb.manualSeed(0);
  const [folder, model] = [scratchFolder(), new (config.model_type === "gpt2" ? Gpt2 : Llama)(config, "float32")];
  if (model instanceof Gpt2) model.wte.weight.set(model.wte.weight.detach().mul(0.1));
  writeFileSync(join(folder, "config.json"), JSON.stringify(config));
  // GPT-2's transposition is its own inverse.
  await io.save(join(folder, "model.safetensors"), model.adapt(model.stateDict()));
  return folder;
}
const folders = { gpt2: await folderFor(GPT2), llama: await folderFor(LLAMA) };

test.each(Object.entries(folders))(
  "%s generates with a cache what it would without, up to its context",
  async (_, folder) => {
    const [model, ids] = [await loadModel(await findModel(folder)), [3, 1, 4]];
    const cached = [...generate(model, [...ids], 100, 0)];
    while (ids.length < 12)
      ids.push(
        model
          .forward(pb.tensor([ids]))
          .get(0, -1)
          .argmax()
          .item(),
      );
    expect(cached).toEqual(ids.slice(3));
    expect(new Set(cached).size).toBeGreaterThan(2);
  },
);

test("GPT-2 uses an output layer that is not tied, and refuses another attention scale", async () => {
  const folder = await folderFor({ ...GPT2, tie_word_embeddings: false });
  const [model, saved] = [await loadModel(folder), await io.load(join(folder, "model.safetensors"))];
  expect(pb.allclose(model.logits(pb.eye(32)).T, saved["lm_head.weight"])).toBe(true);
  expect(() => new Gpt2({ ...GPT2, scale_attn_weights: false }, "float32")).toThrow(/attention scale/);
});

test("LoRA lowers a quantized model's perplexity, and its adapter loads again", async () => {
  const [model, fresh] = [await loadModel(folders.llama, { bits: 8 }), await loadModel(folders.llama, { bits: 8 })];
  const [ids, path] = [pb.arange(100).mod(5), join(folders.llama, "adapter.safetensors")];
  const [before, lora] = [perplexity(model, ids, 8, 2), new Lora(model, 2)];
  expect([...finetune(model, lora, ids, { steps: 20, window: 8, lr: 0.03 })]).toHaveLength(20);
  await lora.save(path);
  await Lora.load(fresh, path);
  expect(perplexity(model, ids, 8, 2)).toBeLessThan(0.7 * before);
  expect(perplexity(fresh, ids, 8, 2)).toBe(perplexity(model, ids, 8, 2));
});

test("when a download fails, the message says how to give a folder", async () => {
  const server = createServer((request) => request.destroy());
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  vi.stubEnv("HF_ENDPOINT", `http://127.0.0.1:${(server.address() as any).port}`).stubEnv("HF_TOKEN", undefined);
  await expect(findModel("nobody/nothing")).rejects.toThrow("pass --model a folder");
  vi.unstubAllEnvs();
  server.close();
});
