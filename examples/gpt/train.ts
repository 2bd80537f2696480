// Trains a character GPT on a text file, with nanoGPT's recipe for a CPU. It resumes from its last checkpoint, and
// under `mpirun` it divides each batch among the ranks.
// Usage: npm run example:gpt -- [file] [--steps 2000] [--batch 12] [--stop-at N]
//          [--save-every 250] [--out folder] [--prompt text]
import { createHash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import * as pb from "pullback";
import { progress } from "pullback/data";
import * as distributed from "pullback/distributed";
import * as optim from "pullback/optim";
import { plot, saveFigure } from "../support/chart.js";
import { numberIn } from "../support/flags.js";
import { readText } from "../support/text.js";
import { resume, saveCheckpoint } from "./checkpoint.js";
import { Gpt } from "./model.js";
import { Corpus } from "./text.js";

const { values: flags, positionals } = parseArgs({
  options: {
    steps: { type: "string", default: "2000" },
    batch: { type: "string", default: "12" },
    "stop-at": { type: "string", default: "Infinity" },
    "save-every": { type: "string", default: "250" },
    out: { type: "string", default: "out/gpt" },
    prompt: { type: "string", default: "" },
  },
  allowPositionals: true,
});
const [steps, batch] = [numberIn(flags, "steps", 1), numberIn(flags, "batch", 1)];
const [stopAt, saveEvery] = [numberIn(flags, "stop-at", 1), numberIn(flags, "save-every", 1)];
const CONTEXT = 64;

distributed.init();
const [rank, ranks] = [distributed.rank(), distributed.worldSize()];
if (batch % ranks !== 0)
  throw new Error(`A batch of ${batch} does not divide among ${ranks} ranks. Choose another --batch.`);

// All ranks have one seed, so they start from the same weights and draw the same batches.
pb.manualSeed(1);
const text = readText(positionals[0]);
const corpus = new Corpus(text, CONTEXT);
const model = new Gpt({ vocabulary: corpus.alphabet.length, context: CONTEXT });
const params = model.parameters();
const groups = [
  { params: params.filter((x) => x.ndim === 2), weightDecay: 0.1 },
  { params: params.filter((x) => x.ndim < 2), weightDecay: 0 },
];
const optimizer = new optim.AdamW(groups, { betas: [0.9, 0.99] });
const schedule = optim.cosineSchedule(1e-3, steps, { warmup: Math.min(100, steps >> 1), minLr: 1e-4 });

const findGradients = pb.compile(() => {
  optimizer.zeroGrad();
  const starts = corpus.starts(corpus.training, batch).split(ranks, 0)[rank];
  const loss = model.loss(...corpus.windows(corpus.training, starts));
  loss.backward();
  return loss;
});
const update = pb.compile(() => {
  optim.clipGradNorm(params, 1);
  optimizer.step();
});

function validate(batches: number): number {
  const lossOfBatch = pb.compile(() =>
    model.loss(...corpus.windows(corpus.validation, corpus.starts(corpus.validation, 12))),
  );
  return pb.noGrad(() => pb.stack(Array.from({ length: batches }, lossOfBatch)).mean()).item();
}

function sample(prompt: string, length: number): string {
  const ids = [...corpus.encode(prompt)];
  while (ids.length < length) {
    const logits = pb.noGrad(() => model.forward(pb.tensor([ids.slice(-CONTEXT)], { dtype: "int32" })).get(0, -1));
    ids.push(pb.multinomial(logits.div(0.8).softmax(), 1).item());
  }
  return ids.map((id) => corpus.alphabet[id]).join("");
}

const path = join(flags.out, "checkpoint.safetensors");
const recipe = `${createHash("sha256").update(text).digest("hex")} ${steps} ${batch}`;
const losses = await resume(path, { model, optimizer, recipe });
const end = Math.min(steps, stopAt);
let remaining: Iterable<number> = Array.from({ length: Math.max(end - losses.length, 0) }, (_, i) => losses.length + i);
if (rank === 0) {
  mkdirSync(flags.out, { recursive: true });
  const count = params.reduce((sum, x) => sum + x.size, 0);
  console.log(
    `${count} parameters, ${text.length} characters, ${ranks} × ${pb.info().threads} threads; from step ${losses.length}`,
  );
  remaining = progress(remaining, { label: "training", note: () => `loss ${losses.at(-1)?.toFixed(3)}` });
}

for (const step of remaining) {
  const loss = findGradients();
  distributed.averageGradients(params);
  optimizer.lr = schedule(step);
  update();
  losses.push(distributed.allReduce(loss, "mean").item());
  if (rank === 0 && (losses.length % saveEvery === 0 || losses.length === end))
    await saveCheckpoint(path, { model, optimizer, losses, recipe });
}

if (rank === 0 && losses.length < steps) console.log(`Stopped at step ${losses.length}. Run it again to go on.`);
else if (rank === 0) {
  const validation = validate(200);
  const series = [
    { y: losses, label: "training" },
    { x: [0, steps], y: [validation, validation], label: "final validation", dashed: true },
  ];
  const figure = saveFigure(join(flags.out, "loss.svg"), [plot(series, { title: "Loss", xLabel: "step" })]);
  console.log(`\n${sample(flags.prompt || [...text.slice(0, 2)][0], 400)}\n`);
  console.log(`Validation loss ${validation.toFixed(3)} over 200 batches. The curve is in ${figure}.`);
}
