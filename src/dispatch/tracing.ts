// How code with state of its own tells `compile` about it. Outside a trace, all of this costs one comparison.
import type { Storage } from "../core/storage.js";
import type { Variable } from "./graph.js";
import type { Call } from "./primitive.js";
import type { Tensor } from "./tensor.js";

/** Something done outside of tensors. It may return a function that undoes it, for a run that then fails. */
export type Effect = () => unknown;

/** What `compile` provides while it runs a function on tensors without values. */
export interface Tracer {
  /** Writes a call down instead of running it. */
  add(call: Call, isInPlace: boolean): void;
  /** Notes that the function uses this tensor, so that a change to its traits makes a new trace. */
  notice(x: Tensor): void;
  /** The trace holds only while `read` gives what it gives now. */
  guard(read: () => unknown): void;
  /** Runs before each run of the compiled function, in order. */
  beforeRun(effect: Effect): void;
  /** Notes that a gradient is about to be used, or else replaced unseen. */
  touchGradient(variable: Variable, isRead: boolean): void;
  /** Keeps what follows from being merged with equal work that came before. */
  forgetCommonWork(): void;
  /** The settings that the function has assigned to, whose earlier values do not matter. */
  readonly assigned: Set<object>;
  /** Storages that were made during the trace, but keep their values from one run to the next. */
  readonly lasting: Set<Storage>;
}

/** The trace in progress. */
export const tracing: { tracer: Tracer | null } = { tracer: null };

/** Runs `work` under another tracer, or with `null` for real: which makes state that outlives the trace. */
export function withTracer<T>(tracer: Tracer | null, work: () => T): T {
  const outer = tracing.tracer;
  tracing.tracer = tracer;
  try {
    return work();
  } finally {
    tracing.tracer = outer;
  }
}

/**
 * Makes a tensor for real even while tracing: state, which each run of the compiled function finds as the last left it.
 */
export function lastingTensor(make: () => Tensor): Tensor {
  const x = withTracer(null, make);
  tracing.tracer?.lasting.add(x.storage);
  return x;
}

/** Does something now or, in a compiled function, before each of its runs. */
export function eachRun(effect: Effect): void {
  if (tracing.tracer) tracing.tracer.beforeRun(effect);
  else effect();
}

/** A value that decides what a function computes, as a module's training mode does. */
export class Setting<T> {
  constructor(private value: T) {}

  get(): T {
    if (tracing.tracer && !tracing.tracer.assigned.has(this)) tracing.tracer.guard(() => this.value);
    return this.value;
  }

  set(value: T): void {
    this.value = value;
    tracing.tracer?.assigned.add(this);
    tracing.tracer?.beforeRun(() => {
      this.value = value;
    });
  }
}
