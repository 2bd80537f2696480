// The pseudo-inverse and least squares. Their derivatives are those at a constant rank. They do not pass through the
// singular vectors, which have none where singular values are equal.
import { checkNumber, checkOptions } from "../../core/checks.js";
import { epsilonOf, realOf, widestOf } from "../../core/dtype.js";
import { sameShape } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { cast, fill } from "../../primitives/map.js";

import { adjoint, scaleOf, sizesOf } from "./algebra.js";
import { type Cutoff, pseudoInverseOf, solveLeastSquares } from "./kernels/least-squares.js";
import { productOf } from "./kernels/products.js";
import { alignSides, operandsOf, rounded, shapedLike } from "./operands.js";
import { singularValuesTangent } from "./singular.js";
import { factorization } from "./stacks.js";

/** The options of `pinv` and `lstsq`. */
export interface CutoffOptions {
  /**
   * Singular values up to this times the largest count as 0. By default that is float64's precision times the larger
   * size, and so do those that the rounding of narrower entries could account for.
   */
  rcond?: number | null;
}

function cutoffFor(op: string, a: Tensor, options?: CutoffOptions): Cutoff {
  const { rcond } = checkOptions(op, options, ["rcond"]);
  if (rcond !== undefined && rcond !== null) return { op, rcond: checkNumber(op, "rcond", rcond, 0), rounding: 0 };
  const rounding = realOf(a.dtype) === "float64" ? 0 : epsilonOf(a.dtype);
  return { op, rcond: Number.EPSILON * Math.max(...sizesOf(a)), rounding };
}

/** The derivatives square the condition number, so these too are computed in double precision. */
const inDoubles = (x: Tensor): Tensor => cast(x, widestOf(x.dtype));

const inverting = /* @__PURE__ */ factorization<Cutoff>("pinv", {
  outputs: ([[rows, columns]]) => [{ shape: [columns, rows] }],
  compute([a], [inverse], cutoff) {
    const { left, right } = pseudoInverseOf(a, cutoff);
    inverse.assign(productOf(left, right));
  },
  tangent([da], { inputs: [a], outputs: [p] }) {
    const [rows, columns] = sizesOf(a);
    // Each product below is as small as the smaller size.
    const isWide = rows < columns;
    const [x, dx, q] = [a, da, p].map((y) => (isWide ? adjoint(y) : y));
    const left = q.matmul(adjoint(q)).matmul(adjoint(dx));
    const right = adjoint(q.matmul(dx)).matmul(q);
    const outside = left.sub(left.matmul(x).matmul(q)).add(right.sub(q.matmul(x).matmul(right)));
    const dq = outside.sub(q.matmul(dx).matmul(q));
    return [isWide ? adjoint(dq) : dq];
  },
});

/** The pseudo-inverse of Moore and Penrose. */
export function pinv(a: TensorLike, options?: CutoffOptions): Tensor {
  const operands = operandsOf("pinv", [a], "any");
  const [x] = operands.tensors;
  return rounded(inverting([inDoubles(x)], cutoffFor("pinv", x, options))[0], operands);
}

/** Gives the solution, the rank and the singular values. */
const fitting = /* @__PURE__ */ factorization<Cutoff>("lstsq", {
  outputs: ([[rows, columns], sides]) => [
    { shape: [columns, sides[1]] },
    { shape: [], kind: "real" },
    { shape: [Math.min(rows, columns)], kind: "real" },
  ],
  compute([a, sides], [x, rank, values], cutoff) {
    const inverse = values.columns > 0 ? solveLeastSquares(a, sides, cutoff, x) : null;
    rank.fill(inverse?.rank ?? 0);
    if (inverse) values.assignRow(inverse.values);
    else x.fill(0);
  },
  tangent(tangents, { inputs, outputs: [x], params }) {
    // The solution stays as it is when both sides are scaled, and the products below then stay in range.
    const scale = scaleOf(inputs[0]);
    const [a, b, da, db] = [...inputs, ...tangents].map((y) => y.div(scale));
    const [p] = inverting([a], params);
    const inRange = db.sub(da.matmul(x)).add(adjoint(p).matmul(adjoint(da).matmul(b.sub(a.matmul(x)))));
    const anywhere = adjoint(da).matmul(adjoint(p).matmul(x));
    return [
      p.matmul(inRange.sub(a.matmul(anywhere))).add(anywhere),
      null,
      singularValuesTangent(params.op, a, tangents[0]),
    ];
  },
});

/**
 * The shortest x that makes a x − b smallest. Also returns the squared residual of each column of `b` (empty unless
 * `a` has more rows than columns), the rank of `a`, and its singular values.
 */
export function lstsq(
  a: TensorLike,
  b: TensorLike,
  options?: CutoffOptions,
): [x: Tensor, residuals: Tensor, rank: Tensor, s: Tensor] {
  const operands = operandsOf("lstsq", [a, b], "any");
  const [given, givenSides] = operands.tensors;
  const [matrix, sides] = alignSides("lstsq", inDoubles(given), inDoubles(givenSides));
  const [x, rank, values] = fitting([matrix, sides], cutoffFor("lstsq", given, options));
  const [rows, columns] = sizesOf(matrix);
  const squares = rows > columns ? matrix.matmul(x).sub(sides).abs().square().sum(-2) : null;
  // The rank and the values belong to `a`, and have none of the axes that only `b` has.
  const ofMatrix = (y: Tensor): Tensor =>
    given.size === 0 || y.size === 0 || sameShape(given.shape, matrix.shape)
      ? y
      : y.get(
          ...matrix.shape
            .slice(0, -2)
            .map((_, i) => (i < matrix.ndim - given.ndim ? 0 : `:${given.shape[i - matrix.ndim + given.ndim]}`)),
        );
  return [
    rounded(shapedLike(givenSides, x), operands),
    squares
      ? rounded(squares, operands)
      : fill({ shape: [...x.shape.slice(0, -2), 0], dtype: realOf(operands.dtype) }, 0, "cpu"),
    cast(ofMatrix(rank), "int32"),
    rounded(ofMatrix(values), operands),
  ];
}
