import { beforeAll, describe, expect, test } from "vitest";
import type { DType, LaneType } from "../../src/core/dtype.js";
import { range, type Shape, sizeOf } from "../../src/core/shape.js";
import { allocateView, broadcastSteps, relayout, type View } from "../../src/core/view.js";
import { configure } from "../../src/engines/select.js";
import { type Expr, scalar } from "../../src/formulas/expr.js";
import { defineFormula } from "../../src/formulas/formula.js";
import { copyKernel } from "../../src/kernels/map.js";
import { matmulKernel } from "../../src/kernels/matmul/matmul.js";
import { ENGINES } from "../support/tensors.js";
import { expectValues, LAYOUTS, type Layout, makeOutput, makeView, pick, valuesOf } from "../support/views.js";

function reference(a: View, b: View): Float64Array {
  const [[m, depth], n] = [a.shape.slice(-2), b.shape[b.shape.length - 1]];
  const [left, right] = [valuesOf(a), valuesOf(b)];
  const product = new Float64Array(sizeOf(a.shape.slice(0, -1)) * n);
  for (let row = 0; row * n < product.length; row++) {
    const first = Math.floor(row / m) * depth;
    for (let p = 0; p < depth; p++) {
      for (let j = 0; j < n; j++) product[row * n + j] += left[row * depth + p] * right[(first + p) * n + j];
    }
  }
  return product;
}

const broadcast = (view: View, shape: Shape): View => relayout(view, shape, broadcastSteps(view, shape));

function check(a: View, b: View, layout: Layout = "plain"): void {
  const output = makeOutput(a.dtype, [...a.shape.slice(0, -1), b.shape[b.shape.length - 1]], layout);
  matmulKernel(a, b, [output]);
  expectValues(output, reference(a, b), `${a.shape} by ${a.steps} × ${b.shape} by ${b.steps} → ${layout}`);
}

const SIZES = [
  [1, 1, 1],
  [3, 0, 4],
  [0, 5, 4],
  [1, 700, 1],
  [1, 300, 131],
  [3, 2100, 7],
  [131, 300, 1],
  [67, 150, 3],
  [45, 1, 77],
  [7, 9, 33],
  [23, 37, 10],
  [47, 270, 150],
  [530, 20, 70],
  [13, 260, 600],
];

describe.each(ENGINES)("matmul on %s", (engine) => {
  beforeAll(() => configure({ engine, threads: 2 }));

  describe.each<LaneType>(["float32", "float64"])("%s", (dtype) => {
    test.each(SIZES)("%i × %i × %i in every layout", (m, depth, n) => {
      for (const left of ["plain", "transposed"] as const) {
        for (const right of ["plain", "transposed"] as const)
          check(makeView(dtype, [m, depth], left), makeView(dtype, [depth, n], right));
      }
      for (const layout of LAYOUTS.slice(1)) {
        check(makeView(dtype, [m, depth], layout), makeView(dtype, [depth, n], layout), layout);
      }
    });

    test("any number of columns beyond the last whole tile", () => {
      for (let n = 1; n <= 128; n++) {
        check(makeView(dtype, [11, 9]), makeView(dtype, [9, n]), "padded");
        check(makeView(dtype, [9, 520]), makeView(dtype, [520, n]), "padded");
      }
    });

    test("stacks, with any axes broadcast", () => {
      for (const _ of range(16)) {
        const [m, depth, n] = pick([
          [4, 4, 4],
          [1, 70, 9],
          [11, 6, 35],
        ]);
        const factor = (shape: Shape): View =>
          broadcast(
            makeView(
              dtype,
              shape.map((size) => pick([size, size, 1])),
              pick(LAYOUTS),
            ),
            shape,
          );
        check(factor([3, 1, 5, m, depth]), factor([3, 1, 5, depth, n]), pick(["plain", "padded"]));
      }
      check(makeView(dtype, [6, 5, 20]), broadcast(makeView(dtype, [20, 9]), [6, 20, 9]));
      check(makeView(dtype, [6, 1, 20], "padded"), broadcast(makeView(dtype, [20, 9]), [6, 20, 9]));
    });

    test.each([
      [1, 90, 37],
      [40, 30, 70],
      [33, 600, 21],
      [50, 64, 1],
      [2, 17_000, 3],
    ])("an epilogue on %i × %i × %i, with an input that is also an output", (m, depth, n) => {
      const formula = defineFormula(
        "test",
        [dtype, dtype, dtype, dtype],
        (x: Expr, bias: Expr, row: Expr, old: Expr) => [
          x
            .add(bias)
            .call("relu")
            .mul(row)
            .add(old.mul(scalar(0, dtype))),
          bias.less(row),
        ],
      );
      for (const layout of ["plain", "transposed"] as const) {
        const [a, b] = [makeView(dtype, [m, depth], layout), makeView(dtype, [depth, n], "transposed")];
        const inputs = [makeView(dtype, [n]), makeView(dtype, [m, 1]), makeView(dtype, [m, n], layout)];
        const [bias, row, old] = inputs.map((input) => valuesOf(broadcast(input, [m, n])));
        const flags = makeOutput("bool", [m, n]);
        matmulKernel(a, b, [inputs[2], flags], { formula, scalars: [0.5], inputs });
        const expected = reference(a, b).map((x, i) => Math.max(x + bias[i], 0) * row[i] + old[i] / 2);
        expectValues(inputs[2], expected, layout);
        expectValues(
          flags,
          bias.map((x, i) => Number(x < row[i])),
          layout,
        );
      }
    });
  });

  describe.skipIf(engine === "js").each(["bfloat16", "float16", "float32"] as const)("%s by bfloat16", (dtype) => {
    const stored = (view: View, as: DType): View => {
      const copy = relayout(allocateView(as, [view.storage.size]), view.shape, view.steps);
      copyKernel(view, copy);
      copyKernel(copy, view);
      return copy;
    };
    /** Rounds the float32 factors where they lie, and multiplies their narrow copies. */
    const product = (a: View, b: View): View => {
      const output = makeOutput("float32", [a.shape[0], b.shape[1]]);
      matmulKernel(stored(a, dtype), stored(b, "bfloat16"), [output]);
      return output;
    };

    test.each([
      [9, 2, 17],
      [33, 70, 47],
      [40, 1090, 70],
      [530, 34, 130],
    ])("%i × %i × %i is summed in float32", (m, depth, n) => {
      for (const left of ["plain", "transposed"] as const) {
        for (const right of ["plain", "transposed"] as const) {
          const [a, b] = [makeView("float32", [m, depth], left), makeView("float32", [depth, n], right)];
          expectValues(product(a, b), reference(a, b), `${left} by ${right}`);
        }
      }
    });

    const rarely = (value: number): number[] => [...Array(300).fill(1), value];
    test.each([
      ["whole numbers", [1, 2, -3, 0], [1, -2, 0]],
      ["an infinity on the left", rarely(-Infinity), [1, 3, 0]],
      ["an infinity on the right", [1, 2, 3], rarely(Infinity)],
      ["NaN", rarely(Number.NaN), [1, 2]],
    ])("is exact for %s", (_, left, right) => {
      const a = makeView("float32", [20, 66], "plain", () => pick(left));
      const b = makeView("float32", [66, 70], "transposed", () => pick(right));
      expect(Array.from(valuesOf(product(a, b)), (x) => x + 0).join()).toBe(reference(a, b).join());
    });
  });

  test.each([
    [1, 1_000_003, 1],
    [9, 70_000, 5],
    [9, 16_000, 5],
  ])("%i × %i × %i does not drift", (m, depth, n) => {
    check(
      makeView("float32", [m, depth], "plain", () => 0.1),
      makeView("float32", [depth, n], "plain", () => 1),
    );
  });

  test("the result does not depend on the number of threads", () => {
    const [a, b] = [makeView("float32", [101, 300]), makeView("float32", [300, 150], "transposed")];
    const results = [1, 2, 3].map((threads) => {
      configure({ threads });
      const output = makeOutput("float32", [101, 150]);
      matmulKernel(a, b, [output]);
      return valuesOf(output).join();
    });
    expect(new Set(results).size).toBe(1);
  });
});
