// The singular value decomposition.
import { strict } from "../../core/calls.js";
import { checkFlag, checkOptions } from "../../core/checks.js";
import { isComplex } from "../../core/dtype.js";
import type { Derivatives } from "../../dispatch/primitive.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { where } from "../../ops/where.js";
import { zerosFor } from "../../primitives/constants.js";
import {
  adjoint,
  asRow,
  conjugateOf,
  diagonalOf,
  hermitianPart,
  onDiagonal,
  phasesOf,
  realPart,
  sizesOf,
  skewPart,
} from "./algebra.js";
import { completed } from "./decompositions.js";
import { decomposeSingular, singularValuesOf } from "./kernels/svd.js";
import { onMatrix } from "./operands.js";
import { factorization } from "./stacks.js";
import { overGaps, overGapsInReverse, ratio } from "./ties.js";

/** Each entry over the sum of the values of its row and its column. */
const overSums = (couplings: Tensor, values: Tensor): Tensor =>
  ratio(couplings, asRow(values).add(values.unsqueeze(-1)));

/** The part of some columns that lies outside the span of the vectors, over the values. A square has no outside. */
function outside(vectors: Tensor, columns: () => Tensor, inside: Tensor, values: Tensor): Tensor | number {
  const [rows, count] = sizesOf(vectors);
  return rows === count ? 0 : ratio(columns().sub(vectors.matmul(inside)), asRow(values));
}

function gradientOf([dU, dValues, dVH]: Derivatives, [u, values, vH]: readonly Tensor[]): Tensor {
  if ((!dU && !dVH) || values.size === 0) return u.mul(dValues ? asRow(dValues) : 0).matmul(vH);
  const v = adjoint(vH);
  const [du, dv] = [dU ?? zerosFor(u, "cpu"), dVH ? adjoint(dVH) : zerosFor(v, "cpu")];
  const [left, right] = [adjoint(u).matmul(du), vH.matmul(dv)];
  const together = overGapsInReverse(skewPart(left.add(right)), values, left.abs().add(right.abs()), Boolean(dValues));
  const apart = overSums(skewPart(left.sub(right)), values);
  const inner = (dValues ? where(onDiagonal(values), asRow(dValues), together) : together).add(apart);
  const da = u
    .matmul(inner)
    .add(outside(u, () => du, left, values))
    .matmul(vH);
  const beyond = outside(v, () => dv, right, values);
  return typeof beyond === "number" ? da : da.add(u.matmul(adjoint(beyond)));
}

/** Its parameter is the op to blame. */
const decomposing = /* @__PURE__ */ factorization<string>("svd", {
  outputs([[rows, columns]]) {
    const count = Math.min(rows, columns);
    return [{ shape: [rows, count] }, { shape: [count], kind: "real" }, { shape: [count, columns] }];
  },
  compute([a], outputs, op) {
    const [uH, values, vH] = decomposeSingular(op, a);
    outputs[0].assign(uH.H);
    outputs[1].assignRow(values);
    outputs[2].assign(vH);
  },
  tangent([da], { outputs: [u, values, vH] }) {
    const v = adjoint(vH);
    const inner = adjoint(u).matmul(da).matmul(v);
    // Both sides turn together by the one, and against each other by the other.
    const [together, apart] = [overGaps(hermitianPart(inner), values), overSums(skewPart(inner), values)];
    const du = u.matmul(together.add(apart)).add(outside(u, () => da.matmul(v), inner, values));
    const dv = v.matmul(together.sub(apart)).add(outside(v, () => adjoint(da).matmul(u), adjoint(inner), values));
    return [du, realPart(diagonalOf(inner)), adjoint(dv)];
  },
  gradient: (cotangents, { outputs }) => [gradientOf(cotangents, outputs)],
});

/** The tangent of the singular values. */
export function singularValuesTangent(op: string, a: Tensor, da: Tensor): Tensor {
  const [u, , vH] = decomposing([a], op);
  return realPart(
    conjugateOf(u)
      .mul(da.matmul(adjoint(vH)))
      .sum(-2),
  );
}

const measuring = /* @__PURE__ */ factorization<string>("svdvals", {
  outputs: ([shape]) => [{ shape: [Math.min(...shape)], kind: "real" }],
  compute: ([a], [values], op) => values.assignRow(singularValuesOf(op, a)),
  tangent: ([da], { inputs: [a], params: op }) => [singularValuesTangent(op, a, da)],
});

/** The singular values of a checked stack, on behalf of an op. */
export const singularValues = (op: string, a: Tensor): Tensor => measuring([a], op)[0];

/** The singular values of `svd` alone. */
export const svdvals = /* @__PURE__ */ strict(
  "svdvals",
  (a: TensorLike): Tensor => onMatrix("svdvals", a, "any", (x) => measuring([x], "svdvals"))[0],
);

/** a = u diag(s) vh, with the singular values s in descending order. It is reduced, unless `fullMatrices` makes u and vh square. */
export function svd(a: TensorLike, options?: { fullMatrices?: boolean }): [u: Tensor, s: Tensor, vh: Tensor] {
  // In `list.map(linalg.svd)` the second argument is an index.
  const given = checkOptions("svd", typeof options === "number" ? undefined : options, ["fullMatrices"]);
  const isFull = checkFlag("svd", "fullMatrices", given.fullMatrices);
  return onMatrix("svd", a, "any", (x) => {
    let [u, values, vH] = decomposing([x], "svd");
    if (isComplex(x.dtype)) {
      const phases = phasesOf(u);
      [u, vH] = [u.mul(phases), vH.mul(adjoint(phases))];
    }
    return isFull ? [completed(u), values, adjoint(completed(adjoint(vH))).contiguous()] : [u, values, vH];
  });
}
