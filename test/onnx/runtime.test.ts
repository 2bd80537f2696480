// ONNX Runtime's own operators, against its results, which scripts/oracle/runtime_operators.py records.
import { readFileSync } from "node:fs";
import * as pb from "pullback";
import * as onnx from "pullback/onnx";
import { expect, test } from "vitest";
import { assertClose } from "../support/tensors.js";

interface Case {
  title: string;
  model: string;
  input: number[];
  outputs: [pb.DType, number[]][];
}

const lines = readFileSync(new URL("runtime-operators.jsonl", import.meta.url), "utf8").trim();

test.each(lines.split("\n").map((line): Case => JSON.parse(line)))("$title", async ({ input, outputs, ...given }) => {
  const model = await onnx.load(Buffer.from(given.model, "base64"));
  const forward = (x: pb.Tensor) => Object.values(model.forward({ x }));
  for (const f of [forward, pb.compile(forward)]) {
    const results = f(pb.tensor(input, { dtype: model.inputs[0].dtype }));
    expect(results.map(({ dtype }) => dtype)).toEqual(outputs.map(([dtype]) => dtype));
    for (const [i, [dtype, values]] of outputs.entries()) assertClose(results[i], pb.tensor(values, { dtype }), 1e-4);
  }
});
