// In Node, on Chromium's software driver. A wrapper around the package webgpu lets a program watch and break the device.
import { expect, test } from "vitest";
import { describeWith, GPU_DRIVER, inProcess, succeed } from "../support/system.js";

const WATCHED = `import { create, globals } from "webgpu";
  const [gpu, device] = [create([]), "webgpu"];
  const watch = { bytes: 0, submit: 0, dispatchWorkgroups: 0, createShaderModule: 0, createComputePipeline: 0, createBindGroup: 0 };
  for (const { prototype } of [globals.GPUDevice, globals.GPUQueue, globals.GPUComputePassEncoder]) {
    for (const name of ["createBuffer", ...Object.keys(watch)].filter((name) => name in prototype)) {
      const original = prototype[name];
      prototype[name] = function (...args) {
        if (name === "createBuffer") watch.bytes += args[0].size;
        else watch[name]++;
        return original.apply(this, args);
      };
    }
  }
  const made = () => watch.createShaderModule + watch.createComputePipeline + watch.createBindGroup;
  let requested;
  async function requestAdapter() {
    const adapter = await gpu.requestAdapter();
    const limits = { maxBufferSize: 2 ** 27, maxStorageBufferBindingSize: 2 ** 27, maxStorageBuffersPerShaderStage: 8 };
    return { limits, features: adapter.features, requestDevice: async (options) => (requested = await adapter.requestDevice(options)) };
  }
  Object.defineProperty(globalThis, "navigator", { value: { gpu: { requestAdapter } } });
  await pb.useWebGpu();`;

const onGpu = (source: string, start = WATCHED) =>
  inProcess(`${start} ${source}; process.exit();`, { env: { VK_ICD_FILENAMES: GPU_DRIVER } });

describeWith("Chromium", GPU_DRIVER, "the WebGPU device", () => {
  test.each([
    ["with optional features", []],
    ["without them", ["--plain"]],
  ])("each kernel agrees with the CPU, %s", async (_, flags) => {
    const args = ["--import=tsx", "test/webgpu/compare.ts", ...flags];
    expect(await succeed(process.execPath, args, { env: { VK_ICD_FILENAMES: GPU_DRIVER } })).toMatch(
      /^compared \d\d+$/,
    );
  });

  test("stops making buffers over 1,000 awaited steps, and batches their commands", async () => {
    const source = `const w = nn.parameter(pb.ones([2 ** 16], { device })); const optimizer = new optim.SGD([w]); const sizes = []; watch.submit = 0;
      for (let step = 1; step <= 1000; step++) {
        optimizer.zeroGrad(); const loss = w.mul(2).square().mean(); loss.backward(); optimizer.step(); await loss.read();
        if (step % 500 === 0) sizes.push(watch.bytes / 2 ** 20);
      }
      console.log(JSON.stringify([...sizes, watch.submit]))`;
    const [half, whole, submits] = JSON.parse(await onGpu(source));
    expect(whole).toBeLessThan(200);
    expect(whole - half).toBeLessThan(40);
    expect(submits).toBeLessThanOrEqual(2000);
  });

  test("replays a compiled step on new batches, as the CPU trains, and makes nothing for it", async () => {
    await onGpu(`const train = async (device) => {
        pb.manualSeed(1);
        const model = new nn.Sequential(new nn.Linear(4, 4), new nn.Dropout(0.25), new nn.Linear(4, 4)).to(device);
        const optimizer = new optim.AdamW(model.parameters());
        const step = pb.compile((x, y) => {
          optimizer.zeroGrad(); const loss = nn.crossEntropy(model.forward(x), y); loss.backward(); optimizer.step();
          return loss;
        });
        const [all, losses, counts] = [pb.randn([30, 4]).to(device), [], []];
        for (let i = 0; i < 8; i++) {
          optimizer.lr = 0.1 / (1 + i);
          losses.push(step(all.get(3 * i + ":" + (3 * i + 3)), pb.randint(0, 4, [3]).to(device)));
          counts.push(made());
        }
        assert.equal(counts.at(-1), counts[1]);
        return pb.stack(await Promise.all(losses.map((loss) => loss.read())));
      };
      assert.ok(pb.allclose(await train(device), await train("cpu"), { rtol: 1e-4 }))`);
  });

  test("follows a compiled function's tensors when they move, and its writes to them", async () => {
    await onGpu(`const bump = pb.compile((x, by) => { x.set(x.add(by)); return x.sum(); });
      const [a, b, halves] = [pb.zeros([4], { device }), pb.ones([8], { device }), pb.ones([9], { device, dtype: "float16" })];
      const sums = [a, a, b.get(":4"), b.get("3:7"), a].map((x) => bump(x, pb.ones([], { device })));
      for (const part of [":3", "3:6", "6:"]) bump(halves.get(part), halves.get(0).mul(1));
      const read = async (x) => (await x.read()).toArray();
      assert.deepEqual(await Promise.all(sums.map(read)), [4, 8, 8, 9, 12]);
      assert.deepEqual(await read(b), [2, 2, 2, 3, 2, 2, 2, 1]);
      assert.deepEqual(await read(halves), [2, 2, 2, 3, 3, 3, 3, 3, 3])`);
  });

  test("takes 7 kernels for softmax, layer norm and cross-entropy", async () => {
    await onGpu(`const [x, labels] = [pb.randn([8, 10]).to(device), pb.randint(0, 10, [8]).to(device)];
      const all = (x, labels) => [x.softmax(), nn.layerNorm(x, 10), nn.crossEntropy(x, labels)];
      for (const f of [all, pb.compile(all)]) {
        const before = watch.dispatchWorkgroups;
        f(x, labels);
        assert.ok(watch.dispatchWorkgroups - before <= 7, String(watch.dispatchWorkgroups - before));
      }`);
  });

  test("reads a tensor as large as a buffer may be", async () => {
    await onGpu(`const values = new Int32Array(2 ** 25);
      const places = [0, 2 ** 24 - 1, 2 ** 24, 2 ** 25 - 1];
      for (const place of places) values[place] = place + 1;
      const { data } = await pb.tensor(values, { dtype: "int32", device }).read();
      for (const place of places) assert.equal(data[place], place + 1)`);
  });

  test("reports misuse, its limits and a bad index, and goes on", async () => {
    await onGpu(`const x = pb.ones([3], { device });
      assert.throws(() => x.item(), /elements|read\\(\\)/);
      assert.throws(() => x.data, /await x.read\\(\\)/);
      assert.throws(() => x.add(pb.ones([3])), /on webgpu and on cpu/);
      assert.throws(() => x.astype("float64"), /not float64/);
      assert.throws(() => pb.zeros([2e9], { device }), /this device's limit/);
      assert.equal(String(x), "tensor(float32[3] on webgpu)");
      await assert.rejects(x.take(pb.tensor([7], { device })).read(), /index 7 is out of range for an axis of length 3/);
      assert.equal((await x.sum().read()).item(), 3)`);
  });

  test("reports a lost device, and can start a new one", async () => {
    await onGpu(`const [x, twice] = [pb.ones([3], { device }), pb.compile((x) => x.mul(2))]; twice(x); requested.destroy();
      await assert.rejects(x.read(), /device was lost/);
      await pb.useWebGpu();
      assert.equal((await twice(pb.ones([3], { device })).sum().read()).item(), 6);
      assert.throws(() => x.add(1), /has been lost/);
      assert.equal((await pb.ones([3], { device }).sum().read()).item(), 3)`);
  });
});

test("without an adapter, useWebGpu says so", async () => {
  const start =
    'Object.defineProperty(globalThis, "navigator", { value: { gpu: { requestAdapter: async () => null } } });';
  await onGpu(
    "await assert.rejects(pb.useWebGpu(), (error) => error instanceof pb.TensorError && /no adapter/.test(error.message))",
    start,
  );
});
