// The matrix product, which can take elementwise work on its result into its kernel.
import { isHalf, promote } from "../core/dtype.js";
import { apply } from "../dispatch/apply.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import type { Expr } from "../formulas/expr.js";
import { defineFormula, perDtype } from "../formulas/formula.js";
import { type Mapping, NO_SCALARS } from "../formulas/mapping.js";
import { matmulKernel } from "../kernels/matmul/matmul.js";
import { addition, conjugated, plus, total } from "./arithmetic.js";
import { kernelPrimitive } from "./define.js";
import { allBatched, swapLast } from "./layout.js";

/** How a product is made. */
export interface MatmulParams {
  /**
   * Applied to the product and the inputs after the first two. Before `compile` fuses, it can only add a bias, so the
   * rules need handle nothing else.
   */
  readonly epilogue?: Mapping;
  /** Whether the right factor is the transpose of a row-major matrix, as its gradient then should be. */
  readonly isTransposed?: boolean;
}

/** Adds a 16-bit bias to float32 sums, which are then rounded only once. */
const halfBias = /* @__PURE__ */ perDtype((dtype) =>
  defineFormula("add", ["float32", dtype], (sum: Expr, bias: Expr) => [sum.add(bias.cast("float32")).cast(dtype)]),
);

/** Products of stacks of matrices with equal leading axes. The factors have one dtype, or are both real floats. */
const matmulPrimitive: Primitive<MatmulParams> = /* @__PURE__ */ kernelPrimitive("matmul", {
  describe: ({ epilogue }) => (epilogue ? `matmul, ${epilogue.formula.name}` : "matmul"),
  infer: ([a, b]) => [{ shape: a.shape.with(-1, b.shape[b.ndim - 1]), dtype: promote(a.dtype, b.dtype) }],
  kernel: ([a, b, ...inputs], outputs, { epilogue }) =>
    matmulKernel(a, b, outputs, epilogue && { ...epilogue, inputs }),
  fusion: { kind: "epilogue", operands: () => 2 },
  keep: ({ inputs: [a, b] }, needs) => [...(needs[1] ? [a] : []), ...(needs[0] ? [b] : [])],
  gradient([cotangent], { kept, inputs, params }) {
    const dy = cotangent as Tensor;
    // Each factor is kept only for the other's gradient, so neither is where the bias alone needs one.
    const [a, b] = [inputs[1] && conjugated(kept[0]), inputs[0] && conjugated(kept[kept.length - 1])];
    const ofRight = a && (params.isTransposed ? swapLast(product(swapLast(dy), a)) : product(swapLast(a), dy));
    return [b && product(dy, swapLast(b)), ofRight, dy];
  },
  tangent: ([da, db, dc], { inputs: [a, b] }) => [total([da && product(da, b), db && product(a, db), dc])],
  batch([a, b, bias], _, isBatched, size, vmap) {
    const [left, right] = allBatched([a, b], isBatched, size);
    const y = product(left, right);
    if (!bias) return [y];
    return [plus(y, isBatched[2] ? vmap.withEntryRank(bias, y.ndim - 1) : bias)];
  },
});

/** `a × b`, plus a bias of the product's dtype that broadcasts to it. */
export function product(a: Tensor, b: Tensor, bias?: Tensor | null): Tensor {
  const isTransposed = b.steps[b.ndim - 2] === 1 && b.steps[b.ndim - 1] !== 1;
  if (!bias) return apply(matmulPrimitive, [a, b], { isTransposed })[0];
  const epilogue = { formula: (isHalf(bias.dtype) ? halfBias : addition)(bias.dtype), scalars: NO_SCALARS };
  return apply(matmulPrimitive, [a, b, bias], { isTransposed, epilogue })[0];
}
