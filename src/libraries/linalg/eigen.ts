// Eigenvalues and eigenvectors. The primitives leave the vectors out unless they are asked for, which saves most of the work.

import { strict } from "../../core/calls.js";
import { checkChoice, checkOptions } from "../../core/checks.js";
import { isComplex } from "../../core/dtype.js";
import type { Application } from "../../dispatch/primitive.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { complex } from "../../ops/binary.js";
import { where } from "../../ops/where.js";
import { zerosFor } from "../../primitives/constants.js";
import { stopGradient } from "../../primitives/layout.js";
import { iota } from "../../primitives/sequences.js";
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
import { decomposeGeneral } from "./kernels/eig.js";
import { decomposeHermitian } from "./kernels/eigh.js";
import { onMatrix } from "./operands.js";
import { type Factoring, factorization } from "./stacks.js";
import { solved } from "./systems.js";
import { overGaps, overGapsInReverse } from "./ties.js";

interface Request {
  readonly op: string;
  readonly hasVectors: boolean;
  /** For a Hermitian matrix, which triangle is read. */
  readonly isUpper?: boolean;
}

/** The values and the vectors, which a derivative needs even where the result lacks them. */
const pairOf = (decompose: Factoring<Request>, { inputs, outputs, params }: Application<Request>): readonly Tensor[] =>
  params.hasVectors ? outputs : decompose(inputs, { ...params, hasVectors: true });

const decomposingHermitian: Factoring<Request> = /* @__PURE__ */ factorization<Request>("eigh", {
  outputs: ([shape], { hasVectors }) => [{ shape: [shape[0]], kind: "real" }, ...(hasVectors ? [{ shape }] : [])],
  compute: ([a], [values, vectors], { op, isUpper }) => decomposeHermitian(op, isUpper ? a : a.H, values, vectors),
  tangent([da], application) {
    const [values, vectors] = pairOf(decomposingHermitian, application);
    const inner = adjoint(vectors).matmul(hermitianPart(da)).matmul(vectors);
    const dValues = realPart(diagonalOf(inner));
    return application.params.hasVectors ? [dValues, vectors.matmul(overGaps(inner, values))] : [dValues];
  },
  gradient([dValues, dVectors], application) {
    const [values, vectors] = pairOf(decomposingHermitian, application);
    if (!dVectors || values.size === 0) return [vectors.mul(dValues ? asRow(dValues) : 0).matmul(adjoint(vectors))];
    const own = adjoint(vectors).matmul(dVectors);
    const turning = overGapsInReverse(skewPart(own), values, own.abs(), Boolean(dValues));
    return [
      vectors.matmul(dValues ? where(onDiagonal(values), asRow(dValues), turning) : turning).matmul(adjoint(vectors)),
    ];
  },
});

/** The option of `eigh` and `eigvalsh`. */
export interface HermitianOptions {
  /** Which triangle is read: the lower one by default. */
  UPLO?: "L" | "U";
}

function hermitianRequest(op: string, hasVectors: boolean, options?: HermitianOptions): Request {
  const side = checkChoice(op, "UPLO", checkOptions(op, options, ["UPLO"]).UPLO ?? "L", ["L", "U"]);
  return { op, hasVectors, isUpper: side === "U" };
}

const withPhases = ([values, vectors]: readonly Tensor[]): [Tensor, Tensor] => [
  values,
  isComplex(vectors.dtype) ? vectors.mul(phasesOf(vectors)) : vectors,
];

/** The ascending eigenvalues of a symmetric or Hermitian matrix, and its eigenvectors as columns. */
export function eigh(a: TensorLike, options?: HermitianOptions): [values: Tensor, vectors: Tensor] {
  const request = hermitianRequest("eigh", true, options);
  return onMatrix("eigh", a, "square", (x) => withPhases(decomposingHermitian([x], request)));
}

/** The eigenvalues of `eigh` alone. */
export function eigvalsh(a: TensorLike, options?: HermitianOptions): Tensor {
  const request = hermitianRequest("eigvalsh", false, options);
  return onMatrix("eigvalsh", a, "square", (x) => decomposingHermitian([x], request))[0];
}

/** For each column, 1 over its entry that is kept real, in that entry's place, and 0 elsewhere. */
function pivotsOf(vectors: Tensor): Tensor {
  const parts = vectors.real();
  const isPivot = iota(sizesOf(vectors)[0], "cpu")
    .unsqueeze(-1)
    .equal(stopGradient(parts).argmax(-2, { keepdims: true }));
  return where(isPivot, where(isPivot, parts, 1).reciprocal(), 0);
}

const sumDown = (a: Tensor): Tensor => a.sum(-2, { keepdims: true });

/** A change in eigenvectors, less the multiple of each that would alter its length or the phase of its largest entry. */
function keepingNorms(change: Tensor, vectors: Tensor): Tensor {
  if (vectors.size === 0) return change;
  const stretch = sumDown(vectors.conj().mul(change).real());
  return change.sub(vectors.mul(complex(stretch, sumDown(change.imag().mul(pivotsOf(vectors))))));
}

/** The adjoint of that. */
function keepingNormsInReverse(cotangent: Tensor, vectors: Tensor): Tensor {
  const overlap = sumDown(vectors.conj().mul(cotangent));
  return cotangent.sub(vectors.mul(overlap.real())).sub(complex(0, overlap.imag().mul(pivotsOf(vectors))));
}

const VECTORS = { op: "eig's derivative, at the eigenvectors", part: "whole" } as const;

const decomposingGeneral: Factoring<Request> = /* @__PURE__ */ factorization<Request>("eig", {
  outputs: ([shape], { hasVectors }) =>
    [[shape[0]], ...(hasVectors ? [shape] : [])].map((own) => ({ shape: own, kind: "complex" })),
  compute: ([a], [values, vectors], { op }) => decomposeGeneral(op, a, values, vectors),
  tangent([da], application) {
    const [values, vectors] = pairOf(decomposingGeneral, application);
    const inner = solved(vectors, da.matmul(vectors), VECTORS);
    if (!application.params.hasVectors) return [diagonalOf(inner)];
    return [diagonalOf(inner), keepingNorms(vectors.matmul(overGaps(inner, values)), vectors)];
  },
  gradient([dValues, dVectors], application) {
    const [values, vectors] = pairOf(decomposingGeneral, application);
    const own = dVectors && values.size > 0 ? adjoint(vectors).matmul(keepingNormsInReverse(dVectors, vectors)) : null;
    const turning = own
      ? overGapsInReverse(own, conjugateOf(values), own.abs(), Boolean(dValues))
      : zerosFor(vectors, "cpu");
    const inner = dValues ? where(onDiagonal(values), asRow(dValues), turning) : turning;
    const da = solved(adjoint(vectors), inner.matmul(adjoint(vectors)), VECTORS);
    return [isComplex(application.inputs[0].dtype) ? da : da.real()];
  },
});

/**
 * The eigenvalues of any square matrix, in no particular order, and its eigenvectors as columns of length 1. Both are
 * always complex, as in PyTorch.
 */
export const eig = /* @__PURE__ */ strict("eig", (a: TensorLike): [values: Tensor, vectors: Tensor] =>
  onMatrix("eig", a, "square", (x) => decomposingGeneral([x], { op: "eig", hasVectors: true }) as [Tensor, Tensor]),
);

/** The eigenvalues of `eig` alone. */
export const eigvals = /* @__PURE__ */ strict(
  "eigvals",
  (a: TensorLike): Tensor =>
    onMatrix("eigvals", a, "square", (x) => decomposingGeneral([x], { op: "eigvals", hasVectors: false }))[0],
);
