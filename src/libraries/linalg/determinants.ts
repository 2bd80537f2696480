import { strict } from "../../core/calls.js";
import { isComplex } from "../../core/dtype.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { asEntry, diagonalOf, realPart, traceOfProduct } from "./algebra.js";
import { lanewiseDeterminant } from "./kernels/lanewise/elimination.js";
import { Elimination } from "./kernels/lu.js";
import { Matrix } from "./kernels/matrix.js";
import { productOf } from "./kernels/products.js";
import { type Scalar, scaled, sizeOfScalar, times, timesPowerOfTwo } from "./kernels/scalars.js";
import { normalize } from "./kernels/scaling.js";
import { decomposeSingular } from "./kernels/svd.js";
import { onMatrix } from "./operands.js";
import { factorization } from "./stacks.js";
import { inverseOf, solved } from "./systems.js";

function putScaled(target: Matrix, row: number, column: number, { re, im }: Scalar, exponent: number): void {
  target.set(row, column, timesPowerOfTwo(re, exponent), timesPowerOfTwo(im, exponent));
}

/** A singular matrix has no inverse to take the adjugate from, so it comes from the singular values. */
function singularAdjugate(a: Matrix): Matrix {
  const [uH, values, vH] = decomposeSingular("det", a);
  const phase = new Elimination(productOf(uH.H, vH)).determinant();
  const middle = Matrix.zeros(a.rows, a.rows, a.isComplex);
  for (let i = 0; i < a.rows; i++) {
    const others = values.reduce((product, value, j) => (j === i ? product : product * value), 1);
    middle.put(i, i, scaled(phase, others));
  }
  return productOf(productOf(vH.H, middle), uH);
}

/** The determinant times the inverse. */
const adjugating = /* @__PURE__ */ factorization("adjugate", {
  outputs: ([shape]) => [{ shape }],
  compute([a], [adjugate]) {
    const elimination = new Elimination(a);
    if (elimination.isSingular) {
      adjugate.assign(singularAdjugate(a));
      return;
    }
    const [determinant, inverse] = [elimination.determinant(), elimination.solve()];
    // The determinant may be out of range where the adjugate is not.
    const exponent = determinant.exponent + (determinant.exponent && Math.log2(normalize(inverse)));
    for (let i = 0; i < a.rows; i++) {
      for (let j = 0; j < a.rows; j++) putScaled(adjugate, i, j, times(determinant, inverse.get(i, j)), exponent);
    }
  },
  tangent([da], { inputs: [a], outputs: [adjugate] }) {
    const moved = solved(a, da, { op: "det's second derivative", part: "whole" });
    return [adjugate.mul(asEntry(diagonalOf(moved).sum(-1))).sub(moved.matmul(adjugate))];
  },
});

const determining = /* @__PURE__ */ factorization("det", {
  outputs: () => [{ shape: [] }],
  compute(inputs, outputs) {
    const determinant = new Elimination(inputs[0]).determinant();
    putScaled(outputs[0], 0, 0, determinant, determinant.exponent);
  },
  lanewise: () => lanewiseDeterminant(false),
  tangent: ([da], { inputs }) => [traceOfProduct(adjugating(inputs, null)[0], da)],
});

const determiningLog = /* @__PURE__ */ factorization("slogdet", {
  outputs: () => [{ shape: [] }, { shape: [], kind: "real" }],
  compute(inputs, outputs) {
    const determinant = new Elimination(inputs[0]).determinant();
    const { re, im, exponent } = determinant;
    const size = sizeOfScalar(determinant);
    outputs[0].set(0, 0, im === 0 ? Math.sign(re) : re / size, im === 0 ? 0 : im / size);
    outputs[1].set(0, 0, Math.log(size) + exponent * Math.LN2);
  },
  lanewise: () => lanewiseDeterminant(true),
  tangent([da], { inputs: [a], outputs: [sign] }) {
    const growth = traceOfProduct(inverseOf("slogdet's derivative", a), da);
    return [isComplex(a.dtype) ? sign.mul(growth.sub(growth.real())) : null, realPart(growth)];
  },
});

/** The determinant. Its gradient is right for a singular matrix too. */
export const det = /* @__PURE__ */ strict(
  "det",
  (a: TensorLike): Tensor => onMatrix("det", a, "square", (x) => determining([x], null))[0],
);

/** The sign of the determinant, and the logarithm of its size, which does not overflow. A complex sign has size 1. */
export const slogdet = /* @__PURE__ */ strict("slogdet", (a: TensorLike): [sign: Tensor, logarithm: Tensor] =>
  onMatrix("slogdet", a, "square", (x) => determiningLog([x], null) as [Tensor, Tensor]),
);
