// Random windows and sizes, for each family of kernels, against the composite in float64.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import { expect, test } from "vitest";
import { assertClose, Dice, ENGINES } from "../support/tensors.js";

const COUNT = Number(process.env.FUZZ_COUNT ?? 8);

interface Problem {
  shapes: number[][];
  options: { stride?: number[]; dilation?: number[]; padding: number[]; groups?: number; outputPadding?: number[] };
}

const pair = (make: (axis: number) => number) => [make(0), make(1)];

function anyWindow(dice: Dice, groups: number, channels: number, filters: number, side: number): Problem {
  const [size, stride, dilation, padding] = [
    [1, 4],
    [1, 3],
    [1, 2],
    [0, 3],
  ].map(([low, high]) => pair(() => dice.int(low, high)));
  const lengths = pair((i) =>
    Math.max(dice.int(1, i === 0 ? 12 : side), dilation[i] * (size[i] - 1) + 1 - 2 * padding[i]),
  );
  return {
    shapes: [
      [dice.int(1, 2), groups * channels, ...lengths],
      [groups * filters, channels, ...size],
      [groups * filters],
    ],
    options: { stride, dilation, padding, groups },
  };
}

function square(dice: Dice, size: number, channels: number, filters: number, lengths: number[]): Problem {
  const padding = pair(() => dice.pick([size >> 1, size >> 1, 0]));
  return { shapes: [[1, channels, ...lengths], [filters, channels, size, size], [filters]], options: { padding } };
}

const FAMILIES: Record<string, (dice: Dice) => Problem> = {
  "any window": (dice) => anyWindow(dice, dice.int(1, 2), dice.int(1, 10), dice.int(1, 11), 60),
  depthwise: (dice) => anyWindow(dice, dice.int(2, 5), 1, dice.int(1, 2), 300),
  "one pixel": (dice) =>
    square(
      dice,
      1,
      dice.int(1, 40),
      dice.int(1, 20),
      pair(() => dice.int(1, 30)),
    ),
  "deep, on a small image": (dice) =>
    square(
      dice,
      3,
      dice.int(100, 150),
      dice.int(1, 10),
      dice.pick([
        [7, 7],
        [3, 6],
        [3, 3],
      ]),
    ),
  "3 × 3 with many channels": (dice) =>
    square(
      dice,
      3,
      dice.pick([16, 19, 67]),
      dice.pick([16, 19, 35]),
      dice.pick([
        [14, 14],
        [dice.int(14, 25), dice.int(14, 40)],
      ]),
    ),
  "a batch of small images"(dice) {
    const { shapes, options } = square(dice, 3, dice.pick([16, 19]), dice.pick([16, 21]), [
      dice.int(7, 9),
      dice.int(7, 9),
    ]);
    return { shapes: shapes.with(0, shapes[0].with(0, 21)), options };
  },
  transposed(dice) {
    const {
      shapes: [x, w],
      options,
    } = anyWindow(dice, dice.int(1, 2), dice.int(1, 6), dice.int(1, 6), 40);
    const outputPadding = pair((i) => dice.int(0, Math.max(options.stride![i], options.dilation![i]) - 1));
    return { shapes: [[x[0], w[0], x[2] + 6, x[3] + 6], w, [x[1]]], options: { ...options, outputPadding } };
  },
};

test.each(Object.keys(FAMILIES))("%s: values, gradients and what compile joins to it", (family) => {
  for (let seed = 0; seed < COUNT; seed++) {
    const dice = new Dice(seed);
    const { shapes, options } = FAMILIES[family](dice);
    const convolve = family === "transposed" ? nn.convTranspose2d : nn.conv2d;
    const hasBias = dice.chance(0.7);
    const op = ([x, w, b]: pb.Tensor[]) => {
      const y = convolve(x, w, hasBias ? b : null, options);
      const ramp = pb.arange(y.size).mod(7).reshape(y.shape);
      return y
        .mul(b.reshape(-1, 1, 1))
        .add(seed % 3 > 0 ? ramp : ramp.get(0, 0, 0))
        .abs()
        .add(y);
    };
    pb.manualSeed(seed);
    const inputs = shapes.map((shape) => pb.randint(-3, 4, shape).div(4));
    const resultsOf = (f: typeof op, dtype: pb.DType) => {
      const leaves = inputs.map((x) => pb.tensor(x, { dtype, requiresGrad: true }));
      const y = f(leaves);
      y.backward(pb.arange(y.size).mod(5).sub(2).reshape(y.shape));
      return [y, ...leaves.map((x) => x.grad), pb.noGrad(() => f(leaves))];
    };
    // Under vmap the op is its composite.
    pb.configure({ engine: ENGINES[0] });
    const expected = resultsOf(
      (xs) =>
        pb
          .vmap(op)(xs.map((x) => x.unsqueeze(0)))
          .squeeze(0),
      "float64",
    );
    for (const engine of ENGINES.filter((name) => name !== "js")) {
      pb.configure({ engine });
      const results = resultsOf(seed % 2 ? pb.compile(op) : op, seed % 4 === 2 ? "float64" : "float32");
      const label = `${engine}, seed ${seed}, ${JSON.stringify({ shapes, options })}`;
      for (const [i, actual] of results.entries()) assertClose(actual, expected[i], 1e-6, `result ${i} on ${label}`);
    }
  }
});

test("a Sequential that pools before its ReLU gives the same, and shows a hook the order that was written", () => {
  const [relu, pool] = [new nn.ReLU(), new nn.MaxPool2d(3, { stride: 2, padding: 1 })];
  const model = new nn.Sequential(relu, pool);
  const images = pb.randint(-9, 3, [2, 3, 9, 9]).div(2);
  images.set(Number.NaN, 0, 0, 4, 4);
  const [actual, expected] = [(x: pb.Tensor) => model.forward(x), (x: pb.Tensor) => pool.forward(x.relu())].map((f) => {
    const x = pb.tensor(images, { requiresGrad: true });
    const y = f(x);
    y.backward(pb.arange(y.size).reshape(y.shape));
    return [y.toArray(), x.grad.toArray()];
  });
  expect(actual).toEqual(expected);
  let seen: readonly number[] = [];
  relu.registerForwardHook((_, __, output) => void (seen = output.shape));
  model.forward(images);
  expect(seen).toEqual(images.shape);
});
