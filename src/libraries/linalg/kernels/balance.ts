// A similarity that costs no rounding and makes eigenvalues more accurate: an order that lays bare those that need no
// iteration, and scales that even out each row with its column (Parlett and Reinsch).
import { range } from "../../../core/shape.js";
import type { Matrix } from "./matrix.js";

/** An eigenvector's entry `order[i]` is `scales[i]` times entry i of the balanced matrix's. */
export interface Balance {
  readonly order: number[];
  readonly scales: number[];
}

const MOST_SCALE = 2 ** 400;

/** The size of a row from `low` to `high`, without its diagonal entry. */
function offDiagonal(a: Matrix, row: number, low: number, high: number): number {
  let sum = 0;
  for (let j = low; j <= high; j++) if (j !== row) sum += a.roughSize(row, j);
  return sum;
}

function isIsolated(a: Matrix, row: number, low: number, high: number): boolean {
  for (let j = low; j <= high; j++) if (j !== row && a.roughSize(row, j) !== 0) return false;
  return true;
}

function scaleRow(a: Matrix, row: number, factor: number): void {
  for (let j = 0; j < a.columns; j++) if (j !== row) a.set(row, j, a.re(row, j) * factor, a.im(row, j) * factor);
}

/** Balances a square matrix of finite entries in place. */
export function balance(a: Matrix): Balance {
  const columns = a.T;
  const order = range(a.rows);
  const scales = order.map(() => 1);
  let low = 0;
  let high = a.rows - 1;
  const exchange = (i: number, j: number): void => {
    a.swapRows(i, j);
    columns.swapRows(i, j);
    [order[i], order[j]] = [order[j], order[i]];
  };
  for (let i = high; i >= low && low < high; i--) {
    if (!isIsolated(a, i, low, high)) continue;
    exchange(i, high--);
    i = high + 1;
  }
  for (let i = low; i <= high && low < high; i++) {
    if (!isIsolated(columns, i, low, high)) continue;
    exchange(i, low++);
    i = low - 1;
  }
  for (let hasChanged = low < high; hasChanged; ) {
    hasChanged = false;
    for (let i = low; i <= high; i++) {
      // With the diagonal counted, a matrix that is nearly triangular is not scaled out of all proportion.
      const across = offDiagonal(a, i, low, high) + a.roughSize(i, i);
      const down = offDiagonal(columns, i, low, high) + a.roughSize(i, i);
      if (across < 2 * down && down < 2 * across) continue;
      const factor = 2 ** Math.round((Math.log2(across) - Math.log2(down)) / 2);
      const scale = scales[i] * factor;
      if (!(scale < MOST_SCALE && scale > 1 / MOST_SCALE) || down * factor + across / factor > 0.95 * (down + across))
        continue;
      scaleRow(a, i, 1 / factor);
      scaleRow(columns, i, factor);
      scales[i] = scale;
      hasChanged = true;
    }
  }
  return { order, scales };
}
