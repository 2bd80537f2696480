import * as pb from "pullback";
import { expect, test } from "vitest";
import { succeed } from "./support/system.js";
import { ENGINES } from "./support/tensors.js";

const conform = (args: string[], env: Record<string, string | undefined>) =>
  succeed(process.execPath, ["test/conformance/run.mjs", ...args], { env });

// Small tensors take plain loops on any engine, so those between the first and the last add nothing to the runs below.
test.each([ENGINES[0], "js"])("every conformance group passes on %s", async (engine) => {
  expect(await conform([], { PULLBACK_ENGINE: engine })).toMatch(/\n1867 passed, 0 failed/);
});

const FORCED = ENGINES.filter((engine) => engine !== "js").flatMap((engine) => {
  pb.configure({ engine });
  const { vectorBits } = pb.info();
  return (vectorBits === 512 ? ["512", "256"] : ["256"]).map((bits) => [engine, bits]);
});

test.each(FORCED)("they pass through the kernels of %s, on vectors of at most %s bits", async (engine, bits) => {
  const env = { PULLBACK_ENGINE: engine, PULLBACK_KERNELS: "always", PULLBACK_VECTOR_BITS: bits };
  expect(await conform([], env)).toMatch(/\n1867 passed, 0 failed/);
});
