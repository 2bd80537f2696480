// The worker that trains and classifies, so that the page never waits for either.
import * as pb from "pullback";
import { batches } from "pullback/data";
import * as io from "pullback/io";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";
import { makeCnn, makeMlp } from "../examples/support/models.js";

const MODELS = { mlp: [makeMlp, [784]], cnn: [() => makeCnn(16), [1, 28, 28]] };
const [EPOCHS, BATCH, MILLISECONDS_BETWEEN_REPORTS] = [4, 64, 50];

let [digits, logitsOf, device, run] = [null, null, "cpu", 0];

const pause = () => new Promise((resume) => setTimeout(resume));
const asInput = (images) => images.div(255).to(device);

/** Moves the digits of a batch by up to two pixels, since drawn ones are not centred as well as MNIST's. */
const jiggled = (images) => images.roll(pb.randint(-2, 3, [2]).toArray(), [1, 2]);

async function accuracy() {
  const predicted = await pb.noGrad(() => logitsOf(asInput(digits.testImages)).argmax(1)).read();
  return predicted.equal(digits.testLabels).mean().item();
}

async function train({ kind, wanted, url }) {
  const own = ++run;
  if (wanted === "webgpu") await pb.useWebGpu();
  digits ??= await io.load(url);
  const [make, shape] = MODELS[kind];
  const model = make().to(wanted);
  [device, logitsOf] = [wanted, (images) => model.forward(images.reshape(-1, ...shape))];
  const optimizer = new optim.AdamW(model.parameters());
  const epoch = batches([digits.images, digits.labels], { size: BATCH, shuffle: true, dropLast: true });
  const [total, { engine, threads }] = [EPOCHS * epoch.length, pb.info()];
  const schedule = optim.cosineSchedule(4e-3, total, { warmup: 20 });
  const step = pb.compile((images, labels) => {
    optimizer.zeroGrad();
    const loss = nn.crossEntropy(logitsOf(images), labels);
    loss.backward();
    optimizer.step();
    return loss;
  });
  postMessage({
    type: "started",
    total,
    where: device === "cpu" ? `${engine}, ${threads} thread${threads > 1 ? "s" : ""}` : "WebGPU",
  });

  let [done, losses, reported] = [0, [], performance.now()];
  for (let pass = 0; pass < EPOCHS; pass++) {
    for (const [images, labels] of epoch) {
      if (own !== run) return;
      optimizer.lr = schedule(done++);
      losses.push((await step(asInput(jiggled(images)), labels.astype("int32").to(device)).read()).item());
      if (performance.now() - reported < MILLISECONDS_BETWEEN_REPORTS && done % epoch.length > 0) continue;
      if (own === run) postMessage({ type: "losses", losses });
      await pause();
      [losses, reported] = [[], performance.now()];
    }
    postMessage({ type: "accuracy", accuracy: await accuracy(), isFinal: pass === EPOCHS - 1 });
  }
}

async function classify({ pixels }) {
  const logits = logitsOf && pb.noGrad(() => logitsOf(asInput(pb.tensor(pixels, { shape: [1, 28, 28] }))));
  postMessage({ type: "chances", chances: logits && (await logits.softmax().read()).toArray()[0] });
}

const HANDLERS = { train, classify, stop: async () => run++ };

self.onmessage = ({ data }) =>
  HANDLERS[data.type](data).catch((error) => postMessage({ type: "failed", message: error.message }));
