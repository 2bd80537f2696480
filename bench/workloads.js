// The workloads in Pullback. Each takes its sizes and returns a function that does one run and gives a tensor.
import * as pb from "pullback";
import * as fft from "pullback/fft";
import * as linalg from "pullback/linalg";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";
import { Gpt } from "../examples/gpt/model.js";
import { makeCnn, makeMlp } from "../examples/support/models.js";
import { LLM_WORKLOADS } from "./llm/workloads.js";

function bound({ compiled }, f, ...args) {
  const run = compiled ? pb.compile(f) : f;
  return Object.assign(() => run(...args), { profile: () => run.profile(...args) });
}

function training(options, model, lossOf, ...batch) {
  const optimizer = new optim.AdamW(model.to(options.device ?? "cpu").parameters());
  const step = (...args) => {
    optimizer.zeroGrad();
    const loss = lossOf(...args);
    loss.backward();
    optimizer.step();
    return loss;
  };
  return bound(options, step, ...batch.map((x) => x.to(options.device ?? "cpu")));
}

function classifying(options, model, shape) {
  const lossOf = (x, labels) => nn.crossEntropy(model.forward(x), labels);
  return training(options, model, lossOf, pb.randn(shape), pb.randint(0, 10, [shape[0]]));
}

const normal = ({ device, dtype }, ...shape) => pb.randn(shape, { device, dtype });
const doubles = (...shape) => pb.randn(shape, { dtype: "float64" });
const positiveDefinite = (a) => a.matmul(a.T).add(pb.eye(a.shape[0]).mul(a.shape[0]));
const onMatrix =
  (f, prepare = (a) => a) =>
  (o) =>
    bound(o, f, prepare(doubles(o.size, o.size)));

/** By name. The options are the sizes, `compiled` and `device`. */
export const WORKLOADS = {
  matmul: (o) =>
    bound(o, (a, b) => a.matmul(o.transposed ? b.T : b), normal(o, o.size, o.size), normal(o, o.size, o.size)),
  chain: (o) => bound(o, (x, y) => x.mul(y).add(x).tanh().mul(y.exp()).sum(), normal(o, o.size), normal(o, o.size)),
  softmax: (o) => bound(o, (x) => x.softmax(), normal(o, o.rows, o.columns)),
  tiny: () => () => {
    const x = pb.ones([4], { requiresGrad: true });
    let y = x;
    for (let i = 0; i < 500; i++) y = y.mul(0.999).add(0.001);
    y.sum().backward();
    return x.grad;
  },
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
  ...LLM_WORKLOADS,

  transpose: (o) => bound(o, (x) => x.T.contiguous(), normal(o, o.size, o.size)),
  gather: (o) => bound(o, (x, rows) => x.take(rows, 0), normal(o, o.size, o.size), pb.randperm(o.size)),
  reduce: (o) => bound(o, (x) => x[o.kind](o.axis), normal(o, o.size, o.size)),
  fft: (o) => bound(o, (x) => fft.fftn(x), pb.complex(doubles(...o.shape), doubles(...o.shape))),
  solve: onMatrix((a) => linalg.solve(a, a.get(0))),
  cholesky: onMatrix((a) => linalg.cholesky(a), positiveDefinite),
  qr: onMatrix((a) => linalg.qr(a)[0]),
  eigh: onMatrix((a) => linalg.eigh(a)[1], positiveDefinite),
  svd: onMatrix((a) => linalg.svd(a)[0]),
};
