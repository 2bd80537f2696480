// A = Uᴴ U, by halving.
import { divide, subtractMultiple } from "./loops.js";
import type { Matrix } from "./matrix.js";
import { addProduct } from "./products.js";
import { halfOf, solveLower } from "./triangular.js";

const MOST_DIRECT_ROWS = 32;
/** Below this, halving a symmetric update saves less than the smaller products cost. */
const MOST_WHOLE_UPDATE = 128;

function factorDirectly(a: Matrix): number {
  const { rows } = a;
  for (let i = 0; i < rows; i++) {
    if (!(a.re(i, i) > 0)) return i;
    const root = Math.sqrt(a.re(i, i));
    a.set(i, i, root);
    divide(a, a.place(i, i + 1), 1, rows - i - 1, root, 0);
    for (let j = i + 1; j < rows; j++)
      subtractMultiple(a, a.place(j, j), a, a.place(i, j), rows - j, a.re(i, j), -a.im(i, j));
  }
  return rows;
}

/** Takes uᴴ u off the upper triangle of `a`. */
function subtractGram(a: Matrix, u: Matrix): void {
  if (a.rows <= MOST_WHOLE_UPDATE) {
    addProduct(a, u.H, u, -1);
    return;
  }
  const half = halfOf(a.rows);
  const left = u.block(0, 0, u.rows, half);
  const right = u.block(0, half);
  subtractGram(a.block(0, 0, half, half), left);
  addProduct(a.block(0, half, half), left.H, right, -1);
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
  solveLower(corner.H, upper);
  subtractGram(rest, upper);
  return half + factorCholesky(rest);
}
