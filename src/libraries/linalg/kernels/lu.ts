// Gaussian elimination with partial pivoting, by halving the columns down to thin panels.
import { range } from "../../../core/shape.js";
import { allocateView } from "../../../core/view.js";
import { kernelFor } from "../../../engines/kernel-cache.js";
import { launch } from "../../../engines/launch.js";
import { copyKernel } from "../../../kernels/map.js";
import { maxOfRow } from "../../../kernels/rows/rows.js";
import { FOLDS, foldLanes } from "../../../kernels/stream/fold.js";
import { sweep } from "../../../kernels/stream/sweep.js";
import type { KernelBuilder } from "../../../language/builder.js";
import { Matrix } from "./matrix.js";
import { subtractMultiple } from "./rows.js";
import { halfOf, solveLower, solveUpper } from "./triangular.js";

const MOST_PANEL_COLUMNS = 32;

/** Eliminates a panel that is given transposed, so that vectors run down its columns. */
function buildPanel(k: KernelBuilder): void {
  k.for(0, k.int("columns"), 1, (j) => {
    const lineOf = (column: typeof j) => k.update("panel").at(column.mul(k.int("step")).add(j));
    const own = lineOf(j);
    const length = k.int("rows").sub(j);
    const pivot = k.output("pivots", "int32").at(j);
    const largest = maxOfRow(k, length, (span) => span.load(own).abs());
    const [places] = foldLanes(k, FOLDS.min, [0, length], 2, 1, (span) => [
      span.load(own).abs().less(largest).select(Infinity, span.positions()),
    ]);
    pivot.store(places.minLanes(), 1);
    const distance = pivot.loadInt();
    k.for(0, k.int("columns"), 1, (column) => {
      const line = lineOf(column);
      const upper = line.loadSplat();
      const lower = line.at(distance).loadSplat();
      line.store(lower, 1);
      line.at(distance).store(upper, 1);
    });
    const diagonal = own.loadSplat();
    const below = own.at(1);
    const rest = length.sub(1);
    const divisor = diagonal.equal(0).select(1, diagonal);
    sweep(k, rest, 2, (span) => span.store(below, span.load(below).div(divisor)));
    k.for(j.add(1), k.int("columns"), 1, (column) =>
      subtractMultiple(k, rest, lineOf(column).at(1), lineOf(column).loadSplat(), below),
    );
  });
}

/** P A = L U, with both triangles in one matrix. */
export class Elimination {
  /** Which row of A each row is. */
  private readonly order: number[];
  private swaps = 0;

  /** Overwrites the square matrix. */
  constructor(private readonly factors: Matrix) {
    this.order = range(factors.rows);
    if (factors.rows > 0) this.eliminate(0, factors.rows);
  }

  private eliminate(start: number, end: number): void {
    const { factors } = this;
    if (end - start <= MOST_PANEL_COLUMNS) {
      this.eliminatePanel(start, end - start);
      return;
    }
    const half = halfOf(end - start);
    const middle = start + half;
    this.eliminate(start, middle);
    const upper = factors.block(start, middle, half, end - middle);
    solveLower(factors.block(start, start, half, half), upper, true);
    const below = factors.rows - middle;
    factors
      .block(middle, middle, below, end - middle)
      .subtractProduct(factors.block(middle, start, below, half), upper);
    this.eliminate(middle, end);
  }

  private eliminatePanel(start: number, columns: number): void {
    const { factors, order } = this;
    const place = factors.block(start, start, factors.rows - start, columns);
    const panel = Matrix.from(place.T);
    const pivots = allocateView("int32", [columns]);
    launch(kernelFor("elimination", "float64", "", buildPanel), 1, 0, {
      panel,
      pivots,
      step: panel.rowStep,
      rows: place.rows,
      columns,
    });
    const { data } = factors;
    const spare = new Float64Array(factors.columns);
    for (const [j, distance] of (pivots.storage.array as Int32Array).entries()) {
      if (distance === 0) continue;
      const [a, b] = [start + j, start + j + distance];
      const first = factors.place(a, 0);
      const second = factors.place(b, 0);
      spare.set(data.subarray(first, first + spare.length));
      data.copyWithin(first, second, second + spare.length);
      data.set(spare, second);
      [order[a], order[b]] = [order[b], order[a]];
      this.swaps++;
    }
    copyKernel(panel.T, place);
  }

  /** Whether a pivot is 0, or no larger than the rounding of the sum that it was left over from. */
  get isSingular(): boolean {
    const { factors } = this;
    let largest = 0;
    for (let i = 0; i < factors.rows; i++) largest = Math.max(largest, Math.abs(factors.get(i, i)));
    return range(factors.rows).some((i) => {
      const pivot = Math.abs(factors.get(i, i));
      if (pivot > 1e-6 * largest) return false;
      let cancelled = 0;
      for (let j = 0; j < i; j++) cancelled += Math.abs(factors.get(i, j) * factors.get(j, i));
      return pivot <= Number.EPSILON * cancelled;
    });
  }

  /** The determinant as m × 2ᵉ, which cannot overflow on the way. */
  determinant(): [m: number, e: number] {
    let [m, e] = [this.swaps % 2 ? -1 : 1, 0];
    for (let i = 0; i < this.factors.rows; i++) {
      const pivot = this.factors.get(i, i);
      const own =
        pivot !== 0 && Number.isFinite(pivot)
          ? Math.min(Math.round(Math.log2(Math.abs(pivot)) + Math.log2(Math.abs(m) || 1)), 1023)
          : 0;
      const shift = Number.isFinite(own) ? Math.max(own, -1074) : 0;
      [m, e] = [m * (pivot / 2 ** shift), e + shift];
    }
    return [m + 0, e];
  }

  /** The X for which A X = B. */
  solve(sides: Matrix): Matrix {
    const solution = sides.pickRows(this.order);
    solveLower(this.factors, solution, true);
    solveUpper(this.factors, solution);
    return solution;
  }
}
