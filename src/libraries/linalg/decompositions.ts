// The triangular factorizations: Cholesky, LU and QR. Each has a tangent rule, of which its gradient is the transpose.

import { strict } from "../../core/calls.js";
import { checkChoice, checkFlag, checkOptions } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { concatenate } from "../../ops/joining.js";
import { narrow } from "../../primitives/slices.js";
import { adjoint, hermitianPart, sizesOf, upperHalf } from "./algebra.js";
import { factorCholesky } from "./kernels/cholesky.js";
import { factorQr, triangleIn } from "./kernels/householder.js";
import { lanewiseCholesky, lanewiseQr } from "./kernels/lanewise/factors.js";
import { Elimination } from "./kernels/lu.js";
import { onMatrix } from "./operands.js";
import { type Factoring, factorization } from "./stacks.js";
import { solved, solvedFromRight } from "./systems.js";

const rowsOf = (a: Tensor, start: number, end: number): Tensor => narrow(a, a.ndim - 2, start, end - start);
const columnsOf = (a: Tensor, start: number, end: number): Tensor => narrow(a, a.ndim - 1, start, end - start);

/** Its parameter says whether it is the upper triangle that is read and written. */
const factoringCholesky = /* @__PURE__ */ factorization<boolean>("cholesky", {
  outputs: ([shape]) => [{ shape }],
  compute(inputs, outputs, isUpper) {
    const a = (isUpper ? inputs[0] : inputs[0].T).copy();
    const done = factorCholesky(a);
    if (done < a.rows) throw misuse("cholesky")`the matrix is not positive definite, which shows at its row ${done}`;
    a.clearBelowDiagonal();
    outputs[0].assign(isUpper ? a : a.T);
  },
  lanewise: lanewiseCholesky,
  tangent([da], { outputs: [factor], params: isUpper }) {
    const u = isUpper ? factor : adjoint(factor);
    const divided = (x: Tensor): Tensor => solved(adjoint(u), x, { op: "cholesky", part: "lower" });
    const du = upperHalf(divided(adjoint(divided(hermitianPart(da)))))
      .div(2)
      .matmul(u);
    return [isUpper ? du : adjoint(du)];
  },
});

/**
 * The lower triangular L for which L Lᴴ = a, or with `upper` its conjugate transpose. Only that triangle of `a` is
 * read.
 */
export function cholesky(a: TensorLike, options?: { upper?: boolean }): Tensor {
  const upper = checkFlag("cholesky", "upper", checkOptions("cholesky", options, ["upper"]).upper);
  return onMatrix("cholesky", a, "square", (x) => factoringCholesky([x], upper))[0];
}

const factoringLu = /* @__PURE__ */ factorization("lu", {
  outputs([[rows, columns]]) {
    const count = Math.min(rows, columns);
    return [{ shape: [rows, rows], kind: "real" }, { shape: [rows, count] }, { shape: [count, columns] }];
  },
  compute([a], [p, l, u]) {
    const { factors, order } = new Elimination(a);
    p.fill(0);
    for (let i = 0; i < order.length; i++) p.set(order[i], i, 1);
    l.assign(factors.block(0, 0, l.rows, l.columns));
    for (let i = 0; i < l.columns; i++) {
      l.row(i, i).fill(0);
      l.set(i, i, 1);
    }
    u.assign(factors.block(0, 0, u.rows)).clearBelowDiagonal();
  },
  tangent([da], { outputs: [p, l, u] }) {
    const [rows, columns] = sizesOf(da);
    const count = Math.min(rows, columns);
    const [lower, upper] = [rowsOf(l, 0, count), columnsOf(u, 0, count)];
    const underLower = (x: Tensor): Tensor => solved(lower, x, { op: "lu's derivative", part: "lower" });
    const overUpper = (x: Tensor): Tensor => solvedFromRight(upper, x, { op: "lu's derivative", part: "upper" });
    const moved = adjoint(p).matmul(da);
    const inner = overUpper(underLower(columnsOf(rowsOf(moved, 0, count), 0, count)));
    const [dl, du] = [lower.matmul(inner.tril(-1)), inner.triu().matmul(upper)];
    const below = (): Tensor => overUpper(rowsOf(moved, count, rows).sub(rowsOf(l, count, rows).matmul(du)));
    const beside = (): Tensor =>
      underLower(columnsOf(moved, count, columns).sub(dl.matmul(columnsOf(u, count, columns))));
    return [
      null,
      rows > count ? concatenate([dl, below()], -2) : dl,
      columns > count ? concatenate([du, beside()], -1) : du,
    ];
  },
});

/** a = p l u, where p permutes rows, l is lower triangular with ones on its diagonal, and u is upper triangular. */
export const lu = /* @__PURE__ */ strict("lu", (a: TensorLike): [p: Tensor, l: Tensor, u: Tensor] =>
  onMatrix("lu", a, "any", (x) => factoringLu([x], null) as [Tensor, Tensor, Tensor]),
);

/** For a matrix with no more columns than rows. Gives R, and then Q if its parameter asks for that. */
const factoringQr: Factoring<boolean> = /* @__PURE__ */ factorization<boolean>("qr", {
  outputs: ([shape], hasQ) => [{ shape: [shape[1], shape[1]] }, ...(hasQ ? [{ shape }] : [])],
  compute([a], [r, q]) {
    const columns = a.H.copy();
    const reflections = factorQr(columns);
    r.assign(triangleIn(columns, a.columns));
    q?.assign(reflections.basis(a.columns).H);
  },
  lanewise: lanewiseQr,
  tangent([da], { inputs, outputs, params: hasQ }) {
    const [r, q] = hasQ ? outputs : factoringQr(inputs, true);
    const moved = solvedFromRight(r, da, { op: "qr's derivative", part: "upper" });
    const growth = upperHalf(adjoint(q).matmul(moved));
    return [growth.matmul(r), ...(hasQ ? [moved.sub(q.matmul(growth))] : [])];
  },
});

/** The columns that complete orthonormal ones. They are not unique, and their tangent turns them as little as it can. */
const complementing = /* @__PURE__ */ factorization("orthogonal complement", {
  outputs: ([[rows, columns]]) => [{ shape: [rows, rows - columns] }],
  compute: ([q], [rest]) => rest.assign(factorQr(q.H.copy()).basis(q.rows).block(q.columns, 0).H),
  tangent: ([dq], { inputs: [q], outputs: [rest] }) => [q.matmul(adjoint(dq).matmul(rest)).neg()],
});

/** Orthonormal columns, with more added until they are a square. */
export function completed(q: Tensor): Tensor {
  const [rows, columns] = sizesOf(q);
  return rows === columns ? q : concatenate([q, complementing([q], null)[0]], -1);
}

function reducedQr(a: Tensor): [q: Tensor, r: Tensor] {
  const [rows, columns] = sizesOf(a);
  const [r, q] = factoringQr([rows < columns ? columnsOf(a, 0, rows) : a], true);
  return [q, rows < columns ? concatenate([r, adjoint(q).matmul(columnsOf(a, rows, columns))], -1) : r];
}

/**
 * a = q r, where q has orthonormal columns and r is upper triangular. It is reduced, unless the mode "complete" asks for
 * a square q. The mode "r" gives r alone.
 */
export function qr(a: TensorLike, options: { mode: "r" }): Tensor;
export function qr(a: TensorLike, options?: { mode?: "reduced" | "complete" }): [q: Tensor, r: Tensor];
export function qr(a: TensorLike, options?: { mode?: string }): Tensor | Tensor[] {
  // In `list.map(linalg.qr)` the second argument is an index.
  const given = checkOptions("qr", typeof options === "number" ? undefined : options, ["mode"]);
  const mode = checkChoice("qr", "mode", given.mode ?? "reduced", ["reduced", "complete", "r"]);
  const factors = onMatrix("qr", a, "any", (x): readonly Tensor[] => {
    const [rows, columns] = sizesOf(x);
    if (mode === "r") return rows < columns ? [reducedQr(x)[1]] : factoringQr([x], false);
    const [q, r] = reducedQr(x);
    if (mode === "reduced" || rows <= columns) return [q, r];
    return [
      completed(q),
      r.pad([...x.shape.slice(2).map((): [number, number] => [0, 0]), [0, rows - columns], [0, 0]]),
    ];
  });
  return mode === "r" ? factors[0] : factors;
}
