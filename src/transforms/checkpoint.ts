import { strict } from "../core/calls.js";
import { callSynchronously, checkFunction } from "../core/checks.js";
import type { Tensor } from "../dispatch/tensor.js";
import { rematerialized } from "../graph/rematerialize.js";

/**
 * A function that does what `f` does but saves none of its intermediate values. The backward pass computes them
 * again by the very ops that ran, with the same random draws, and repeats no effect.
 */
export const checkpoint = /* @__PURE__ */ strict(
  "checkpoint",
  <Args extends unknown[] = Tensor[], Result = Tensor>(f: (...args: Args) => Result): ((...args: Args) => Result) => {
    checkFunction("checkpoint", f);
    return (...args) => rematerialized(() => callSynchronously("checkpoint", () => f(...args)));
  },
);
