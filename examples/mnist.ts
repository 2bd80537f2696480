// Trains a classifier of two hidden layers on MNIST. Run it with `npm start`.
import * as pb from "pullback";
import { trainOnMnist } from "./support/mnist.js";
import { makeMlp } from "./support/models.js";

pb.manualSeed(0);
await trainOnMnist(makeMlp(), { shape: [784], epochs: 6, size: 128, lr: 3e-3 });
