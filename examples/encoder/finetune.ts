// Fine-tunes a sentence encoder so that texts of one label lie close together, and saves it as an ONNX file.
// A text is given the label whose training texts have the nearest mean.
// Usage: npm run example:encoder -- [--data file.csv] [--text column] [--label column] [--model name-or-folder]
//          [--epochs 4] [--batch 16] [--lr 1e-4] [--out folder]
// The messages in messages.csv were written and labelled by a language model.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import * as pb from "pullback";
import * as io from "pullback/io";
import * as nn from "pullback/nn";
import * as onnx from "pullback/onnx";
import * as optim from "pullback/optim";
import { numberIn, reportErrorsBriefly } from "../support/flags.js";
import { SentenceEncoder, type Tokens } from "./encoder.js";

/** Turns cosines into logits. */
const SHARPNESS = 20;
const HELD_OUT = 0.3;

interface Example {
  text: string;
  label: number;
}

reportErrorsBriefly();
const { values: flags } = parseArgs({
  options: {
    data: { type: "string", default: fileURLToPath(new URL("messages.csv", import.meta.url)) },
    text: { type: "string", default: "text" },
    label: { type: "string", default: "label" },
    model: { type: "string", default: "Xenova/all-MiniLM-L6-v2" },
    epochs: { type: "string", default: "4" },
    batch: { type: "string", default: "16" },
    lr: { type: "string", default: "1e-4" },
    out: { type: "string", default: "out/encoder" },
  },
});
const [epochs, batchSize] = [numberIn(flags, "epochs", 1), Math.floor(numberIn(flags, "batch", 1))];

const shuffled = <T>(list: readonly T[]): T[] => Array.from(pb.randperm(list.length).data, (i) => list[i]);

const batchesOf = (examples: readonly Example[]): Example[][] =>
  Array.from({ length: Math.ceil(examples.length / batchSize) }, (_, i) =>
    examples.slice(i * batchSize, (i + 1) * batchSize),
  );

pb.manualSeed(0);
const table = await io.loadTable(flags.data);
const [texts, names] = [table.text(flags.text), table.text(flags.label)];
const rows = texts.map((text, i) => ({ text, name: names[i] })).filter(({ text, name }) => text && name);
const labels = [...new Set(rows.map(({ name }) => name))];
// Each label is split by itself, so that even a rare one is trained on.
const splits = labels.map((own, label) => {
  const examples = shuffled(rows.filter(({ name }) => name === own).map(({ text }) => ({ text, label })));
  const cut = Math.floor(HELD_OUT * examples.length);
  return [examples.slice(cut), examples.slice(0, cut)];
});
const [training, heldOut] = [0, 1].map((part) => splits.flatMap((split) => split[part]));
if (labels.length < 2 || heldOut.length === 0)
  throw new Error(`${flags.data} needs two labels or more, and 4 texts of some label.`);
console.log(`${training.length} texts to train on and ${heldOut.length} held out, with ${labels.length} labels`);

const encoder = await SentenceEncoder.load(flags.model);
const tokensOf = (batch: readonly Example[]): Tokens => encoder.tokenize(batch.map(({ text }) => text));
const labelsOf = (batch: readonly Example[]): pb.Tensor =>
  pb.tensor(
    batch.map(({ label }) => label),
    { dtype: "int32" },
  );

const embedAll = (examples: readonly Example[]): pb.Tensor =>
  pb.noGrad(() => pb.concatenate(batchesOf(examples).map((batch) => encoder.embed(tokensOf(batch)))));

/** The direction of each label's training texts. */
const findCenters = (): pb.Tensor =>
  nn.normalize(nn.oneHot(labelsOf(training), labels.length).T.matmul(embedAll(training)));

function report(when: string, centers: pb.Tensor): void {
  const accuracy = embedAll(heldOut).matmul(centers.T).argmax(1).equal(labelsOf(heldOut)).mean().item();
  console.log(`Held-out accuracy ${when}: ${(100 * accuracy).toFixed(1)}%`);
}

const targets = nn.parameter(findCenters());
report("before", targets.detach());

const optimizer = new optim.AdamW([...encoder.model.parameters(), targets], { lr: numberIn(flags, "lr", 0) });
const step = pb.compile((tokens: Tokens, wanted: pb.Tensor) => {
  optimizer.zeroGrad();
  const loss = nn.crossEntropy(encoder.embed(tokens).matmul(nn.normalize(targets).T).mul(SHARPNESS), wanted);
  loss.backward();
  optimizer.step();
  return loss;
});
for (let epoch = 1; epoch <= epochs; epoch++) {
  const losses = batchesOf(shuffled(training)).map((batch) => step(tokensOf(batch), labelsOf(batch)));
  console.log(`Epoch ${epoch}: loss ${pb.stack(losses).mean().item().toFixed(3)}`);
}

const centers = findCenters();
report("after", centers);
mkdirSync(flags.out, { recursive: true });
await onnx.save(join(flags.out, "model.onnx"), encoder.model);
writeFileSync(join(flags.out, "labels.json"), JSON.stringify({ labels, centers: centers.toArray() }));
console.log(`Saved model.onnx and labels.json in ${flags.out}`);
