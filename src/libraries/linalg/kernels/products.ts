// Products of whole matrices, both real or both complex. A complex product is four real ones.
import type { Expr } from "../../../formulas/expr.js";
import { defineFormula, perDtype } from "../../../formulas/formula.js";
import { NO_SCALARS } from "../../../formulas/mapping.js";
import { matmulKernel } from "../../../kernels/matmul/matmul.js";
import { Matrix } from "./matrix.js";

const addition = /* @__PURE__ */ perDtype((dtype) =>
  defineFormula("add", [dtype, dtype], (term: Expr, old: Expr) => [old.add(term)]),
);
const subtraction = /* @__PURE__ */ perDtype((dtype) =>
  defineFormula("sub", [dtype, dtype], (term: Expr, old: Expr) => [old.sub(term)]),
);

/** Choosing a product's kernel takes longer than this many multiplications. */
const MOST_PLAIN_TERMS = 2048;

const isSmall = (a: Matrix, b: Matrix): boolean => a.rows * a.columns * b.columns <= MOST_PLAIN_TERMS;

/** Adds `sign` times a product of real matrices. */
function accumulate(target: Matrix, a: Matrix, b: Matrix, sign: number): void {
  if (!isSmall(a, b)) {
    const formula = (sign > 0 ? addition : subtraction)(target.dtype);
    matmulKernel(a, b, [target], { formula, scalars: NO_SCALARS, inputs: [target] });
    return;
  }
  const { data: x, columnStep, columns: depth } = a;
  const { data: y, rowStep } = b;
  const { data, rows, columns } = target;
  // Two rows and two columns at a time halve the loads. An odd last one is computed twice, and stored once.
  for (let i = 0; i < rows; i += 2) {
    const below = i + 1 < rows ? a.rowStep : 0;
    for (let j = 0; j < columns; j += 2) {
      const beside = j + 1 < columns ? b.columnStep : 0;
      let topLeft = 0;
      let topRight = 0;
      let bottomLeft = 0;
      let bottomRight = 0;
      for (
        let p = 0, left = a.place(i, 0), right = b.place(0, j);
        p < depth;
        p++, left += columnStep, right += rowStep
      ) {
        topLeft += x[left] * y[right];
        topRight += x[left] * y[right + beside];
        bottomLeft += x[left + below] * y[right];
        bottomRight += x[left + below] * y[right + beside];
      }
      data[target.place(i, j)] += sign * topLeft;
      if (j + 1 < columns) data[target.place(i, j + 1)] += sign * topRight;
      if (i + 1 < rows) data[target.place(i + 1, j)] += sign * bottomLeft;
      if (i + 1 < rows && j + 1 < columns) data[target.place(i + 1, j + 1)] += sign * bottomRight;
    }
  }
}

/** Adds `sign` times a × b to a matrix that overlaps neither. */
export function addProduct(target: Matrix, a: Matrix, b: Matrix, sign: 1 | -1): void {
  if (!target.isComplex) {
    accumulate(target, a, b, sign);
    return;
  }
  const [[re, im], [aRe, aIm], [bRe, bIm]] = [target.parts, a.parts, b.parts];
  accumulate(re, aRe, bRe, sign);
  accumulate(re, aIm, bIm, -sign * a.sign * b.sign);
  accumulate(im, aRe, bIm, sign * b.sign);
  accumulate(im, aIm, bRe, sign * a.sign);
}

/** a × b. */
export function productOf(a: Matrix, b: Matrix): Matrix {
  const accumulates = a.isComplex || isSmall(a, b);
  const result = (accumulates ? Matrix.zeros : Matrix.empty)(a.rows, b.columns, a.isComplex);
  if (accumulates) addProduct(result, a, b, 1);
  else matmulKernel(a, b, [result]);
  return result;
}
