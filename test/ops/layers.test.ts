// PyTorch's values for these are in test/science/cases/layers.jsonl.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import { expect, test } from "vitest";
import { type Row, testTable } from "./harness.js";

const activation = (op: Row["op"]): Row => ({ op, shapes: [[6]], range: [-7, 7], large: [[[300]]] });
const resizing = (options: nn.InterpolateOptions): Row => ({
  op: (x) => nn.interpolate(x, options),
  shapes: [[1, 1, 3, 4]],
  large: [[[2, 3, 21, 37]]],
});
const pair = (op: Row["op"]): Row => ({
  op,
  shapes: [
    [2, 3],
    [2, 3],
  ],
  range: [0.1, 2],
});

/** The same module in both precisions. */
function inBoth<M extends nn.Module>(make: () => M): (x: pb.Tensor) => M {
  const [single, double] = [make(), make().astype("float64")];
  double.loadStateDict(single.stateDict());
  return (x) => (x.dtype === "float32" ? single : double);
}

pb.manualSeed(1);
const lstm = inBoth(() => new nn.LSTMCell(3, 3));
const gru = inBoth(() => new nn.GRUCell(3, 3));

testTable({
  relu6: activation(nn.relu6),
  elu: activation((x) => nn.elu(x, 0.5)),
  mish: activation(nn.mish),
  hardswish: activation(nn.hardswish),
  glu: activation((x) => nn.glu(x)),
  "nearest interpolate": resizing({ scaleFactor: 2 }),
  "bilinear interpolate": resizing({ scaleFactor: [0.7, 2], mode: "bilinear" }),
  "antialiased interpolate": resizing({ size: [5, 2], mode: "bicubic", antialias: true }),
  gridSample: {
    op: (x, grid) => nn.gridSample(x, grid),
    shapes: [
      [1, 2, 3, 3],
      [1, 2, 1, 2],
    ],
    large: [
      [
        [2, 3, 4, 5],
        [2, 7, 9, 2],
      ],
    ],
  },
  InstanceNorm2d: { op: (x) => new nn.InstanceNorm2d(2).forward(x), shapes: [[1, 2, 2, 2]] },
  normalize: { op: (x) => nn.normalize(x), shapes: [[2, 3]] },
  "masked cosineSimilarity": pair((a, b) => nn.cosineSimilarity(a.withMask(pb.eye(3).get(":2")), b)),
  klDiv: pair((x, y) => nn.klDiv(x, y, { reduction: "batchmean" })),
  smoothL1Loss: pair((x, y) => nn.smoothL1Loss(x, y, { beta: 0.5 })),
  LSTMCell: pair((x, h) => pb.stack(lstm(x).forward(x, [h, h.neg()]))),
  GRUCell: pair((x, h) => gru(x).forward(x, h)),
});

test("Dropout2d drops whole channels in training, and none in evaluation", () => {
  const [layer, x] = [new nn.Dropout2d(0.25), pb.ones([40, 50, 2, 3])];
  const y = layer.forward(x);
  expect(y.std([2, 3]).max().item()).toBeLessThan(1e-6);
  expect(y.equal(0).mean().item()).toBeCloseTo(0.25, 1);
  expect(y.max().item()).toBeCloseTo(4 / 3);
  expect(layer.eval().forward(x)).toBe(x);
});

test("nearest interpolation keeps the dtype and the mask, and the blending modes refuse a mask", () => {
  const x = pb.tensor([[[1, 2]]], { dtype: "uint8", mask: [[[false, true]]] });
  const y = new nn.Upsample({ scaleFactor: 2 }).forward(x);
  expect([y.dtype, y.toArray()]).toEqual(["uint8", [[[1, 1, null, null]]]]);
  expect(() => nn.interpolate(x, { size: 3, mode: "linear" })).toThrow(/masked/);
});

test("cosineSimilarity leaves out the entries that either operand masks", () => {
  const a = pb.tensor([[3, 4, 9]], { mask: [[false, false, true]] });
  expect(nn.cosineSimilarity(a, [[6, 8, -100]]).item()).toBeCloseTo(1);
});

test("gridSample reads nothing for a place that is not finite", () => {
  const grid = pb.tensor([
    [
      [
        [Number.NaN, 0],
        [Infinity, 0],
        [1e30, -1e30],
      ],
    ],
  ]);
  expect(nn.gridSample(pb.ones([1, 1, 2, 2]), grid).toArray()).toEqual([[[[0, 0, 0]]]]);
});
