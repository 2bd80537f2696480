// Tricycle's ops as classes, and ops that users write.
import * as pb from "pullback";
import { Mean, Op, Repeat, Reshape, Split } from "pullback/ops";
import { expect, test } from "vitest";

const make = () => pb.array([1, 2, 3, 4], { requiresGrad: true });

test.each<[any, unknown[], unknown, unknown[], number[]]>([
  [Mean, [], 2.5, [2], [0.5, 0.5, 0.5, 0.5]],
  [
    Reshape,
    [[2, 2]],
    [
      [1, 2],
      [3, 4],
    ],
    [
      [
        [5, 6],
        [7, 8],
      ],
    ],
    [5, 6, 7, 8],
  ],
  [
    Repeat,
    [2],
    [
      [1, 1],
      [2, 2],
      [3, 3],
      [4, 4],
    ],
    [pb.ones([4, 2])],
    [2, 2, 2, 2],
  ],
  [
    Split,
    [2],
    [
      [1, 2],
      [3, 4],
    ],
    [[1, 1], 0],
    [1, 1, 0, 0],
  ],
])("%o works directly and through call", (Kind, args, result, backwardArgs, gradient) => {
  const op = new Kind();
  expect(JSON.stringify(op.forward(make(), ...args))).toBe(JSON.stringify(result));
  expect(op.backward(...backwardArgs).toArray()).toEqual(gradient);
  expect(pb.gradcheck((x) => new Kind().call(x, ...args), [make()])).toBe(true);
});

test("Split takes an axis", () => {
  expect(new Split().call(pb.zeros([4, 3]), 2, 0).map((x) => x.shape)).toEqual([
    [2, 3],
    [2, 3],
  ]);
});

test("forward is abstract, and an op without backward is differentiated through it", () => {
  expect(() => new (class extends (Op as any) {})().call(make())).toThrow("forward is not implemented");
  class Cube extends Op {
    forward(x: pb.Tensor) {
      return x.pow(3);
    }
  }
  expect(pb.jvp((x) => new Cube().call(x), [2], [1])[1].item()).toBe(12);
});

class Product extends Op {
  factors: pb.Tensor[] = [];
  forward(a: pb.Tensor, b: pb.Tensor) {
    this.factors = [a, b];
    return a.mul(b).detach();
  }
  backward(grad: pb.Tensor) {
    return this.factors.map((factor) => grad.mul(factor)).reverse();
  }
}

test("one instance with its own backward serves many calls, under every transform but jvp", () => {
  const op = new Product();
  const cube = (x: pb.Tensor) => op.call(op.call(x, x), x);
  expect(pb.vmap(pb.grad(cube))(make()).toArray()).toEqual([3, 12, 27, 48]);
  expect(
    pb
      .vmap(pb.grad(pb.grad(cube)))(make())
      .toArray(),
  ).toEqual([6, 12, 18, 24]);
  for (const f of [cube, pb.vmap(cube), pb.compile(cube)]) {
    const x = make();
    f(x).backward();
    expect(x.grad.toArray()).toEqual([3, 12, 27, 48]);
  }
  expect(() => pb.jvp(cube, [1], [1])).toThrow("Product has a backward pass of its own");
});
