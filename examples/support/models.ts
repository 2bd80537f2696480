// The two classifiers of 28 × 28 images that the examples, the demo and the benchmark share.
import * as nn from "pullback/nn";

/** Takes [batch, 784]. */
export function makeMlp(width = 256): nn.Sequential {
  return new nn.Sequential(
    new nn.Linear(784, width),
    new nn.ReLU(),
    new nn.Linear(width, width / 2),
    new nn.ReLU(),
    new nn.Linear(width / 2, 10),
  );
}

/** Takes [batch, 1, 28, 28]. */
export function makeCnn(channels = 32): nn.Sequential {
  const stage = (from: number, to: number) => [new nn.Conv2d(from, to, 3), new nn.ReLU(), new nn.MaxPool2d(2)];
  return new nn.Sequential(
    ...stage(1, channels),
    ...stage(channels, 2 * channels),
    new nn.Flatten(),
    new nn.Linear(50 * channels, 10),
  );
}
