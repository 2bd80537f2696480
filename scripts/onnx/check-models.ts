// Compares exported models with PyTorch's outputs and gradients, eager and compiled. Then it trains each for a step and
// saves it beside its new outputs, for check_saved.py to run in onnxruntime.
// Usage: python scripts/onnx/export_models.py FOLDER && tsx scripts/onnx/check-models.ts FOLDER [PATTERN]
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import * as pb from "pullback";
import * as io from "pullback/io";
import * as onnx from "pullback/onnx";
import * as optim from "pullback/optim";

type Tensors = Record<string, pb.Tensor>;

const TOLERANCE = 2e-4;

const largest = (x: pb.Tensor): number => x.abs().max().item();

/** PyTorch's gradient for a tensor. Exporters rename and transpose weights, so it is found by its values. */
function gradientFor(x: pb.Tensor, expected: Tensors): pb.Tensor | undefined {
  for (const [key, value] of Object.entries(expected)) {
    if (!key.startsWith("value/") || value.size !== x.size) continue;
    const gradient = expected[key.replace("value/", "gradient/")];
    if (pb.arrayEqual(value.flatten(), x.flatten())) return gradient.reshape(x.shape);
    if (pb.arrayEqual(value.T, x)) return gradient.T;
  }
  return undefined;
}

async function check(folder: string, file: string): Promise<boolean> {
  const expected = await io.load(join(folder, `${file.split(".")[0]}.safetensors`));
  const model = await onnx.load(join(folder, file));
  const inputs: Tensors = Object.fromEntries(
    model.inputs.map(({ name, dtype }) => [name, pb.tensor(expected[name], { requiresGrad: dtype === "float32" })]),
  );
  const leaves = [...Object.values(inputs).filter((x) => x.requiresGrad), ...model.parameters()];
  const pairs = leaves.flatMap((x) => [gradientFor(x, expected) ?? []].flat().map((gradient) => [x, gradient]));
  const scale = Math.max(...pairs.map(([, gradient]) => largest(gradient)));
  const step = (given: Tensors): pb.Tensor => {
    const { output } = model.forward(given);
    output.mul(expected.seed).sum().backward();
    return output.detach();
  };
  const errors = [step, pb.compile(step)].flatMap((run) => {
    for (const x of leaves) x.zeroGrad();
    const outputError = largest(run(inputs).sub(expected.output)) / largest(expected.output);
    return [outputError, Math.max(...pairs.map(([x, gradient]) => largest(pb.sub(x.grad ?? 0, gradient)) / scale))];
  });
  const inferred = pb.noGrad(() => pb.compile((given: Tensors) => model.forward(given).output)(inputs));
  errors.push(largest(inferred.sub(expected.output)) / largest(expected.output));

  new optim.Adam(model.parameters(), { lr: 1e-3 }).step();
  await onnx.save(join(folder, "trained", file), model);
  await io.save(join(folder, "trained", `${file}.npz`), { ...inputs, ...model.forward(inputs) });
  const passes = errors.every((error) => error < TOLERANCE) && pairs.length > 0;
  const compared = `${pairs.length} of ${leaves.length} gradients compared`;
  console.log(`${passes ? "ok   " : "WRONG"} ${file}: error ${Math.max(...errors).toExponential(1)}, ${compared}`);
  return passes;
}

const [folder, pattern = ""] = process.argv.slice(2);
mkdirSync(join(folder, "trained"), { recursive: true });
for (const file of readdirSync(folder).filter((name) => name.endsWith(".onnx") && new RegExp(pattern).test(name))) {
  const passes = await check(folder, file).catch((error) => console.log(`FAILS ${file}: ${error.message}`));
  if (!passes) process.exitCode = 1;
}
