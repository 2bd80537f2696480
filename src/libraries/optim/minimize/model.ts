// The quadratic model of L-BFGS-B (Byrd, Lu, Nocedal and Zhu, 1995; Morales and Nocedal, 2011). Its Hessian is
// θ I − W M Wᵀ, where the columns of W are the latest changes of the gradient and then θ times the latest steps.
import { range } from "../../../core/shape.js";
import { addScaled, type Box, clamped, difference, dot, longestStep, solverFor } from "./vectors.js";

const MOST_PAIRS = 10;

/** What the latest steps have shown of the curvature. */
export class Model {
  private theta = 1;
  private readonly pairs: { step: Float64Array; change: Float64Array; withSteps: number[]; withChanges: number[] }[] =
    [];

  /** Whether it knows nothing yet. */
  get isBlank(): boolean {
    return this.pairs.length === 0;
  }

  /** Takes in a step and the change of the gradient over it, unless they show no upward curvature. */
  learn(step: Float64Array, change: Float64Array, descent: number): void {
    const curvature = dot(step, change);
    if (!(curvature > Number.EPSILON * descent)) return;
    this.theta = dot(change, change) / curvature;
    const pair = { step, change, withSteps: [] as number[], withChanges: [] as number[] };
    if (this.pairs.push(pair) > MOST_PAIRS) this.pairs.shift();
    // The products of its step with this pair and each before it, the latest first.
    pair.withSteps = this.pairs.map((other) => dot(step, other.step)).reverse();
    pair.withChanges = this.pairs.map((other) => dot(step, other.change)).reverse();
  }

  /** The point of the box that the model leads to from `x`. It holds NaN if the model has broken down. */
  propose(x: Float64Array, gradient: Float64Array, box: Box): Float64Array {
    const { pairs, theta } = this;
    const w = [...pairs.map(({ change }) => change), ...pairs.map(({ step }) => step.map((value) => theta * value))];
    const inverseOfM = this.middle();
    const timesM = solverFor(inverseOfM);
    const [corner, c] = this.cauchyPoint(x, gradient, box, w, timesM);
    const isFree = corner.map((value, i) => Number(value > box.lower[i] && value < box.upper[i]));
    if (pairs.length === 0 || !isFree.includes(1)) return corner;

    // Newton's step in the variables that are not at a bound, by the formula of Sherman, Morrison and Woodbury.
    const slope = gradient.map((value, i) => (value + theta * (corner[i] - x[i])) * isFree[i]);
    const free = isFree.includes(0) ? w.map((column) => column.map((value, i) => value * isFree[i])) : w;
    for (const [j, factor] of timesM(c).entries()) addScaled(slope, -factor, free[j]);
    for (const i of free.keys()) {
      for (let j = 0; j <= i; j++) inverseOfM[j][i] = inverseOfM[i][j] -= dot(free[i], free[j]) / theta;
    }
    const move = slope.map((value) => -value / theta);
    for (const [j, factor] of solverFor(inverseOfM)(free.map((column) => dot(column, slope))).entries()) {
      addScaled(move, -factor / theta ** 2, free[j]);
    }
    const along = (length: number): Float64Array =>
      clamped(
        corner.map((value, i) => value + length * move[i]),
        box,
      );
    const projected = along(1);
    const descends = dot(gradient, difference(projected, x)) < 0;
    return descends ? projected : along(Math.min(1, longestStep(corner, move, box)));
  }

  /** M⁻¹. */
  private middle(): Float64Array[] {
    const { pairs, theta } = this;
    const m = pairs.length;
    const matrix = range(2 * m).map(() => new Float64Array(2 * m));
    for (const [i, { withSteps, withChanges }] of pairs.entries()) {
      matrix[i][i] = -withChanges[0];
      for (let j = 0; j <= i; j++) {
        matrix[m + i][m + j] = matrix[m + j][m + i] = theta * withSteps[i - j];
        if (j < i) matrix[m + i][j] = matrix[j][m + i] = withChanges[i - j];
      }
    }
    return matrix;
  }

  /**
   * The model's first minimum along the steepest descent, bent at each bound that it meets; and Wᵀ times the way there.
   */
  private cauchyPoint(
    x: Float64Array,
    gradient: Float64Array,
    box: Box,
    w: readonly Float64Array[],
    timesM: (v: ArrayLike<number>) => Float64Array,
  ): [Float64Array, Float64Array] {
    const { theta } = this;
    const boundOf = (i: number): number => (gradient[i] < 0 ? box.upper[i] : box.lower[i]);
    const arrivals = gradient.map((slope, i) => (slope === 0 ? Infinity : (x[i] - boundOf(i)) / slope));
    const direction = gradient.map((slope, i) => (arrivals[i] > 0 ? -slope : 0));
    const point = x.slice();
    const p = Float64Array.from(w, (column) => dot(column, direction));
    const c = new Float64Array(w.length);
    let slope = -dot(direction, direction);
    let curvature = -theta * slope - dot(p, timesM(p));
    const least = Number.EPSILON * curvature;
    let time = 0;
    const bends = range(x.length).filter((i) => arrivals[i] > 0 && arrivals[i] < Infinity);
    for (const i of bends.sort((a, b) => arrivals[a] - arrivals[b])) {
      const wait = arrivals[i] - time;
      if (-slope / curvature < wait) break;
      const [g, row] = [gradient[i], w.map((column) => column[i])];
      const weighted = timesM(row);
      point[i] = boundOf(i);
      direction[i] = 0;
      addScaled(c, wait, p);
      slope += wait * curvature + g * (g + theta * (point[i] - x[i]) - dot(weighted, c));
      curvature = Math.max(curvature - g * (theta * g + 2 * dot(weighted, p) + g * dot(weighted, row)), least);
      addScaled(p, g, row);
      time = arrivals[i];
    }
    const rest = direction.some((value) => value !== 0) ? Math.max(-slope / curvature, 0) : 0;
    addScaled(point, time + rest, direction);
    addScaled(c, rest, p);
    return [clamped(point, box), c];
  }
}
