// Results that fit their dtype, although the plain way to them wraps round, overflows or rounds too early.
import * as pb from "pullback";
import * as dist from "pullback/distributions";
import * as linalg from "pullback/linalg";
import * as nn from "pullback/nn";
import { expect, test } from "vitest";
import { assertClose, ENGINES } from "../support/tensors.js";

type Op = (x: pb.Tensor) => pb.Tensor;

const INPUTS = {
  seconds: pb.tensor([1700000001, 1700000011, 1700000032, 1700000047], { dtype: "int32" }),
  pixels: pb.tensor([200, 3, 255, 100], { dtype: "uint8" }),
  large: pb.tensor([3e25, 2e25, 4e25, -1e25]),
  largest: pb.tensor([3e38, 2e38, 3.3e38, -1e38]),
  halves: pb.tensor([300, 1, 2, 0], { dtype: "float16" }),
};

const ROWS: [string, Op, (keyof typeof INPUTS)[]][] = [
  ["mseLoss", (x) => nn.mseLoss(x, x.flip()), ["seconds", "pixels", "halves"]],
  ["l1Loss", (x) => nn.l1Loss(x, x.flip()), ["seconds", "pixels"]],
  ["crossEntropy", (x) => nn.crossEntropy(x.reshape(2, 2), [0, 1]), ["seconds"]],
  ["layerNorm", (x) => nn.layerNorm(x, 4), ["seconds", "large"]],
  ["layerNorm of a long row", (x) => nn.layerNorm(x.tile(50), 200), ["large"]],
  ["the gradient of layerNorm", pb.grad((x) => nn.layerNorm(x, 4).get(0).mul(1e20)), ["large"]],
  ["rmsNorm", (x) => nn.rmsNorm(x, 4), ["large", "largest"]],
  ["groupNorm", (x) => nn.groupNorm(x.reshape(1, 2, 2), 1), ["seconds", "large"]],
  ["matmul with fractions", (x) => x.matmul([0.5, -0.5, 0.5, -0.5]), ["seconds"]],
  ["dot with fractions", (x) => x.dot([0.5, -0.5, 0.5, -0.5]), ["seconds"]],
  ["tensordot with fractions", (x) => x.tensordot([0.5, -0.5, 0.5, -0.5], 1), ["seconds"]],
  ["einsum with fractions", (x) => pb.einsum("i,i", x, [0.5, -0.5, 0.5, -0.5]), ["seconds"]],
  ["cross with fractions", (x) => pb.cross(x.get(":3"), [0.5, 0.5, 0.5]), ["seconds"]],
  ["convolve with fractions", (x) => pb.convolve(x, [0.5, -0.5], { mode: "valid" }), ["seconds"]],
  ["correlate with fractions", (x) => pb.correlate(x, [0.5, -0.5]), ["seconds"]],
  ["polyval with fractions", (x) => pb.polyval([0.5, -850000000], x), ["seconds"]],
  ["diff from a fraction", (x) => pb.diff(x, 0, { prepend: 1700000000.5 }), ["seconds"]],
  ["polyfit to larger numbers", (x) => pb.polyfit(x, [300, -400, 500, 600], 1), ["pixels"]],
  ["einsum of three", (x) => pb.einsum("i,i,i", x, x, pb.fullLike(x, 2 ** -10)), ["halves"]],
  ["einsum that sums first", (x) => pb.einsum("i,j->", x.tile(300), pb.fullLike(x, 2 ** -10)), ["halves"]],
  ["matrixRank", (x) => linalg.matrixRank(x.reshape(2, 2)), ["largest"]],
  ["Normal", (x) => new dist.Normal(x, 10).logProb(x.flip()), ["seconds"]],
  ["Uniform.entropy", (x) => new dist.Uniform(x.min(), x.max()).entropy(), ["largest"]],
  ["Uniform.variance", (x) => new dist.Uniform(x.min(), x.max()).variance, ["seconds"]],
];

test.each(ROWS)("%s gives what it gives in float64", (_, op, names) => {
  for (const engine of ENGINES) {
    pb.configure({ engine });
    for (const name of names) {
      const x = INPUTS[name];
      for (const result of [op(x), pb.compile(op)(x)]) {
        assertClose(result, op(x.astype("float64")).astype(result.dtype), name === "halves" ? 1e-3 : 1e-5, name);
      }
    }
  }
});

test("complex logarithms, signs and tangents are right in each part, far from the origin", () => {
  const [vast, far] = [pb.complex(3e38, 3e38), pb.complex(10, 1)];
  const parts = pb.stack([vast.log().real(), vast.sign().imag(), far.tanh().imag().mul(1e9)]);
  assertClose(parts, pb.tensor([88.943419, Math.SQRT1_2, 3.7484034]), 1e-6);
});

test("more ties than a 16-bit float can count share the gradient of their maximum", () => {
  const gradient = pb.grad((x) => x.max().mul(2 ** 15))(pb.ones([2 ** 17], { dtype: "float16" }));
  expect([gradient.min().item(), gradient.max().item()]).toEqual([0.25, 0.25]);
});

test("a permutation that does not fit its dtype throws", () => {
  expect(pb.randperm(256, { dtype: "uint8" }).max().item()).toBe(255);
  expect(() => pb.randperm(257, { dtype: "uint8" })).toThrow(/256 does not fit in uint8/);
});

test("uniform draws fill a range whose width overflows", () => {
  pb.manualSeed(0);
  const shares = new dist.Uniform(-3e38, 3e38).sample([4000]).div(3e38);
  assertClose(pb.quantile(shares, [0, 0.25, 0.5, 1]), pb.tensor([-1, -0.5, 0, 1]), 0.05);
});

test("what a distribution gives has a mask of its own", () => {
  const loc = pb.array([1, null, 3]);
  new dist.Normal(loc, 1).mean.mask?.set(true, 0);
  expect(loc.toArray()).toEqual([1, null, 3]);
});

test("a result that wraps round int64 does not pass for one that fits", () => {
  const ints = (value: number) => pb.tensor([value], { dtype: "int8" });
  for (const call of [
    () => pb.pow(ints(2), 300),
    () => pb.pow(256, ints(8)),
    () => pb.squaredDifference(ints(0), 2 ** 32),
    () => pb.leftShift(2 ** 40, ints(30)),
  ]) {
    expect(call).toThrow("neither does the result");
  }
  expect([pb.pow(ints(-1), 301), pb.pow(300, ints(0)), pb.leftShift(ints(1), 300)].map((x) => x.item())).toEqual([
    -1, 1, 0,
  ]);
  expect(() => pb.randint(0, 100_000, [1], { dtype: "float16" })).toThrow("does not fit");
});

test("linspace spans a distance that overflows", () => {
  expect(pb.linspace(-1e308, 1e308, 5, { dtype: "float64" }).toArray()).toEqual([-1e308, -5e307, 0, 5e307, 1e308]);
});

test("rows of several kinds take a dtype that holds them all", () => {
  expect(pb.array([Int32Array.of(1), Float64Array.of(0.5)]).toArray()).toEqual([[1], [0.5]]);
  expect(pb.array([Uint8Array.of(1), [300]]).toArray()).toEqual([[1], [300]]);
  expect(pb.array([Uint8Array.of(200), Int8Array.of(-1)]).dtype).toBe("int16");
  expect(pb.array([1e30, 1n]).toArray()).toEqual([1e30, 1]);
});

test("a masked NaN among the places of interp leaves the gradient of the points alone", () => {
  const places = pb.array([0.25, Number.NaN], { mask: [0, 1] });
  expect(
    pb
      .grad((heights) => pb.interp(places, [0, 1], heights).sum())(pb.array([1, 2]))
      .toArray(),
  ).toEqual([0.75, 0.25]);
});

test("an entry of 0 has a gradient of 0 in a norm of order below 1", () => {
  const slopes = (ord: number) => pb.grad((x) => x.norm(null, { ord }))(pb.array([0, 4]));
  assertClose(slopes(0.5), pb.array([0, 1]), 1e-12);
  assertClose(slopes(-2), pb.array([0, 0]), 1e-12);
});

test("the weights of average follow its axes in the order given", () => {
  const weights = pb.zeros([2, 2]).with(1, 0, 1);
  expect(pb.average(pb.arange(8).reshape(2, 2, 2), [2, 0], { weights }).toArray()).toEqual([4, 6]);
});

test("float64 weights may be beyond the range of float32", () => {
  expect(pb.multinomial(pb.array([1, 1e200]), 1).toArray()).toEqual([1]);
});
