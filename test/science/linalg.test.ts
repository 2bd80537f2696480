import * as pb from "pullback";
import * as linalg from "pullback/linalg";
import { describe, expect, test } from "vitest";
import { assertClose, ENGINES } from "../support/tensors.js";

const normal = (...shape: number[]) => pb.randn(shape, { dtype: "float64" });
const adjoint = (a: pb.Tensor) => a.T.conj();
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

const expectOrthonormal = (q: pb.Tensor) =>
  expect(largest(adjoint(q).matmul(q).sub(pb.eye(q.shape[1])))).toBeLessThan(NEAR);

const KINDS = ENGINES.flatMap((engine) => ["float64", "complex128"].map((dtype) => [engine, dtype] as const));

describe.each(KINDS)("on %s in %s", (engine, dtype) => {
  const n = engine === ENGINES[0] ? 90 : 67;
  /** Turns each row and column by a phase of its own, which keeps the singular values. */
  const turned = (a: pb.Tensor) =>
    dtype === "float64" ? a : a.mul(pb.complex(0, normal(a.shape[0], 1).add(normal(a.shape[1]))).exp());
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
    ].map(turned);
  };
  const expectEqual = (rebuilt: pb.Tensor, a: pb.Tensor) =>
    expect(largest(rebuilt.sub(a))).toBeLessThanOrEqual(10 * NEAR * largest(a));

  test.each([
    [n, n],
    [n + 9, n - 9],
    [n - 30, n],
  ])("lu, qr and svd of hard %i × %i matrices are backward stable", (rows, columns) => {
    for (const a of hard(rows, columns)) {
      const [[p, l, upper], [q, r], [u, s, vh]] = [linalg.lu(a), linalg.qr(a), linalg.svd(a)];
      for (const basis of [q, u, vh.T]) expectOrthonormal(basis);
      expectEqual(p.matmul(l).matmul(upper), a);
      expectEqual(q.matmul(r), a);
      expectEqual(u.mul(s).matmul(vh), a);
      expectEqual(linalg.svdvals(a), s);
      expect([largest(r.tril(-1)), s.toArray()]).toEqual([0, s.abs().sort(0, { descending: true }).toArray()]);
    }
  });

  test("eigh of hard matrices is backward stable", () => {
    for (const a of hard(n, n).map((x) => x.add(adjoint(x)))) {
      const [values, vectors] = linalg.eigh(a);
      expectOrthonormal(vectors);
      expectEqual(vectors.mul(values).matmul(adjoint(vectors)), a);
    }
  });

  test("eig of hard matrices leaves small residuals", () => {
    const cycle = pb.eye(n, { dtype: "float64" }).roll(1, 0);
    for (const a of [...hard(n, n), turned(cycle), turned(cycle.get(":4", ":4").with(1, 0, 3))]) {
      const [values, vectors] = linalg.eig(a);
      expect(largest(a.matmul(vectors).sub(vectors.mul(values)))).toBeLessThanOrEqual(10 * NEAR * largest(a));
      expect(largest(vectors.norm(0).sub(1))).toBeLessThan(NEAR);
      expect(largest(values.sum().sub(a.trace()))).toBeLessThanOrEqual(10 * NEAR * largest(a));
    }
  });

  test("solve, cholesky and lstsq leave small residuals on ill-conditioned and rank-deficient matrices", () => {
    const [a, deficient] = hard(n, n);
    const [b, root] = [normal(n, 40), turned(conditioned(n, n, 1e-6))];
    for (const sides of [b, b.get(":", 0)]) {
      const x = linalg.solve(a, sides);
      expect(largest(a.matmul(x).sub(sides))).toBeLessThan(NEAR * largest(x));
    }
    const l = linalg.cholesky(root.matmul(adjoint(root)));
    expectEqual(l.matmul(adjoint(l)), root.matmul(adjoint(root)));
    for (const system of [deficient, deficient.tile([2, 1])]) {
      const [solution, , rank] = linalg.lstsq(system, system.matmul(b));
      expect(rank.item()).toBe(n - 20);
      expectEqual(system.matmul(solution), system.matmul(b));
    }
  });

  test("expm agrees with the eigenvalues, and full bases are orthonormal", () => {
    const a = hard(n, n)[1].mul(30);
    const [values, vectors] = linalg.eigh(a.add(adjoint(a)));
    expectEqual(linalg.expm(a.add(adjoint(a))), vectors.mul(values.exp()).matmul(adjoint(vectors)));
    const [[u], [, , vh]] = [a.get(":", ":9"), a.get(":9")].map((x) => linalg.svd(x, { fullMatrices: true }));
    for (const basis of [u, vh]) expect(basis.shape).toEqual([n, n]), expectOrthonormal(basis);
  });
});

test("small matrices of signs have their eigenvalues, exactly real or in conjugate pairs", () => {
  pb.manualSeed(2);
  for (const n of [1, 2, 3, 4, 6]) {
    const a = pb.randint(-1, 2, [500, n, n]).astype("float64");
    const [values, vectors] = linalg.eig(a);
    expect(largest(a.matmul(vectors).sub(vectors.mul(values.unsqueeze(1))))).toBeLessThan(NEAR);
    expect(values.imag().sort().toArray()).toEqual(pb.sub(0, values.imag()).sort().toArray());
  }
});

test("eigvals is accurate for a triangle and for badly scaled rows", () => {
  expect(
    linalg
      .eigvals(pb.ones([9, 9]).tril())
      .real()
      .toArray(),
  ).toEqual(Array(9).fill(1));
  const scales = pb.array([1e-60, 1, 1e60]);
  const a = pb
    .array([
      [2, 1, 0],
      [1, 2, 1],
      [0, 1, 2],
    ])
    .mul(scales)
    .div(scales.unsqueeze(1));
  assertClose(linalg.eigvals(a).real().sort(), pb.array([2 - Math.SQRT2, 2, 2 + Math.SQRT2]), NEAR);
});

describe("at the ends of the range", () => {
  const base = pb.array([
    [4, 1],
    [2, 3],
  ]);
  const symmetric = (a: pb.Tensor) => a.div(2).add(a.T.div(2));
  /** Each function, and the power of the scale that it carries. */
  const FUNCTIONS: Record<string, [(a: pb.Tensor) => pb.Tensor, number]> = {
    inv: [linalg.inv, -1],
    pinv: [linalg.pinv, -1],
    cholesky: [(a) => linalg.cholesky(symmetric(a)), 0.5],
    lu: [(a) => linalg.lu(a)[1], 0],
    qr: [(a) => linalg.qr(a)[0], 0],
    svd: [(a) => linalg.svd(a)[0].square(), 0],
    svdvals: [linalg.svdvals, 1],
    eigh: [(a) => linalg.eigh(symmetric(a))[1].square(), 0],
    eig: [(a) => linalg.eig(a)[1].abs(), 0],
    lstsq: [(a) => linalg.lstsq(a.tile([2, 1]), a.flatten())[0], 0],
    matrixNorm: [linalg.matrixNorm, 1],
    cond: [(a) => linalg.cond(a, { p: "fro" }), 0],
  };
  test.each(Object.entries(FUNCTIONS))("%s and its gradient scale with the matrix", (_, [f, power]) => {
    const slope = pb.grad((a: pb.Tensor) => f(a).flatten().get(-1).add(f(a).sum()));
    for (const [dtype, exponent] of [
      ["float32", 100],
      ["float64", 900],
    ] as const) {
      for (const scale of [2 ** exponent, 2 ** -exponent]) {
        const a = base.mul(scale).astype(dtype);
        assertClose(
          f(a)
            .astype("float64")
            .div(scale ** power),
          f(base),
          1e-5,
        );
        if (power >= 0)
          assertClose(
            slope(a)
              .astype("float64")
              .mul(scale ** (1 - power)),
            slope(base),
            1e-5,
          );
      }
    }
  });

  test("a determinant that vanishes or overflows on the way is right, and so is its gradient", () => {
    expect(linalg.det(pb.array([1e200, 1e200, 1e-200, 1e-200]).diag()).item()).toBeCloseTo(1, 12);
    assertClose(
      pb.grad(linalg.det)(base.mul(1e-200)).mul(1e200),
      pb.array([
        [3, -2],
        [-1, 4],
      ]),
      NEAR,
    );
  });

  test("integers are not rounded to float32 first", () => {
    const a = pb.array(
      [
        [2 ** 24 + 1, 2 ** 24],
        [1, 1],
      ],
      { dtype: "int32" },
    );
    expect([linalg.det(a).dtype, linalg.det(a).item(), linalg.matrixRank(a).item()]).toEqual([
      "float32",
      expect.closeTo(1, 6),
      2,
    ]);
  });

  test("float32 least squares keeps a column of years, and drops a rounded sum of columns", () => {
    const t = pb.linspace(2000, 2001, 3000);
    const [line, , rank] = linalg.lstsq(pb.stack([t, pb.onesLike(t)], 1), t.mul(2).sub(3000));
    assertClose(line, pb.array([2, -3000]), 1e-6);
    const dependent = pb.stack([t.sin(), t.log(), t.sin().add(t.log())], 1);
    expect([rank.item(), linalg.lstsq(dependent, t)[2].item()]).toEqual([2, 2]);
  });
});

describe("where values tie", () => {
  const weights = pb.array([
    [1, 2, 0],
    [3, 4, -1],
    [2, 0, 5],
  ]);
  const rotation = linalg.qr(weights)[0];
  const symmetric = (a: pb.Tensor) => a.add(a.T).div(2);
  const projector = (vectors: pb.Tensor) => vectors.matmul(vectors.T).mul(weights).sum();
  const polar = (a: pb.Tensor) => (([u, , vh]) => u.matmul(vh).mul(weights).sum())(linalg.svd(a));
  const doubled = pb.array([1, 1, 3]).diag();
  test.each<[string, (a: pb.Tensor) => pb.Tensor, pb.Tensor]>([
    [
      "the other eigenvector",
      (a) => (([w, v]) => projector(v.get(":", "2:")).mul(w.get(2)))(linalg.eigh(symmetric(a))),
      doubled,
    ],
    [
      "the span of the tied ones",
      (a) => projector(linalg.eigh(symmetric(a))[1].get(":", ":2")),
      rotation.matmul(doubled).matmul(rotation.T),
    ],
    [
      "the other eigenvector of eig",
      (a) => (([w, v]) => v.get(":", w.real().argmax()).real().mul([1, 2, 3]).sum())(linalg.eig(a)),
      doubled,
    ],
    ["the polar factor of the identity", polar, pb.eye(3, { dtype: "float64" })],
    ["the polar factor of a rotation", polar, rotation],
    [
      "the top singular vector",
      (a) => projector(linalg.svd(a)[0].get(":", ":1")),
      pb.array([
        [3, 0],
        [4, 0],
        [0, 0],
      ]),
    ],
  ])("the gradient of %s is right", (_, f, a) => pb.gradcheck(f, [a]));

  test("a gradient that the rule cannot know is NaN, not a wrong number", () => {
    const root = (a: pb.Tensor) => (([w, v]) => v.mul(w.sqrt()).matmul(v.T).mul(weights).sum())(linalg.eigh(a));
    expect(pb.grad(root)(doubled).isnan().any().item()).toBe(1);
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
  for (const a of [empty, pb.zeros([0, 2, 2]), empty.astype("complex64")]) {
    for (const f of [linalg.eig, linalg.eigh, linalg.svd, linalg.lu, linalg.qr]) expect(f(a)[1].size).toBe(0);
    for (const f of [linalg.expm, linalg.pinv, linalg.cholesky]) expect(f(a).shape).toEqual(a.shape);
  }
  expect(linalg.svd(pb.zeros([2, 0]), { fullMatrices: true })[0].toArray()).toEqual([
    [1, 0],
    [0, 1],
  ]);
  expect(linalg.lstsq(pb.zeros([0, 2]), pb.zeros([0]))[0].toArray()).toEqual([0, 0]);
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

describe.each(ENGINES)("a stack of small matrices on %s", (engine) => {
  const FUNCTIONS: ((a: pb.Tensor) => pb.Tensor | pb.Tensor[])[] = [
    linalg.inv,
    linalg.det,
    linalg.slogdet,
    linalg.qr,
    (a) => linalg.qr(a.get("...", "1:"), { mode: "r" }),
    (a) => linalg.solve(a, pb.ones([a.shape.at(-1)!, 2])),
    (a) => [true, false].map((upper) => linalg.solveTriangular(a, a.get("...", ":1"), { upper })),
    (a) =>
      [true, false].map((upper) =>
        linalg.cholesky(
          a
            .abs()
            .div(a.abs().sum(-1, { keepdims: true }))
            .add(pb.eye(a.shape.at(-1)!).mul(9)),
          { upper },
        ),
      ),
  ];

  test.each([1, 3, 7])("of size %i gives what each gives alone, also where some are extreme", (n) => {
    pb.configure({ engine });
    pb.manualSeed(n);
    const scales = pb.ones([75, 1, 1], { dtype: "float64" }).with(1e-170, 3).with(1e170, 70);
    const stack = normal(75, n, n).mul(scales).with(pb.eye(n), 9).reshape(5, 15, n, n).swapaxes(0, 1);
    for (const f of FUNCTIONS) {
      const alone = [...stack.reshape(75, n, n)].map((a) => [f(a)].flat());
      for (const [i, result] of [f(stack)].flat().entries()) {
        assertClose(result, pb.stack(alone.map((results) => results[i])).reshape(result.shape), 1e-9, `${f}`, 1e-300);
      }
    }
  });

  test("throws if one of them is singular or indefinite", () => {
    pb.configure({ engine });
    const stack = pb.eye(3).tile([99, 1, 1]).with(0, 97, 1, 1);
    for (const f of [linalg.inv, linalg.cholesky, (a: pb.Tensor) => linalg.solveTriangular(a, a, { upper: true })]) {
      for (const g of [f, pb.compile(f)]) expect(() => g(stack)).toThrow(/singular|definite/);
    }
  });
});
