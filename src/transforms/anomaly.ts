import { callSynchronously } from "../core/checks.js";
import { isInexact } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { modes, withModes } from "../dispatch/modes.js";
import { type Call, nameOf } from "../dispatch/primitive.js";
import { tensorOf } from "../dispatch/tensor.js";
import { tracing } from "../dispatch/tracing.js";
import { any } from "../ops/reductions.js";
import { isnan } from "../ops/unary.js";
import { item } from "../ops/values.js";

function hasNaN(views: Call["inputs"]): boolean {
  return withModes({ observer: null }, () =>
    views.some((view) => isInexact(view.dtype) && item(any(isnan(tensorOf(view)))) === 1),
  );
}

function inspect(call: Call): void {
  const { inputs, outputs } = call;
  // A NaN that was there already, as under a mask, is not this op's doing.
  if (tracing.tracer || inputs.length === 0 || !hasNaN(outputs) || hasNaN(inputs)) return;
  const pass = modes.gradientOf ? `in the backward pass of ${nameOf(modes.gradientOf)}` : "in the forward pass";
  throw misuse("detectAnomaly")`${nameOf(call)} made a NaN ${pass}, from inputs ${inputs} that have none`;
}

/**
 * Runs a function, and throws at the first op, forward or backward, that makes a NaN. Compiled functions run
 * uncompiled.
 */
export const detectAnomaly = <T>(work: () => T): T =>
  withModes({ observer: inspect }, () => callSynchronously("detectAnomaly", work));
