// In Node, on Chromium's software driver. A wrapper around the package webgpu lets a program watch and break the device.
import { expect, test } from "vitest";
import { describeWith, inProcess, SOFTWARE_GPU } from "../support/system.js";

const WATCHED = `import { create } from "webgpu";
  const [gpu, watch, device] = [create([]), { bytes: 0, submits: 0 }, "webgpu"];
  async function requestDevice(adapter, options) {
    const made = (watch.device = await adapter.requestDevice(options));
    const [createBuffer, submit] = [made.createBuffer.bind(made), made.queue.submit.bind(made.queue)];
    made.createBuffer = (descriptor) => ((watch.bytes += descriptor.size), createBuffer(descriptor));
    Object.defineProperty(made, "queue", { value: Object.assign(made.queue, { submit: (work) => (watch.submits++, submit(work)) }) });
    return made;
  }
  async function requestAdapter() {
    const adapter = await gpu.requestAdapter();
    return { limits: adapter.limits, requestDevice: (options) => requestDevice(adapter, options) };
  }
  Object.defineProperty(globalThis, "navigator", { value: { gpu: { requestAdapter } } });
  await pb.useWebGpu();`;

const onGpu = (source: string, start = WATCHED) =>
  inProcess(`${start} ${source}; process.exit();`, { env: { VK_ICD_FILENAMES: SOFTWARE_GPU } });

describeWith("Chromium", SOFTWARE_GPU, "the WebGPU device", () => {
  test("stops making buffers over 1,000 awaited steps, and batches their commands", async () => {
    const source = `const w = nn.parameter(pb.ones([2 ** 16], { device })); const optimizer = new optim.SGD([w]); const made = [];
      for (let step = 1; step <= 1000; step++) {
        optimizer.zeroGrad(); const loss = w.mul(2).square().mean(); loss.backward(); optimizer.step(); await loss.read();
        if (step % 500 === 0) made.push(watch.bytes / 2 ** 20);
      }
      console.log(JSON.stringify([...made, watch.submits]))`;
    const [half, whole, submits] = JSON.parse(await onGpu(source));
    expect(whole).toBeLessThan(200);
    expect(whole - half).toBeLessThan(40);
    expect(submits).toBeLessThanOrEqual(2000);
  });

  test("agrees with the CPU on draws, and on sizes beyond a workgroup", async () => {
    await onGpu(`const results = async (device) => {
      pb.manualSeed(1);
      const make = (...shape) => pb.randn(shape, { device, requiresGrad: true });
      const [x, q, images, filters] = [make(70, 130), make(2, 70, 9), make(3, 4, 9, 12), make(6, 2, 3, 2)];
      const outputs = [x.matmul(x.T), x.sum(), x.sort(0), x.cumsum(1), x.take(x.argmax(0).mod(3), 0), nn.dropout(x, 0.5, { training: true }),
        nn.scaledDotProductAttention(q, q.flip(1), q, { isCausal: true, attnMask: make(70, 70).greater(-1) }),
        nn.maxPool2d(nn.conv2d(images, filters, null, { groups: 2, stride: [1, 2], dilation: [2, 1], padding: 1 }), 2)];
      for (const y of outputs) y.square().mean().backward();
      return Promise.all([...outputs, ...[x, q, images, filters].map((leaf) => leaf.grad), pb.randperm(300, { device }), pb.randint(-3, 9, [99], { device })].map((y) => y.read()));
    };
    const [expected, actual] = [await results("cpu"), await results(device)];
    for (const [i, y] of expected.entries()) assert.ok(pb.allclose(actual[i], y, { rtol: 1e-3, atol: 1e-4 * y.abs().max().item() }), "result " + i)`);
  });

  test("agrees with the CPU on scans, searches and indexed writes", async () => {
    await onGpu(`const results = async (device) => {
      pb.manualSeed(1);
      const [x, rows] = [pb.randn([5, 11], { device, requiresGrad: true }), pb.randint(0, 5, [7], { device })];
      const outputs = [x.cumprod(), pb.cummax(x), pb.cummin(x, 0), pb.logcumsumexp(x), x.topk(3).values, x.roll([1, 2], [0, 1]),
        x.pad(2, { mode: "reflect" }), x.with(x.get(0, ":7"), rows, rows), x.T.diagonal()];
      for (const y of outputs) y.square().mean().backward();
      const others = [pb.searchsorted(x.get(0).sort(), x, { side: "right" }), x.detach().set(9, rows, "1:").get(rows, rows), rows.cumprod(),
        pb.multinomial(x.abs(), 4), pb.linspace(0, 1, 7, { device }), pb.eye(3, { k: 1, device })];
      return Promise.all([...outputs, x.grad, ...others].map((y) => y.read()));
    };
    const [expected, actual] = [await results("cpu"), await results(device)];
    for (const [i, y] of expected.entries()) assert.ok(pb.allclose(actual[i], y, { rtol: 1e-3, atol: 1e-4 }), "result " + i)`);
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
    await onGpu(`const x = pb.ones([3], { device }); watch.device.destroy();
      await assert.rejects(x.read(), /device was lost/);
      await pb.useWebGpu();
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
