// On the js engine these run as composites of plain ops, which is what their kernels are compared with.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import { type Row, testTable } from "./harness.js";

const labelsFor = (x: pb.Tensor) => pb.arange(x.shape[0]).mul(7).mod(x.shape[1]);

const conv = (options: Parameters<typeof nn.conv2d>[3], groups = 1): Row => ({
  op: (x, w, b) => nn.conv2d(x, w, b, { ...options, groups }),
  shapes: [[1, 2, 5, 5], [2, 2 / groups, 2, 2], [2]],
  large: [
    [[3, 4, 13, 37], [18, 4 / groups, 3, 3], [18]],
    [[2, 2, 40, 45], [70, 2 / groups, 3, 2], [70]],
  ],
});

const pool = (op: Row["op"]): Row => ({ op, shapes: [[1, 2, 4, 5]], large: [[[2, 3, 12, 38]], [[1, 2, 9, 65]]] });

const attention = (
  options: (q: pb.Tensor, k: pb.Tensor) => Parameters<typeof nn.scaledDotProductAttention>[3],
): Row => ({
  op: (q, k, v) => nn.scaledDotProductAttention(q, k, v, options(q, k)),
  shapes: [
    [2, 3, 2],
    [2, 4, 2],
    [2, 4, 3],
  ],
  large: [
    [
      [2, 2, 37, 9],
      [2, 1, 45, 9],
      [2, 1, 45, 20],
    ],
    [
      [270, 64],
      [70, 64],
      [70, 65],
    ],
  ],
});

/** Hides every third key, and all keys from the second query. */
const sparse = (q: pb.Tensor, k: pb.Tensor) =>
  pb
    .arange(k.shape.at(-2)!)
    .mod(3)
    .notEqual(1)
    .logicalAnd(pb.arange(q.shape.at(-2)!).notEqual(1).unsqueeze(1));

/** A layer as a function of its input and of one of its parameters. */
function layer(make: () => any, name: string, apply: (module: any, x: pb.Tensor) => pb.Tensor): Row["op"] {
  const modules = { float32: make(), float64: make().astype("float64") } as any;
  modules.float64.loadStateDict(modules.float32.stateDict());
  return (x, weight) => apply(Object.assign(modules[x.dtype], { [name]: weight }), x);
}

pb.manualSeed(1);
testTable({
  linear: { op: nn.linear, shapes: [[2, 2, 3], [4, 3], [4]], large: [[[3, 17, 40], [70, 40], [70]]] },
  embedding: { op: (w) => nn.embedding(pb.arange(1100).mul(3).mod(4), w), shapes: [[4, 1]], large: [[[9, 70]]] },
  conv2d: conv({}),
  "conv2d with stride 2 and padding": conv({ stride: 2, padding: [1, 2] }),
  "conv2d with stride 3, dilation and groups": conv({ stride: [1, 3], dilation: [2, 1] }, 2),
  conv1d: {
    op: (x, w) => nn.conv1d(x, w, null, { padding: "same" }),
    shapes: [
      [2, 6],
      [3, 2, 4],
    ],
    large: [
      [
        [2, 3, 2100],
        [5, 3, 4],
      ],
    ],
  },
  convTranspose2d: {
    op: (x, w) => nn.convTranspose2d(x, w, null, { stride: 2, padding: 1, outputPadding: 1 }),
    shapes: [
      [1, 2, 2, 3],
      [2, 2, 3, 3],
    ],
  },
  convTranspose1d: {
    op: (x, w, b) => nn.convTranspose1d(x, w, b, { stride: 3, padding: 4, dilation: 2, groups: 2 }),
    shapes: [[2, 2, 4], [2, 2, 3], [4]],
    large: [[[2, 6, 70], [6, 5, 4], [10]]],
  },
  conv3d: {
    op: (x, w) => nn.conv3d(x, w, null, { stride: [2, 1, 1], padding: 1, dilation: [2, 1, 1], groups: 2 }),
    shapes: [
      [1, 2, 3, 2, 2],
      [2, 1, 2, 2, 2],
    ],
    large: [
      [
        [2, 4, 5, 6, 19],
        [6, 2, 3, 3, 3],
      ],
    ],
  },
  maxPool1d: pool((x) => nn.maxPool1d(x.get(0), 3, { stride: 2, padding: 1, dilation: 2 })),
  avgPool1d: pool((x) => nn.avgPool1d(x.get(0), 3, { stride: 2, ceilMode: true })),
  adaptiveAvgPool2d: pool((x) => nn.adaptiveAvgPool2d(x, [2, 3])),
  maxPool2d: pool((x) => nn.maxPool2d(x, 2)),
  "maxPool2d with overlap": pool((x) => nn.maxPool2d(x, 3, { stride: 2, padding: 1, ceilMode: true })),
  "maxPool2d with stride 3": pool((x) => nn.maxPool2d(x, 2, { stride: 3, dilation: 2 })),
  avgPool2d: pool((x) => nn.avgPool2d(x, 2)),
  "avgPool2d with stride 1": pool((x) => nn.avgPool2d(x, 3, { stride: 1, padding: 1, countIncludePad: false })),
  layerNorm: {
    op: (x, weight, bias) => nn.layerNorm(x, weight.shape, { weight, bias }),
    shapes: [[2, 4], [4], [4]],
    large: [[[150, 77], [77], [77]]],
  },
  "layerNorm with a bias alone": { op: (x, bias) => nn.layerNorm(x, bias.shape, { bias }), shapes: [[2, 4], [4]] },
  rmsNorm: {
    op: (x, weight) => nn.rmsNorm(x, weight.shape, { weight, eps: 1e-3 }),
    shapes: [[2, 4], [4]],
    large: [[[3, 5000], [5000]]],
  },
  groupNorm: {
    op: (x, weight) => nn.groupNorm(x, 2, { weight }),
    shapes: [[2, 4, 3], [4]],
    large: [[[3, 4, 9, 11], [4]]],
  },
  BatchNorm1d: {
    op: layer(
      () => new nn.BatchNorm1d(2, { trackRunningStats: false }),
      "weight",
      (m, x) => m.forward(x),
    ),
    shapes: [[2, 2, 9], [2]],
    large: [[[5, 2, 131], [2]]],
  },
  LSTM: {
    op: layer(
      () => new nn.LSTM(2, 2, { bidirectional: true }),
      "weight_hh_l0",
      (m, x) => m.forward(x, null, { lengths: [3, 1] })[0],
    ),
    shapes: [
      [3, 2, 2],
      [8, 2],
    ],
  },
  GRU: {
    op: layer(
      () => new nn.GRU(2, 2, { numLayers: 2 }),
      "weight_hh_l0",
      (m, x) => m.forward(x)[1],
    ),
    shapes: [
      [3, 2],
      [6, 2],
    ],
  },
  MultiheadAttention: {
    op: layer(
      () => new nn.MultiheadAttention(4, 2),
      "in_proj_weight",
      (m, x) => m.forward(x, x, x)[0],
    ),
    shapes: [
      [3, 2, 4],
      [12, 4],
    ],
  },
  attention: attention(() => ({})),
  "causal attention": attention(() => ({ isCausal: true, scale: 0.3 })),
  "attention with a mask of bools": attention((q, k) => ({ attnMask: sparse(q, k) })),
  "attention with a mask of floats": attention((q, k) => ({
    attnMask: sparse(q, k)
      .astype(q.dtype)
      .log()
      .add(pb.arange(k.shape.at(-2)!).mod(2)),
  })),
  crossEntropy: {
    op: (x) => nn.crossEntropy(x, labelsFor(x), { ignoreIndex: 1 }),
    shapes: [[4, 3]],
    large: [[[130, 65]]],
  },
  "crossEntropy with smoothing": {
    op: (x) => nn.crossEntropy(x, labelsFor(x), { labelSmoothing: 0.1, reduction: "none" }),
    shapes: [[4, 3]],
  },
  nllLoss: { op: (x) => nn.nllLoss(x, labelsFor(x)), shapes: [[4, 3]] },
  ...Object.fromEntries(
    (["mseLoss", "l1Loss", "huberLoss", "binaryCrossEntropy", "binaryCrossEntropyWithLogits"] as const).map((name) => [
      name,
      {
        op: nn[name],
        shapes: [
          [2, 3],
          [2, 3],
        ],
        range: [0.1, 0.9],
      } as Row,
    ]),
  ),
});
