// Pseudo-inverses and least squares, through the singular value decomposition.
import { factorQr, triangleIn } from "./householder.js";
import { Matrix } from "./matrix.js";
import { productOf } from "./products.js";
import { divideRows } from "./rows.js";
import { scalar } from "./scalars.js";
import { normOf } from "./scaling.js";
import { decomposeSingular } from "./svd.js";

/** Which singular values count as 0. */
export interface Cutoff {
  readonly op: string;
  /** Those up to this times the largest. */
  readonly rcond: number;
  /** And those that this relative error in each entry could account for. */
  readonly rounding: number;
}

/** The pseudo-inverse as left × right. */
export interface Inverse {
  readonly left: Matrix;
  readonly right: Matrix;
  readonly values: number[];
  readonly rank: number;
}

/**
 * Errors in proportion to the entries move a singular value only as far as its own vector weighs their columns. So a
 * column of ones beside a column of years keeps its rank in float32, while a rounded sum of two columns gains none.
 */
function weighedLength(lengths: readonly number[], vector: Matrix): number {
  return lengths.reduce((sum, length, j) => sum + length * vector.roughSize(0, j), 0);
}

/** For a matrix that is not empty. */
export function pseudoInverseOf(a: Matrix, { op, rcond, rounding }: Cutoff): Inverse {
  const [uH, values, vH] = decomposeSingular(op, a);
  const [lines, vectors] = a.rows < a.columns ? [a, uH] : [a.T, vH];
  const lengths = rounding > 0 ? values.map((_, j) => normOf(lines.row(j).copy())) : [];
  const counts = values.map(
    (value, i) => value > Math.max(rcond * values[0], rounding * weighedLength(lengths, vectors.row(i))),
  );
  for (let i = 0; i < values.length; i++) divideRows(vH.row(i), scalar(counts[i] ? values[i] : Infinity));
  return { left: vH.H, right: uH, values, rank: counts.filter(Boolean).length };
}

/** A tall system as a square one with the same solutions, singular values and lengths of columns: R and Qᴴ B. */
function condensed(a: Matrix, sides: Matrix): [Matrix, Matrix] {
  const { rows, columns } = a;
  const both = Matrix.empty(columns + sides.columns, rows, a.isComplex);
  both.block(0, 0, columns).assign(a.H);
  both.block(columns, 0).assign(sides.H);
  factorQr(both, columns);
  return [triangleIn(both.block(0, 0, columns), columns), both.block(columns, 0, sides.columns, columns).H];
}

/** Writes the shortest X that makes A X − B smallest. */
export function solveLeastSquares(a: Matrix, sides: Matrix, cutoff: Cutoff, solution: Matrix): Inverse {
  const [square, images] = a.rows > a.columns ? condensed(a, sides) : [a, sides];
  const inverse = pseudoInverseOf(square, cutoff);
  // Applying the factors in turn keeps the residual small.
  solution.assign(productOf(inverse.left, productOf(inverse.right, images)));
  return inverse;
}
