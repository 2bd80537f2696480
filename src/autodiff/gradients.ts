// The gradient that a variable holds between passes. Every access tells `compile`, which treats it as an input and
// an output of the compiled function.

import { context } from "../context.js";
import { misuse } from "../core/errors.js";
import { unrecorded } from "../dispatch/no-grad.js";
import type { Variable } from "../dispatch/tape.js";
import type { Tensor } from "../dispatch/tensor.js";
import { isInBody } from "../dispatch/tracing.js";
import { NO_SCALARS } from "../formulas/mapping.js";
import { expose, release } from "../memory/ownership.js";
import { addition } from "../primitives/arithmetic.js";
import { mapInto } from "../primitives/in-place.js";
import { copy, fill } from "../primitives/map.js";

function refuseInBody(action: string): void {
  if (!isInBody()) return;
  throw misuse("grad")`a gradient cannot be ${action} inside a loop or a branch. Do that outside, or use grad.set().`;
}

/** Whether a pass or a write has given the variable a gradient since it was last reset. */
export const isReached = ({ wasReached, gradient }: Variable): boolean =>
  wasReached || (gradient?.storage.version ?? 0) > 0;

/** The gradient if the variable has been reached. The caller may write to it, and must not hold on to it. */
export function reachedGradient(variable: Variable): Tensor | null {
  context.watcher?.touchGradient(variable, true);
  return isReached(variable) ? variable.gradient : null;
}

/** The gradient as the program sees it: in row-major memory of its own, and zeros if there is none. */
export function exposedGradient(variable: Variable): Tensor {
  context.watcher?.touchGradient(variable, true);
  const { gradient, node, isExposed, device } = variable;
  if (variable.wasReleased) {
    throw misuse("grad")`the backward pass reached a parameter, and so let go of the gradient of this intermediate
      ${variable}. Call retainGrad() on it before backward().`;
  }
  if (!gradient || (node && !isExposed)) {
    refuseInBody("read for the first time");
    variable.gradient = gradient ? unrecorded(() => copy(gradient)) : fill(variable, 0, device);
  }
  variable.isExposed = true;
  expose((variable.gradient as Tensor).storage);
  return variable.gradient as Tensor;
}

/** Replaces the gradient. A leaf's must be all of a storage that nothing else refers to. */
export function setGradient(variable: Variable, gradient: Tensor | null): void {
  refuseInBody("assigned or reset");
  context.watcher?.touchGradient(variable, false);
  if (variable.gradient && !context.tracer) release(variable.gradient.storage, variable);
  variable.gradient = gradient;
  variable.wasReached = gradient !== null;
  variable.isExposed = false;
  variable.wasReleased = false;
}

/** Adds to a leaf's gradient. With `mayTake`, the term's memory may become the leaf's. */
export function accumulateGradient(leaf: Variable, term: Tensor, mayTake: boolean): void {
  context.watcher?.touchGradient(leaf, true);
  const { gradient, dtype } = leaf;
  if (gradient) mapInto({ formula: addition(dtype), scalars: NO_SCALARS }, [gradient, term], [gradient]);
  else {
    const own = mayTake ? term : copy(term);
    own.storage.owner = leaf;
    setGradient(leaf, own);
  }
  leaf.wasReached = true;
}
