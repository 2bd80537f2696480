// The native engine as a whole. test/foreign runs this file on other systems too.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";
import { describe, expect, test } from "vitest";
import { ThreadPool } from "../../src/engines/threads/pool.js";
import { ENGINES, NATIVE } from "../support/tensors.js";

if (!process.env.PULLBACK_SKIP_NOTHING) {
  process.stderr.write("Skipping arm64 under qemu and Windows under Wine: test/foreign/check.sh runs them.\n");
}

/** The losses of a few compiled steps of a net with a convolution, attention and products. */
function losses(): number[] {
  pb.manualSeed(0);
  const [convolution, norm, head] = [new nn.Conv2d(2, 8, 3), new nn.LayerNorm([100]), new nn.Linear(800, 10)];
  const optimizer = new optim.Adam(
    [convolution, norm, head].flatMap((layer) => layer.parameters()),
    { lr: 0.002 },
  );
  const [images, labels] = [pb.randn([32, 2, 12, 12]), pb.randint(0, 10, [32])];
  const step = pb.compile(() => {
    optimizer.zeroGrad();
    const x = norm.forward(convolution.forward(images).tanh().reshape([32, 8, 100]));
    const loss = nn.crossEntropy(head.forward(nn.scaledDotProductAttention(x, x, x).reshape([32, 800])), labels);
    loss.backward();
    optimizer.step();
    return loss;
  });
  return Array.from({ length: 5 }, () => step().item());
}

describe.runIf(ENGINES.includes(NATIVE))(`${NATIVE} on two threads`, () => {
  test("has its worker run blocks", async () => {
    pb.configure({ engine: NATIVE, threads: 2 });
    const { run } = ThreadPool.prototype;
    let byWorker = 0;
    ThreadPool.prototype.run = function (blocks, threads, runBlocks) {
      byWorker += blocks;
      run.call(this, blocks, threads, (thread, first, end) => {
        byWorker -= end - first;
        runBlocks(thread, first, end);
      });
    };
    try {
      const x = pb.ones([200, 200]);
      for (const deadline = Date.now() + 60_000; byWorker === 0 && Date.now() < deadline; ) {
        expect(x.matmul(x).data.every((value) => value === 200)).toBe(true);
        await new Promise((resume) => setTimeout(resume, 20));
      }
    } finally {
      ThreadPool.prototype.run = run;
    }
    expect(byWorker).toBeGreaterThan(0);
  });

  test("trains as wasm does", () => {
    pb.configure({ engine: "wasm", threads: 1 });
    const expected = losses();
    pb.configure({ engine: NATIVE, threads: 2 });
    expect(losses()).toEqual(expected.map((loss) => expect.closeTo(loss, 3)));
    expect(expected[4]).toBeLessThan(expected[0] / 2);
    expect(pb.info()).toMatchObject({ engine: NATIVE, threads: 2, reason: null });
  });
});
