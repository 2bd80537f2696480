// The row kernels and the statistics, which read narrow dtypes directly, against the same ops on converted copies.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import { describe, expect, test } from "vitest";
import { ENGINES } from "../support/tensors.js";

const UNITS = { float16: 2 ** -10, bfloat16: 2 ** -7 };

/** The largest difference, as a share of the largest wanted value. */
const errorOf = (got: pb.Tensor, wanted: pb.Tensor) =>
  got.astype("float64").sub(wanted).abs().max().div(wanted.abs().max()).item();

describe.each(ENGINES)("on %s", (engine) => {
  test.each(["float16", "bfloat16"] as const)("rows of %s and their gradients are rounded once or twice", (dtype) => {
    pb.configure({ engine });
    pb.manualSeed(3);
    const [scores, weights, dy] = [[9, 75], [75], [9, 75]].map((shape) => pb.randn(shape).astype(dtype));
    const ops: Record<string, (x: pb.Tensor, weight: pb.Tensor) => pb.Tensor> = {
      softmax: (x) => x.softmax(),
      "softmax of columns": (x) => x.softmax(0),
      logSoftmax: (x) => x.logSoftmax(),
      layerNorm: (x, weight) => nn.layerNorm(x, [75], { weight, bias: weight }),
      rmsNorm: (x, weight) => nn.rmsNorm(x, [75], { weight, eps: 1e-6 }),
    };
    for (const [name, op] of Object.entries(ops)) {
      const [got, wanted] = [dtype, "float64" as const].map((own) => {
        const inputs = [scores, weights].map((x) => x.astype(own).clone());
        for (const x of inputs) x.requiresGrad = true;
        const y = op(inputs[0], inputs[1]);
        y.mul(dy.astype(own)).sum().backward();
        return [y.detach(), ...inputs.slice(0, op.length).map((x) => x.grad!)];
      });
      for (const [i, x] of got.entries()) {
        expect(x.dtype, name).toBe(dtype);
        expect(errorOf(x, wanted[i]), `${name} ${i}`).toBeLessThan(UNITS[dtype] * (i === 0 ? 0.51 : 2));
      }
    }
  });

  test.each(["bool", "uint8", "int16", "int32", "int64", "bfloat16", "float32"] as const)(
    "statistics of %s",
    (dtype) => {
      pb.configure({ engine });
      pb.manualSeed(4);
      const x = pb.rand([40, 75]).mul(3).floor().astype(dtype);
      for (const [view, axis] of [
        [x, null],
        [x, 0],
        [x.T, 0],
        [x.withMask(pb.rand(x.shape).less(0.2)), 1],
      ] as const) {
        const exact = view.astype("float64");
        for (const op of ["mean", "var", "std", "norm", "logsumexp"] as const) {
          expect(errorOf(view[op](axis), exact[op](axis)), op).toBeLessThan(dtype === "bfloat16" ? 2 ** -8 : 1e-6);
        }
        for (const op of ["any", "all"] as const)
          expect(view[op](axis).toArray()).toEqual(exact.notEqual(0)[op](axis).toArray());
      }
    },
  );
});
