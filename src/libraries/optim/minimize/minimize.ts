import { Cotangents } from "../../../autodiff/cotangents.js";
import { ancestryOf, propagate } from "../../../autodiff/propagate.js";
import { withContext } from "../../../context.js";
import { callSynchronously, checkFunction, checkInteger, checkNumber, checkOptions } from "../../../core/checks.js";
import { epsilonOf, isComplex } from "../../../core/dtype.js";
import { misuse, quote, TensorError } from "../../../core/errors.js";
import { unrecorded } from "../../../dispatch/no-grad.js";
import { nextTapeId, type Variable } from "../../../dispatch/tape.js";
import { Tensor } from "../../../dispatch/tensor.js";
import { item } from "../../../ops/values.js";
import { broadcastConstant } from "../../../primitives/constants.js";
import { checkParameters } from "../parameters.js";
import { type Point, solve } from "./solver.js";
import { type Bounds, Unknowns } from "./unknowns.js";
import { clamped } from "./vectors.js";

/** The options of `minimize`. The defaults are SciPy's. */
export interface MinimizeOptions {
  bounds?: Bounds | null;
  /** 15,000 by default. */
  maxIter?: number;
  /** It stops when the loss can fall by no more than this share of itself, or of 1; 2.2e-9 by default. */
  ftol?: number;
  /** It stops when no entry of the projected gradient is larger; 1e-5 by default. */
  gtol?: number;
  /** Called after each iteration, with the parameters at the new point. Returning `false` stops the run. */
  onIteration?: (progress: { iteration: number; loss: number; evaluations: number }) => unknown;
}

/** How `minimize` ended. */
export interface MinimizeResult {
  success: boolean;
  message: string;
  /** At the point that the parameters hold. */
  loss: number;
  iterations: number;
  evaluations: number;
}

/** The loss, and its gradient for each parameter, without touching any `grad`. */
function differentiate(closure: () => Tensor, params: readonly Tensor[]): [Tensor, (Tensor | number)[]] {
  const since = nextTapeId();
  const loss = withContext({ mutedUpTo: -1 }, () => callSynchronously("minimize", closure));
  if (!(loss instanceof Tensor) || loss.size !== 1 || isComplex(loss.dtype)) {
    throw misuse("minimize")`the function must return one real number as a tensor, got ${quote(loss)}`;
  }
  if (!loss.variable) throw misuse("minimize")`the loss does not depend on the parameters`;
  const ancestry = ancestryOf([loss.variable], since);
  const cotangents = new Cotangents();
  cotangents.add(loss.variable, broadcastConstant(loss, 1, loss.device));
  if (!params.some((x) => ancestry.leaves.has(x.variable as Variable))) {
    throw misuse("minimize")`the loss does not depend on the parameters. Compute all of it inside the function.`;
  }
  return unrecorded(() => {
    propagate(ancestry, cotangents);
    return [loss, params.map((x) => cotangents.take(x.variable as Variable) ?? 0)];
  });
}

/**
 * The same at a trial point. The function has worked before, so an op that throws now refuses the values, as `cholesky`
 * does an indefinite matrix. The line search then steps back, as it does from NaN.
 */
function attempt(closure: () => Tensor, params: readonly Tensor[]): ReturnType<typeof differentiate> | TensorError {
  try {
    return differentiate(closure, params);
  } catch (error) {
    if (error instanceof TensorError) return error;
    throw error;
  }
}

/**
 * Minimizes a loss by L-BFGS-B, in float64. The parameters are updated in place, and end at the best point found.
 * @example
 * const { success, loss } = optim.minimize(() => model(p).sub(y).square().sum(), [p], { bounds: [[0, null]] });
 */
export function minimize(closure: () => Tensor, params: Iterable<Tensor>, options?: MinimizeOptions): MinimizeResult {
  const op = "minimize";
  const checked = checkOptions(op, options, ["bounds", "maxIter", "ftol", "gtol", "onIteration"]);
  const { maxIter = 15_000, ftol = 1e7 * Number.EPSILON, gtol = 1e-5, onIteration = () => true } = checked;
  checkFunction(op, onIteration);
  const limits = {
    maxIter: checkInteger(op, "maxIter", maxIter, 0),
    ftol: checkNumber(op, "ftol", ftol, 0),
    gtol: checkNumber(op, "gtol", gtol, 0),
  };
  const tensors = checkParameters(op, params);
  const frozen = tensors.find((x) => !x.variable);
  if (frozen) throw misuse(op)`the parameter ${frozen} does not require a gradient. Set its requiresGrad.`;
  const unknowns = new Unknowns(tensors);
  const box = unknowns.boxOf(checked.bounds);
  const given = unknowns.gather(tensors);
  let best = { x: given, value: Number.NaN };
  let iterations = 0;
  let evaluations = 0;
  let refusal: string | null = null;
  const problem = {
    ...limits,
    box,
    precision: Math.max(...tensors.map((x) => epsilonOf(x.dtype))),
    evaluate(x: Float64Array): Point {
      unknowns.assign(x);
      const outcome = evaluations === 0 ? differentiate(closure, tensors) : attempt(closure, tensors);
      if (outcome instanceof TensorError) {
        evaluations++;
        refusal = outcome.message;
        return { x, value: Number.NaN, gradient: x.map(() => Number.NaN) };
      }
      const [loss, gradients] = outcome;
      refusal = null;
      const point = { x, value: item(loss), gradient: unknowns.gather(gradients) };
      problem.precision = Math.max(problem.precision, epsilonOf(loss.dtype));
      if (evaluations++ === 0 || (point.value < best.value && point.value > -Infinity)) best = point;
      return point;
    },
    accept({ x, value }: Point): boolean {
      unknowns.assign(x);
      return onIteration({ iteration: ++iterations, loss: value, evaluations }) === false;
    },
  };
  try {
    const { success, message } = solve(problem, clamped(given, box));
    const reason = refusal && !success ? `. The last trial threw: ${refusal}` : "";
    return { success, message: message + reason, loss: best.value, iterations, evaluations };
  } finally {
    unknowns.assign(best.x);
  }
}
