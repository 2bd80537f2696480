// The iteration of L-BFGS-B, and when it may call itself done.
import { searchLine, type Trial } from "./line-search.js";
import { Model } from "./model.js";
import { type Box, clamped, difference, dot, longestStep } from "./vectors.js";

/** A point with the loss and its gradient there. */
export interface Point {
  readonly x: Float64Array;
  readonly value: number;
  readonly gradient: Float64Array;
}

/** What the solver is given. */
export interface Problem {
  readonly box: Box;
  readonly maxIter: number;
  readonly ftol: number;
  readonly gtol: number;
  /** The relative rounding of the loss. */
  readonly precision: number;
  evaluate(x: Float64Array): Point;
  /** Told of each point that is moved to. Returns whether to stop. */
  accept(point: Point): boolean;
}

/** How a run ended. */
export interface Verdict {
  readonly success: boolean;
  readonly message: string;
}

const isUsable = ({ value, gradient }: Point): boolean => Number.isFinite(value) && gradient.every(Number.isFinite);

/**
 * The largest slope that is not pushing against a bound. As in SciPy, it counts for no more than the way to the bound.
 */
function projectedSlope({ x, gradient }: Point, { lower, upper }: Box): number {
  return gradient.reduce(
    (most, slope, i) => Math.max(most, Math.min(Math.abs(slope), slope > 0 ? x[i] - lower[i] : upper[i] - x[i])),
    0,
  );
}

class Solver {
  private model = new Model();
  private iterations = 0;
  private metNaN = false;

  constructor(
    private readonly problem: Problem,
    private point: Point,
  ) {}

  run(): Verdict {
    const { box, gtol, ftol, maxIter, precision } = this.problem;
    if (!isUsable(this.point)) {
      return { success: false, message: "the loss or its gradient is NaN or infinite at the starting point" };
    }
    for (let gain = Infinity; ; ) {
      const { x, value, gradient } = this.point;
      if (projectedSlope(this.point, box) <= gtol) {
        return { success: true, message: "converged: the projected gradient is below gtol" };
      }
      const direction = difference(this.model.propose(x, gradient, box), x);
      const promise = -dot(gradient, direction);
      const scale = Math.max(Math.abs(value), 1);
      // One small gain proves nothing: a poor step gives one too. The model must expect no more, and a probe find none.
      const isSettled = gain <= ftol * scale && promise <= 2 * ftol * scale;
      if (!isSettled && this.iterations >= maxIter) {
        return { success: false, message: `stopped at the limit of ${maxIter} iterations` };
      }
      const worthwhile = Math.max(ftol * scale, 4 * precision * Math.abs(value));
      const hadModel = !this.model.isBlank;
      let next = isSettled || !(promise > 0) ? null : this.search(direction, promise);
      if (!next) {
        next = this.probe(worthwhile);
        if (!next && !this.metNaN && (isSettled || promise <= 100 * worthwhile)) {
          return {
            success: true,
            message: `converged: the loss cannot fall by more than ${isSettled ? "ftol" : "ftol or its rounding"}`,
          };
        }
        this.model = new Model();
        gain = Infinity;
        if (!next && hadModel && !isSettled) continue;
        if (!next) return { success: false, message: this.stall() };
      } else {
        const step = difference(next.x, x);
        this.model.learn(step, difference(next.gradient, gradient), -dot(gradient, step));
      }
      gain = value - next.value;
      this.point = next;
      this.iterations++;
      if (this.problem.accept(next)) return { success: false, message: "stopped by onIteration" };
    }
  }

  private stall(): string {
    if (this.metNaN) return "stopped: the loss or its gradient turns NaN or infinite in the direction of descent";
    return "stalled: no step along the gradient lowers the loss. Is the loss noisy or not smooth, or its gradient wrong?";
  }

  private along(direction: Float64Array, step: number): Point & Trial {
    const moved = this.point.x.map((value, i) => value + step * direction[i]);
    const point = this.problem.evaluate(clamped(moved, this.problem.box));
    this.metNaN ||= !isUsable(point);
    return { ...point, step, slope: dot(point.gradient, direction) };
  }

  private search(direction: Float64Array, promise: number): Point | null {
    const { x, value } = this.point;
    const { box } = this.problem;
    // With no curvature to go by, the first step has length 1, unless the box gives it a scale.
    const isBoxed = box.lower.every(Number.isFinite) && box.upper.every(Number.isFinite);
    const first = this.model.isBlank && !isBoxed ? dot(direction, direction) ** -0.5 : 1;
    this.metNaN = false;
    const longest = Math.min(Math.max(longestStep(x, direction, box), 1), 1e10 * Math.max(first, 1));
    return searchLine((step) => this.along(direction, step), { step: 0, value, slope: -promise }, first, longest);
  }

  /**
   * Steps down the gradient by as much as should gain a few times what is worthwhile, and returns the point if it does.
   */
  private probe(worthwhile: number): Point | null {
    const { x, value, gradient } = this.point;
    const { lower, upper } = this.problem.box;
    const descent = gradient.map((slope, i) => (x[i] === (slope > 0 ? lower[i] : upper[i]) ? 0 : -slope));
    const point = this.along(descent, (4 * worthwhile) / dot(descent, descent));
    return isUsable(point) && value - point.value > worthwhile ? point : null;
  }
}

/** Minimizes from a point in the box. */
export const solve = (problem: Problem, start: Float64Array): Verdict =>
  new Solver(problem, problem.evaluate(start)).run();
