// The gpt step's throughput on two single-threaded MPI ranks, over that of one. Each rank has a whole batch.
// Usage: npx tsx bench/ranks.ts
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import * as pb from "pullback";
import * as distributed from "pullback/distributed";
import * as optim from "pullback/optim";
import { Gpt } from "../examples/gpt/model.js";

const [WARM_UP_STEPS, STEPS, ROUNDS] = [15, 40, 5];

function timeSteps(): void {
  distributed.init();
  pb.configure({ threads: 1 });
  const model = new Gpt({ vocabulary: 65, bias: true });
  const params = model.parameters();
  const [ids, targets] = [0, 1].map(() => pb.randint(0, 65, [12, 64]));
  const optimizer = new optim.AdamW(params);
  const findGradients = pb.compile(() => {
    optimizer.zeroGrad();
    model.loss(ids, targets).backward();
  });
  const update = pb.compile(() => optimizer.step());
  let start = 0;
  for (let step = -WARM_UP_STEPS; step < STEPS; step++) {
    if (step === 0) start = performance.now();
    findGradients();
    distributed.averageGradients(params);
    update();
  }
  const bytes = params.reduce((sum, x) => sum + x.size * x.itemsize, 0);
  if (distributed.rank() === 0)
    console.log(JSON.stringify({ milliseconds: (performance.now() - start) / STEPS, bytes }));
}

function compare(): void {
  const program = [process.execPath, "--import=tsx", fileURLToPath(import.meta.url), "rank"];
  const launch = (ranks: number): { milliseconds: number; bytes: number } =>
    JSON.parse(
      execFileSync(process.env.PULLBACK_MPIRUN ?? "mpirun", ["-n", `${ranks}`, ...program], { encoding: "utf8" }),
    );
  const rounds = Array.from({ length: ROUNDS }, () => [launch(1), launch(2)]);
  const [one, two] = [0, 1].map((i) => rounds.map((round) => round[i].milliseconds).sort((a, b) => a - b)[ROUNDS >> 1]);
  console.log(
    `One rank: ${one.toFixed(1)} ms a step. Two: ${two.toFixed(1)} ms, ${((2 * one) / two).toFixed(2)}× the throughput.`,
  );
  console.log(`Each rank contributes ${rounds[0][1].bytes} bytes of gradients a step.`);
}

if (process.argv[2] === "rank") timeSteps();
else compare();
