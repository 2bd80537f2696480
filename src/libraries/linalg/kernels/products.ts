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
  for (let i = 0; i < target.rows; i++) {
    for (let j = 0; j < target.columns; j++) {
      let sum = 0;
      for (
        let p = 0, left = a.place(i, 0), right = b.place(0, j);
        p < depth;
        p++, left += columnStep, right += rowStep
      ) {
        sum += x[left] * y[right];
      }
      target.data[target.place(i, j)] += sign * sum;
    }
  }
}

/** Adds `sign` times a × b to a matrix that overlaps neither. */
export function addProduct(target: Matrix, a: Matrix, b: Matrix, sign: 1 | -1): void {
  if (!target.isComplex) {
    accumulate(target, a, b, sign);
    return;
  }
  if (isSmall(a, b)) {
    for (let i = 0; i < target.rows; i++) {
      for (let j = 0; j < target.columns; j++) {
        let re = 0;
        let im = 0;
        for (let p = 0; p < a.columns; p++) {
          re += a.re(i, p) * b.re(p, j) - a.im(i, p) * b.im(p, j);
          im += a.re(i, p) * b.im(p, j) + a.im(i, p) * b.re(p, j);
        }
        target.set(i, j, target.re(i, j) + sign * re, target.im(i, j) + sign * im);
      }
    }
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
