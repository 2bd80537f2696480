// Systems, inverses and determinants, a matrix to a lane.
import { log } from "../../../../formulas/vector/logarithm.js";
import type { Int, Mask, Vector } from "../../../../language/values.js";
import type { LaneMatrix, Lanes, Lanewise } from "./stack.js";

/** Below this share of the largest, a pivot may be only rounding, which the general code looks into. */
const LEAST_PIVOT = 1e-6;
/** A product of pivots that stays within this factor of 1 has lost nothing. */
const MOST_PRODUCT = 1e280;

/** What an elimination finds out. */
interface Pivots {
  readonly determinant: Vector;
  readonly areSound: Mask;
  readonly areInRange: Mask;
}

/** Makes the leading square upper triangular, along with the columns beside it. */
function eliminate({ k }: Lanes, work: LaneMatrix): Pivots {
  const [determinant, least, most, reach] = [1, Infinity, 0, 1].map((start) => k.constant(start).variable());
  k.for(0, work.rows, 1, (j) => {
    const exchange = (i: Int): void => {
      const isLarger = work.at(i, j).load().abs().greater(work.at(j, j).load().abs());
      k.if(isLarger.any(), () => {
        work.alongRows(j, i, j, (upper, lower) => {
          const [a, b] = [upper.load(), lower.load()];
          upper.store(isLarger.select(b, a));
          lower.store(isLarger.select(a, b));
        });
        determinant.set(isLarger.select(determinant.neg(), determinant));
      });
    };
    k.for(j.add(1), work.rows, 1, exchange);
    const pivot = work.at(j, j).load();
    determinant.set(determinant.mul(pivot));
    reach.set(reach.max(determinant.abs()).max(k.constant(1).div(determinant.abs())));
    least.set(least.min(pivot.abs()));
    most.set(most.max(pivot.abs()));
    k.for(j.add(1), work.rows, 1, (i) => work.subtractMultiple(i, work.at(i, j).load().div(pivot), j, j.add(1)));
  });
  return { determinant, areSound: least.greater(most.mul(LEAST_PIVOT)), areInRange: reach.less(MOST_PRODUCT) };
}

/** Overwrites the columns beside an upper triangle with the solution. */
function substitute({ k }: Lanes, work: LaneMatrix): void {
  const n = work.rows;
  k.for(0, n, 1, (done) => {
    const i = n.sub(done).sub(1);
    k.for(i.add(1), n, 1, (j) => work.subtractMultiple(i, work.at(i, j).load(), j, n));
    const pivot = work.at(i, i).load();
    work.alongRows(i, i, n, (entry) => entry.store(entry.load().div(pivot)));
  });
}

/** Solves with the whole matrix or one triangle. Without `hasSides`, it inverts. */
export const lanewiseSolve = (part: "whole" | "upper" | "lower", hasSides: boolean): Lanewise => ({
  key: `solve ${part} ${hasSides}`,
  build(lanes) {
    const { k } = lanes;
    const n = lanes.rows(0);
    const work = lanes.scratch("work", n, n.add(lanes.columns(1)));
    // A lower triangle is an upper one with its rows and columns in reverse order.
    const turned = (i: Int): Int => (part === "lower" ? n.sub(i).sub(1) : i);
    lanes.read(0, (i, j, entry) => work.at(turned(i), turned(j)).store(entry));
    if (hasSides) lanes.read(1, (i, j, entry) => work.at(turned(i), n.add(j)).store(entry));
    else {
      k.for(0, n, 1, (i) => {
        work.alongRows(i, i, n, (entry) => entry.store(0));
        work.at(i, n.add(i)).store(1);
      });
    }
    const isSound = part === "whole" ? eliminate(lanes, work).areSound : hasNoZeroPivot(lanes, work);
    substitute(lanes, work);
    lanes.write(hasSides ? 2 : 1, (i, j) => work.at(turned(i), n.add(j)).load());
    return isSound;
  },
});

function hasNoZeroPivot({ k }: Lanes, work: LaneMatrix): Mask {
  const least = k.constant(Infinity).variable();
  k.for(0, work.rows, 1, (i) => least.set(work.at(i, i).load().abs().min(least)));
  return least.greater(0);
}

/** Writes the determinant, or its sign and the logarithm of its size. */
export const lanewiseDeterminant = (isLogarithm: boolean): Lanewise => ({
  key: `determinant ${isLogarithm}`,
  build(lanes) {
    const work = lanes.scratch("work", lanes.rows(0), lanes.rows(0));
    lanes.read(0, (i, j, entry) => work.at(i, j).store(entry));
    const { determinant, areInRange } = eliminate(lanes, work);
    const results = isLogarithm
      ? [determinant.constant(1).copySign(determinant), log(determinant.abs())]
      : [determinant];
    for (const [i, result] of results.entries()) lanes.write(1 + i, () => result);
    return areInRange;
  },
});
