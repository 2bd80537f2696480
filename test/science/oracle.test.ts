// Values and gradients from PyTorch, NumPy and SciPy. The programs in scripts/oracle write the cases.
import { expect, test } from "vitest";
import { succeed } from "../support/system.js";
import { ENGINES } from "../support/tensors.js";

test.each(ENGINES)("every recorded case passes on %s", async (engine) => {
  const args = ["test/conformance/run.mjs", "--cases", "test/science/cases"];
  const output = await succeed(process.execPath, args, { env: { PULLBACK_ENGINE: engine } });
  expect(output).toMatch(/\n[1-9]\d+ passed, 0 failed/);
});
