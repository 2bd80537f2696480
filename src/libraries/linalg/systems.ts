// Square systems of equations, and determinants.
import { checkFlag, checkOptions } from "../../core/checks.js";
import { isComplex } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { broadcastPair, range } from "../../core/shape.js";
import { apply } from "../../dispatch/apply.js";
import type { Primitive } from "../../dispatch/primitive.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { eye } from "../../ops/ranges.js";
import { broadcast, swapLast } from "../../primitives/layout.js";
import { throughReal } from "./complex.js";
import { Elimination } from "./kernels/lu.js";
import { Matrix } from "./kernels/matrix.js";
import { decomposeSingular } from "./kernels/svd.js";
import { solveLower, solveUpper } from "./kernels/triangular.js";
import { asMatrices, factorization } from "./stacks.js";

/** Which entries of the matrix count, and what to blame if it is singular. */
interface System {
  readonly op: string;
  readonly part: "whole" | "upper" | "lower";
}

const partOf = (a: Tensor, { part }: System): Tensor => (part === "whole" ? a : part === "upper" ? a.triu() : a.tril());
const TRANSPOSED = { whole: "whole", upper: "lower", lower: "upper" } as const;

const solvePrimitive: Primitive<System> = factorization<System>({
  name: "solve",
  shapes: ([, sides]) => [sides],
  compute([a, sides], { op, part }) {
    const elimination = part === "whole" ? new Elimination(a) : null;
    if (elimination?.isSingular ?? range(a.rows).some((i) => a.get(i, i) === 0)) {
      throw misuse(op)`the ${a.rows} × ${a.rows} matrix is singular to working precision.
        For a least-squares answer, use lstsq or pinv.`;
    }
    if (elimination) return [elimination.solve(sides)];
    (part === "upper" ? solveUpper : solveLower)(a, sides);
    return [sides];
  },
  tangent: ([da, db], { inputs: [a], outputs: [x], params }) => [
    solved(a, db.sub(partOf(da, params).matmul(x)), params),
  ],
  gradient([dx], { inputs: [a], outputs: [x], params }) {
    const db = solved(swapLast(a), dx as Tensor, { ...params, part: TRANSPOSED[params.part] });
    return [partOf(db.matmul(swapLast(x)).neg(), params), db];
  },
});

/** The X for which A X = B, for real stacks with equal leading axes. */
export const solved = (a: Tensor, b: Tensor, system: System): Tensor => apply(solvePrimitive, [a, b], system)[0];

/** Applies a function of two stacks with equal leading axes. As in NumPy, `b` is a vector only if it has one axis. */
export function withSides(op: string, a: Tensor, b: Tensor, f: (a: Tensor, b: Tensor) => Tensor): Tensor {
  const sides = b.ndim === 1 ? b.unsqueeze(1) : b;
  const batch = broadcastPair(a.shape.slice(0, -2), sides.shape.slice(0, -2));
  if (!batch || sides.shape.at(-2) !== a.shape.at(-2)) {
    throw misuse(op)`the right-hand side ${b} does not match the matrix ${a}`;
  }
  const x = f(...([a, sides].map((y) => broadcast(y, [...batch, ...y.shape.slice(-2)])) as [Tensor, Tensor]));
  return b.ndim === 1 ? x.squeeze(-1) : x;
}

function solveSystem(system: System, operands: readonly TensorLike[]): Tensor {
  const [a, b] = asMatrices(system.op, operands, { isSquare: true, takesComplex: true });
  // The real form of a complex triangle is not quite triangular.
  const [matrix, real]: [Tensor, System] = isComplex(a.dtype)
    ? [partOf(a, system), { ...system, part: "whole" }]
    : [a, system];
  return withSides(system.op, matrix, b ?? eye(a.shape[a.ndim - 1], { dtype: a.dtype }), (...both) =>
    throughReal(both, (x, y) => solved(x, y, real)),
  );
}

/** The x for which a x = b, by elimination with partial pivoting. Throws if `a` is singular. */
export const solve = (a: TensorLike, b: TensorLike): Tensor => solveSystem({ op: "solve", part: "whole" }, [a, b]);

/** `solve` for the upper or the lower triangle of `a`. The other entries are ignored. */
export function solveTriangular(a: TensorLike, b: TensorLike, options: { upper: boolean }): Tensor {
  const upper = checkFlag(
    "solveTriangular",
    "the option upper",
    checkOptions("solveTriangular", options, ["upper"]).upper ?? null,
  );
  return solveSystem({ op: "solveTriangular", part: upper ? "upper" : "lower" }, [a, b]);
}

/** The inverse. Throws if there is none. */
export const inv = (a: TensorLike): Tensor => solveSystem({ op: "inv", part: "whole" }, [a]);

const innerProduct = (a: Tensor, b: Tensor): Tensor => a.mul(b).sum([-2, -1]);
const spreadOver = (x: Tensor): Tensor => x.reshape([...x.shape, 1, 1]);

function determinantOf(elimination: Elimination): number {
  const [m, e] = elimination.determinant();
  return m === 0 ? 0 : m * 2 ** (e >> 1) * 2 ** (e - (e >> 1));
}

/** The determinant times the transposed inverse. For a singular matrix, that comes from its singular values. */
function cofactorsOf(a: Matrix): Matrix {
  const elimination = new Elimination(Matrix.from(a));
  const scaled = Matrix.identity(a.rows);
  if (!elimination.isSingular) {
    const determinant = determinantOf(elimination);
    for (const i of range(a.rows)) scaled.set(i, i, determinant);
    return elimination.solve(scaled).T;
  }
  const [uT, values, vT] = decomposeSingular("det", a);
  const sign = Math.sign(determinantOf(new Elimination(Matrix.product(uT.T, vT))));
  for (const i of range(a.rows)) {
    scaled.set(
      i,
      i,
      values.reduce((product, value, j) => (j === i ? product : product * value), sign),
    );
  }
  return Matrix.product(Matrix.product(uT.T, scaled), vT);
}

const cofactorPrimitive = factorization({
  name: "cofactors",
  shapes: (shapes) => shapes,
  compute: ([a]) => [cofactorsOf(a)],
  tangent([da], { inputs: [a], outputs: [c] }) {
    const moved = solved(a, da, { op: "det's second derivative", part: "whole" });
    return [c.mul(spreadOver(moved.trace({ axis1: -2, axis2: -1 }))).sub(c.matmul(swapLast(moved)))];
  },
});

const detPrimitive = factorization({
  name: "det",
  shapes: () => [[]],
  compute: ([a]) => [[determinantOf(new Elimination(a))]],
  tangent: ([da], { inputs }) => [innerProduct(apply(cofactorPrimitive, inputs, null)[0], da)],
});

const slogdetPrimitive = factorization({
  name: "slogdet",
  shapes: () => [[], []],
  compute([a]) {
    const [m, e] = new Elimination(a).determinant();
    return [[Math.sign(m)], [Math.log(Math.abs(m)) + e * Math.LN2]];
  },
  tangent: ([da], { inputs: [a] }) => [
    null,
    innerProduct(swapLast(solveSystem({ op: "slogdet's derivative", part: "whole" }, [a])), da),
  ],
});

/** The determinant. Its gradient is right for a singular matrix too. */
export const det = (a: TensorLike): Tensor => apply(detPrimitive, asMatrices("det", [a], { isSquare: true }), null)[0];

/** The sign of the determinant, and the logarithm of its size, which does not overflow. */
export function slogdet(a: TensorLike): [sign: Tensor, logarithm: Tensor] {
  return [...apply(slogdetPrimitive, asMatrices("slogdet", [a], { isSquare: true }), null)] as [Tensor, Tensor];
}
