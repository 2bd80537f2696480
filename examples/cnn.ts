// Trains a convolutional net on MNIST. Run it with `npm run example:cnn`.
import * as pb from "pullback";
import { trainOnMnist } from "./support/mnist.js";
import { makeCnn } from "./support/models.js";

pb.manualSeed(0);
await trainOnMnist(makeCnn(), { shape: [1, 28, 28], epochs: 3, size: 64, lr: 4e-3 });
