// Square systems of equations, and inverses.

import { strict } from "../../core/calls.js";
import { checkFlag, checkOptions } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { adjoint } from "./algebra.js";
import { lanewiseSolve } from "./kernels/lanewise/elimination.js";
import { Elimination } from "./kernels/lu.js";
import type { Matrix } from "./kernels/matrix.js";
import { solveLower, solveUpper } from "./kernels/triangular.js";
import { alignSides, onMatrix, operandsOf, rounded, shapedLike } from "./operands.js";
import { factorization } from "./stacks.js";

/** Which entries of the matrix count, and what to blame if it is singular. */
interface System {
  readonly op: string;
  readonly part: "whole" | "upper" | "lower";
}

const partOf = (a: Tensor, { part }: System): Tensor => (part === "whole" ? a : part === "upper" ? a.triu() : a.tril());
const TRANSPOSED = { whole: "whole", upper: "lower", lower: "upper" } as const;

const singular = (op: string, { rows }: Matrix): Error =>
  misuse(op)`the ${rows} × ${rows} matrix is singular to working precision. For a least-squares answer, use lstsq or
    pinv.`;

function solveOne(a: Matrix, sides: Matrix, { op, part }: System): Matrix {
  if (part === "whole") {
    const elimination = new Elimination(a);
    if (elimination.isSingular) throw singular(op, a);
    return elimination.solve(sides);
  }
  for (let i = 0; i < a.rows; i++) if (a.roughSize(i, i) === 0) throw singular(op, a);
  const solution = sides.copy();
  (part === "upper" ? solveUpper : solveLower)(a, solution);
  return solution;
}

const solving = /* @__PURE__ */ factorization<System>("solve", {
  outputs: ([, shape]) => [{ shape }],
  compute: (inputs, outputs, system) => outputs[0].assign(solveOne(inputs[0], inputs[1], system)),
  lanewise: ({ part }) => lanewiseSolve(part, true),
  tangent: ([da, db], { inputs: [a], outputs: [x], params }) => [
    solved(a, db.sub(partOf(da, params).matmul(x)), params),
  ],
  gradient([dx], { inputs: [a], outputs: [x], params }) {
    const db = solved(adjoint(a), dx as Tensor, { ...params, part: TRANSPOSED[params.part] });
    return [partOf(db.matmul(adjoint(x)).neg(), params), db];
  },
});

/** The X for which A X = B, for stacks with equal leading axes. */
export const solved = (a: Tensor, b: Tensor, system: System): Tensor => solving([a, b], system)[0];

/** The X for which X A = B. */
export const solvedFromRight = (a: Tensor, b: Tensor, { op, part }: System): Tensor =>
  adjoint(solved(adjoint(a), adjoint(b), { op, part: TRANSPOSED[part] }));

/** Checks a matrix and its right-hand side, and solves by `f`. */
function onSystem(op: string, a: TensorLike, b: TensorLike, f: (a: Tensor, b: Tensor) => Tensor): Tensor {
  const operands = operandsOf(op, [a, b], "square");
  const [matrix, sides] = operands.tensors;
  return rounded(shapedLike(sides, f(...alignSides(op, matrix, sides))), operands);
}

const WHOLE: System = { op: "solve", part: "whole" };

/**
 * The x for which a x = b, by elimination with partial pivoting. It throws if a pivot vanishes, but rounding keeps the
 * pivots of some singular matrices from that. `matrixRank` tells those.
 */
export const solve = /* @__PURE__ */ strict(
  "solve",
  (a: TensorLike, b: TensorLike): Tensor => onSystem("solve", a, b, (matrix, sides) => solved(matrix, sides, WHOLE)),
);

/** `solve` for the upper or the lower triangle of `a`. The other entries are ignored. */
export function solveTriangular(a: TensorLike, b: TensorLike, options: { upper: boolean }): Tensor {
  const op = "solveTriangular";
  const upper = checkFlag(op, "the option upper", checkOptions(op, options, ["upper"]).upper ?? null);
  return onSystem(op, a, b, (matrix, sides) => solved(matrix, sides, { op, part: upper ? "upper" : "lower" }));
}

/**
 * `solve` for the matrix whose `cholesky` factor is given, with the same `upper`. SciPy's pair `[factor, lower]` may
 * stand for the factor.
 * @example linalg.choSolve(linalg.cholesky(kernel), y)
 */
export function choSolve(
  factor: TensorLike | readonly [TensorLike, boolean],
  b: TensorLike,
  options?: { upper?: boolean },
): Tensor {
  const op = "choSolve";
  if (Array.isArray(factor) && typeof factor[1] === "boolean") {
    checkOptions(op, options, []);
    return choSolve(factor[0], b, { upper: !factor[1] });
  }
  const upper = checkFlag(op, "upper", checkOptions(op, options, ["upper"]).upper);
  return onSystem(op, factor as TensorLike, b, (given, sides) => {
    const [lower, turned] = upper ? [adjoint(given), given] : [given, adjoint(given)];
    return solved(turned, solved(lower, sides, { op, part: "lower" }), { op, part: "upper" });
  });
}

/** Its parameter is the op to blame for a singular matrix. With `null`, the inverse of one is infinite. */
const inverting = /* @__PURE__ */ factorization<string | null>("inv", {
  outputs: ([shape]) => [{ shape }],
  compute(inputs, outputs, op) {
    const elimination = new Elimination(inputs[0]);
    if (!elimination.isSingular) outputs[0].assign(elimination.solve());
    else if (op === null) outputs[0].fill(Infinity);
    else throw singular(op, inputs[0]);
  },
  lanewise: () => lanewiseSolve("whole", false),
  tangent: ([da], { outputs: [x] }) => [x.matmul(da).matmul(x).neg()],
  gradient: ([dx], { outputs: [x] }) => [
    adjoint(x)
      .matmul(dx as Tensor)
      .matmul(adjoint(x))
      .neg(),
  ],
});

/** The inverse of a checked stack, on behalf of an op. */
export const inverseOf = (op: string | null, a: Tensor): Tensor => inverting([a], op)[0];

/** The inverse. It throws where `solve` does. */
export const inv = /* @__PURE__ */ strict(
  "inv",
  (a: TensorLike): Tensor => onMatrix("inv", a, "square", (x) => inverting([x], "inv"))[0],
);
