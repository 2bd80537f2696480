// jax-js, jitted. Its functions consume their arguments, so each further use takes a `ref`.
import { readFileSync } from "node:fs";
import { defaultDevice, init, jit, nn, numpy as np, random, tree, valueAndGrad } from "@jax-js/jax";
import { serve } from "../serve.js";

const device = process.argv[2] ?? "wasm";
if (device === "webgpu") {
  const { create, globals } = await import("webgpu");
  Object.assign(globalThis, globals);
  Object.defineProperty(globalThis, "navigator", { value: { gpu: create([]) } });
}
if (!(await init(device)).includes(device)) throw new Error(`jax-js cannot start ${device}`);
defaultDevice(device);

let seed = 0;
const normal = (...shape) => random.normal(random.key(seed++), shape);

function reading(f, ...args) {
  const run = jit(f);
  return () => run(...args.map((x) => x.ref)).data();
}

function mlp({ batch, width }) {
  const sizes = [784, width, width / 2, 10];
  const params = sizes.slice(1).flatMap((size, i) => [normal(sizes[i], size).mul(0.05), np.zeros([size])]);
  const labels = nn.oneHot(np.array(Int32Array.from({ length: batch }, (_, i) => i % 10)), 10);
  const lossOf = (weights, x, targets) => {
    const logits = [0, 2, 4].reduce((y, i) => np.matmul(i > 0 ? nn.relu(y) : y, weights[i]).add(weights[i + 1]), x);
    return nn.logSoftmax(logits).mul(targets).sum().div(-batch);
  };
  const step = jit(([weights, means, squares], x, targets, rate) => {
    const [loss, slopes] = valueAndGrad(lossOf)(tree.ref(weights), x, targets);
    const nextMeans = means.map((mean, i) => mean.mul(0.9).add(slopes[i].ref.mul(0.1)));
    const nextSquares = squares.map((square, i) => square.mul(0.999).add(np.square(slopes[i]).mul(0.001)));
    const moves = weights.map((_, i) => nextMeans[i].ref.mul(rate.ref).div(np.sqrt(nextSquares[i].ref).add(1e-8)));
    rate.dispose();
    return [loss, [weights.map((weight, i) => weight.mul(1 - 1e-5).sub(moves[i])), nextMeans, nextSquares]];
  });
  const x = normal(batch, 784);
  let [state, count] = [[params, ...[0, 1].map(() => params.map(({ shape }) => np.zeros(shape)))], 0];
  return () => {
    count++;
    const [loss, next] = step(
      state,
      x.ref,
      labels.ref,
      np.array((1e-3 * Math.sqrt(1 - 0.999 ** count)) / (1 - 0.9 ** count)),
    );
    state = next;
    return loss.data();
  };
}

const WORKLOADS = {
  matmul: ({ size }) => reading((a, b) => np.matmul(a, b), normal(size, size), normal(size, size)),
  chain: ({ size }) =>
    reading((x, y) => np.tanh(x.ref.mul(y.ref).add(x)).mul(np.exp(y)).sum(), normal(size), normal(size)),
  softmax: ({ rows, columns }) => reading((x) => nn.softmax(x), normal(rows, columns)),
  mlp,
};

const { version } = JSON.parse(readFileSync(new URL("node_modules/@jax-js/jax/package.json", import.meta.url), "utf8"));
await serve(`jax-js ${version} on ${device}`, (workload, options) => WORKLOADS[workload]?.(options));
