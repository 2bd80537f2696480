// Compiled against the built types, never run. The model is a port of PyTorch's quickstart tutorial.
import * as pb from "pullback";
import { batches, progress } from "pullback/data";
import * as io from "pullback/io";
import * as linalg from "pullback/linalg";
import * as nn from "pullback/nn";
import { Op } from "pullback/ops";
import * as optim from "pullback/optim";

class Classifier extends nn.Module {
  flatten = new nn.Flatten();
  stack = new nn.Sequential(new nn.Linear(784, 512), new nn.ReLU(), new nn.Linear(512, 10));

  forward(x: pb.Tensor): pb.Tensor {
    return this.stack.forward(this.flatten.forward(x));
  }
}

const model = new Classifier().to("cpu");
const optimizer = new optim.SGD([{ params: model.parameters(), momentum: 0.9 }], { lr: 1e-3 });
const step = pb.compile((x: pb.Tensor, y: pb.Tensor) => {
  optimizer.zeroGrad();
  const loss = nn.crossEntropy(model.forward(x), y);
  loss.backward();
  optimizer.step();
  return loss;
});
const data = [await io.load("images-idx3-ubyte"), await io.load("labels.npy")] as const;
for (const [x, y] of progress(batches(data, { size: 64 }))) step(x, y).item() satisfies number;
declare const path: string;
await io.save(path, model.stateDict());
model.loadStateDict(await io.load(path));
optimizer.loadStateDict(await io.load("optimizer.safetensors"));

const x = pb.randn([2, 6], { requiresGrad: true });
const [q, k, v] = x.split(3, -1);
const [before, after] = x.split([1], 0);
[
  q,
  k,
  v,
  before,
  after,
  x.grad,
  new pb.Tensor([1], { requiresGrad: true }).grad,
  nn.parameter(x).grad,
] satisfies pb.Tensor[];
x.getData({ dtype: "int64" }) satisfies BigInt64Array;
x.get(0, "1:", null, [0, 1]).reshape(-1).var(0, { ddof: 1 }).toArray<number[]>() satisfies number[];
x.mask = [[true]];
x.grad = null;

pb.grad((t) => t.sin().sum())(x).shape satisfies readonly number[];
pb.grad((p: { w: pb.Tensor }) => p.w.sum())({ w: x }).w satisfies pb.Tensor;
pb.valueAndGrad((a: pb.Tensor, b: pb.Tensor) => a.dot(b), { argnums: [0, 1] })(q, k)[1][1] satisfies pb.Tensor;
pb.hessian((t) => t.sum())(x) satisfies pb.Tensor;
pb.vmap((t) => t.sum())(x) satisfies pb.Tensor;
pb.compile((t) => t.exp())(x) satisfies pb.Tensor;
pb.jvp((t) => t.exp(), [x], [q])[1] satisfies pb.Tensor;
pb.vjp((t) => t.exp(), x)[1](q)[0] satisfies pb.Tensor;
linalg.svd(x)[2] satisfies pb.Tensor;
new nn.LSTM(6, 4).forward(x)[1][1] satisfies pb.Tensor;

class Scale extends Op {
  forward(input: pb.Tensor, factor: number) {
    return input.mul(factor);
  }
  backward(grad: pb.Tensor) {
    return grad;
  }
}
new Scale().call(x, 2) satisfies pb.Tensor;

// @ts-expect-error Without requiresGrad, grad may be null.
pb.zeros([1]).grad.sum();
// @ts-expect-error The option is keepdims.
x.sum(0, { keepDims: true });
// @ts-expect-error There are three parts.
x.split(3, -1)[3];
// @ts-expect-error Internals are not in the types.
x.storage;
// @ts-expect-error The option is lr.
new optim.Adam([x], { learningRate: 1 });
