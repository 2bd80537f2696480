import { context, withContext } from "../context.js";
import { strict } from "../core/calls.js";
import { callSynchronously } from "../core/checks.js";
import { isInexact } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { nameOf } from "../dispatch/primitive.js";
import { tensorOf } from "../dispatch/tensor.js";
import type { Observer, TensorCall } from "../dispatch/tracing.js";
import { any } from "../ops/reductions.js";
import { isnan } from "../ops/unary.js";
import { item } from "../ops/values.js";

function hasNaN(views: TensorCall["inputs"]): boolean {
  return withContext({ observer: null }, () =>
    views.some((view) => isInexact(view.dtype) && item(any(isnan(tensorOf(view)))) === 1),
  );
}

function inspect(call: TensorCall): void {
  const { primitive, inputs, outputs } = call;
  if (context.tracer || primitive.kind === "view" || inputs.length === 0) return;
  // A NaN that was there already, as under a mask, is not this op's doing.
  if (!hasNaN(outputs) || hasNaN(inputs)) return;
  const pass = context.gradientOf ? `in the backward pass of ${nameOf(context.gradientOf)}` : "in the forward pass";
  throw misuse("detectAnomaly")`${nameOf(call)} made a NaN ${pass}, from inputs ${inputs} that have none`;
}

/**
 * Runs a function, and throws at the first op, forward or backward, that makes a NaN. Compiled functions run
 * uncompiled.
 */
export const detectAnomaly = /* @__PURE__ */ strict("detectAnomaly", <T>(work: () => T): T => {
  const outer = context.observer;
  const observer: Observer = {
    name: "detectAnomaly",
    call(call) {
      outer?.call(call);
      inspect(call);
    },
    node: (node) => outer?.node?.(node),
    handOut: (storage) => outer?.handOut?.(storage),
  };
  return withContext({ observer }, () => callSynchronously("detectAnomaly", work));
});
