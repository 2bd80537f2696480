import * as pb from "pullback";
import { batches } from "pullback/data";
import * as nn from "pullback/nn";
import { describe, expect, test } from "vitest";
import { ENGINES, numbersOf } from "../support/tensors.js";

const DRAWS = {
  rand: (options) => pb.rand([5003], options),
  "rand float64": (options) => pb.rand([41, 123], { ...options, dtype: "float64" }),
  "rand float16": (options) => pb.rand([1001], { ...options, dtype: "float16" }),
  "a few of rand": (options) => pb.rand([3], options),
  randn: (options) => pb.randn([5003], options),
  "randn complex128": (options) => pb.randn([1001], { ...options, dtype: "complex128" }),
  "a few of randn": (options) => pb.randn([5], options),
  randint: (options) => pb.randint(-3, 100, [5003], options),
  "wide randint": (options) => pb.randint(-(2 ** 30), 2 ** 30, [1001], options),
  "randint int64": (options) => pb.randint(0, 2 ** 40, [1001], { ...options, dtype: "int64" }),
  "randint uint8": (options) => pb.randint(0, 256, [1001], { ...options, dtype: "uint8" }),
  randperm: (options) => pb.randperm(5003, options),
  shuffle: (options) => pb.shuffle(pb.arange(40), options),
  bernoulli: (options) => pb.bernoulli(pb.linspace(0, 1, 1001), options),
  multinomial: (options) => pb.multinomial(pb.arange(600).reshape(2, 300), 9, options),
  "multinomial of one": (options) => pb.multinomial(pb.arange(600).reshape(6, 100), 1, options),
  "multinomial with replacement": (options) =>
    pb.multinomial(pb.arange(600).mod(7).reshape(2, 300), 700, { ...options, replacement: true }),
  dropout: (options) => nn.dropout(pb.ones([5003]), 0.5, { ...options, training: true }),
};

/** A sum in which each number has a weight of its own, so that it tells their order too. */
const fingerprint = (x) => numbersOf(x).reduce((sum, value, i) => sum + value * (1 + (i % 97)), 0);

// The second draw from seed 11, as version 0.1.0 gave it. A seed keeps its draws, so these never change.
const RELEASED = {
  rand: 118930.5061956048,
  "rand float64": 120966.35193808984,
  "rand float16": 24049.75390625,
  "a few of rand": 4.640488147735596,
  randn: -3311.8292976761004,
  "randn complex128": 2989.6021880476674,
  "a few of randn": 6.986525982618332,
  randint: 11743050,
  "wide randint": -2313370573442,
  "randint int64": 25218126996483480,
  "randint uint8": 6274310,
  randperm: 612174795,
  shuffle: 16556,
  bernoulli: 24358,
  multinomial: 32319,
  "multinomial of one": 1240,
  "multinomial with replacement": 9600893,
  dropout: 238918,
};
const RELEASED_LAYER = 137.21767397224903;

describe.each(ENGINES)("on %s", (engine) => {
  test.each(Object.entries(DRAWS))("%s keeps its draws, from any generator and compiled", (name, draw) => {
    pb.configure({ engine });
    // Normal float64 go through a logarithm and a cosine, whose last bits depend on the engine.
    const check = (x) =>
      expect(Math.abs(fingerprint(x) - RELEASED[name])).toBeLessThanOrEqual(name === "randn complex128" ? 1e-9 : 0);
    pb.manualSeed(11);
    draw();
    const generator = new pb.Generator(11);
    const compiled = pb.compile(() => draw({ generator }));
    draw({ generator });
    check(compiled());
    check(draw());
  });

  test("a layer keeps its initial weights", () => {
    pb.configure({ engine });
    pb.manualSeed(11);
    expect(fingerprint(new nn.Linear(64, 50).weight)).toBeCloseTo(RELEASED_LAYER, 3);
  });
});

describe("a generator", () => {
  test("goes back to a state or a seed", () => {
    const generator = new pb.Generator(2n ** 40n);
    const [first, state, second] = [pb.rand(3, { generator }), generator.getState(), pb.rand(3, { generator })];
    expect(pb.rand(3, { generator: new pb.Generator().setState(state) }).data).toEqual(second.data);
    expect(pb.rand(3, { generator: generator.manualSeed(2 ** 40) }).data).toEqual(first.data);
  });

  test("orders batches without moving the default stream", () => {
    const state = pb.getRngState().data;
    const [[order]] = batches([pb.arange(9)], { size: 9, shuffle: true, generator: new pb.Generator(3) });
    expect(order.data).toEqual(pb.randperm(9, { generator: new pb.Generator(3) }).data);
    expect(pb.getRngState().data).toEqual(state);
  });

  test("is nothing but a Generator", () => {
    expect(() => pb.rand(3, { generator: 7 as any })).toThrow("rand: generator must be a pb.Generator, got 7");
    expect(() => new pb.Generator(0.5)).toThrow(pb.TensorError);
    expect([[1], [0]].map(pb.bernoulli as any).map((x: any) => x.item())).toEqual([1, 0]);
  });
});

describe("choice", () => {
  const generator = new pb.Generator(5);

  test("follows its weights", () => {
    const draws = pb.choice([5, 6, 7], 20_000, { p: [0.2, 0, 0.8], generator });
    expect(draws.equal(6).any().item()).toBe(0);
    expect(draws.equal(5).mean().item()).toBeCloseTo(0.2, 1);
  });

  test("has NumPy's shapes", () => {
    const x = pb.zeros([4, 5]);
    const draws = [
      pb.choice(3),
      pb.choice(x),
      pb.choice(x, [2, 3]),
      pb.choice(x, { size: 7, axis: 1 }),
      pb.choice(0, 0),
    ];
    expect(draws.map(({ shape }) => shape)).toEqual([[], [5], [2, 3, 5], [4, 7], [0]]);
  });

  test("draws no entry twice without replacement", () => {
    for (const p of [null, pb.arange(1, 51)]) {
      expect(pb.choice(50, 50, { replace: false, p, generator }).sort().data).toEqual(pb.arange(50).data);
    }
    for (const length of [3300, 2e9]) {
      const few = pb.choice(length, 100, { replace: false, generator });
      expect([new Set(few.data).size, few.max().item() < length, few.mean().item() > length / 3]).toEqual([
        100,
        true,
        true,
      ]);
    }
    expect(() => pb.choice(3, 4, { replace: false })).toThrow("cannot draw 4 from 3 entries without replacement");
    expect(() => pb.choice(3, 1, { p: [1, 1] })).toThrow("a weight for each of the 3 entries");
  });
});
