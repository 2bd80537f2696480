// jax-js, jitted. Its functions consume their arguments, so each further use takes a `ref`.
import { readFileSync } from "node:fs";
import { defaultDevice, init, jit, nn, numpy as np } from "@jax-js/jax";
import { serve } from "../serve.js";
import { MODELS, normal } from "./jax-models.js";

const device = process.argv[2] ?? "wasm";
if (device === "webgpu") {
  const { create, globals } = await import("webgpu");
  Object.assign(globalThis, globals);
  Object.defineProperty(globalThis, "navigator", { value: { gpu: create([]), userAgent: "Node.js" } });
}
if (!(await init(device)).includes(device)) throw new Error(`jax-js cannot start ${device}`);
defaultDevice(device);

function reading(f, ...args) {
  const run = jit(f);
  return () => run(...args.map((x) => x.ref)).data();
}

const WORKLOADS = {
  matmul: ({ size }) => reading((a, b) => np.matmul(a, b), normal(size, size), normal(size, size)),
  chain: ({ size }) =>
    reading((x, y) => np.tanh(x.ref.mul(y.ref).add(x)).mul(np.exp(y)).sum(), normal(size), normal(size)),
  softmax: ({ rows, columns }) => reading((x) => nn.softmax(x), normal(rows, columns)),
  ...MODELS,
};

const { version } = JSON.parse(readFileSync(new URL("node_modules/@jax-js/jax/package.json", import.meta.url), "utf8"));
const meter = device === "webgpu" && (await import("../gpu-meter.js"));
await serve(`jax-js ${version} on ${device}`, (workload, options) => {
  const run = WORKLOADS[workload]?.(options);
  return run && meter ? meter.metered(run) : run;
});
