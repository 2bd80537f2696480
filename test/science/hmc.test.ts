import * as pb from "pullback";
import { expect, test } from "vitest";
import { sample, splitRHat } from "../../examples/bayes/hmc.js";
import { assertClose } from "../support/tensors.js";

test("the example's chains find a correlated normal whose scales differ", () => {
  pb.manualSeed(0);
  const scales = pb.tensor([5, 0.1]);
  const precision = pb
    .tensor([
      [1, -0.6],
      [-0.6, 1],
    ])
    .div(0.64);
  const logDensity = (x: pb.Tensor) =>
    (([z]) => z.mul(z.matmul(precision)).sum().div(-2))([x.sub([3, -1]).div(scales)]);
  const { draws } = sample(logDensity, pb.zeros([8, 2]), 300);
  const z = draws.reshape(-1, 2).sub([3, -1]).div(scales);
  assertClose(
    z.T.matmul(z).div(z.shape[0]),
    pb.tensor([
      [1, 0.6],
      [0.6, 1],
    ]),
    0.08,
  );
  expect(splitRHat(draws).max().item()).toBeLessThan(1.05);
  expect(
    splitRHat(draws.add(pb.arange(8).reshape(8, 1, 1).mul(scales)))
      .min()
      .item(),
  ).toBeGreaterThan(2);
});
