// Trains for a long time, eager and compiled, on batch sizes that keep changing, and fails if memory grows. In the
// second quarter the garbage collector runs between all steps, and also at random points inside them.
// Usage: npx tsx --expose-gc scripts/soak.mjs [minutes]
import { setFlagsFromString } from "node:v8";
import * as pb from "pullback";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";
import { Gpt } from "../examples/gpt/model.js";
import { makeCnn } from "../examples/support/models.js";

const PERIODS = 20;
const period = (60_000 * Number(process.argv[2] ?? 20)) / PERIODS;
const [gpt, cnn] = [new Gpt({ vocabulary: 65, layers: 2, width: 64 }), makeCnn(8)];
const optimizer = new optim.AdamW([...gpt.parameters(), ...cnn.parameters()]);

function step(ids, images, labels) {
  optimizer.zeroGrad();
  const loss = gpt.loss(ids, ids.add(1).mod(65)).add(nn.crossEntropy(cnn.forward(images), labels));
  loss.backward();
  optimizer.step();
  return loss;
}
const compiled = pb.compile(step);

const peaks = [];
for (let steps = 0; peaks.length < PERIODS; ) {
  const isCollecting = peaks.length >= PERIODS / 4 && peaks.length < PERIODS / 2;
  setFlagsFromString(`--random-gc-interval=${isCollecting ? 5000 : 0}`);
  let [peak, loss] = [0, 0];
  for (const end = performance.now() + period; performance.now() < end; steps++) {
    const [batch, time] = steps % 2 ? pb.randint(1, 33, [2]).toArray() : [8, 64 - (steps % 8)];
    loss = (steps % 2 ? step : compiled)(
      pb.randint(0, 65, [batch, time]),
      pb.randn([batch, 1, 28, 28]),
      pb.randint(0, 10, [batch]),
    ).item();
    if (!Number.isFinite(loss)) throw new Error(`the loss is ${loss} at step ${steps}`);
    if (isCollecting) globalThis.gc();
    peak = Math.max(peak, process.memoryUsage.rss() / 2 ** 20);
  }
  peaks.push(peak);
  console.log(
    `${steps} steps, loss ${loss.toFixed(2)}, peak ${peak.toFixed(0)} MB${isCollecting ? ", collecting" : ""}`,
  );
}
const [early, late] = [peaks.slice(0, PERIODS / 4), peaks.slice(-PERIODS / 4)].map((part) => Math.max(...part));
if (late > 1.2 * early) throw new Error(`memory grew from ${early.toFixed(0)} MB to ${late.toFixed(0)} MB`);
