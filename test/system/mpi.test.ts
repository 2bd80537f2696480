import { join } from "node:path";
import * as pb from "pullback";
import * as distributed from "pullback/distributed";
import * as io from "pullback/io";
import { expect, test } from "vitest";
import { describeWith, MPIRUN, programOf, run, scratchFolder, succeed } from "../support/system.js";

const env = {
  OMPI_ALLOW_RUN_AS_ROOT: "1",
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: "1",
  OMPI_MCA_rmaps_base_oversubscribe: "1",
};
const onTwo = (args: string[], more = {}) =>
  run(MPIRUN!, ["-n", "2", process.execPath, ...args], { env: { ...env, ...more } });
const script = (source: string) =>
  programOf(`import * as d from "pullback/distributed"; d.init(); const rank = d.rank(); ${source}`);

test("without mpirun the world is one process", () => {
  distributed.init();
  const x = pb.tensor([1, 2]);
  const results = [distributed.allReduce(x, "mean"), distributed.broadcast(x, 0), distributed.allGather(x)];
  expect([distributed.rank(), distributed.worldSize(), ...results.map((y) => y.toArray())]).toEqual([
    0,
    1,
    [1, 2],
    [1, 2],
    [[1, 2]],
  ]);
});

test("tasks of srun that cannot find each other are refused", async () => {
  const { output } = await run(process.execPath, script(""), { env: { SLURM_STEP_NUM_TASKS: "2" } });
  expect(output).toMatch(/TensorError: init: srun started 2 tasks.*--mpi=pmix/);
});

describeWith("MPI", MPIRUN, "two ranks", () => {
  test("exchange strided tensors of any dtype, and share the cores", async () => {
    const { code, output } = await onTwo(
      script(`const own = (dtype) => pb.array([[1, 2], [3, 4]]).mul(rank + 1).astype(dtype).T;
        for (const dtype of ["float32", "float64", "float16", "int64", "uint8"]) {
          assert.deepEqual(["sum", "mean", "max"].map((kind) => d.allReduce(own(dtype), kind).get(0).toArray()), [[3, 9], [1.5, 4.5], [2, 6]]);
          assert.deepEqual(d.broadcast(own(dtype), 1).toArray(), [[2, 6], [4, 8]]);
          assert.deepEqual(d.allGather(own(dtype)).get(":", 0).toArray(), [[1, 3], [2, 6]]);
        }
        assert.deepEqual(d.allReduce(pb.tensor(rank ? [NaN, 1] : [1, NaN]), "max").toArray(), [NaN, NaN]);
        assert.equal(d.allReduce(pb.ones([2 ** 24 + 5]), "sum").min().item(), 2);
        const [both, one, none] = [1, 2, 3].map(() => nn.parameter([1]));
        (rank ? both.mul(3).add(one) : both).backward();
        d.averageGradients([both, one, none]);
        new optim.SGD([both, one, none], { lr: 1, weightDecay: 1 }).step();
        assert.deepEqual([both, one, none].map((x) => x.item()), [-2, -0.5, 1]);
        assert.ok(pb.info().threads <= Math.max(1, process.getBuiltinModule("os").cpus().length / 2));
        d.barrier();`),
    );
    expect(code, output).toBe(0);
  });

  test("on half batches follow one rank on whole batches, and end with identical weights", async () => {
    const training = script(`pb.manualSeed(0);
      const { batches } = await import("pullback/data");
      const model = new nn.Sequential(new nn.Linear(5, 64), new nn.Tanh(), new nn.Linear(64, 3));
      const [optimizer, worldSize, losses] = [new optim.AdamW(model.parameters(), { lr: 0.01 }), d.worldSize(), []];
      const backward = pb.compile((x, y) => { optimizer.zeroGrad(); const loss = nn.mseLoss(model.forward(x), y); loss.backward(); return loss; });
      const step = pb.compile(() => optimizer.step());
      for (const batch of batches([pb.randn([640, 5]), pb.randn([640, 3])], { size: 32 / worldSize, shuffle: true, rank, worldSize })) {
        losses.push(d.allReduce(backward(...batch), "mean").item());
        d.averageGradients(model.parameters());
        step();
      }
      for (const x of model.parameters()) for (const other of d.allGather(x)) assert.deepEqual(other.data, x.data);
      if (rank === 0) console.log(JSON.stringify(losses));`);
    const [one, two] = [await succeed(process.execPath, training), await onTwo(training)];
    expect(two.code, two.output).toBe(0);
    expect(JSON.parse(one)).toHaveLength(20);
    expect(pb.allclose(JSON.parse(two.stdout), JSON.parse(one))).toBe(true);
  });

  test.each([
    ['if (rank) throw new Error("out of luck"); d.barrier();', /out of luck/],
    ['if (rank) process.kill(process.pid, "SIGKILL"); d.barrier();', /signal 9/i],
    ["if (rank) d.barrier();", /rank 0 is at the end of its program, and rank 1 at barrier/],
    [
      'd.allReduce(pb.ones([2 + rank]), "sum");',
      /rank 0 is at allReduce\(float32\[2\], sum\), and rank 1 at allReduce\(float32\[3\], sum\)/,
    ],
  ])("end the job with a message after: %s", async (source, message) => {
    const { code, output } = await onTwo(script(source));
    expect(code).toBeGreaterThan(0);
    expect(output).toMatch(message);
  });

  test("name a missing MPI library", async () => {
    expect((await onTwo(script(""), { PULLBACK_MPI_LIBRARY: "libabsent.so" })).output).toMatch(
      /TensorError: init: .*libabsent.so.*PULLBACK_MPI_LIBRARY/,
    );
  });

  test("resume the GPT example from its checkpoint, with only rank 0 printing", async () => {
    const [shared, alone] = [scratchFolder(), scratchFolder()];
    const example = (out: string, stop: number) => [
      "--import=tsx",
      "examples/gpt/train.ts",
      "LICENSE",
      "--out",
      out,
      "--stop-at",
      `${stop}`,
    ];
    await onTwo(example(shared, 2));
    expect((await onTwo(example(shared, 5))).stdout.match(/from step \d/g)).toEqual(["from step 2"]);
    await succeed(process.execPath, example(alone, 5));
    const [a, b] = await Promise.all([shared, alone].map((out) => io.load<any>(join(out, "checkpoint.safetensors"))));
    expect(pb.allclose(a.losses, b.losses)).toBe(true);
  });
});
