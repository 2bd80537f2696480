// Runs the cases on both devices, and prints those that differ: compare.ts [--plain] [pattern]
import { parseArgs } from "node:util";
import * as pb from "pullback";
import { type Case, CLOSE, EXACT, type Maker } from "./cases.js";

const { values: flags, positionals } = parseArgs({ options: { plain: { type: "boolean" } }, allowPositionals: true });

/** The results of a case, and the gradients of a random sum of them. */
async function resultsOf(compute: Case, device: pb.Device): Promise<pb.Tensor[]> {
  pb.manualSeed(1);
  const leaves: pb.Tensor[] = [];
  const make: Maker = {
    device,
    fixed: (...shape) => pb.randn(shape).to(device),
    normal: (...shape) => leaves[leaves.push(pb.randn(shape, { requiresGrad: true }).to(device)) - 1],
    below: (end, ...shape) => pb.randint(0, end, shape).to(device),
    of: (values, dtype = "float32") => pb.tensor(values, { dtype }).to(device),
  };
  const results = await compute(make);
  const terms = results.filter((y) => y.requiresGrad).map((y) => y.mul(make.fixed(...y.shape)).sum());
  if (terms.length > 0) terms.reduce(pb.add).backward();
  const all = [...results, ...leaves.map((leaf) => leaf.grad as pb.Tensor)];
  return Promise.all(all.map(async (y) => (await y.read()).astype("float64")));
}

function agree(actual: pb.Tensor, expected: pb.Tensor, tolerance: number): boolean {
  const scale = expected.size > 0 ? Number(pb.nanToNum(expected, { posinf: 0, neginf: 0 }).abs().max().item()) : 0;
  const options = { rtol: 0, atol: tolerance * scale, equalNan: true };
  return `${actual.shape}` === `${expected.shape}` && pb.allclose(actual, expected, options);
}

await pb.useWebGpu({ optionalFeatures: !flags.plain });
let compared = 0;
for (const [cases, tolerance] of [
  [EXACT, 0],
  [CLOSE, 1e-4],
] as const) {
  for (const [name, compute] of Object.entries(cases)) {
    if (!new RegExp(positionals[0] ?? "").test(name)) continue;
    compared++;
    try {
      const [expected, actual] = [await resultsOf(compute, "cpu"), await resultsOf(compute, "webgpu")];
      for (const [i, y] of expected.entries()) {
        if (!agree(actual[i], y, tolerance)) console.log(`${name}, result ${i}: expected ${y}, got ${actual[i]}`);
      }
    } catch (error) {
      console.log(`${name}: ${error}`);
      await pb.useWebGpu({ optionalFeatures: !flags.plain });
    }
  }
}
process.stdout.write(`compared ${compared}\n`, () => process.exit());
