// The matrix exponential, by scaling and squaring around the Padé approximant of degree 13 (Higham, 2005).
import { range } from "../../../core/shape.js";
import { subtractMultiple } from "./loops.js";
import { Elimination } from "./lu.js";
import { Matrix } from "./matrix.js";
import { addProduct, productOf } from "./products.js";
import { divideRows } from "./rows.js";
import { scalar } from "./scalars.js";
import { largestOf } from "./scaling.js";

const DEGREE = 13;
/** Up to this norm, the approximant's error is below the rounding of a float64. */
const MOST_NORM = 5.37;

/** That of each power in the numerator. */
function coefficients(): number[] {
  const list = [1];
  for (let j = 1; j <= DEGREE; j++) list.push((list[j - 1] * (DEGREE + 1 - j)) / (j * (2 * DEGREE + 1 - j)));
  return list;
}

/**
 * A bound on how fast high powers grow, from the fourth and fifth powers of the entries' sizes (Al-Mohy and Higham,
 * 2009). For a matrix that is far from normal it is much less than the norm, which would lose digits by needless scaling.
 */
function growthOf(a: Matrix): number {
  let sums = range(a.rows).map(() => 1);
  const roots = range(5).map((power) => {
    sums = sums.map((_, i, earlier) => earlier.reduce((total, sum, j) => total + a.roughSize(i, j) * sum, 0));
    return sums.reduce((most, sum) => Math.max(most, sum)) ** (1 / (power + 1));
  });
  const bound = Math.max(roots[3], roots[4]);
  return bound < roots[0] ? bound : Math.min(roots[0], Number.MAX_VALUE);
}

/** Adds a multiple of one matrix to another. */
function addMultiple(target: Matrix, term: Matrix, factor: number): Matrix {
  for (let i = 0; i < target.rows; i++)
    subtractMultiple(target, target.place(i, 0), term, term.place(i, 0), target.columns, -factor, 0);
  return target;
}

/** Writes eᴬ, which is NaN unless every entry is finite. */
export function exponentiate(given: Matrix, result: Matrix): void {
  const { rows: n, isComplex } = given;
  if (!Number.isFinite(largestOf(given))) {
    result.fill(Number.NaN);
    return;
  }
  const a = given.copy();
  const halvings = Math.max(Math.ceil(Math.log2(growthOf(a) / MOST_NORM)), 0);
  divideRows(a, scalar(2 ** halvings));
  const second = productOf(a, a);
  const fourth = productOf(second, second);
  const powers = [Matrix.identity(n, n, isComplex), second, fourth, productOf(fourth, second)];
  const weights = coefficients();
  const combined = (terms: readonly Matrix[], first: number): Matrix =>
    terms.reduce((sum, term, i) => addMultiple(sum, term, weights[first + 2 * i]), Matrix.zeros(n, n, isComplex));
  const [even, oddOverA] = [0, 1].map((parity) => {
    const sum = combined(powers, parity);
    addProduct(sum, powers[3], combined(powers.slice(1), parity + 8), 1);
    return sum;
  });
  const odd = productOf(a, oddOverA);
  let power = new Elimination(addMultiple(even.copy(), odd, -1)).solve(addMultiple(even, odd, 1));
  for (let i = 0, spare = a; i < halvings; i++) {
    spare.fill(0);
    addProduct(spare, power, power, 1);
    [power, spare] = [spare, power];
  }
  result.assign(power);
}
