// How code with state of its own tells `compile` about it. Outside a trace, all of this costs one comparison.
import { context, withContext } from "../context.js";
import type { Storage } from "../core/storage.js";
import type { Call } from "./primitive.js";
import type { TapeNode, Variable } from "./tape.js";
import type { Tensor } from "./tensor.js";

/** Something done outside of tensors. It may return a function that undoes it, for a run that then fails. */
export type Effect = () => unknown;

/** What `compile` provides while it runs a function on tensors without values. */
export interface Tracer {
  /** Whether the trace may be replayed under a transform that its tensors do not show. */
  readonly mayBeTransformed: boolean;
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

/** Watches a computation that goes on as usual. */
export interface Observer {
  call?(call: Call): void;
  node?(node: TapeNode): void;
}

/** Runs `work` under another tracer, or with `null` for real: which makes state that outlives the trace. */
export function withTracer<T>(tracer: Tracer | null, work: () => T): T {
  return tracer === context.tracer ? work() : withContext({ tracer }, work);
}

/**
 * Makes a tensor for real even while tracing: state, which each run of the compiled function finds as the last left it.
 */
export function lastingTensor(make: () => Tensor): Tensor {
  const x = withContext({ tracer: null, owner: null }, make);
  context.tracer?.lasting.add(x.storage);
  return x;
}

/** Does something now or, in a compiled function, before each of its runs. */
export function eachRun(effect: Effect): void {
  if (context.tracer) context.tracer.beforeRun(effect);
  else effect();
}

/** A value that decides what a function computes, as a module's training mode does. */
export class Setting<T> {
  constructor(private value: T) {}

  get(): T {
    if (context.tracer && !context.tracer.assigned.has(this)) context.tracer.guard(() => this.value);
    return this.value;
  }

  set(value: T): void {
    this.value = value;
    context.tracer?.assigned.add(this);
    context.tracer?.beforeRun(() => {
      this.value = value;
    });
  }
}
