// Indexed reads and writes, padding and ranges in every dtype, against plain JavaScript.
import * as pb from "pullback";
import { describe, expect, test } from "vitest";
import { withContext } from "../../src/context.js";
import type { TensorCall } from "../../src/dispatch/tracing.js";
import { ALL_DTYPES, awkward, exactly, expectSame } from "../support/samples.js";
import { assertClose, Dice, ENGINES, scrambled } from "../support/tensors.js";
import { testTable } from "./harness.js";

const SHAPE = [5, 23, 19];
const randomIndices = (dice: Dice, length: number, count: number) =>
  Array.from({ length: count }, () => dice.int(-length, length - 1));
const range = (length: number) => [...Array(length).keys()];
const placeOf = (...index: number[]) =>
  index.reduce((place, i, axis) => place * SHAPE[axis] + ((i + SHAPE[axis]) % SHAPE[axis]), 0);

/** Indices of a tensor of `SHAPE`, each with the row-major places that it selects. */
function cases(dice: Dice): [pb.Index[], number[]][] {
  const [planes, rows, columns] = SHAPE.map((length) => randomIndices(dice, length, 40));
  const mask = awkward(dice, "bool", SHAPE).logicalAnd(pb.arange(19).mod(3));
  const grid = (is, js, ks) => is.flatMap((i) => js.flatMap((j) => ks.map((k) => placeOf(i, j, k))));
  return [
    [[planes.slice(0, 7)], grid(planes.slice(0, 7), range(23), range(19))],
    [
      [":", pb.array(rows, { dtype: "int64" }), "::-2"],
      grid(
        range(5),
        rows,
        range(10).map((k) => 18 - 2 * k),
      ),
    ],
    [[":", 3, columns], grid(range(5), [3], columns)],
    [[planes, ":", columns], planes.flatMap((i, n) => grid([i], range(23), [columns[n]]))],
    [[2, pb.array(7, { dtype: "int32" })], grid([2], [7], range(19))],
    [[pb.array([4, -1, 0], { dtype: "int32" })], grid([4, -1, 0], range(23), range(19))],
    [[planes, rows], planes.flatMap((i, n) => grid([i], [rows[n]], range(19)))],
    [[planes, rows, columns], planes.map((i, n) => placeOf(i, rows[n], columns[n]))],
    [[1, "::-1", 4], grid([1], range(23).reverse(), [4])],
    [[":", ":", columns], grid(range(5), range(23), columns)],
    [[mask], exactly(mask).flatMap((flag, i) => (flag ? [i] : []))],
  ];
}

describe.each(ALL_DTYPES)("in %s", (dtype) => {
  const dice = new Dice(dtype.length);
  const width = dtype.startsWith("complex") ? 2 : 1;
  const partsAt = (places: number[]) => places.flatMap((place) => range(width).map((part) => width * place + part));

  test("get, with and set move exactly the entries that an index selects", () => {
    for (const [i, [index, places]] of cases(dice).entries()) {
      const x = awkward(dice, dtype, SHAPE);
      const values = awkward(dice, dtype, x.get(...index).shape);
      const [before, written, parts] = [exactly(x), exactly(values), partsAt(places)];
      const after = [...before];
      for (const [n, place] of parts.entries()) after[place] = written[n];
      for (const engine of ENGINES.toReversed()) {
        pb.configure({ engine });
        const target = dice.chance(0.4) ? scrambled(x) : x.clone();
        expectSame(
          exactly(target.get(...index)),
          parts.map((place) => before[place]),
          `get ${i} on ${engine}`,
        );
        expectSame(exactly(target.with(values, ...index)), after, `with ${i} on ${engine}`);
        expectSame(exactly(target.set(values, ...index)), after, `set ${i} on ${engine}`);
      }
    }
  });

  test("scatterAdd sums what meets in one place", () => {
    for (const [count, columns, ownColumns] of [
      [1100, 2, 2],
      [50, 37, 1],
    ]) {
      const indices = range(count * ownColumns).map(() => dice.int(0, 9));
      const terms = range(count * columns).map(() => dice.int(0, 1));
      const sums = Array(10 * columns).fill(1);
      for (const [i, term] of terms.entries())
        sums[indices[Math.floor((i * ownColumns) / columns)] * columns + (i % columns)] += term;
      for (const engine of ENGINES.toReversed()) {
        pb.configure({ engine });
        const y = pb
          .ones([10, columns], { dtype })
          .scatterAdd(pb.array(indices).reshape(count, -1), pb.array(terms).reshape(count, -1), 0);
        expectSame(exactly(y), exactly(pb.array(sums).astype(dtype)), engine);
      }
    }
  });

  test("many small tensors stack along any axis", () => {
    const x = awkward(dice, dtype, [40, 3, 2]);
    for (const axis of [0, 1, 2]) expectSame(exactly(pb.stack([...x], axis)), exactly(x.moveaxis(0, axis)), `${axis}`);
  });
});

describe.each(ENGINES)("on %s", (engine) => {
  test("a compiled function writes at a position that a tensor holds", () => {
    pb.configure({ engine });
    const cache = pb.zeros([2, 6, 40]);
    const step = pb.compile((entry, position) => cache.set(entry, ":", position).sum());
    const sums = [4, 1, 4].map((position, i) =>
      step(pb.full([2, 40], i + 1), pb.tensor(position, { dtype: "int32" })).item(),
    );
    expect([sums, cache.get(1, ":", 39).toArray()]).toEqual([
      [80, 240, 400],
      [0, 2, 0, 0, 3, 0],
    ]);
  });

  test("one bad index among many is named, and nothing is written", () => {
    pb.configure({ engine });
    const x = pb.zeros([10]);
    const among = (bad, dtype) => pb.zeros([3000], { dtype }).with(bad, 2222);
    expect(() => x.set(1, among(10, "uint8"))).toThrow("index 10 is out of range");
    expect(() => x.set(1, among(-11, "int32"))).toThrow("index -11 is out of range");
    expect(() => x.set(1, among(2n ** 32n, "int64"))).toThrow("index 4294967296 is out of range");
    for (const bad of [0.5, Number.NaN])
      expect(() => x.set(1, among(bad, "float32"))).toThrow("must be a whole number");
    expect(x.any().item()).toBe(0);
    expect(pb.arange(10).get(among(-1, "int8")).sum().item()).toBe(9);
  });

  test("ranges are exact at any length", () => {
    pb.configure({ engine });
    expectSame(
      exactly(pb.arange(-1, 100, 0.1, { dtype: "float64" })),
      range(1010).map((i) => -1 + i * 0.1),
      "arange",
    );
    expectSame(exactly(pb.arange(40_000)), range(40_000), "iota");
    for (const dtype of ["int16", "int64", "float16", "complex64"] as const) {
      assertClose(pb.arange(700, -700, -3, { dtype }), pb.arange(467).mul(-3).add(700).astype(dtype), 0, dtype);
    }
    expect(pb.linspace(0, 0.3, 1000, { dtype: "float64" }).get(-1).item()).toBe(0.3);
    expect(pb.linspace(0, 1, 4, { endpoint: false }).toArray()).toEqual([0, 0.25, 0.5, 0.75]);
    expect(pb.linspace(2, 3, 1).toArray()).toEqual([2]);
  });
});

test.each(["float16", "float32", "complex64"] as const)("few terms are added widely to a large %s table", (dtype) => {
  const rows = pb.arange(1100).mod(3).mul(1000).unsqueeze(1);
  // Each term alone is lost in rounding.
  const [start, term] = dtype === "float16" ? [2048, 0.5] : [2 ** 24, 0.5];
  const x = pb.full([2300, 9], start, { dtype });
  const counts = pb.zeros([2300, 9], { dtype: "float64" }).with(367, [0, 1000]).with(366, 2000);
  const expected = counts.mul(term).add(start).astype(dtype);
  for (const engine of ENGINES.toReversed()) {
    pb.configure({ engine });
    assertClose(x.scatterAdd(rows, term, 0), expected, 0, engine);
    assertClose(x.T.scatterAdd(rows.T.tile([9, 1]), term, 1), expected.T, 0, engine);
  }
});

test("a compiled chain of updates copies once, and spares what is read again", () => {
  const update = (x: pb.Tensor, i: pb.Tensor) => {
    const first = x.with(5, i);
    const second = first.scatterAdd(i, first.get(":2"), 0).with(7, 3).scatterAdd(i, 1, 0);
    return [second, first.add(1).with(0, i.add(1)), first.sum()];
  };
  const [x, i] = [pb.arange(5000), pb.array([1, 4000], { dtype: "int32" })];
  const chain = pb.compile((y: pb.Tensor) => range(9).reduce((z, n) => z.with(n, n).scatterAdd(i, 1, 0), y));
  for (const engine of ENGINES.toReversed()) {
    pb.configure({ engine });
    for (const [n, y] of pb.compile(update)(x, i).entries()) assertClose(y, update(x, i)[n], 0, engine);
    expect(chain(x).get([1, 4000]).toArray()).toEqual([9, 4009]);
  }
  assertClose(x, pb.arange(5000), 0);
  expect(Number(chain.explain().match(/arena of (\d+) bytes/)?.[1])).toBeLessThan(4 * x.size);
});

test("reads of a few entries of a matrix share one gradient of its size", () => {
  const x = pb.ones([30, 40], { requiresGrad: true });
  const loss = pb.stack(range(9).flatMap((n) => [x.get([n], [2]), x.take([n])])).sum();
  let large = 0;
  const call = ({ outputs }: TensorCall) => (large += Number(outputs[0].storage.size === x.size));
  withContext({ observer: { call } }, () => loss.backward());
  expect([x.grad.sum().item(), x.grad.get(0, 2).item()]).toEqual([18, 2]);
  expect(large).toBeLessThan(5);
});

test("many parts of any length are joined", () => {
  for (const length of [3, 700]) {
    const x = pb.arange(40 * length).reshape(40, length);
    assertClose(pb.stack([...x]), x, 0);
    assertClose(pb.stack([...x].map(pb.clone), 1), x.T, 0);
    assertClose(pb.concatenate(x.split(40, 0).map(pb.clone)), x, 0);
  }
});

test("a long list of int64 is read exactly, or refused", () => {
  const x = pb.arange(300, { dtype: "int64" }).with(2n ** 53n, 299);
  expect(x.toArray().slice(-2)).toEqual([298, 2 ** 53]);
  expect(() => x.add(1).toArray()).toThrow("9007199254740993 is beyond 2^53");
  expect(() => x.add(1).get(-1).item()).toThrow("9007199254740993 is beyond 2^53");
});

test("set reads all of its value before it writes", () => {
  const x = pb.arange(300);
  expect(
    x
      .set(x, pb.arange(299, -1, -1))
      .get([0, 299])
      .toArray(),
  ).toEqual([299, 0]);
});

test("a write of one number is checked and counted like any other", () => {
  const [x, w] = [pb.ones([2, 2]), pb.ones([2], { requiresGrad: true })];
  const y = x.mul(w);
  expect(x.set(5, -1, 0).toArray()).toEqual([
    [1, 1],
    [5, 1],
  ]);
  expect(() => y.backward()).toThrow(pb.TensorError);
  expect(() => x.set(5, 2, 0)).toThrow("out of range");
  expect(() => pb.zeros([1], { dtype: "uint8" }).set(256, 0)).toThrow("does not fit");
});

test("nonzero gives an index for each axis, at any offset", () => {
  const flags = pb
    .arange(1 + 3 * 5 * 7)
    .mod(4)
    .equal(1)
    .get("1:")
    .reshape(3, 5, 7);
  const places = range(27).map((i) => 4 * i);
  const expected = [
    places.map((p) => Math.floor(p / 35)),
    places.map((p) => Math.floor(p / 7) % 5),
    places.map((p) => p % 7),
  ];
  expect(flags.nonzero().map((indices) => indices.toArray())).toEqual(expected);
});

test("eye, pad and repeat take NumPy's arguments", () => {
  expect(pb.eye(2, { columns: 3, k: 1 }).toArray()).toEqual([
    [0, 1, 0],
    [0, 0, 1],
  ]);
  expect(pb.eye(3, { columns: 2, k: -2 }).toArray()).toEqual([
    [0, 0],
    [0, 0],
    [1, 0],
  ]);
  assertClose(pb.eye(2, { k: 5 }), pb.zeros([2, 2]), 0);
  expect(pb.pad([1, 2], 1, { value: 7 }).toArray()).toEqual([7, 1, 2, 7]);
  expect(pb.pad([1, 2], [3, 1], { mode: "symmetric" }).toArray()).toEqual([2, 2, 1, 1, 2, 2]);
  const x = pb.randn([3, 4, 5, 2]);
  const widths = [
    [0, 2],
    [3, 4],
    [2, 1],
    [1, 0],
  ];
  for (const mode of ["edge", "reflect", "symmetric", "wrap"] as const) {
    const inTurn = widths.reduce((y, pair, axis) => y.pad(widths.map(() => [0, 0]).with(axis, pair), { mode }), x);
    assertClose(x.pad(widths, { mode }), inTurn, 0, mode);
  }
  expect(pb.repeat([5, 6, 7], pb.tensor([2, 0, 1])).toArray()).toEqual([5, 5, 7]);
  expect(() => pb.repeat([5, 6], pb.tensor([1, -1]))).toThrow("a count must be a whole number from 0 up");
});

testTable({
  "with repeated indices": {
    op: (x, v) => x.with(v, [0, 2, 0], ":", [1, 1, 1]),
    shapes: [
      [3, 2, 4],
      [3, 2],
    ],
  },
  "roll along two axes": {
    op: (x) => x.roll([1, -2, 4], [0, 1, 0]),
    shapes: [[3, 4]],
    reference: (x) => [1, 2, 0].map((i) => [2, 3, 0, 1].map((j) => x[i][j])),
  },
  "diagonal of a transpose": {
    op: (x) => x.T.diagonal({ offset: -1 }),
    shapes: [[3, 4]],
    reference: (x) => [x[0][1], x[1][2], x[2][3]],
  },
  "pad with a tensor": { op: (x, v) => x.pad(1, { value: v }), shapes: [[2, 3], []], large: [[[40, 33], []]] },
});
