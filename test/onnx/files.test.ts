import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import * as pb from "pullback";
import * as onnx from "pullback/onnx";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/system.js";
import { Dice } from "../support/tensors.js";
import { bytesOf, external, file, graph, ints, localFunction, message, node, type Sketch, stored } from "./build.js";

const folder = scratchFolder();
const inner = join(folder, "model");
mkdirSync(inner);

const branch = (operator: string) =>
  graph({ inputs: [], nodes: [`z = ${operator}(a, own)`], weights: { own: pb.tensor([1, 2]) }, outputs: ["z"] });

const SAMPLE = file({
  inputs: ["x: float32[2]"],
  nodes: [
    node("flag = Constant()", { value: pb.tensor(true) }),
    "a = Mul(x, w)",
    node("b = If(flag)", { then_branch: branch("Add"), else_branch: branch("Sub") }),
    "y = Reshape(b, shape)",
  ],
  weights: { w: stored(1, [2], [4, bytesOf(pb.tensor([3, 4]))]), shape: stored(7, [2], [7, 1], [7, -1]) },
});

async function withExternal(where: Record<string, string>): Promise<onnx.OnnxModel> {
  const path = join(inner, "model.onnx");
  writeFileSync(path, file({ nodes: ["y = Mul(x, w)"], weights: { w: external([2], where) } }));
  return onnx.load(path);
}

test("a saved model has the present weights, those of its branches too, and keeps what else the file said", async () => {
  const model = await onnx.load(Buffer.concat([SAMPLE, message([6, "a note of the author's"])]));
  expect(Object.keys(model.stateDict())).toEqual(["w", "own", "own#1"]);
  for (const x of model.astype("float64").parameters()) x.set(x.detach().mul(10));
  const path = join(folder, "saved.onnx");
  await onnx.save(path, model);
  const { y } = (await onnx.load(path)).forward({ x: [1, 1] });
  expect([y.dtype, y.toArray()]).toEqual(["float32", [[40, 60]]]);
  expect(readFileSync(path, "latin1")).toContain("a note of the author's");
});

test("external weights load from the model's folder, and from nowhere else", async () => {
  // The first bytes are those that a gzipped file begins with.
  const bytes = Buffer.concat([Uint8Array.of(0x1f, 0x8b, 8, 0), bytesOf(pb.tensor([5, 6]))]);
  for (const place of [inner, folder]) writeFileSync(join(place, "weights"), bytes);
  const model = await withExternal({ location: "weights", offset: "4", length: "8" });
  expect(model.forward({ x: 2 }).y.toArray()).toEqual([10, 12]);
  for (const location of [
    "../weights",
    join(folder, "weights"),
    "a/../../weights",
    "..\\weights",
    "file:weights",
    "",
  ]) {
    await expect(withExternal({ location })).rejects.toThrow(/not in the model's folder/);
  }
  if (process.platform !== "win32") {
    symlinkSync(join(folder, "weights"), join(inner, "link"));
    await expect(withExternal({ location: "link" })).rejects.toThrow(/outside the model's folder/);
  }
  await expect(withExternal({ location: "weights", offset: "8" })).rejects.toThrow(/truncated/);
  await expect(withExternal({ location: "absent" })).rejects.toThrow(pb.TensorError);
  await expect(onnx.load(readFileSync(join(inner, "model.onnx")))).rejects.toThrow(/by its path or URL/);
});

const nested = (depth: number): Sketch => ({
  nodes: [depth === 0 ? "y = Relu(x)" : node("y = If(x)", { then_branch: graph(nested(depth - 1)) })],
});

const doubling = Array.from({ length: 30 }, (_, i) =>
  localFunction(`F${i}`, i === 0 ? ["y = Relu(x)"] : [`t = local.F${i - 1}(x)`, `y = local.F${i - 1}(t)`]),
);

test.each<[string, Uint8Array, RegExp]>([
  [
    "unknown operators",
    file({
      nodes: [
        "a = Spin(x)",
        "b = constructor(a)",
        node("y = If(b)", { then_branch: graph({ nodes: ["y = shop.Knit(x)"] }) }),
      ],
    }),
    /not supported: Spin, constructor, shop.Knit$/,
  ],
  ["a cycle", file({ nodes: ["a = Add(x, y)", "y = Relu(a)"] }), /cycle/],
  ["a value from nowhere", file({ nodes: ["y = Add(x, z)"] }), /nothing gives a value to "z"/],
  ["a name used twice", file({ nodes: ["y = Relu(x)", "y = Neg(x)"] }), /defined twice/],
  ["an absurd size", file({ nodes: [], weights: { y: stored(1, [2 ** 40, 2 ** 40]) } }), /tensor "y"/],
  [
    "a size that its bytes do not fill",
    file({ nodes: [], weights: { y: stored(1, [2 ** 28], [9, "abcd"]) } }),
    /but it has 4/,
  ],
  ["a negative size", file({ nodes: [], weights: { y: stored(1, [-1]) } }), /tensor "y"/],
  ["strings", file({ nodes: [], weights: { y: stored(8, [0]) } }), /no dtype/],
  ["deep nesting", file(nested(100)), /nested/],
  [
    "a recursive function",
    file({ nodes: ["y = local.F(x)"] }, { functions: [localFunction("F", ["y = local.F(x)"])] }),
    /call themselves/,
  ],
  ["functions that double", file({ nodes: ["y = local.F29(x)"] }, { functions: doubling }), /too many nodes/],
  ["no bytes", new Uint8Array(0), /no ONNX model/],
  ["text", Buffer.from("version https://git-lfs"), /no ONNX model/],
])("load refuses %s", async (_, bytes, message) => {
  const error = await onnx.load(bytes).catch((caught) => caught);
  expect(error).toBeInstanceOf(pb.TensorError);
  expect(error.message).toMatch(message);
});

test("a long chain loads, and an absurd shape throws when it is made", async () => {
  const chain = Array.from({ length: 20_000 }, (_, i) => `v${i + 1} = Identity(v${i})`).reverse();
  const model = await onnx.load(file({ inputs: ["v0"], nodes: chain, outputs: ["v20000"] }));
  expect(model.forward({ v0: 3 }).v20000.item()).toBe(3);
  const huge = await onnx.load(
    file({ inputs: [], nodes: ["y = ConstantOfShape(s)"], weights: { s: ints([2 ** 40, 2 ** 40]) } }),
  );
  expect(() => huge.forward({})).toThrow(/^ConstantOfShape: /);
});

test("every truncation is refused, and damaged bytes give a model or a TensorError", async () => {
  for (let length = 0; length < SAMPLE.length; length++) {
    await expect(onnx.load(SAMPLE.subarray(0, length))).rejects.toThrow(pb.TensorError);
  }
  const dice = new Dice(17);
  const outcomes = { ran: 0, refused: 0 };
  for (let round = 0; round < 2000; round++) {
    const bytes = SAMPLE.slice();
    for (let count = dice.int(1, 3); count > 0; count--) bytes[dice.int(0, bytes.length - 1)] = dice.int(0, 255);
    try {
      (await onnx.load(bytes)).forward({ x: [1, 2] });
      outcomes.ran++;
    } catch (error) {
      if (!(error instanceof pb.TensorError)) throw error;
      outcomes.refused++;
    }
  }
  expect(Math.min(outcomes.ran, outcomes.refused)).toBeGreaterThan(20);
});

test("an ArrayBuffer from another realm loads", async () => {
  const foreign = runInNewContext("Uint8Array.from(bytes).buffer", { bytes: [...SAMPLE] });
  expect(Object.keys((await onnx.load(foreign)).stateDict())).toContain("w");
});
