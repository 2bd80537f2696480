import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as pb from "pullback";
import { expect, test } from "vitest";
import { resume } from "../../examples/gpt/checkpoint.js";
import { makeRun } from "../fixtures/checkpoint.js";
import { ROOT, scratchFolder, succeed } from "../support/system.js";

test("a checkpoint of the first format opens, and the run goes on as it did when that was saved", async () => {
  const run = makeRun();
  const laterLosses = await resume(join(ROOT, "test/fixtures/checkpoint-1.safetensors"), run);
  expect(laterLosses).toHaveLength(3);
  expect(pb.allclose(laterLosses.map(run.step), laterLosses)).toBe(true);
});

test("the GPT example, stopped and resumed, ends bit for bit where an unbroken run does", async () => {
  const [broken, unbroken] = [scratchFolder(), scratchFolder()];
  const train = (out: string, stop: number) =>
    succeed(process.execPath, [
      "--import=tsx",
      "examples/gpt/train.ts",
      "LICENSE",
      "--out",
      out,
      "--stop-at",
      `${stop}`,
    ]);
  await train(broken, 3);
  expect(await train(broken, 7)).toContain("from step 3");
  await train(unbroken, 7);
  const [a, b] = [broken, unbroken].map((out) => readFileSync(join(out, "checkpoint.safetensors")));
  expect(a.equals(b)).toBe(true);
});
