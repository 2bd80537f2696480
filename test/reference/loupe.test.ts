// The members of loupe's `array`.
import * as pb from "pullback";
import { expect, test } from "vitest";

const make = () =>
  pb.array(
    [
      [1, 2],
      [NaN, 4],
    ],
    {
      mask: [
        [0, 0],
        [1, 0],
      ],
      requiresGrad: true,
    },
  );

test("the constructor infers the dtype or takes one, and casts the mask to bool", () => {
  expect([pb.array([1]).dtype, pb.array([true]).dtype, pb.array([1], { dtype: "int16" }).dtype]).toEqual([
    "float64",
    "bool",
    "int16",
  ]);
  expect(make().mask!.toArray()).toEqual([
    [false, false],
    [true, false],
  ]);
  expect([pb.array([1]).mask, pb.array([1]).requiresGrad]).toEqual([null, false]);
  expect(() => pb.array([1, 2], { mask: [true] })).toThrow(pb.TensorError);
});

test("data, ndim, shape and strides", () => {
  const x = make();
  expect([[...x.data], x.ndim, x.shape, x.strides]).toEqual([[1, 2, NaN, 4], 2, [2, 2], [16, 8]]);
});

test("getData shares the data, or copies or converts it", () => {
  const x = make();
  x.getData()[0] = 7;
  x.getData({ copy: true })[1] = 7;
  expect(x.getData({ dtype: "float32" })).toEqual(Float32Array.of(7, 2, NaN, 4));
});

test("flatten, backward, grad, gradFlatten and zeroGrad", () => {
  const x = make();
  expect([x.flatten().toArray(), x.flatten({ applyMask: true }).toArray()]).toEqual([
    [1, 2, null, 4],
    [1, 2, 4],
  ]);
  x.square().backward([
    [1, 1],
    [1, 10],
  ]);
  expect([x.gradFlatten().toArray(), x.gradFlatten({ applyMask: true }).toArray()]).toEqual([
    [2, 4, 0, 80],
    [2, 4, 80],
  ]);
  x.zeroGrad();
  expect(x.grad.toArray()).toEqual([
    [0, 0],
    [0, 0],
  ]);
  x.requiresGrad = false;
  expect(x.grad).toBeNull();
});
