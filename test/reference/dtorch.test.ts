// The members of dtorch's `JTensors`.
import * as pb from "pullback";
import { expect, test } from "vitest";

const make = () =>
  pb.tensor(
    [
      [4, 2, 4],
      [5, 2, 6],
    ],
    { requiresGrad: true },
  );
const TRANSPOSED = [
  [4, 5],
  [2, 2],
  [4, 6],
];

test("the attributes", () => {
  const x = make();
  expect([x.requiresGrad, x.ndim, x.shape, x.dtype, x.itemsize, x.size, x.strides]).toEqual([
    true,
    2,
    [2, 3],
    "float32",
    4,
    6,
    [12, 4],
  ]);
});

test("T, transpose, rearrange, reshape, unsqueeze and squeeze", () => {
  const x = make();
  for (const y of [x.T, x.transpose(), x.rearrange("ab->ba")]) expect(y.toArray()).toEqual(TRANSPOSED);
  expect([x.reshape(1, 2, 3).shape, x.unsqueeze(1).shape, x.unsqueeze(1).squeeze(1).shape]).toEqual([
    [1, 2, 3],
    [2, 1, 3],
    [2, 3],
  ]);
});

test("max, sum and norm", () => {
  const x = make();
  expect([x.max().item(), x.sum().item(), x.sum([1], { keepdims: true }).toArray()]).toEqual([6, 23, [[10], [13]]]);
  expect(x.norm().item()).toBeCloseTo(Math.sqrt(101), 5);
});

test("backward takes a seed, and passes through clone and shuffle but not detach", () => {
  const x = make();
  x.clone()
    .add(x.detach())
    .backward(pb.full([2, 3], 2));
  x.shuffle().sum().backward();
  expect(x.grad.toArray()).toEqual([
    [3, 3, 3],
    [3, 3, 3],
  ]);
  pb.manualSeed(0);
  const shuffled = pb.arange(50).shuffle();
  expect(shuffled.toArray()).not.toEqual(pb.arange(50).toArray());
  expect(shuffled.sort().toArray()).toEqual(pb.arange(50).toArray());
});
