import { inspect } from "node:util";
import * as pb from "pullback";
import { expect, test } from "vitest";
import { threefry } from "../../src/kernels/plain/random.js";
import { ENGINES } from "../support/tensors.js";

test("tensors print as NumPy's arrays do", () => {
  expect(
    `${pb.tensor([
      [1, 2.5],
      [-3, 0.1],
    ])}`,
  ).toBe("[[ 1.   2.5]\n [-3.   0.1]]");
  expect(`${pb.arange(2000)}`).toBe("[   0    1    2 ... 1997 1998 1999]");
  expect(`${pb.array([1e-5, 1.5, NaN])}`).toBe("[1.0e-05 1.5e+00     nan]");
  expect(`${pb.complex([1, 2], [0.5, -1])}`).toBe("[1.+0.5j 2.-1.j ]");
  expect(inspect(pb.tensor([1, 2], { mask: [0, 1], requiresGrad: true }))).toBe(
    "tensor([1., --], dtype=float32, requiresGrad=true)",
  );
  expect(JSON.stringify({ x: pb.eye(2) })).toBe('{"x":[[1,0],[0,1]]}');
});

test("the generator is Threefry-2x32-20", () => {
  const words = new Int32Array(2);
  threefry(0, 0, 0, 0, words);
  expect([...new Uint32Array(words.buffer)]).toEqual([0x6b200159, 0x99ba4efe]);
});

test("a seed gives the same draws on every engine and thread count", () => {
  const draws = ENGINES.flatMap((engine) =>
    [1, 2].map((threads) => {
      pb.configure({ engine, threads });
      pb.manualSeed(3);
      return [
        pb.rand([999]),
        pb.randn([9999]),
        pb.randint(-5, 1e6, [999]),
        pb.randperm(999),
        pb.multinomial(pb.rand([999]), 9),
      ].map((x) => `${x.data}`);
    }),
  );
  for (const own of draws) expect(own).toEqual(draws[0]);
});

test("draws have their distributions", () => {
  pb.manualSeed(4);
  const [normal, n] = [pb.randn([100_000]), 100_000];
  const shares = (ids: pb.Tensor) => [0, 1, 2].map((id) => ids.equal(id).mean().item());
  const found = [normal.mean(), normal.var(), normal.less(1).mean(), pb.bernoulli(pb.full([n], 0.2)).mean()].map((x) =>
    x.item(),
  );
  found.push(
    ...shares(pb.multinomial([1, 0, 3], n, { replacement: true })),
    ...shares(pb.multinomial(pb.tensor([1, 0, 3]).broadcastTo([n, 3]), 1)),
  );
  for (const [i, value] of [0, 1, 0.841, 0.2, 0.25, 0, 0.75, 0.25, 0, 0.75].entries())
    expect(Math.abs(found[i] - value)).toBeLessThan(0.015);
});

test.each(ENGINES)("results on %s do not depend on the number of threads", (engine) => {
  pb.manualSeed(5);
  const x = pb.randn([300, 700]);
  const [one, three] = [1, 3].map((threads) => {
    pb.configure({ engine, threads });
    return [x.sum(), x.sum(0), x.matmul(x.T)].map((y) => Buffer.from(y.data.buffer));
  });
  for (const i of one.keys()) expect(one[i].equals(three[i])).toBe(true);
});

test("the first call of an op rounds as the later ones do", () => {
  pb.manualSeed(3);
  const [a, b, column, row] = [[203], [203], [3, 1], [1, 67]].map((shape) => pb.randn(shape));
  for (const f of [() => a.dot(b), () => column.matmul(row), () => a.var(), () => a.logsumexp()]) {
    const [first, ...later] = [f(), f(), f()];
    for (const y of later) expect(y.toArray()).toEqual(first.toArray());
  }
});
