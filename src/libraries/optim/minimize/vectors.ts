// The plain arithmetic of the solver.

/** The inner product. */
export function dot(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

/** a − b. */
export const difference = (a: Float64Array, b: Float64Array): Float64Array => a.map((value, i) => value - b[i]);

/** Adds `factor × source` to `target`. */
export function addScaled(target: Float64Array, factor: number, source: ArrayLike<number>): void {
  for (let i = 0; i < target.length; i++) target[i] += factor * source[i];
}

/** The lowest and highest value of each variable. */
export interface Box {
  readonly lower: Float64Array;
  readonly upper: Float64Array;
}

/** The nearest point in the box. */
export const clamped = (x: Float64Array, { lower, upper }: Box): Float64Array =>
  x.map((value, i) => Math.min(Math.max(value, lower[i]), upper[i]));

/** How far `x` can move along a direction and stay in the box. */
export function longestStep(x: Float64Array, direction: Float64Array, { lower, upper }: Box): number {
  return direction.reduce(
    (most, d, i) => (d === 0 ? most : Math.min(most, ((d > 0 ? upper[i] : lower[i]) - x[i]) / d)),
    Infinity,
  );
}

/** Eliminates a small matrix with partial pivoting, and returns the function that solves with it. */
export function solverFor(matrix: readonly Float64Array[]): (side: ArrayLike<number>) => Float64Array {
  const rows = matrix.map((entries, index) => ({ entries: entries.slice(), index }));
  for (let j = 0; j < rows.length; j++) {
    let pivot = j;
    for (let i = j; i < rows.length; i++) {
      if (Math.abs(rows[i].entries[j]) > Math.abs(rows[pivot].entries[j])) pivot = i;
    }
    [rows[j], rows[pivot]] = [rows[pivot], rows[j]];
    for (const { entries } of rows.slice(j + 1)) {
      entries[j] /= rows[j].entries[j];
      for (let column = j + 1; column < rows.length; column++) entries[column] -= entries[j] * rows[j].entries[column];
    }
  }
  return (side) => {
    const x = Float64Array.from(rows, ({ index }) => side[index]);
    for (let i = 0; i < x.length; i++) for (let j = 0; j < i; j++) x[i] -= rows[i].entries[j] * x[j];
    for (let i = x.length - 1; i >= 0; i--) {
      for (let j = i + 1; j < x.length; j++) x[i] -= rows[i].entries[j] * x[j];
      x[i] /= rows[i].entries[i];
    }
    return x;
  };
}
