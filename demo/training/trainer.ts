// The worker that holds one model on one device. It trains only as far as the page asks, a moment at a time.
import * as pb from "pullback";
import { batches } from "pullback/data";
import * as io from "pullback/io";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";
import { makeCnn, makeMlp } from "../../examples/support/models.js";
import { startDevice } from "../devices.js";
import { expose } from "../remote.js";

const MODELS = { mlp: { make: makeMlp, shape: [784] }, cnn: { make: () => makeCnn(16), shape: [1, 28, 28] } };
const [EPOCHS, BATCH, MILLISECONDS_AT_A_TIME] = [4, 64, 50];

/** What to train, and where. */
export interface Choice {
  kind: keyof typeof MODELS;
  device: pb.Device;
}

/** Moves the digits of a batch by up to two pixels, since drawn ones are not centred as well as MNIST's. */
const jiggled = (images: pb.Tensor): pb.Tensor => images.roll(pb.randint(-2, 3, [2]).toArray<number[]>(), [1, 2]);

function makeSession({ kind, device }: Choice, digits: nn.StateDict) {
  const model = MODELS[kind].make().to(device);
  const inputOf = (images: pb.Tensor) =>
    images
      .reshape(-1, ...MODELS[kind].shape)
      .div(255)
      .to(device);
  const optimizer = new optim.AdamW(model.parameters());
  const epoch = batches([digits.images, digits.labels], { size: BATCH, shuffle: true, dropLast: true });
  const total = EPOCHS * epoch.length;
  const schedule = optim.cosineSchedule(4e-3, total, { warmup: 20 });
  const step = pb.compile((x, labels) => {
    optimizer.zeroGrad();
    const loss = nn.crossEntropy(model.forward(x), labels);
    loss.backward();
    optimizer.step();
    return loss;
  });
  function* steps(): Generator<pb.Tensor> {
    for (let done = 0; done < total; ) {
      for (const [images, labels] of epoch) {
        optimizer.lr = schedule(done++);
        yield step(inputOf(jiggled(images)), labels.astype("int32").to(device));
      }
    }
  }
  const predict = (images: pb.Tensor) => pb.noGrad(() => model.forward(inputOf(images)).softmax()).read();
  return { digits, total, steps: steps(), predict };
}

let session: ReturnType<typeof makeSession>;

const trainer = {
  /** Comes first. Gives the number of steps that training will take, and a description of the device. */
  async prepare(choice: Choice, digitsUrl: string) {
    const [where, digits] = await Promise.all([startDevice(choice.device), io.load(digitsUrl)]);
    session = makeSession(choice, digits);
    return { total: session.total, where };
  },

  /** Trains for a moment, and gives the loss of each step. */
  async advance() {
    const losses: number[] = [];
    for (const end = performance.now() + MILLISECONDS_AT_A_TIME; performance.now() < end; ) {
      const { done, value } = session.steps.next();
      if (done) break;
      losses.push((await value.read()).item());
    }
    return losses;
  },

  /** The share of the test digits that the model reads right. */
  async accuracy() {
    return (await session.predict(session.digits.testImages)).argmax(1).equal(session.digits.testLabels).mean().item();
  },

  /** The chance of each digit, for 28 × 28 pixels. */
  async classify(pixels: Uint8Array) {
    return (await session.predict(pb.tensor(pixels))).get(0).toArray<number[]>();
  },
};

/** What the page can call. */
export type Trainer = typeof trainer;
expose(trainer);
