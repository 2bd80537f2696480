import * as pb from "pullback";
import { batches } from "pullback/data";
import * as linalg from "pullback/linalg";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";
import { expect, test } from "vitest";

const x: any = pb.zeros([2, 3]);
const leaf = () => pb.ones([3], { requiresGrad: true });
const loop: any[] = [];
loop.push(loop);

const bytes = pb.tensor([0, 200], { dtype: "uint8" });

const MISUSES: [() => unknown, string][] = [
  [() => pb.tensor([3e9], { dtype: "int32" }), "3000000000 does not fit in int32"],
  [() => pb.tensor([2n ** 40n], { dtype: "int32" }), "1099511627776 does not fit in int32"],
  [() => pb.full([2], -1, { dtype: "uint8" }), "-1 does not fit in uint8"],
  [() => bytes.clone().set(300), "300 does not fit in uint8"],
  [() => bytes.maskedFill([true, false], 256), "256 does not fit in uint8"],
  [() => bytes.minimum(-1), "-1 does not fit in uint8, and neither does the result"],
  [() => bytes.clip([0, 300], null), "300 does not fit in uint8, and neither does the result"],
  [() => pb.where([true, false], bytes, 1000), "1000 does not fit in uint8"],
  [() => bytes.mod(1e30), "1e+30 does not fit in uint8"],
  [() => x.bitwiseAnd(1), "it takes integers or bools, not float32"],
  [() => pb.quantile(x, 95), "q must lie from 0 to 1"],
  [() => pb.average(x, 1, { weights: [1, -1, 0] }), "must not sum to 0"],
  [() => pb.average(x, 0, { weights: [1, 2, 3] }), "must have the shape of float32[2, 3], or that of its axes [0]"],
  [() => pb.histogram([1, NaN]), "the data holds NaN or an infinity"],
  [() => pb.histogram(x, { bins: [2, 1] }), "must ascend"],
  [() => pb.bincount([1, -1]), "index -1 is out of range"],
  [() => pb.bincount([1e12]), "too large"],
  [() => pb.interp(1, [2, 0, 1], [1, 2, 3]), "xp must ascend"],
  [() => pb.polyfit([1, 1, 2, 2], [1, 2, 3, 4], 2), "degree 2 needs 3 different x"],
  [() => pb.convolve([1, null], [1]), "no meaning for a masked tensor"],
  [() => pb.slidingWindowView(x, 4, 1), "a window of 4 does not fit"],
  [() => pb.compile((y: pb.Tensor) => pb.unique(y))(x), "unique: values cannot be read"],
  [() => pb.tensor([[1, 2], [3]]), "ragged: its first entries make shape [2, 2], but at [1] is [3]"],
  [() => pb.tensor([1, "two"] as any), 'got "two" at [1]'],
  [() => pb.tensor([x, x]), "pb.stack()"],
  [() => pb.tensor(loop), "axes are too many"],
  [() => pb.tensor([NaN], { dtype: "int32" }), "do not fit in int32"],
  [() => pb.zeros([1e6, 1e6]), "shape [1000000, 1000000] is too large"],
  [() => pb.ones([1e5, 1]).add(pb.ones([1e5])), "too large"],
  [() => pb.arange(0.5, 1e15), "too large"],
  [() => x.add(pb.zeros([4])), "cannot broadcast shapes [[2, 3], [4]]"],
  [() => x.add(), "got undefined"],
  [() => x.matmul(x), "float32[2, 3] by float32[2, 3]: 3 columns, 2 rows"],
  [() => x.sum(2), "axis 2 is out of range for float32[2, 3]"],
  [() => x.sum(0, { keepDims: true }), 'unknown option "keepDims". Did you mean "keepdims"?'],
  [() => x.sum(0, true), "expected an options object"],
  [() => x.sum({ axis: 1 }), "It comes before the options"],
  [() => x.flip(0, 1), "flip: too many arguments in [0, 1]: it takes 1"],
  [() => x.round(2), "{ decimals: … }"],
  [() => x.exp(2), "exp: too many arguments in [2]: it takes 0"],
  [() => x.add(x, { alpha: 2 }), "in [float32[2, 3], { alpha: 2 }]"],
  [() => x.flatten(1), "reshape(x.shape[0], -1)"],
  [() => pb.zeros(2, 3 as any), "A shape is one array"],
  [() => (pb.randint as any)(10, [3]), "randint(0, 10, [3])"],
  [() => leaf().backward({ retainGraph: true } as any), "backward(null, { retainGraph: true })"],
  [() => new optim.SGD(new nn.Linear(1, 1) as any), "model.parameters(), got a Linear"],
  [() => (new optim.SGD([leaf()]) as any).step(() => x), "it takes no function"],
  [() => x.reshape(4, -1), "6 elements of float32[2, 3] do not make shape [4, -1]"],
  [() => x.transpose(1, 0), "swapaxes"],
  [() => x.get(0, 3), "index 3 is out of range for axis 1"],
  [() => x.get("0, 1"), "Give each axis its own argument"],
  [() => x.take([0.5]), "whole number, got 0.5"],
  [() => x.broadcastTo([2, 2, 3]).set(1), "broadcast view"],
  [() => x + x, "pb.expr"],
  [() => x.withMask(x).sort(), "filled(value)"],
  [() => pb.array([2n ** 60n]).item(), "beyond 2^53"],
  [() => x.to("webgpu"), "await pb.useWebGpu()"],
  [() => x.backward(), "requiresGrad"],
  [() => leaf().exp().set(0), "has a history"],
  [() => pb.noGrad(async () => {}), "must not be async"],
  [() => pb.grad((v: pb.Tensor) => v.exp())(x), "real 0-d float tensor, got float32[2, 3]"],
  [() => pb.vmap((v: pb.Tensor) => v.sum().item())(x), "under vmap"],
  [() => pb.compile((v: pb.Tensor) => v.sum().item())(x), "while a compiled function is traced"],
  [() => pb.compile((v: pb.Tensor) => v.get(v.greater(0)))(x), "while a compiled function is traced"],
  [() => pb.detectAnomaly(() => x.sub(1).log()), "log made a NaN in the forward pass"],
  [() => pb.detectAnomaly(() => leaf().sub(1).sqrt().mul(0).backward()), "in the backward pass of sqrt"],
  [() => pb.gradcheck((v) => v.mul(v.detach()), [[1, 2]]), "output 0 at [0] by input 0 at [0] is 1"],
  [() => pb.configure({ engine: "cuda" as any }), 'got "cuda"'],
  [() => pb.multinomial([0, 0], 1), "above 0"],
  [
    () =>
      linalg.inv([
        [1, 2, 3],
        [4, 5, 6],
        [7, 8, 9],
      ]),
    "singular",
  ],
  [
    () =>
      linalg.cholesky([
        [1, 2],
        [2, 1],
      ]),
    "not positive definite",
  ],
  [
    () =>
      linalg.svd([
        [NaN, 1],
        [0, 1],
      ]),
    "NaN",
  ],
  [() => nn.mseLoss(pb.zeros([3, 1]), pb.zeros([3])), "must have one shape"],
  [() => nn.crossEntropy(x, [0, 3]), "index 3 is out of range for an axis of length 3"],
  [() => new nn.Linear(4, 2).forward(x), "float32[2, 3] must match the second of the weight float32[2, 4]"],
  [() => new nn.Conv2d(3, 4, 3).forward(pb.zeros([1, 1, 5, 5])), "for 3 input channels, but the input has 1"],
  [() => new optim.SGD([]), "no parameters"],
  [() => new optim.Adam([leaf()], { lr: -1 }), "lr must be a number from 0"],
  [() => batches([x, pb.zeros([3])], { size: 1 }), "one length along axis 0"],
];

test.each(MISUSES)("%s throws a TensorError that says %s", (misuse, message) => {
  expect(misuse).toThrow(pb.TensorError);
  expect(misuse).toThrow(message);
});

test("a shape or a dtype cannot be changed from outside, since kernels trust them", () => {
  expect(() => x.shape.reverse()).toThrow(TypeError);
  expect(() => Object.assign(x, { shape: [1000, 1000] })).toThrow(TypeError);
  expect(() => Object.assign(x, { dtype: "float64" })).toThrow(TypeError);
  const given = [2, 3];
  const y = pb.zeros(given);
  given[0] = 1000;
  expect(y.shape).toEqual([2, 3]);
});
