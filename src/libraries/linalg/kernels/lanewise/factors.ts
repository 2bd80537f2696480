// Cholesky and QR, a matrix to a lane.
import type { Int, Vector } from "../../../../language/values.js";
import type { LaneMatrix, Lanes, Lanewise } from "./stack.js";

/** An entry of an upper triangle, whatever lies below it. */
const upperAt = (work: LaneMatrix, i: Int, j: Int): Vector =>
  i.toVector().lessEqual(j.toVector()).select(work.at(i, j).load(), 0);

/** Reads and writes the upper triangle, or the lower. */
export const lanewiseCholesky = (isUpper: boolean): Lanewise => ({
  key: `cholesky ${isUpper}`,
  build(lanes) {
    const { k } = lanes;
    const n = lanes.rows(0);
    const work = lanes.scratch("work", n, n);
    lanes.read(0, (i, j, entry) => (isUpper ? work.at(i, j) : work.at(j, i)).store(entry));
    const isDefinite = k.constant(0).equal(0).variable();
    k.for(0, n, 1, (i) => {
      const pivot = work.at(i, i).load();
      const root = pivot.sqrt();
      isDefinite.set(isDefinite.and(pivot.greater(0)));
      work.at(i, i).store(root);
      work.alongRows(i, i, i.add(1), (entry) => entry.store(entry.load().div(root)));
      k.for(i.add(1), n, 1, (j) => work.subtractMultiple(j, work.at(i, j).load(), i, j));
    });
    lanes.write(1, (i, j) => (isUpper ? upperAt(work, i, j) : upperAt(work, j, i)));
    return isDefinite;
  },
});

/** Squares within this factor of 1 have lost nothing. */
const MOST_SQUARE = 1e280;

/** The sum of the products of two rows, from a column on. */
function dot({ k }: Lanes, work: LaneMatrix, a: Int, b: Int, start: Int): Vector {
  const sum = k.constant(0).variable();
  work.alongRows(a, b, start, (x, y) => sum.set(x.load().mulAdd(y.load(), sum)));
  return sum;
}

/** Multiplies a row by reflection `j`, whose vector is 1 at its column j and then the rest of row j. */
function reflect(lanes: Lanes, work: LaneMatrix, row: Int, j: Int, tau: Vector): void {
  const first = work.at(row, j);
  const share = dot(lanes, work, row, j, j.add(1)).add(first.load()).mul(tau);
  first.store(first.load().sub(share));
  work.subtractMultiple(row, share, j, j.add(1));
}

/** Writes R, and then Q if that is wanted, by the reflections of `factorQr`. The matrix is not wide. */
export const lanewiseQr = (hasQ: boolean): Lanewise => ({
  key: `qr ${hasQ}`,
  build(lanes) {
    const { k } = lanes;
    const [m, n] = [lanes.rows(0), lanes.columns(0)];
    // The columns of A as rows, and below them those of Q.
    const work = lanes.scratch("work", n, m);
    const taus = lanes.scratch("spare", n, n);
    lanes.read(0, (i, j, entry) => work.at(j, i).store(entry));
    const isInRange = k.constant(0).equal(0).variable();
    k.for(0, n, 1, (j) => {
      const [first, rest] = [work.at(j, j).load(), dot(lanes, work, j, j, j.add(1))];
      const squares = first.mulAdd(first, rest);
      const isLast = j.add(1).toVector().equal(m.toVector());
      isInRange.set(isInRange.and(isLast.or(rest.greater(1 / MOST_SQUARE).and(squares.less(MOST_SQUARE)))));
      const image = isLast.select(first, first.less(0).select(squares.sqrt(), squares.sqrt().neg()));
      const [divisor, tau] = [first.sub(image), isLast.select(0, image.sub(first).div(image))];
      work.at(j, j).store(image);
      taus.at(0, j).store(tau);
      work.alongRows(j, j, j.add(1), (entry) => entry.store(entry.load().div(divisor)));
      k.for(j.add(1), n, 1, (row) => reflect(lanes, work, row, j, tau));
    });
    lanes.write(1, (i, j) => i.toVector().lessEqual(j.toVector()).select(work.at(j, i).load(), 0));
    if (!hasQ) return isInRange;
    k.for(0, n, 1, (column) => {
      const row = n.add(column);
      work.alongRows(row, row, 0, (entry) => entry.store(0));
      work.at(row, column).store(1);
      k.for(0, column.add(1), 1, (done) =>
        reflect(lanes, work, row, column.sub(done), taus.at(0, column.sub(done)).load()),
      );
    });
    lanes.write(2, (i, j) => work.at(n.add(j), i).load());
    return isInRange;
  },
});
