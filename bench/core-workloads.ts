// The workloads that run on every device, and that the demo times too. Each takes its sizes, and returns a function that
// does one run and gives a tensor.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";
import { Gpt } from "../examples/gpt/model.js";
import { makeCnn, makeMlp } from "../examples/support/models.js";
import type { SIZES } from "./sizes.js";

/** How a workload is run. */
export interface Options {
  compiled?: boolean;
  device?: pb.Device;
  dtype?: pb.DType;
  /** Whether a product's second operand is. */
  transposed?: boolean;
}

/** The name of one of these workloads. */
export type CoreWorkload = keyof typeof SIZES;

type Step = (...args: pb.Tensor[]) => pb.Tensor;

/** A function with its arguments, compiled if the options say so. */
export function bound({ compiled }: Options, f: Step, ...args: pb.Tensor[]) {
  const fast = pb.compile(f);
  const run = compiled ? fast : f;
  return Object.assign(() => run(...args), { profile: () => fast.profile(...args) });
}

/** A step of AdamW on a batch. */
export function training(options: Options, model: nn.Module, lossOf: Step, ...batch: pb.Tensor[]) {
  const optimizer = new optim.AdamW(model.to(options.device ?? "cpu").parameters());
  const step: Step = (...args) => {
    optimizer.zeroGrad();
    const loss = lossOf(...args);
    loss.backward();
    optimizer.step();
    return loss;
  };
  return bound(options, step, ...batch.map((x) => x.to(options.device ?? "cpu")));
}

function classifying(options: Options, model: nn.Sequential, shape: number[]) {
  const lossOf: Step = (x, labels) => nn.crossEntropy(model.forward(x), labels);
  return training(options, model, lossOf, pb.randn(shape), pb.randint(0, 10, [shape[0]]));
}

/** A random operand. */
export const normal = ({ device, dtype }: Options, ...shape: number[]): pb.Tensor => pb.randn(shape, { device, dtype });

/** By name. */
export const CORE_WORKLOADS: { [Name in CoreWorkload]: (options: (typeof SIZES)[Name] & Options) => () => pb.Tensor } =
  {
    matmul: (o) =>
      bound(o, (a, b) => a.matmul(o.transposed ? b.T : b), normal(o, o.size, o.size), normal(o, o.size, o.size)),
    chain: (o) => bound(o, (x, y) => x.mul(y).add(x).tanh().mul(y.exp()).sum(), normal(o, o.size), normal(o, o.size)),
    softmax: (o) => bound(o, (x) => x.softmax(), normal(o, o.rows, o.columns)),
    mlp: (o) => classifying(o, makeMlp(o.width), [o.batch, 784]),
    cnn: (o) => classifying(o, makeCnn(o.channels), [o.batch, 1, 28, 28]),
    gpt(o) {
      const model = new Gpt({ vocabulary: 65, width: o.width, layers: o.layers, bias: true });
      return training(
        o,
        model,
        (ids, targets) => model.loss(ids, targets),
        ...[0, 1].map(() => pb.randint(0, 65, [o.batch, 64])),
      );
    },
  };
