// What only a process of its own can show. Each of these also shows that a process ends once its work is done.
import { expect, test } from "vitest";
import { inProcess } from "../support/system.js";
import { ENGINES, NATIVE } from "../support/tensors.js";

const PEAK = "console.log(process.resourceUsage().maxRSS / 1024);";
const PRODUCT = "assert.equal(pb.ones([300, 300]).matmul(pb.ones([300, 300])).mean().item(), 300);";
const hasNative = ENGINES.includes(NATIVE);

test("a loop that never yields and frees nothing stays small", async () => {
  const peak = await inProcess(`const x = pb.ones([2 ** 20]); for (let i = 0; i < 1000; i++) x.add(i).sum(); ${PEAK}`);
  expect(Number(peak)).toBeLessThan(600);
});

test("a chain of a million ops differentiates", async () => {
  const source =
    "const x = pb.array(1, { requiresGrad: true }); let y = x; for (let i = 0; i < 1e6; i++) y = y.add(x); y.backward(); console.log(x.grad.item());";
  expect(await inProcess(source)).toBe("1000001");
});

test("attention over a long sequence needs no matrix of scores", async () => {
  const source = `const x = pb.randn([12000, 8], { requiresGrad: true }); nn.scaledDotProductAttention(x, x, x, { isCausal: true }).sum().backward(); ${PEAK}`;
  expect(Number(await inProcess(source))).toBeLessThan(300);
});

test("shapes that keep changing do not grow the caches without bound", async () => {
  const source = `const f = pb.compile((x) => x.mul(2).matmul(x.T).softmax().sum(0)); console.warn = () => {};
    const heapAfter = (from) => { for (let n = from; n < from + 1500; n++) { const x = pb.ones([3, n]); f(x); x.add(1).sum(1); } gc(); return process.memoryUsage().heapUsed; };
    const first = heapAfter(100); console.log((heapAfter(1600) - first) / 2 ** 20);`;
  expect(Number(await inProcess(source, { flags: ["--expose-gc"] }))).toBeLessThan(8);
});

test("kernels run under constant garbage collection", async () => {
  const source = `for (let i = 0; i < 3000; i++) assert.equal(pb.full([70000], i).add(1).max().item(), i + 1);`;
  await inProcess(source, { flags: ["--gc-interval=300"] });
});

test.each(ENGINES)("%s works inside a worker thread", async (engine) => {
  const inner = `import("pullback").then((pb) => { const assert = require("node:assert"); ${PRODUCT} console.log(pb.info().engine); })`;
  const source = `import { Worker } from "node:worker_threads"; for (const _ of [0, 1]) new Worker(${JSON.stringify(inner)}, { eval: true, execArgv: [] });`;
  expect(await inProcess(source, { env: { PULLBACK_ENGINE: engine } })).toBe(`${engine}\n${engine}`);
});

test.runIf(hasNative)("a tensor may be larger than 2 GiB", async () => {
  await inProcess(`const x = pb.ones([3, 190e6]); x.set(5, -1, -1); assert.deepEqual(x.max(1).toArray(), [1, 1, 5]);
    assert.equal(x.get([2], "-99:").sum().item(), 103); assert.equal(x.get("::-1", "::-1000").sum().item(), 570004);`);
});

test.each(ENGINES)("on %s a tensor whose buffer was transferred away throws, and others go on", async (engine) => {
  const source = `const [x, f] = [pb.ones([100000]), pb.compile(() => x.sum())]; f(); x.exp();
    structuredClone(x.data.buffer, { transfer: [x.data.buffer] });
    for (const use of [f, () => x.exp(), () => x.set(0), () => x.get(":2").toArray(), () => pb.compile((v) => v.sum())(x)]) assert.throws(use, /transferred away/);
    ${PRODUCT}`;
  await inProcess(source, { env: { PULLBACK_ENGINE: engine } });
});

test.runIf(hasNative)("where executable memory is refused it takes wasm, and says why", async () => {
  const source = `import { createRequire } from "node:module"; const require = createRequire(process.cwd() + "/"); const koffi = require("koffi");
    const load = (name) => ({ func: (symbol, ...rest) => (/mprotect/.test(symbol) ? () => -1 : /VirtualProtect/.test(symbol) ? () => 0 : koffi.load(name).func(symbol, ...rest)) });
    require.cache[require.resolve("koffi")].exports = { ...koffi, load };
    ${PRODUCT} console.log(pb.info().engine, pb.info().reason); assert.throws(() => pb.configure({ engine: "${NATIVE}" }), pb.TensorError);`;
  expect(await inProcess(source)).toBe(`wasm ${NATIVE} is unavailable: the system refused to make memory executable`);
});

test("where threads and addons are refused it runs on one thread of wasm, and without a JIT on js", async () => {
  const permission = Number.parseInt(process.versions.node, 10) >= 22 ? "--permission" : "--experimental-permission";
  const source = `${PRODUCT} console.log(pb.info().engine, pb.info().threads);`;
  expect(await inProcess(source, { flags: [permission, "--allow-fs-read=*"] })).toBe("wasm 1");
  expect(await inProcess(source, { flags: ["--no-addons", "--jitless"] })).toBe("js 1");
});
