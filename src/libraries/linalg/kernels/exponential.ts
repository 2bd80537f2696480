// The matrix exponential, by scaling and squaring around the Padé approximant of degree 13 (Higham, 2005).
import { range } from "../../../core/shape.js";
import { subtractMultiple } from "./loops.js";
import { Elimination } from "./lu.js";
import { Matrix } from "./matrix.js";
import { addProduct, productOf } from "./products.js";
import { divideRows, dotRows } from "./rows.js";
import { scalar } from "./scalars.js";
import { largestOf } from "./scaling.js";

const DEGREE = 13;
/** Up to this norm, the approximant's error is below the rounding of a float64. */
const MOST_NORM = 5.37;

/** That of each power in the numerator. */
const WEIGHTS = /* @__PURE__ */ range(DEGREE + 1).map((power) =>
  range(power).reduce((weight, j) => (weight * (DEGREE - j)) / ((j + 1) * (2 * DEGREE - j)), 1),
);

/**
 * A bound on how fast high powers grow, from the fourth and fifth powers of the entries' sizes (Al-Mohy and Higham,
 * 2009). For a matrix that is far from normal it is much less than the norm, which would lose digits by needless scaling.
 */
function growthOf(a: Matrix): number {
  const sizes = Matrix.empty(a.rows, a.rows, false);
  for (let i = 0; i < a.rows; i++) for (let j = 0; j < a.rows; j++) sizes.set(i, j, a.roughSize(i, j));
  const sums = Matrix.empty(6, a.rows, false);
  sums.row(0).fill(1);
  for (let power = 1; power <= 5; power++) dotRows(sizes, sums.row(power - 1), sums.row(power));
  const rootAt = (power: number): number => largestOf(sums.row(power)) ** (1 / power);
  const norm = Math.min(largestOf(sums.row(1)), Number.MAX_VALUE);
  const bound = norm > MOST_NORM ? Math.max(rootAt(4), rootAt(5)) : norm;
  return bound < norm ? bound : norm;
}

/** The sum of matrices that `Matrix.empty` made alike, with the weights of every other power from `first` on. */
function combined(terms: readonly Matrix[], first: number): Matrix {
  const { rows, isComplex } = terms[0];
  const sum = Matrix.zeros(rows, rows, isComplex);
  for (let i = 0; i < terms.length; i++) addMultiple(sum, terms[i], WEIGHTS[first + 2 * i]);
  return sum;
}

/** Adds a multiple of one such matrix to another. */
function addMultiple(target: Matrix, term: Matrix, factor: number): Matrix {
  subtractMultiple(target, target.offset, term, term.offset, target.rows * target.rowStep, -factor, 0);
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
