import { context, withContext } from "../context.js";
import { callSynchronously } from "../core/checks.js";
import { isInexact } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { type Call, nameOf } from "../dispatch/primitive.js";
import { tensorOf } from "../dispatch/tensor.js";
import { any } from "../ops/reductions.js";
import { isnan } from "../ops/unary.js";
import { item } from "../ops/values.js";

function hasNaN(views: Call["inputs"]): boolean {
  return withContext({ observer: null }, () =>
    views.some((view) => isInexact(view.dtype) && item(any(isnan(tensorOf(view)))) === 1),
  );
}

function inspect(call: Call): void {
  const { inputs, outputs } = call;
  // A NaN that was there already, as under a mask, is not this op's doing.
  if (context.tracer || inputs.length === 0 || !hasNaN(outputs) || hasNaN(inputs)) return;
  const pass = context.gradientOf ? `in the backward pass of ${nameOf(context.gradientOf)}` : "in the forward pass";
  throw misuse("detectAnomaly")`${nameOf(call)} made a NaN ${pass}, from inputs ${inputs} that have none`;
}

/**
 * Runs a function, and throws at the first op, forward or backward, that makes a NaN. Compiled functions run
 * uncompiled.
 */
export const detectAnomaly = <T>(work: () => T): T =>
  withContext({ observer: { ...context.observer, call: inspect } }, () => callSynchronously("detectAnomaly", work));
