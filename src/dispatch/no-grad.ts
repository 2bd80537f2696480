// Whether a computation is recorded for reverse mode.
import { context, withContext } from "../context.js";
import { isInexact } from "../core/dtype.js";
import type { Tensor } from "./tensor.js";

let levelsMade = 0;

/** Numbers a transform or a trace. Later ones have higher numbers, and the tape has 0. */
export const nextLevelNumber = (): number => ++levelsMade;

/** Runs `work` without recording it for the tape, or for any reverse level that exists now. */
export const unrecorded = <T>(work: () => T): T => withContext({ mutedUpTo: levelsMade }, work);

/** Whether a transform or the tape follows this tensor. */
export const isRecorded = (x: Tensor): boolean => x.box !== null || (x.variable !== null && context.mutedUpTo < 0);

/** Whether anything may ask for the derivative of what is computed from a tensor, now or when a trace is replayed. */
export const mayBeDifferentiated = (x: Tensor): boolean =>
  isRecorded(x) || (context.tracer?.mayBeTransformed === true && isInexact(x.dtype));
