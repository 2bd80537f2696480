// The members of LeanPass's `Tensor`.
import * as pb from "pullback";
import { expect, test } from "vitest";

const make = () =>
  new pb.Tensor(
    [
      [1, -2],
      [0, 4],
    ],
    { requiresGrad: true, name: "x" },
  );

test("the constructor makes float64 of anything numeric", () => {
  const x = make();
  expect([x.dtype, x.shape, x.name, x.requiresGrad, x.grad.sum().item()]).toEqual(["float64", [2, 2], "x", true, 0]);
  const y = new pb.Tensor(pb.arange(2));
  expect([y.dtype, y.name, y.grad, y instanceof pb.Tensor]).toEqual(["float64", null, null, true]);
  expect(() => new pb.Tensor("one" as any)).toThrow(pb.TensorError);
});

test("data can be read and written", () => {
  const x = make();
  x.data = [
    [5, 6],
    [7, 8],
  ];
  x.data[0] = 9;
  expect(x.toArray()).toEqual([
    [9, 6],
    [7, 8],
  ]);
});

test("backward seeds with ones, and zeroGradAll resets the whole graph", () => {
  const x = make();
  const [hidden, y] = [x.relu(), x.relu().mul(3)];
  const z = y.add(hidden);
  z.backward();
  expect([x.grad.toArray(), hidden.grad!.sum().item()]).toEqual([
    [
      [4, 0],
      [0, 4],
    ],
    4,
  ]);
  z.zeroGradAll();
  expect([x, hidden, y, z].map((tensor) => tensor.grad!.abs().sum().item())).toEqual([0, 0, 0, 0]);
});

test("the functions", () => {
  const x = make();
  expect([x.sigmoid().get(1, 0).item(), x.exp().get(0, 0).item(), x.log().toArray()]).toEqual([
    0.5,
    Math.E,
    [
      [0, NaN],
      [-Infinity, Math.log(4)],
    ],
  ]);
  expect(x.softmax(0).get(0, 0).item()).toBeCloseTo(Math.E / (1 + Math.E), 12);
  expect([x.sum().item(), x.mean(0, { keepdims: true }).toArray(), x.matmul(x).toArray()]).toEqual([
    3,
    [[0.5, 1]],
    [
      [1, -10],
      [0, 16],
    ],
  ]);
});

test("the operators broadcast", () => {
  const x = make();
  expect(pb.expr`1 + -${x} ** 2 / 2 - 2 * ${[1, 0]} @ ${x}`.toArray()).toEqual([
    [-1.5, 3],
    [-1, -3],
  ]);
});
