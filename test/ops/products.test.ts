// Products in every dtype, against sums in float64 or in bigints.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import { beforeAll, describe, expect, test } from "vitest";
import { assertClose, ENGINES, numbersOf, scrambled } from "../support/tensors.js";
import { testTable } from "./harness.js";

/** Shapes that reach each method: tiny, dots, direct, packed, in chunks, thin on the right, and stacks. */
const SHAPES = [
  [
    [2, 3],
    [3, 2],
  ],
  [
    [1, 301],
    [301, 22],
  ],
  [
    [5, 70],
    [70, 37],
  ],
  [
    [15, 66],
    [66, 83],
  ],
  [
    [9, 1090],
    [1090, 19],
  ],
  [
    [43, 75],
    [75, 1],
  ],
  [
    [43, 40],
    [40, 3],
  ],
  [
    [300, 3, 5],
    [300, 5, 7],
  ],
  [
    [2, 40, 2, 2],
    [40, 2, 2],
  ],
  [
    [3, 10, 12],
    [3, 12, 9],
  ],
];

const LAYOUTS = [(x) => x, (x) => x.swapaxes(-1, -2).contiguous().swapaxes(-1, -2), scrambled];

function eachCase(draw: (shape: number[], side: number) => pb.Tensor, reference, check): void {
  pb.manualSeed(1);
  for (const shapes of SHAPES) {
    const [a, b] = shapes.map(draw);
    const expected = reference(a, b);
    for (const [i, j] of [
      [0, 0],
      [0, 1],
      [1, 0],
      [1, 1],
      [2, 2],
    ]) {
      check(LAYOUTS[i](a).matmul(LAYOUTS[j](b)), expected, `${a.shape} × ${b.shape} in layouts ${i}, ${j}`);
    }
  }
}

const byTerms = (dtype: pb.DType) => (a: pb.Tensor, b: pb.Tensor) =>
  a.astype(dtype).unsqueeze(-1).mul(b.astype(dtype).unsqueeze(-3)).sum(-2);

/** Half a unit in the last place, and a little for the sum in float32. */
const ROUNDING = { float16: 2 ** -11 + 1e-5, bfloat16: 2 ** -8 + 1e-5, float32: 1e-5, float64: 1e-12 };

describe.each(ENGINES)("products on %s", (engine) => {
  beforeAll(() => pb.configure({ engine }));

  test.each([
    ["bfloat16", "bfloat16", "bfloat16"],
    ["float16", "float16", "float16"],
    ["float32", "bfloat16", "float32"],
    ["float16", "float32", "float32"],
    ["bfloat16", "float16", "float32"],
    ["float64", "bfloat16", "float64"],
    ["float32", "float64", "float64"],
  ] as const)("%s by %s gives %s, rounded once", (left, right, dtype) => {
    eachCase(
      (shape, side) => pb.randn(shape).mul(0.4).astype([left, right][side]),
      byTerms("float64"),
      (actual, expected, label) => {
        expect(actual.dtype).toBe(dtype);
        assertClose(actual, expected, ROUNDING[dtype], label, dtype.endsWith("16") ? 0.01 : 1);
      },
    );
  });

  test.each(["uint8", "int8", "int16", "int32", "int64", "bool"] as const)("%s is exact, and wraps", (dtype) => {
    const wide = (shape) =>
      pb
        .randint(-(2 ** 30), 2 ** 30, shape)
        .astype("int64")
        .mul(1_000_003);
    eachCase(
      (shape) => (dtype === "bool" ? pb.rand(shape).less(0.1) : wide(shape).astype(dtype)),
      (a, b) => byTerms("int64")(a, b).astype(dtype),
      (actual, expected, label) => expect(`${actual.dtype} ${actual.data}`, label).toBe(`${dtype} ${expected.data}`),
    );
  });

  test.each(["complex64", "complex128"] as const)("%s", (dtype) => {
    eachCase(
      (shape) => pb.complex(pb.randn(shape), pb.randn(shape)).mul(0.3).astype(dtype),
      byTerms("complex128"),
      (actual, expected, label) => assertClose(actual, expected, dtype === "complex64" ? 1e-5 : 1e-12, label),
    );
  });

  test("a long sum of bfloat16 does not stall", () => {
    const ones = pb.ones([40_960], { dtype: "bfloat16" });
    expect(ones.dot(ones).item()).toBe(40_960);
  });

  test.each([1, 20])("a 16-bit layer on %i rows rounds once, and the same when compiled", (rows) => {
    const layer = new nn.Linear(96, 50, { dtype: "bfloat16" });
    const x = pb.randn([rows, 96]).astype("bfloat16");
    const expected = byTerms("float64")(x, layer.weight.T).add(layer.bias!);
    assertClose(layer.forward(x), expected, ROUNDING.bfloat16, "the layer", 0.01);
    const f = (y: pb.Tensor) => y.matmul(layer.weight.T).astype("float32").mul(3);
    expect(numbersOf(pb.compile(f)(x))).toEqual(numbersOf(f(x)));
  });

  test("each factor of a mixed product gets a gradient of its own dtype", () => {
    const x = pb.randn([12, 40], { requiresGrad: true });
    const w = Object.assign(pb.randn([30, 40]).astype("bfloat16"), { requiresGrad: true });
    const dy = pb.randn([12, 30]);
    nn.linear(x, w).backward(dy);
    expect([x.grad.dtype, w.grad!.dtype]).toEqual(["float32", "bfloat16"]);
    assertClose(x.grad, byTerms("float64")(dy, w), 1e-5);
    assertClose(w.grad!, byTerms("float64")(dy.T, x), ROUNDING.bfloat16, "the weight's gradient", 0.01);
  });
});

testTable({
  "complex matmul": {
    op: (a, b, c, d) => pb.complex(a, b).matmul(pb.complex(c, d)),
    shapes: [
      [2, 2, 3],
      [2, 2, 3],
      [3, 2],
      [3, 2],
    ],
  },
  "a stack of small products": {
    op: (a, b) => a.matmul(b).tanh(),
    shapes: [
      [2, 2, 3],
      [2, 3, 2],
    ],
    large: [
      [
        [70, 3, 3],
        [70, 3, 3],
      ],
    ],
  },
});
