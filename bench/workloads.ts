// The workloads in Pullback. Each takes its sizes and returns a function that does one run and gives a tensor.
import * as pb from "pullback";
import * as fft from "pullback/fft";
import * as linalg from "pullback/linalg";
import * as nn from "pullback/nn";
import * as onnx from "pullback/onnx";
import { bound, CORE_WORKLOADS, normal, type Options, training } from "./core-workloads.js";
import type { Bits } from "./llm/sizes.js";
import { LLM_WORKLOADS } from "./llm/workloads.js";
import { feedsFor, pathOf } from "./vision/exports.js";
import { MobileNet, UNet } from "./vision/models.js";

/** What a request may say. Each workload reads the sizes that it has. */
export interface Settings
  extends Options,
    Record<"size" | "rows" | "columns" | "batch" | "width", number>,
    Record<"channels" | "layers" | "side", number> {
  threads?: number;
  bits?: Bits;
  model: string;
  kind: "sum" | "max" | "argmax";
  axis: number | null;
  shape: number[];
}

type Run = () => pb.Tensor;
type Workload = (o: Settings) => Run | Promise<Run>;
type OfMatrix = (a: pb.Tensor) => pb.Tensor;

const doubles = (...shape: number[]): pb.Tensor => pb.randn(shape, { dtype: "float64" });
const positiveDefinite: OfMatrix = (a) => a.matmul(a.T).add(pb.eye(a.shape[0]).mul(a.shape[0]));
const onMatrix =
  (f: OfMatrix, prepare: OfMatrix = (a) => a): Workload =>
  (o) =>
    bound(o, f, prepare(doubles(o.size, o.size)));

/** By name. */
export const WORKLOADS: Readonly<Record<string, Workload>> = {
  ...CORE_WORKLOADS,
  tiny: () => () => {
    const x = pb.ones([4], { requiresGrad: true });
    let y: pb.Tensor = x;
    for (let i = 0; i < 500; i++) y = y.mul(0.999).add(0.001);
    y.sum().backward();
    return x.grad;
  },
  ...LLM_WORKLOADS,
  async onnx(o) {
    const model = await onnx.load(pathOf(o.model));
    const feeds = Object.entries(feedsFor(o.model));
    const predict = (...inputs: pb.Tensor[]): pb.Tensor => {
      const named = Object.fromEntries(feeds.map(([name], i) => [name, inputs[i]]));
      return pb.noGrad(() => Object.values(model.forward(named))[0]);
    };
    return bound(o, predict, ...feeds.map(([, { data, shape }]) => pb.tensor(data, { shape })));
  },
  mobilenet_module(o) {
    const model = new MobileNet().eval();
    return bound(o, (x) => pb.noGrad(() => model.forward(x)), pb.randn([1, 3, 224, 224]));
  },
  unet(o) {
    const model = new UNet(o.width);
    const lossOf = (x: pb.Tensor, labels: pb.Tensor): pb.Tensor => nn.crossEntropy(model.forward(x), labels);
    return training(
      o,
      model,
      lossOf,
      pb.randn([o.batch, 3, o.side, o.side]),
      pb.randint(0, 4, [o.batch, o.side, o.side]),
    );
  },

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
