// The plain loops along rows, for work that is too small for a kernel. Neither matrix may be a conjugated view, and
// both are real or both complex.
import type { Matrix } from "./matrix.js";
import { lengthOf, type Scalar, scalar } from "./scalars.js";

/** Takes (re + i im) times some neighbours in `source` off as many in `target`. `at` and `from` are places in them. */
export function subtractMultiple(
  target: Matrix,
  at: number,
  source: Matrix,
  from: number,
  length: number,
  re: number,
  im: number,
): void {
  const { data: y, plane } = target;
  const x = source.data;
  if (plane === 0) {
    for (let j = 0; j < length; j++) y[at + j] -= re * x[from + j];
    return;
  }
  const imaginary = from + source.plane;
  for (let j = 0; j < length; j++) {
    const a = x[from + j];
    const b = x[imaginary + j];
    y[at + j] -= re * a - im * b;
    y[at + plane + j] -= re * b + im * a;
  }
}

/** The sum of some neighbours in `a` times the conjugates of as many in `b`. */
export function dot(a: Matrix, at: number, b: Matrix, from: number, length: number): Scalar {
  const x = a.data;
  const y = b.data;
  let re = 0;
  let im = 0;
  if (a.plane === 0) for (let j = 0; j < length; j++) re += x[at + j] * y[from + j];
  else {
    for (let j = 0, xIm = at + a.plane, yIm = from + b.plane; j < length; j++) {
      re += x[at + j] * y[from + j] + x[xIm + j] * y[yIm + j];
      im += x[xIm + j] * y[from + j] - x[at + j] * y[yIm + j];
    }
  }
  return scalar(re, im);
}

/** Multiplies each row of a real matrix by I − τ vᵀv. Most of the work on a small matrix is this, so it has its own loop. */
export function reflectRealRows({ data, offset, rows, columns, rowStep }: Matrix, v: Matrix, tau: number): void {
  const { data: weights, offset: from } = v;
  for (let i = 0, at = offset; i < rows; i++, at += rowStep) {
    let sum = 0;
    for (let j = 0; j < columns; j++) sum += data[at + j] * weights[from + j];
    sum *= tau;
    for (let j = 0; j < columns; j++) data[at + j] -= sum * weights[from + j];
  }
}

/** Divides `length` entries that lie `step` apart by re + i im. */
export function divide(target: Matrix, at: number, step: number, length: number, re: number, im: number): void {
  const { data, plane } = target;
  if (plane === 0) {
    for (let j = 0, place = at; j < length; j++, place += step) data[place] /= re;
    return;
  }
  const size = im === 0 ? re : lengthOf(re, im);
  const cos = im === 0 ? 1 : re / size;
  const sin = im === 0 ? 0 : im / size;
  for (let j = 0, place = at; j < length; j++, place += step) {
    const a = data[place];
    const b = data[place + plane];
    data[place] = (a * cos + b * sin) / size;
    data[place + plane] = (b * cos - a * sin) / size;
  }
}

/**
 * Row a becomes cos × a + sin × b, and row b becomes cos × b − conj(sin) × a, where sin is re + i im. They may be the
 * columns of a transposed view.
 */
export function rotateRows(matrix: Matrix, a: number, b: number, cos: number, re: number, im: number): void {
  const { data, plane, columns, columnStep } = matrix;
  const distance = (b - a) * matrix.rowStep;
  for (let j = 0, at = matrix.place(a, 0); j < columns; j++, at += columnStep) {
    const x = data[at];
    const y = data[at + distance];
    if (plane === 0) {
      data[at] = cos * x + re * y;
      data[at + distance] = cos * y - re * x;
      continue;
    }
    const xIm = data[at + plane];
    const yIm = data[at + plane + distance];
    data[at] = cos * x + re * y - im * yIm;
    data[at + plane] = cos * xIm + re * yIm + im * y;
    data[at + distance] = cos * y - re * x - im * xIm;
    data[at + plane + distance] = cos * yIm - re * xIm + im * x;
  }
}
