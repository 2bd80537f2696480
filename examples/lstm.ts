// An LSTM learns to keep a running sum, modulo 5, of sequences of digits that differ in length. Each padded batch is
// taken in pieces: the state passes from one piece to the next, and the gradient does not.
// Run it with `npm run example:lstm`.
import * as pb from "pullback";
import { progress } from "pullback/data";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";

const [BASE, WIDTH, BATCH, LONGEST, PIECE] = [5, 64, 64, 36, 12];
const PADDING = -100; // The label that crossEntropy ignores.

type State = [h: pb.Tensor, c: pb.Tensor];

class Adder extends nn.Module {
  digits = new nn.Embedding(BASE, 16);
  lstm = new nn.LSTM(16, WIDTH);
  sums = new nn.Linear(WIDTH, BASE);

  /** From digits [time, batch] to logits [time, batch, BASE]. */
  forward(digits: pb.Tensor, state: State | null, lengths: pb.Tensor): [pb.Tensor, State] {
    const [outputs, next] = this.lstm.forward(this.digits.forward(digits), state, { lengths });
    return [this.sums.forward(outputs), next];
  }
}

function makeBatch(longest: number) {
  const [digits, lengths] = [pb.randint(0, BASE, [longest, BATCH]), pb.randint(longest >> 1, longest + 1, [BATCH])];
  const isPadding = pb.arange(longest).unsqueeze(1).greaterEqual(lengths);
  return { digits, lengths, sums: digits.cumsum(0).mod(BASE).astype("int32").maskedFill(isPadding, PADDING) };
}

pb.manualSeed(0);
const model = new Adder();
const optimizer = new optim.Adam(model.parameters(), { lr: 0.01 });

const trainPiece = pb.compile(
  (digits: pb.Tensor, sums: pb.Tensor, lengths: pb.Tensor, state: State | null): [pb.Tensor, State] => {
    optimizer.zeroGrad();
    const [logits, [h, c]] = model.forward(digits, state, lengths);
    const loss = nn.crossEntropy(logits.reshape(-1, BASE), sums.flatten());
    loss.backward();
    optim.clipGradNorm(model.parameters(), 1);
    optimizer.step();
    return [loss, [h.detach(), c.detach()]];
  },
);

let loss = pb.tensor(Number.NaN);
for (const _ of progress(Array(600), { label: "training", note: () => `loss ${loss.item().toFixed(3)}` })) {
  const { digits, sums, lengths } = makeBatch(LONGEST);
  let state: State | null = null;
  for (let start = 0; start < LONGEST; start += PIECE) {
    const piece = `${start}:${start + PIECE}`;
    [loss, state] = trainPiece(digits.get(piece), sums.get(piece), lengths.sub(start).clip(0, PIECE), state);
  }
}

const { digits, sums, lengths } = makeBatch(2 * LONGEST);
const predicted = pb.noGrad(() => model.forward(digits, null, lengths)[0].argmax(-1));
for (const [name, x] of Object.entries({ digits, sums, predicted }))
  console.log(name.padEnd(10), x.get(`:${lengths.get(0).item()}`, 0).data.join(""));
const accuracy = predicted.equal(sums).withMask(sums.equal(PADDING)).mean().item();
console.log(
  `${(100 * accuracy).toFixed(2)}% of the sums are right, in sequences twice as long as those it was trained on.`,
);
