// Sorts, searches and scans in every dtype, against plain JavaScript, at lengths that reach each part of the kernels.
import * as pb from "pullback";
import { describe, expect, test } from "vitest";
import { awkward, exactly, expectSame, linesOf, REAL_DTYPES } from "../support/samples.js";
import { assertClose, Dice, ENGINES, scrambled } from "../support/tensors.js";
import { testTable } from "./harness.js";

const compare = (a, b) => (a < b ? -1 : a > b ? 1 : Number(Number.isNaN(a)) - Number(Number.isNaN(b)));
const orderOf = (line, descending) =>
  [...line.keys()].sort((i, j) => (descending ? -1 : 1) * compare(line[i], line[j]));

function onEngines(check: (engine: string) => void): void {
  for (const engine of ENGINES.toReversed()) {
    pb.configure({ engine });
    check(engine);
  }
}

describe.each(REAL_DTYPES)("in %s", (dtype) => {
  const dice = new Dice(dtype.length);

  test("sort, argsort and topk are stable, with NaN as the largest value", () => {
    const shapes = [[5], [77, 7], [9, 3, 21], [3, 65], [1300, 2], ...(/32|64/.test(dtype) ? [[19, 63], [33_000]] : [])];
    if (dtype === "int16") shapes.push([2 ** 16]);
    for (const shape of shapes) {
      const [axis, descending] = [shape.at(-1) === 2 || shape.length === 3 ? 0 : -1, dice.chance(0.5)];
      const plain = awkward(dice, dtype, shape);
      const x = dice.chance(0.3) ? scrambled(plain) : plain;
      const lines = linesOf(x, axis);
      const orders = lines.map((line) => orderOf(line, descending));
      const count = Math.ceil(lines[0].length / 400);
      onEngines((engine) => {
        const label = `[${shape}] on ${engine}`;
        expectSame(linesOf(x.argsort(axis, { descending }), axis).flat(), orders.flat(), `argsort of ${label}`);
        const values = orders.flatMap((order, i) => order.map((place) => lines[i][place]));
        expectSame(linesOf(x.sort(axis, { descending }), axis).flat(), values, `sort of ${label}`);
        const { indices } = x.topk(count, axis, { largest: descending });
        expectSame(
          linesOf(indices, axis).flat(),
          orders.flatMap((order) => order.slice(0, count)),
          `topk of ${label}`,
        );
      });
    }
  });

  test("searchsorted counts the entries that come before", () => {
    for (const [length, count] of [
      [1, 3],
      [37, 1100],
    ]) {
      const [table, values] = [awkward(dice, dtype, [2, length]).sort(), awkward(dice, dtype, [2, count])];
      const rows = linesOf(table, 1);
      for (const side of ["left", "right"] as const) {
        const before = (row, value) => row.filter((entry) => compare(entry, value) < Number(side === "right")).length;
        const expected = linesOf(values, 1).flatMap((line, i) => line.map((value) => before(rows[i], value)));
        onEngines((engine) => expectSame(exactly(pb.searchsorted(table, values, { side })), expected, engine));
      }
    }
  });

  test("scans go along any axis", () => {
    const isFloat = dtype.includes("float");
    const wide = (value) => (isFloat ? value : BigInt(value));
    const steps = {
      cumsum: (a, b) => a + b,
      cumprod: (a, b) => (isFloat ? a * b : BigInt.asIntN(64, a * b)),
      cummax: (a, b) => (a > b || Number.isNaN(a) ? a : b),
      cummin: (a, b) => (a < b || Number.isNaN(a) ? a : b),
    };
    const x = isFloat
      ? pb
          .linspace(0, 900, 4 * 75 * 3)
          .sin()
          .add(0.3)
          .astype(dtype)
          .reshape(4, 75, 3)
          .with(Number.NaN, 2, 70, 1)
      : awkward(dice, dtype, [4, 75, 3]);
    for (const [name, step] of Object.entries(steps)) {
      for (const axis of [0, 1, 2]) {
        const results = linesOf(x, axis).flatMap((line) => {
          let last;
          return line.map((value, i) => (last = i === 0 ? wide(value) : step(last, wide(value))));
        });
        onEngines((engine) => {
          const y = pb[name](x, axis).moveaxis(axis, -1).flatten();
          if (isFloat) assertClose(y, pb.array(results).astype(dtype), 1e-12, `${name} on ${engine}`);
          else expectSame(exactly(y.astype("int64")), [...BigInt64Array.from(results)], `${name} on ${engine}`);
        });
      }
    }
  });
});

test("topk of the smallest passes over NaN, and keeps ties with infinity in order", () => {
  const x = pb.full([200], Number.NaN).with(Infinity, 150).with(5, 33);
  onEngines(() => expect(x.topk(3, 0, { largest: false }).indices.toArray()).toEqual([33, 150, 0]));
});

test("a long running sum does not drift", () => {
  expect(pb.full([100_000], 0.1, { dtype: "float64" }).cumsum().get(-1).item()).toBe(10_000);
  expect(pb.array([1, Infinity, 1]).cumsum().toArray()).toEqual([1, Infinity, Infinity]);
});

test("scans skip invalid entries, and logcumsumexp does not overflow", () => {
  const mask = [true, false, true, false];
  expect(pb.cummax(pb.array([9, -3, 9, -4], { dtype: "int8", mask })).toArray()).toEqual([null, -3, null, -3]);
  expect(pb.cummin(pb.array([0, 3, Number.NaN, 2], { mask })).toArray()).toEqual([null, 3, null, 2]);
  const x = pb.array([-Infinity, 1000, 1000], { requiresGrad: true });
  const y = pb.logcumsumexp(x);
  y.backward([0, 1, 1]);
  expect(y.toArray()).toEqual([-Infinity, 1000, 1000 + Math.LN2]);
  assertClose(x.grad, pb.array([0, 1.5, 0.5]), 1e-12);
});

test("searchsorted compares exactly, and takes a sorter", () => {
  expect(pb.searchsorted(Int32Array.of(2 ** 24, 2 ** 24 + 1), 2 ** 24 + 0.5).item()).toBe(1);
  expect(pb.searchsorted([3, 1, 2], [[2.5]], { sorter: [1, 2, 0] }).toArray()).toEqual([[2]]);
  expect(pb.searchsorted([], [1]).toArray()).toEqual([0]);
  expect(() => pb.searchsorted([[1], [2]], [1])).toThrow("must be a vector, or match the values");
});

testTable({
  cummax: { op: (x) => pb.cummax(x, 0), shapes: [[6, 3]], large: [[[9, 70]]] },
  cummin: { op: (x) => pb.cummin(x), shapes: [[2, 7]] },
  logcumsumexp: {
    op: (x) => pb.logcumsumexp(x),
    shapes: [[5]],
    reference: (x) => x.map((_, i) => Math.log(x.slice(0, i + 1).reduce((sum, value) => sum + Math.exp(value), 0))),
  },
  "cumprod through a zero": { op: (x) => x.mul([1, 1, 0, 1]).cumprod(), shapes: [[2, 4]] },
  "complex cumprod": {
    op: (x, y) => pb.complex(x, y).cumprod(0),
    shapes: [
      [4, 5],
      [4, 5],
    ],
  },
  searchsorted: { op: (x, y) => pb.searchsorted(x.sort(), y), shapes: [[6], [2, 3]] },
});
