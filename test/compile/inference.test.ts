// Compiled convolutional nets, which keep their channels last and their weights packed.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";
import { describe, expect, test } from "vitest";
import { nameOf } from "../../src/dispatch/primitive.js";
import type { Graph } from "../../src/graph/graph.js";
import { withChannelsLast } from "../../src/graph/passes/channels-last.js";
import { hoistWeights } from "../../src/graph/passes/hoist.js";
import { optimize } from "../../src/graph/passes/index.js";
import { traceGraph } from "../../src/graph/trace.js";
import { assertClose, Dice, ENGINES, scrambled } from "../support/tensors.js";

const COUNT = Number(process.env.FUZZ_COUNT ?? 24);
const isNative = ENGINES[0] !== "wasm";

describe("the passes", () => {
  type F = (x: pb.Tensor, w: pb.Tensor) => pb.Tensor[];
  const graphOf = (f: F) =>
    withChannelsLast(optimize(traceGraph([pb.ones([1, 8, 6, 6]), pb.ones([8, 8, 1, 1])], ([x, w]) => f(x, w))));
  const namesIn = (graph: Graph) => graph.calls.map(nameOf).join("; ");
  const PACKED = "pack filters; packed convolution";

  test.each<[string, F, string]>([
    [
      "copy back only what is returned",
      (x, w) => [nn.conv2d(nn.maxPool2d(nn.conv2d(x, w).relu(), 2), w)],
      `${PACKED}; channelwise pooling; ${PACKED}; copy`,
    ],
    ["read slices where they lie", (x, w) => [nn.conv2d(x, w).get(":", "2:5", "::2").sum()], `${PACKED}; sum`],
    [
      "copy for a view that crosses channels",
      (x, w) => [nn.conv2d(x, w).flatten().get("5:50").sum()],
      `${PACKED}; copy; sum`,
    ],
    ["leave a convolution that stands alone", (x, w) => [nn.conv2d(x, w)], "convolution"],
    [
      "leave one that is differentiated",
      (x, w) => [pb.grad((own) => nn.conv2d(x, own).square().sum())(w)],
      "convolution; convolution gradient",
    ],
  ])("%s", (_, f, names) => expect(namesIn(graphOf(f))).toBe(names));

  test("hoist the work on weights, and none on images", () => {
    const { preparation, sources, rest } = hoistWeights(graphOf((x, w) => [nn.conv2d(x.exp(), w.sin()).sum()]));
    expect([namesIn(preparation), sources, namesIn(rest)]).toEqual([
      "sin; pack filters",
      [1],
      "exp; packed convolution; sum",
    ]);
  });
});

type Layer = (x: pb.Tensor, draw: (...shape: number[]) => pb.Tensor, dice: Dice) => pb.Tensor;

function windowFor({ shape }: pb.Tensor, dice: Dice) {
  const pair = (low: number, high: number) => [dice.int(low, high), dice.int(low, high)];
  const [stride, dilation, padding] = [pair(1, 2), pair(1, 2), pair(0, 3)];
  const size = pair(1, 5).map((taps, i) => Math.min(taps, Math.ceil((shape[2 + i] + 2 * padding[i]) / dilation[i])));
  return { size, options: { stride, dilation, padding } };
}

const filtersFor = (dice: Dice) => dice.pick([8, 16, 24, 33, 64, 70]);

const CONVOLUTIONS: Layer[] = [
  (x, draw, dice) => nn.conv2d(x, draw(filtersFor(dice), x.shape[1], 1, 1)),
  (x, draw, dice) => nn.conv2d(x, draw(filtersFor(dice), x.shape[1], 3, 3), null, { padding: dice.int(1, 2) }),
  (x, draw, dice) => {
    const [{ size, options }, filters] = [windowFor(x, dice), filtersFor(dice)];
    return nn.conv2d(x, draw(filters, x.shape[1], ...size), draw(filters), options);
  },
  (x, draw, dice) => {
    const [{ size, options }, groups] = [windowFor(x, dice), x.shape[1]];
    return nn.conv2d(x, draw(groups, 1, ...size), draw(groups), { ...options, groups });
  },
];

const BETWEEN: Layer[] = [
  (x, draw) => nn.relu6(x.mul(draw(x.shape[1], 1, 1)).add(draw(x.shape[1], 1, 1).exp())),
  (x, draw) => x.add(draw(...x.shape)).mul(draw(1, 1, ...x.shape.slice(2))),
  (x) => x.mul(x.mean([2, 3], { keepdims: true }).sigmoid()),
  (x, _, dice) => nn.maxPool2d(x, 3, { stride: dice.int(1, 2), padding: 1 }),
  (x) => nn.avgPool2d(x, 2, { padding: 1 }),
  (x) => pb.concatenate([x.get(":", "1::2").tanh(), x], 1),
  (x) => x.flip([1, 3]).swapaxes(2, 3),
  (x) => x.reshape(x.shape[0], x.shape[1], x.shape[3], x.shape[2]),
  (x) => x.reshape(x.shape[0], -1).softmax().reshape(x.shape).mul(100),
  (x) => {
    x.set(0, ":", 0);
    return x;
  },
];

test("random nets give what they give eagerly in float64, on any number of threads", () => {
  let packed = 0;
  for (let seed = 0; seed < COUNT; seed++) {
    pb.manualSeed(seed);
    const weights: pb.Tensor[] = [];
    const net = (images: pb.Tensor) => {
      const dice = new Dice(seed);
      let drawn = 0;
      const draw = (...shape: number[]) => {
        weights[drawn] ??= pb.randn(shape).div(Math.sqrt(shape.slice(1).reduce((a, b) => a * b, 1)));
        return weights[drawn++].astype(images.dtype);
      };
      const layers = [CONVOLUTIONS, BETWEEN, CONVOLUTIONS, BETWEEN, CONVOLUTIONS].map((kinds) => dice.pick(kinds));
      return layers.reduce((x, layer) => layer(x, draw, dice), images);
    };
    const dice = new Dice(-seed);
    const images = pb.randn([dice.int(1, 3), dice.pick([8, 19, 32]), dice.int(1, 15), dice.int(1, 21)]);
    const [expected, fast] = [net(images.astype("float64")), pb.compile(net)];
    const results = [1, 3].map((threads) => {
      pb.configure({ threads });
      return fast(seed % 4 ? images : scrambled(images));
    });
    assertClose(results[0], expected, 1e-5, `seed ${seed}`, expected.abs().max().item());
    expect(pb.arrayEqual(results[0], results[1])).toBe(true);
    if (fast.explain().includes("packed convolution")) packed++;
  }
  if (isNative) expect(packed).toBeGreaterThan(COUNT / 2);
});

test("a NaN reaches the windows that see it, and no others", () => {
  const [images, w] = [pb.ones([1, 16, 12, 12]), pb.ones([16, 16, 3, 3])];
  images.set(Number.NaN, 0, 3, 4, 7);
  const net = (x: pb.Tensor) => nn.maxPool2d(nn.conv2d(x, w, null, { padding: 1 }), 3, { stride: 2 });
  assertClose(pb.compile(net)(images), net(images), 0);
});

describe("packed weights follow", () => {
  const make = () => {
    const [first, norm, last] = [new nn.Conv2d(3, 16, 3), new nn.BatchNorm2d(16), new nn.Conv2d(16, 16, 3)];
    const model = new nn.Sequential(first, norm, new nn.ReLU(), last).eval();
    return { model, first, norm, last, early: null as pb.Tensor["data"] | null };
  };
  const images = pb.randn([1, 3, 16, 16]);
  const trainingStep = (model: nn.Module) => {
    const optimizer = new optim.SGD(model.parameters(), { lr: 0.1 });
    return () => {
      (model as nn.Sequential).forward(images).square().mean().backward();
      optimizer.step();
    };
  };

  test.each<[string, (parts: ReturnType<typeof make>) => unknown]>([
    ["set", ({ last }) => pb.noGrad(() => last.weight.set(1, 2, 3))],
    [
      "a write to a view",
      ({ first }) =>
        first.weight
          .detach()
          .flatten()
          .set(pb.randn([100]), "7:107"),
    ],
    ["an assignment to data", ({ last }) => Object.assign(last.weight, { data: pb.randn(last.weight.shape) })],
    ["a write through data", ({ last }) => (last.weight.data[5] += 1)],
    ["an array that was taken before", (parts) => ((parts.early ??= parts.first.weight.getData())[5] += 1)],
    ["another parameter", ({ last }) => Object.assign(last, { weight: nn.parameter(pb.randn(last.weight.shape)) })],
    ["loadStateDict", ({ model }) => model.loadStateDict(make().model.stateDict())],
    ["an optimizer", ({ model }) => trainingStep(model)()],
    ["a compiled training step", ({ model }) => pb.compile(trainingStep(model))()],
    ["running statistics", ({ model }) => [model.train().forward(images), model.eval()]],
  ])("%s", (_, change) => {
    const parts = make();
    const infer = (x: pb.Tensor) => pb.noGrad(() => parts.model.forward(x));
    const fast = pb.compile(infer);
    for (let round = 0; round < 3; round++) {
      for (const x of [images, images.tile([2, 1, 1, 1])]) assertClose(fast(x), infer(x), 1e-4, `round ${round}`);
      change(parts);
    }
  });

  test("the steps of a loop around them", () => {
    const step = pb.compile((w: pb.Tensor) => nn.conv2d(images, w).square().mean());
    const weights = pb.randn([3, 16, 3, 3, 3]);
    const expected = pb.stack(Array.from(weights, (w) => nn.conv2d(images, w).square().mean()));
    assertClose(pb.stack(Array.from(weights, (w) => step(w))), expected, 1e-5);
    assertClose(pb.scan((carry: null, w: pb.Tensor) => [carry, step(w)], null, weights)[1], expected, 1e-5);
  });
});
