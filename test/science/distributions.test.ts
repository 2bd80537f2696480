// The formulas have PyTorch's and SciPy's values in cases/distributions.jsonl, so the samplers are held to them.
import * as pb from "pullback";
import * as dist from "pullback/distributions";
import { describe, expect, test } from "vitest";
import { type Row, testTable } from "../ops/harness.js";
import { assertClose } from "../support/tensors.js";

const double = (x: pb.TensorLike) => pb.array(x as number);
const seeded = () => ({ generator: new pb.Generator(5) });
const COUNT = 20_000;

/** Kolmogorov and Smirnov's statistic. Of right samplers, one in a thousand passes 1.95. */
function distance(sorted: Float64Array, cdf: ArrayLike<number>): number {
  let most = 0;
  for (let i = 0; i < sorted.length; i++) {
    if (sorted[i] !== sorted[i + 1]) most = Math.max(most, Math.abs((i + 1) / sorted.length - cdf[i]));
  }
  return most * Math.sqrt(sorted.length);
}

/** Integrates the density from the least draw on, by Simpson's rule between each two, in a variable that suits it. */
function continuousFit(d: dist.Distribution, [to, from, slope]: Warp): number {
  const t = to(d.sample(COUNT, seeded())).sort();
  const density = (at: pb.Tensor) => d.logProb(from(at)).add(slope(at)).exp();
  const [a, b] = [t.get(":-1"), t.get("1:")];
  const masses = density(a)
    .add(density(a.add(b).div(2)).mul(4))
    .add(density(b))
    .mul(b.sub(a))
    .div(6);
  return distance(
    t.getData({ dtype: "float64" }),
    pb.concatenate([double([0]), masses.cumsum()]).getData({ dtype: "float64" }),
  );
}

type Warp = [to: pb.UnaryOp, from: pb.UnaryOp, logSlope: (t: pb.Tensor) => pb.TensorLike];
const PLAIN: Warp = [pb.clone, pb.clone, () => 0];
const LOG: Warp = [pb.log, pb.exp, (t) => t];
const WIDE: Warp = [pb.arcsinh, pb.sinh, (t) => t.cosh().log()];

describe("samplers fit", () => {
  test.each<[string, dist.Distribution, Warp]>([
    ["Normal", new dist.Normal(double(3), 1e-4), PLAIN],
    ["LogNormal", new dist.LogNormal(double(-2), 9), LOG],
    ["Uniform", new dist.Uniform(double(-1e9), 3), PLAIN],
    ["Exponential", new dist.Exponential(double(1e-20)), LOG],
    ...[0.02, 0.6, 1, 3.5, 1e4, 1e10].map((a): [string, dist.Distribution, Warp] => [
      `Gamma(${a})`,
      new dist.Gamma(double(a), 2),
      LOG,
    ]),
    ["Beta(0.03, 2)", new dist.Beta(double(0.03), 2), LOG],
    ["Beta(1e6, 3e6)", new dist.Beta(double(1e6), 3e6), PLAIN],
    ["StudentT(0.2)", new dist.StudentT(double(0.2)), WIDE],
    ["StudentT(1e7)", new dist.StudentT(double(1e7), 1, 3), PLAIN],
  ])("%s", (_, d, warp) => expect(continuousFit(d, warp)).toBeLessThan(1.95));

  test.each<[string, dist.Distribution]>([
    ...[1e-3, 3, 9.9, 10, 47, 1e8].map((rate): [string, dist.Distribution] => [
      `Poisson(${rate})`,
      new dist.Poisson(double(rate)),
    ]),
    ...[
      [1, 0.3],
      [19, 0.5],
      [20, 0.5],
      [300, 0.9],
      [1e9, 4e-9],
      [1e9, 0.3],
      [1e6, 1 - 1e-6],
    ].map(([n, p]): [string, dist.Distribution] => [`Binomial(${n}, ${p})`, new dist.Binomial(n, double(p))]),
    ["Bernoulli", new dist.Bernoulli({ logits: double(-3) })],
    ["Categorical", new dist.Categorical(double([5, 0, 1, 0.1, 2]))],
  ])("%s", (_, d) => {
    const sorted = d.sample(COUNT, seeded()).astype("float64").sort().getData({ dtype: "float64" });
    const cdf = d
      .logProb(pb.arange(sorted[0], sorted[COUNT - 1] + 1, 1, { dtype: "float64" }))
      .exp()
      .cumsum()
      .getData({ dtype: "float64" });
    expect(
      distance(
        sorted,
        sorted.map((k) => cdf[k - sorted[0]]),
      ),
    ).toBeLessThan(1.95);
  });

  test("at concentrations so small that the gamma variates underflow", () => {
    const shares = new dist.Dirichlet([1e-8, 3e-8, 4e-8]).sample(COUNT, seeded());
    expect([shares.min().item() > 0, shares.max().item() < 1]).toEqual([true, true]);
    assertClose(shares.mean(0), double([1 / 8, 3 / 8, 1 / 2]), 0.01);
    expect(new dist.Beta(1e-30, 3e-30).sample(COUNT, seeded()).mean().item()).toBeCloseTo(0.25, 1);
    expect(new dist.Gamma(1e-4, 1).sample(COUNT, seeded()).min().item()).toBeGreaterThan(0);
  });

  test("at means beyond the digits of a log-factorial", () => {
    for (const d of [new dist.Poisson(double(1e15)), new dist.Binomial(1e15, double(0.5))]) {
      const z = d.sample(COUNT, seeded()).sub(d.mean).div(d.stddev).sort();
      expect(distance(z.getData({ dtype: "float64" }), z.ndtr().getData({ dtype: "float64" }))).toBeLessThan(1.95);
    }
  });

  test("for vectors", () => {
    const normal = new dist.MultivariateNormal(
      [
        [1, 2],
        [-1, 0],
      ],
      double([
        [2, -1],
        [-1, 1],
      ]),
    );
    const x = normal.sample(COUNT, seeded()).sub(normal.mean);
    assertClose(pb.einsum("nbi,nbj->bij", x, x).div(COUNT), normal.covarianceMatrix, 0.03);
    const dirichlet = new dist.Dirichlet(double([0.3, 2, 5]));
    assertClose(dirichlet.sample(COUNT, seeded()).var(0), dirichlet.variance, 0.08, "the variance", 0);
    const classes = new dist.Categorical([
      [1, 0],
      [0, 1],
      [1, 0],
    ]).sample([2]);
    expect([classes.dtype, classes.toArray()]).toEqual([
      "int32",
      [
        [0, 1, 0],
        [0, 1, 0],
      ],
    ]);
  });
});

describe("rsample", () => {
  // With the quantile held fixed, the slope s of a draw satisfies ∂p/∂a + ∂(p s)/∂x = 0.
  test.each([0.05, 0.9, 1, 7, 300, 1999, 2000, 1e7])("of Gamma(%f) moves as its quantile does", (value) => {
    const a = pb.full([400], value, { dtype: "float64" });
    const [drawn, moved] = pb.jvp(
      (c: pb.Tensor) => new dist.Gamma(c, 1).rsample([], seeded()).log(),
      [a],
      [pb.onesLike(a)],
    );
    const order = drawn.argsort();
    const [t, slope] = [drawn.take(order), moved.take(order)];
    const density = (c: pb.Tensor, at: pb.Tensor) => new dist.Gamma(c, 1).logProb(at.exp()).add(at).exp();
    const [from, width] = [t.get(":-1"), t.get("1:").sub(t.get(":-1"))];
    const nodes = pb.linspace(0, 1, 33, { dtype: "float64" }).unsqueeze(1).mul(width).add(from);
    const weights = pb.arange(33).mod(2).add(1).mul(2).with(1, [0, -1]).astype("float64").div(96);
    const change = weights
      .matmul(pb.jvp((c: pb.Tensor) => density(c, nodes), [double(value)], [double(1)])[1])
      .mul(width);
    const flux = density(a, t).mul(slope);
    assertClose(flux.get(":-1").sub(flux.get("1:")), change, 1e-5, "the flux", flux.max().item());
    expect(slope.mul(t.exp()).mean().item()).toBeCloseTo(1, value < 1 ? 0 : 1);
  });

  test.each<[string, (a: pb.Tensor) => dist.ReparameterizedDistribution]>([
    ["Beta", (a) => new dist.Beta(a.get(0), a.get(1))],
    ["Dirichlet", (a) => new dist.Dirichlet(a)],
    ["StudentT", (a) => new dist.StudentT(a.get(1).mul(4), a.get(0), a.get(2))],
  ])("of %s gives the gradient of a mean", (_, make) => {
    const a = double([0.4, 2.5, 1]);
    const estimate = pb.grad((x: pb.Tensor) =>
      make(x)
        .rsample(3 * COUNT, seeded())
        .square()
        .mean(0)
        .sum(),
    );
    const exact = pb.grad((x: pb.Tensor) => make(x).variance.add(make(x).mean.square()).sum());
    assertClose(pb.compile(estimate)(a), exact(a), 0.05, "the gradient", 0.02);
  });

  test("has no second derivative by a concentration, and sample has no gradient", () => {
    const a = pb.array(2, { requiresGrad: true });
    expect(() => pb.hessian((c: pb.Tensor) => new dist.Gamma(c, 1).rsample())(a)).toThrow(/second derivative/);
    expect(
      pb
        .grad((c: pb.Tensor) => new dist.Gamma(c, c).sample().add(c))(a)
        .item(),
    ).toBe(1);
  });
});

test("a compiled sampler draws what an eager one does, anew for each call", () => {
  const f = (a: pb.Tensor) =>
    pb.stack([new dist.Gamma(a, 1), new dist.Poisson(a), new dist.Binomial(50, a.sigmoid())].map((d) => d.sample()));
  const [eager, compiled] = [f, pb.compile(f)].map((g) => (pb.manualSeed(3), [0, 1].map(() => g(double([0.5, 20])))));
  assertClose(pb.stack(compiled), pb.stack(eager), 1e-12);
  expect(eager[0].toArray()).not.toEqual(eager[1].toArray());
});

test("masked values and parameters give masked results and no gradient", () => {
  const scale = pb.array([1, Number.NaN, 2], { mask: [false, true, false], requiresGrad: true });
  const x = pb.array([Number.NaN, 1, 2], { mask: [true, false, false] });
  const d = new dist.Gamma(2, scale);
  expect([d.logProb(x), d.rsample(), d.mean].map((y) => y.mask?.toArray())).toEqual([
    [true, true, false],
    [false, true, false],
    [false, true, false],
  ]);
  d.logProb(x).sum().backward();
  expect(scale.grad.filled(0).toArray()).toEqual([0, 0, -1]);
  expect(new dist.Categorical([1, 1, 0]).logProb(x).toArray()).toEqual([null, expect.closeTo(-Math.LN2), -Infinity]);
});

test("a value outside the support poisons no gradient, and bare numbers keep their digits", () => {
  const f = (a: pb.Tensor) =>
    pb.stack([new dist.Gamma(a, 1), new dist.LogNormal(a, 1), new dist.Poisson(a)].map((d) => d.logProb(-1)));
  expect(pb.jacobian(f)(double(2)).toArray()).toEqual([0, 0, 0]);
  expect(new dist.Exponential(0.1).logProb(double(0)).item()).toBeCloseTo(Math.log(0.1), 14);
  expect(new dist.Normal(0, -1, { validateArgs: false }).logProb(0).item()).toBeNaN();
});

const row = (op: Row["op"]): Row => ({ op, shapes: [[3], [3]], range: [0.2, 0.9] });
testTable({
  "Normal.logProb": row((a, b) => new dist.Normal(a, b).logProb(b.flip())),
  "StudentT.logProb": row((a, b) => new dist.StudentT(a, 0, b).logProb(b.flip())),
  "Beta.logProb": row((a, b) => new dist.Beta(a, b).logProb(b.flip())),
  "Categorical.logProb": row((a, b) => new dist.Categorical(a.mul(b)).logProb([2, 0])),
  "MultivariateNormal.logProb": row((a, b) => new dist.MultivariateNormal(a, b.outer(b).add(a.diag())).logProb(b)),
  "Binomial.entropy": row((a, b) => new dist.Binomial(30, a.mul(b)).entropy()),
  klDivergence: row((a, b) => dist.klDivergence(new dist.Dirichlet(a), new dist.Dirichlet(b))),
});

test("under vmap each entry gets draws of its own, or the same ones, and a bad parameter still throws", () => {
  const draws = (a: pb.Tensor) =>
    pb.stack([
      new dist.Gamma(a, 1).rsample(40),
      new dist.Poisson(a).sample(40),
      new dist.Binomial(9, a.div(9)).sample(40),
      new dist.Categorical(pb.stack([a, a])).sample(40),
      new dist.MultivariateNormal(a.unsqueeze(0), [[1]]).rsample(40).flatten(),
    ]);
  for (const wrap of [<F>(f: F) => f, pb.compile]) {
    const spreads = (["same", "different"] as const).map((randomness) =>
      wrap(pb.vmap(draws, { randomness }))(double([3, 3]))
        .std(0)
        .max(1)
        .greater(0)
        .toArray(),
    );
    expect(spreads).toEqual([Array(5).fill(false), Array(5).fill(true)]);
    expect(() => wrap(pb.vmap(draws, { randomness: "same" }))(double([3, -1]))).toThrow(/concentration must be/);
  }
});

test("densities keep their digits far out and at many degrees of freedom", () => {
  const student = (df: number) => new dist.StudentT(double(df));
  const values = [
    student(3).logProb(-1e200),
    student(1e12).logProb(1),
    student(1e12).entropy(),
    student(1000).entropy(),
  ];
  const expected = [-1840.871738667524, -1.4189385332051727, 1.4189385332056728, 1.4199387830378813]; // From mpmath.
  for (const [i, x] of values.entries()) expect(x.item() / expected[i]).toBeCloseTo(1, 12);
  expect(new dist.Normal(0, 1).logProb(2e19).item() / -2e38).toBeCloseTo(1, 5);
});

test("the divergence from Poisson to bounded counts is infinite, unless the rate is 0", () => {
  const divergence = dist.klDivergence(new dist.Poisson(double([0, 1])), new dist.Binomial(3, 0.5));
  assertClose(divergence, double([3 * Math.LN2, Infinity]), 1e-12);
});
