// What the GPU must compute as the CPU does. The sizes reach each path of each kernel, and their ragged edges.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import * as onnx from "pullback/onnx";
import { file, ints, node } from "../onnx/build.js";

/** Makes the operands of a case, with the same values on each device. */
export interface Maker {
  readonly device: pb.Device;
  /** Normal numbers, whose gradient is compared too. */
  normal(...shape: number[]): pb.Tensor;
  /** The same without a gradient. */
  fixed(...shape: number[]): pb.Tensor;
  below(end: number, ...shape: number[]): pb.Tensor;
  of(values: pb.TensorLike, dtype?: pb.DType): pb.Tensor;
}

/** Gives the results to compare. */
export type Case = (make: Maker) => pb.Tensor[] | Promise<pb.Tensor[]>;

const LEAST = -3.4028234663852886e38;
const HALVES = ["float16", "bfloat16"] as const;
const attend = nn.scaledDotProductAttention;

/** These must agree to the last bit. */
export const EXACT: Record<string, Case> = {
  remainders({ of }) {
    const a = of([20, 35, 1, -20, 7.5, 1e10, 3e-30, Infinity, 5, -5, 6, 4]);
    const b = of([13, 22, Number.NaN, 13, -2, 7, 7e-32, 2, Infinity, Infinity, 3, 0]);
    return [a.mod(b), pb.fmod(a, b)];
  },
  "whole quotients and powers"({ of }) {
    const counts = pb.arange(1, 200, 1, { dtype: "float32" });
    return [of(counts.mul(3)).div(of(counts)), of([2, 3, 10, -2, 0]).pow(of([10, 4, 5, 3, 0]))];
  },
  "rounding to 16 bits"({ of, fixed }) {
    const edges = of([
      0,
      1 + 2 ** -11,
      1 + 3 * 2 ** -11,
      1 + 2 ** -8,
      65519,
      65520,
      1e-7,
      -6e-5,
      3.4e38,
      -Infinity,
      NaN,
    ]);
    return HALVES.flatMap((dtype) => [edges, fixed(2 ** 14)].map((x) => x.astype(dtype)));
  },
  "16-bit floats that share a word"({ fixed }) {
    return HALVES.flatMap((dtype) => {
      const x = fixed(5, 7).astype(dtype);
      x.set(fixed(3).astype(dtype), "1:4", 3);
      return [x, x.get(1), x.T.mul(x.T), pb.concatenate([x, x.get(":2")]), x.sort(1), x.max(0), x.argmin(1)];
    });
  },
  "narrow integers"({ of }) {
    return (["uint8", "int8", "int16"] as const).flatMap((dtype) => {
      const x = of([1, 100, 127, 0, 55], dtype);
      return [x.mul(x).mul(x), x.neg(), x.get("1:"), x.astype("float32")];
    });
  },
  "integer products and sums": ({ below }) => [
    below(9, 20, 35).matmul(below(9, 35, 18)),
    below(9, 40).matmul(below(9, 40, 3)),
    below(9, 20_000).sum(),
  ],
  extremes({ fixed, of }) {
    const x = fixed(3, 9000);
    return [x.max(), x.min(1), x.argmax(1), x.T.argmin(1), x.greater(4).any(), of([1, NaN, 3]).max()];
  },
  "writes at indices"({ fixed, below, of }) {
    const [cache, rows] = [fixed(2, 9, 4), below(9, 30)];
    cache.set(fixed(2, 1, 4), ":", of([7], "int32"));
    const cube = fixed(3, 4, 5);
    const picks = [3, 4, 5].map((end) => below(end, 40));
    return [
      cache,
      cache.with(fixed(2, 30, 4), ":", rows),
      cube.with(fixed(40), ...picks),
      cube.get(...picks),
      cube.with(0, "1:", 2),
    ];
  },
  draws: ({ device }) => [pb.randperm(300, { device }), pb.randint(-3, 9, [99], { device }), pb.rand([7], { device })],
};

/** Quantizes a layer, and moves it. */
function quantized<Layer extends nn.Module>(layer: Layer, bits: 4 | 8, device: pb.Device): nn.Sequential {
  return nn.quantize(new nn.Sequential(layer as never), { bits, groupSize: 16 }).to(device);
}

/** These must agree closely, and so must their gradients. */
export const CLOSE: Record<string, Case> = {
  "maps in vectors": ({ normal }) => [normal(128, 132).mul(normal(132)).add(normal(128, 1)).tanh()],
  "many operands": ({ fixed }) => [
    pb.compile((...xs: pb.Tensor[]) => xs.reduce(pb.add))(...Array.from({ length: 14 }, () => fixed(6))),
  ],
  sums({ normal }) {
    const x = normal(1100, 3, 6);
    return [x.sum(), x.sum(0), x.sum([0, 2]), x.mean(-1), x.get(":5").prod(0)];
  },
  scans({ normal }) {
    const x = normal(5, 11);
    return [
      x.cumsum(1),
      x.cumprod(),
      pb.cummax(x),
      pb.logcumsumexp(x),
      x.topk(3).values,
      x.pad(2, { mode: "reflect" }),
    ];
  },
  "scatters with repeats": ({ normal, below }) => [
    normal(5, 6).take(below(5, 40), 0),
    normal(3).take(below(2, 5000), 0),
    pb.takeAlongAxis(normal(4, 7), below(7, 4, 9), 1),
  ],
  "small products": ({ normal }) => [normal(2, 19, 70).matmul(normal(70, 21)), normal(3, 0).matmul(normal(0, 2))],
  "products in vectors": ({ normal }) => [nn.linear(normal(20, 72), normal(24, 72), normal(24))],
  "squares of 32": ({ fixed }) => [fixed(260, 36).matmul(fixed(36, 250))],
  "squares of 64": ({ fixed }) => [fixed(20, 700).T.matmul(fixed(764, 20).T)],
  "squares of 128": ({ fixed }) => [fixed(2000, 12).matmul(fixed(12, 2044)).get("::7")],
  "thin products": ({ normal }) => [normal(1, 200).matmul(normal(9, 200).T), normal(3, 37).matmul(normal(37, 50))],
  "deep products": ({ fixed }) => [fixed(6, 2100).matmul(fixed(2100, 7)), fixed(5000).matmul(fixed(5000))],
  "fused epilogues"({ normal }) {
    const f = pb.compile((x: pb.Tensor, w: pb.Tensor, y: pb.Tensor) => nn.gelu(x.matmul(w)).add(y));
    return [f(normal(9, 40), normal(40, 12), normal(9, 12))];
  },
  "16-bit weights": ({ normal, fixed }) =>
    HALVES.flatMap((dtype) => [1, 9].map((rows) => normal(rows, 40).matmul(fixed(12, 40).astype(dtype).T))),
  "quantized weights": ({ normal, below, device }) => [
    quantized(new nn.Linear(48, 10), 4, device).forward(normal(1, 48)),
    quantized(new nn.Linear(37, 10), 8, device).forward(normal(6, 37)),
    quantized(new nn.Embedding(20, 18), 4, device).forward(below(20, 3)),
  ],
  softmax: ({ normal, of }) => [
    normal(3, 2, 7).softmax(),
    normal(2, 1500).logSoftmax(),
    of([
      [1000, 1000, -Infinity],
      [1, NaN, 2],
      [-Infinity, -Infinity, -Infinity],
    ]).softmax(),
  ],
  "cross-entropy": ({ normal, below, of }) => [
    nn.crossEntropy(normal(70, 65), below(65, 70)),
    nn.crossEntropy(normal(3, 8), of([1, -100, 7], "int32"), { reduction: "none" }),
  ],
  norms: ({ normal, device }) => [
    nn.layerNorm(normal(1100, 12).add(100), 12, { weight: normal(12), bias: normal(12) }),
    nn.rmsNorm(normal(3, 131), 131, { weight: normal(131) }),
    new nn.BatchNorm2d(3).to(device).forward(normal(4, 3, 3, 5)),
  ],
  pooling: ({ normal }) => [
    nn.maxPool2d(normal(2, 3, 9, 8), 3, { stride: 2, padding: 1 }),
    nn.avgPool2d(normal(1, 2, 6, 7), 2),
  ],
  convolution: ({ normal }) => [
    nn.conv2d(normal(3, 12, 9, 12), normal(12, 6, 3, 2), normal(12), {
      groups: 2,
      stride: [1, 2],
      dilation: [2, 1],
      padding: 1,
    }),
  ],
  "depthwise convolution": ({ normal }) => [
    nn.conv2d(normal(3, 2, 28, 28), normal(2, 1, 3, 3), null, { groups: 2, padding: 1 }),
  ],
  "transposed convolution": ({ normal }) => [
    nn.convTranspose2d(normal(2, 4, 5, 4), normal(4, 6, 3, 3), normal(6), { stride: 2, padding: 1, outputPadding: 1 }),
  ],
  "causal attention": ({ normal }) => [
    attend(normal(2, 70, 16), normal(2, 70, 16), normal(2, 70, 16), { isCausal: true }),
  ],
  "masked attention": ({ normal, fixed }) => [
    attend(normal(9, 5), normal(3, 5), normal(3, 70), { attnMask: fixed(9, 3).greater(0) }),
  ],
  "attention to a row of float32's least": ({ fixed, of }) => [
    attend(fixed(3, 4), fixed(2, 4), fixed(2, 4), {
      attnMask: of([
        [LEAST, LEAST],
        [0, LEAST],
        [-Infinity, -Infinity],
      ]),
    }),
  ],
  "attention to a cache"({ fixed, device }) {
    const [keys, values] = [0, 1].map(() => fixed(2, 300, 8).astype("bfloat16"));
    const attnMask = pb.arange(0, 300, 1, { device }).less(130);
    return [attend(fixed(4, 1, 8), keys, values, { attnMask, enableGqa: true })];
  },
  async "an ONNX model"({ fixed, device }) {
    const nodes = [
      "a = Conv(x, w)",
      node("batch = Shape(a)", { end: 1 }),
      node("shape = Concat(batch, rest)", { axis: 0 }),
      "rows = Reshape(a, shape)",
      "picked = Gather(rows, order)",
      "y = Softmax(picked)",
    ];
    const model = await onnx.load(
      file({ nodes, weights: { w: pb.randn([3, 2, 2, 2]), rest: ints([-1]), order: ints([1, 0]) } }),
    );
    model.to(device);
    const predict = (x: pb.Tensor): pb.Tensor => pb.noGrad(() => model.forward({ x }).y);
    return [predict, pb.compile(predict)].map((f) => f(fixed(2, 2, 3, 3)));
  },
  loops({ normal, of }) {
    const w = normal(3, 3);
    const [last, all] = pb.scan(
      (h: pb.Tensor, x: pb.Tensor) => [h.matmul(w).add(x).tanh(), h.sum()],
      normal(3),
      normal(5, 3),
    );
    const chosen = pb.cond(
      last.sum().greater(0),
      (x) => x.mul(2),
      (x) => x.neg(),
      last,
    );
    const [, doubled] = pb.whileLoop(
      ([i]) => i.less(3),
      ([i, x]) => [i.add(1), x.mul(2)],
      [pb.tensor(0), of([1, 2])],
    );
    return [all, chosen, doubled];
  },
};
