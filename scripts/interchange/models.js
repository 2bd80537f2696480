// Pullback's half of check.py: saves each model's own weights and output, then its output with PyTorch's weights.
import { join } from "node:path";
import * as io from "pullback/io";
import * as nn from "pullback/nn";

const MODELS = {
  cnn: new nn.Sequential(
    new nn.Conv2d(3, 8, 3, { padding: 1 }),
    new nn.BatchNorm2d(8),
    new nn.ReLU(),
    new nn.MaxPool2d(2),
    new nn.Flatten(),
    new nn.Linear(128, 5),
  ),
  lstm: new nn.LSTM(6, 10, { numLayers: 2, bidirectional: true, batchFirst: true }),
  transformer: new nn.TransformerEncoderLayer(16, 4, { dimFeedforward: 32, batchFirst: true }),
};

const path = (name) => join(process.argv[2], name);
const [inputs, own] = [await io.load(path("inputs.safetensors")), {}];
for (const [key, model] of Object.entries(MODELS)) {
  const output = () => [model.eval().forward(inputs[key])].flat()[0];
  own[key] = output();
  await io.save(path(`${key}-own.safetensors`), model.stateDict());
  model.loadStateDict(await io.load(path(`${key}.safetensors`)));
  await io.save(path(`${key}.npy`), output());
}
await io.save(path("own.npz"), own);
