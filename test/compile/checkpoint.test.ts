import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import * as pb from "pullback";
import * as nn from "pullback/nn";
import { Op } from "pullback/ops";
import { describe, expect, test, vi } from "vitest";
import { assertClose } from "../support/tensors.js";

type Wrap = <F extends (...args: any[]) => any>(f: F) => F;
const plain: Wrap = (f) => f;

describe.each<[string, Wrap]>([
  ["eager", plain],
  ["compiled", pb.compile as never],
])("%s", (_, wrap) => {
  test("the function runs once, and so do its effects", () => {
    const norm = new nn.BatchNorm1d(1);
    const forward = vi.fn((x: pb.Tensor) => norm.forward(x));
    wrap((x: pb.Tensor) => pb.checkpoint(forward)(x).square().sum().backward())(pb.tensor([[1], [3]]));
    expect(forward).toHaveBeenCalledOnce();
    assertClose(pb.concatenate([norm.running_mean!, norm.running_var!]), pb.tensor([0.2, 1.1]), 1e-6);
  });

  test("second derivatives through an Op that draws are those without a checkpoint", () => {
    class Noisy extends Op {
      forward(x: pb.Tensor) {
        return x.mul(pb.rand(x.shape));
      }
      backward(grad: pb.Tensor) {
        return grad.mul(pb.rand(grad.shape));
      }
    }
    const [expected, actual] = [plain, pb.checkpoint as Wrap].map((checkpoint) => {
      pb.manualSeed(0);
      const w = nn.parameter([1, 2]);
      const slope = pb.grad((x) =>
        checkpoint((y: pb.Tensor) => new Noisy().call(y).tanh())(x)
          .sin()
          .sum(),
      );
      wrap(() => slope(w).sum())().backward();
      return pb.concatenate([w.grad, pb.rand([1])]);
    });
    assertClose(actual, expected, 1e-6);
  });
});

test("an input that was overwritten is refused", () => {
  const [w, x] = [nn.parameter([1, 1]), pb.tensor([1, 2])];
  const y = pb.checkpoint((input: pb.Tensor) => input.mul(2).mul(w).sum())(x);
  x.set([10, 20]);
  expect(() => y.backward()).toThrow("changed in place");
});

const deep = (x: pb.Tensor) =>
  Array(8)
    .fill(0)
    .reduce((y: pb.Tensor) => y.cumsum(0).sin(), x);

test("it holds none of the values that the function made", async () => {
  setFlagsFromString("--expose-gc");
  const [collect, x] = [runInNewContext("gc"), nn.parameter(pb.ones([2 ** 18]))];
  const bytesInUse = async () => (
    collect(), await new Promise(setImmediate), collect(), process.memoryUsage().arrayBuffers
  );
  const [before, y] = [await bytesInUse(), pb.checkpoint(deep)(x)];
  expect((await bytesInUse()) - before).toBeLessThan(3 * 4 * x.size);
  y.sum().backward();
});

test("it makes a compiled step's arena smaller", () => {
  const [whole, checkpointed] = [plain, pb.checkpoint as Wrap].map((checkpoint) => {
    const step = pb.compile(pb.grad((x) => [0, 1, 2, 3].reduce((y) => checkpoint(deep)(y), x).sum()));
    step(pb.ones([4096]));
    return Number(step.explain().match(/arena of (\d+) bytes/)![1]);
  });
  expect(checkpointed).toBeLessThan(whole / 2);
});
