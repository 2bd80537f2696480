// A = Uᵀ U, by halving.
import type { Matrix } from "./matrix.js";
import { halfOf, solveLower } from "./triangular.js";

const MOST_DIRECT_ROWS = 32;
/** Below this, halving a symmetric update saves less than the smaller products cost. */
const MOST_WHOLE_UPDATE = 128;

function factorDirectly(a: Matrix): number {
  const { data, rows } = a;
  for (let i = 0; i < rows; i++) {
    const own = a.place(i, 0);
    if (!(data[own + i] > 0)) return i;
    const root = Math.sqrt(data[own + i]);
    for (let j = i; j < rows; j++) data[own + j] /= root;
    for (let row = i + 1; row < rows; row++) {
      const other = a.place(row, 0);
      for (let j = row; j < rows; j++) data[other + j] -= data[own + row] * data[own + j];
    }
  }
  return rows;
}

/** Takes uᵀ u off the upper triangle of `a`. */
function subtractGram(a: Matrix, u: Matrix): void {
  if (a.rows <= MOST_WHOLE_UPDATE) {
    a.subtractProduct(u.T, u);
    return;
  }
  const half = halfOf(a.rows);
  const left = u.block(0, 0, u.rows, half);
  const right = u.block(0, half);
  subtractGram(a.block(0, 0, half, half), left);
  a.block(0, half, half).subtractProduct(left.T, right);
  subtractGram(a.block(half, half), right);
}

/** Overwrites the upper triangle with U. Returns the size of the largest leading block that is positive definite. */
export function factorCholesky(a: Matrix): number {
  if (a.rows <= MOST_DIRECT_ROWS) return factorDirectly(a);
  const half = halfOf(a.rows);
  const corner = a.block(0, 0, half, half);
  const upper = a.block(0, half, half);
  const rest = a.block(half, half);
  const done = factorCholesky(corner);
  if (done < half) return done;
  solveLower(corner.T, upper);
  subtractGram(rest, upper);
  return half + factorCholesky(rest);
}
