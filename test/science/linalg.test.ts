import * as pb from "pullback";
import * as linalg from "pullback/linalg";
import { describe, expect, test } from "vitest";
import { ENGINES } from "../support/tensors.js";

const normal = (...shape: number[]) => pb.randn(shape, { dtype: "float64" });
const largest = (x: pb.Tensor) => x.abs().max().item();
/** A few hundred roundings. */
const NEAR = 1e-13;

/** A matrix with singular values from 1 down to `least`, and `zeros` of them 0. */
function conditioned(rows: number, columns: number, least: number, zeros = 0): pb.Tensor {
  const count = Math.min(rows, columns);
  const values = pb.pow(least, pb.linspace(0, 1, count, { dtype: "float64" })).with(0, `${count - zeros}:`);
  return linalg
    .qr(normal(rows, count))[0]
    .mul(values)
    .matmul(linalg.qr(normal(columns, count))[0].T);
}

const expectOrthonormal = (q: pb.Tensor) => expect(largest(q.T.matmul(q).sub(pb.eye(q.shape[1])))).toBeLessThan(NEAR);

describe.each(ENGINES)("on %s", (engine) => {
  const n = engine === "js" ? 70 : 150;
  const hard = (rows: number, columns: number) => {
    pb.configure({ engine });
    pb.manualSeed(1);
    const ones = pb.ones([rows, columns], { dtype: "float64" });
    const shifted = ones.triu(1).tril(1);
    return [
      conditioned(rows, columns, 1e-14),
      conditioned(rows, columns, 1e-3, 20),
      ones,
      shifted,
      ones.mul(0),
      normal(rows, columns).mul(1e200),
      normal(rows, columns).mul(1e-200),
    ];
  };
  const expectEqual = (rebuilt: pb.Tensor, a: pb.Tensor) =>
    expect(largest(rebuilt.sub(a))).toBeLessThanOrEqual(10 * NEAR * largest(a));

  test.each([
    [n, n],
    [n + 9, n - 9],
    [n - 30, n],
  ])("qr and svd of hard %i × %i matrices are backward stable", (rows, columns) => {
    for (const a of hard(rows, columns)) {
      const [[q, r], [u, s, vh]] = [linalg.qr(a), linalg.svd(a)];
      for (const basis of [q, u, vh.T]) expectOrthonormal(basis);
      expectEqual(q.matmul(r), a);
      expectEqual(u.mul(s).matmul(vh), a);
      expect([largest(r.tril(-1)), s.toArray()]).toEqual([0, s.abs().sort(0, { descending: true }).toArray()]);
    }
  });

  test("eigh of hard matrices is backward stable", () => {
    for (const a of hard(n, n).map((x) => x.add(x.T))) {
      const [values, vectors] = linalg.eigh(a);
      expectOrthonormal(vectors);
      expectEqual(vectors.mul(values).matmul(vectors.T), a);
    }
  });

  test("solve, cholesky and lstsq leave small residuals on ill-conditioned and rank-deficient matrices", () => {
    const [a, deficient] = hard(n, n);
    const [b, root] = [normal(n, 40), conditioned(n, n, 1e-6)];
    const x = linalg.solve(a, b);
    expect(largest(a.matmul(x).sub(b))).toBeLessThan(NEAR * largest(x));
    const l = linalg.cholesky(root.matmul(root.T));
    expectEqual(l.matmul(l.T), root.matmul(root.T));
    const [solution, , rank] = linalg.lstsq(deficient, deficient.matmul(b));
    expect(rank.item()).toBe(n - 20);
    expectEqual(deficient.matmul(solution), deficient.matmul(b));
  });
});

test("the gradient of a singular determinant is its cofactors, and a huge one has a logarithm", () => {
  expect(
    pb.allclose(
      pb.grad(linalg.det)(
        pb.array([
          [1, 2],
          [2, 4],
        ]),
      ),
      [
        [4, -2],
        [-2, 1],
      ],
    ),
  ).toBe(true);
  expect(linalg.slogdet(pb.eye(400).mul(-10))[1].item()).toBeCloseTo(400 * Math.LN10, 3);
});

test("empty matrices have the usual answers", () => {
  const empty = pb.zeros([0, 0]);
  expect([linalg.det(empty).item(), linalg.inv(empty).shape, linalg.svd(pb.zeros([3, 0]))[0].shape]).toEqual([
    1,
    [0, 0],
    [3, 0],
  ]);
});

test("complex matrices have a Cholesky factor and least squares", () => {
  const [z, x] = [pb.randn([5, 3], { dtype: "complex128" }), pb.randn([3], { dtype: "complex128" })];
  const l = linalg.cholesky(z.T.conj().matmul(z));
  expect([
    pb.allclose(l.matmul(l.T.conj()), z.T.conj().matmul(z)),
    pb.allclose(linalg.lstsq(z, z.matmul(x))[0], x),
  ]).toEqual([true, true]);
});
