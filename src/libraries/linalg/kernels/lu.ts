// Gaussian elimination with partial pivoting, by halving the columns down to thin panels.
import { range } from "../../../core/shape.js";
import { kernelFor } from "../../../engines/kernel-cache.js";
import { launch } from "../../../engines/launch.js";
import { maxOfRow } from "../../../kernels/rows/rows.js";
import { FOLDS, foldLanes } from "../../../kernels/stream/fold.js";
import { sweep } from "../../../kernels/stream/sweep.js";
import type { KernelBuilder } from "../../../language/builder.js";
import type { Int } from "../../../language/values.js";
import { divide, subtractMultiple } from "./loops.js";
import { isLarge, Matrix } from "./matrix.js";
import { dividingBy, Place, roughSize } from "./planes.js";
import { addProduct } from "./products.js";
import { emitSubtraction } from "./rows.js";
import { type Scalar, scalar, times, timesPowerOfTwo } from "./scalars.js";
import { halfOf, solveLower, solveUpper } from "./triangular.js";

const MOST_PANEL_COLUMNS = 32;

/**
 * Eliminates a panel that is given transposed, so that vectors run down its columns. The rows that it exchanges there
 * it also exchanges in the whole matrix.
 */
function buildPanel(k: KernelBuilder, parts: number): void {
  k.for(0, k.int("columns"), 1, (j) => {
    const lineOf = (column: Int): Place => Place.of(k, "update", "panel", parts).at(column.mul(k.int("step")).add(j));
    const own = lineOf(j);
    const length = k.int("rows").sub(j);
    const largest = maxOfRow(k, length, (span) => roughSize(own.read(span)));
    const [places] = foldLanes(k, FOLDS.min, [0, length], 2, 1, (span) => [
      roughSize(own.read(span)).less(largest).select(Infinity, span.positions()),
    ]);
    const nearest = places.minLanes();
    k.output("distances").at(j).store(nearest, 1);
    const distance = nearest.toInts(32).first();
    k.if(distance.greater(0), () => {
      k.for(0, k.int("columns"), 1, (column) => {
        const line = lineOf(column);
        const upper = line.loadSplat();
        line.store(line.at(distance).loadSplat(), 1);
        line.at(distance).store(upper, 1);
      });
      const upper = Place.of(k, "update", "whole", parts).at(j.mul(k.int("wholeStep")));
      const lower = upper.at(distance.mul(k.int("wholeStep")));
      sweep(k, k.int("width"), 2, (span) => {
        const entries = upper.read(span);
        upper.write(span, lower.read(span));
        lower.write(span, entries);
      });
    });
    const [re, ...im] = own.loadSplat();
    const divided = dividingBy([
      roughSize([re, ...im])
        .equal(0)
        .select(1, re),
      ...im,
    ]);
    const below = own.at(1);
    const rest = length.sub(1);
    sweep(k, rest, 2, (span) => below.write(span, divided(below.read(span))));
    k.for(j.add(1), k.int("columns"), 1, (column) =>
      emitSubtraction(k, rest, lineOf(column).at(1), lineOf(column).loadSplat(), below),
    );
  });
}

/** Products of a few numbers within this factor of 1 stay in range. */
const SAFE = 2 ** 400;

/** A number times a power of two. */
export interface Scaled extends Scalar {
  readonly exponent: number;
}

/** The power of two to take out of a number that is far from 1. */
const excessOf = (size: number): number =>
  (size < SAFE && size > 1 / SAFE) || size === 0 || !Number.isFinite(size) ? 0 : Math.round(Math.log2(size));

const without = ({ re, im }: Scalar, exponent: number): Scalar =>
  scalar(timesPowerOfTwo(re, -exponent), timesPowerOfTwo(im, -exponent));

/** P A = L U, with both triangles in one matrix. */
export class Elimination {
  readonly factors: Matrix;
  /** Which row of A each row is. */
  readonly order: number[];
  private sign = 1;

  constructor(a: Matrix) {
    const { rows, columns } = a;
    const count = Math.min(rows, columns);
    this.factors = a.copy();
    this.order = range(rows);
    this.eliminate(0, count);
    if (columns > count) solveLower(this.factors.block(0, 0, count, count), this.factors.block(0, count), true);
  }

  private eliminate(start: number, end: number): void {
    const { factors } = this;
    if (end - start <= MOST_PANEL_COLUMNS) {
      const isWorthKernel = end > start && isLarge(((factors.rows - start) * (end - start) ** 2) / 8);
      if (isWorthKernel) this.eliminatePanel(start, end - start);
      else this.eliminatePlainly(start, end);
      return;
    }
    const half = halfOf(end - start);
    const middle = start + half;
    this.eliminate(start, middle);
    const upper = factors.block(start, middle, half, end - middle);
    solveLower(factors.block(start, start, half, half), upper, true);
    const below = factors.rows - middle;
    addProduct(
      factors.block(middle, middle, below, end - middle),
      factors.block(middle, start, below, half),
      upper,
      -1,
    );
    this.eliminate(middle, end);
  }

  private noteExchange(a: number, b: number): void {
    const { order } = this;
    const own = order[a];
    order[a] = order[b];
    order[b] = own;
    this.sign = -this.sign;
  }

  private eliminatePlainly(start: number, end: number): void {
    const { factors } = this;
    const { rows, rowStep } = factors;
    for (let j = start; j < end; j++) {
      let pivot = j;
      let largest = factors.roughSize(j, j);
      for (let i = j + 1; i < rows; i++) {
        const size = factors.roughSize(i, j);
        if (size <= largest) continue;
        pivot = i;
        largest = size;
      }
      if (largest === 0) continue;
      if (pivot !== j) {
        factors.swapRows(j, pivot);
        this.noteExchange(j, pivot);
      }
      const own = factors.place(j, j);
      divide(factors, own + rowStep, rowStep, rows - j - 1, factors.re(j, j), factors.im(j, j));
      for (let i = j + 1; i < rows; i++) {
        subtractMultiple(
          factors,
          factors.place(i, j + 1),
          factors,
          own + 1,
          end - j - 1,
          factors.re(i, j),
          factors.im(i, j),
        );
      }
    }
  }

  private eliminatePanel(start: number, columns: number): void {
    const whole = this.factors.block(start, 0);
    const place = whole.block(0, start, whole.rows, columns);
    const panel = place.T.copy();
    const distances = Matrix.empty(1, columns, false);
    const { parts } = panel;
    launch(
      kernelFor("elimination", "float64", `${parts.length}`, (k) => buildPanel(k, parts.length)),
      1,
      0,
      {
        panel: parts,
        step: panel.rowStep,
        rows: whole.rows,
        columns,
        distances,
        whole: whole.parts,
        wholeStep: whole.rowStep,
        width: whole.columns,
      },
    );
    for (let j = 0; j < columns; j++)
      if (distances.re(0, j) > 0) this.noteExchange(start + j, start + j + distances.re(0, j));
    place.assign(panel.T);
  }

  /** Whether a pivot is 0, or no larger than the rounding of the sum that it was left over from. */
  get isSingular(): boolean {
    const { factors } = this;
    let largest = 0;
    for (let i = 0; i < factors.rows; i++) if (factors.roughSize(i, i) > largest) largest = factors.roughSize(i, i);
    for (let i = 0; i < factors.rows; i++) {
      const pivot = factors.roughSize(i, i);
      if (pivot > 1e-6 * largest) continue;
      let cancelled = 0;
      for (let j = 0; j < i; j++) cancelled += factors.roughSize(i, j) * factors.roughSize(j, i);
      if (pivot <= Number.EPSILON * cancelled) return true;
    }
    return false;
  }

  /** The determinant, which in this form cannot overflow on the way. */
  determinant(): Scaled {
    const { factors } = this;
    let re = this.sign;
    let im = 0;
    let exponent = 0;
    for (let i = 0; i < factors.rows; i++) {
      const excess = excessOf(Math.max(Math.abs(factors.re(i, i)), Math.abs(factors.im(i, i))));
      const product = times(scalar(re, im), without(factors.get(i, i), excess));
      const gathered = excessOf(Math.abs(product.re) + Math.abs(product.im));
      re = timesPowerOfTwo(product.re, -gathered);
      im = timesPowerOfTwo(product.im, -gathered);
      exponent += excess + gathered;
    }
    return { re: re + 0, im: im + 0, exponent };
  }

  /** The X for which A X = B, or without B the inverse. */
  solve(sides?: Matrix): Matrix {
    const { factors, order } = this;
    const solution = sides?.pickRows(order) ?? Matrix.zeros(factors.rows, factors.rows, factors.isComplex);
    if (!sides) for (let i = 0; i < order.length; i++) solution.set(i, order[i], 1);
    solveLower(factors, solution, true);
    solveUpper(factors, solution);
    return solution;
  }
}
