// All ambient state: what decides, besides its operands, what an op does. It is entered and left only by `withContext`.
import type { Storage } from "./core/storage.js";
import type { Level } from "./dispatch/level.js";
import type { TapeNode } from "./dispatch/tape.js";
import type { Observer, Tracer, Watcher } from "./dispatch/tracing.js";
import type { Step } from "./engines/engine.js";
import type { Owner } from "./memory/ownership.js";

/** Marks the calls of one run of a checkpointed function, which a graph must keep apart from those of another. */
export interface Region {
  /** Checkpoints a replay of them. It travels with the mark, so that a page that never checkpoints lacks its code. */
  rematerialized(work: () => void): void;
}

/** What the running code is inside of. */
export interface Context {
  /** Reverse levels up to this number record nothing. The tape is level 0, so this is -1 outside `noGrad`. */
  readonly mutedUpTo: number;
  /** The innermost transform that is running its function. */
  readonly level: Level | null;
  /** Writes calls down in place of running them. */
  readonly tracer: Tracer | null;
  /** Sees each call after it is made. */
  readonly observer: Observer | null;
  /** Notes the state that a function uses while `compile` traces it. */
  readonly watcher: Watcher | null;
  /** The run of a checkpointed function that the calls belong to. */
  readonly region: Region | null;
  /** The node whose gradient rule is running, while there is an observer. */
  readonly gradientOf: TapeNode | null;
  /** Who owns the results that are allocated; `null` leaves them to the garbage collector. */
  readonly owner: Owner | null;
  /** The working memory of the kernels that are running, innermost last. */
  readonly temporaries: Storage[];
  /** Collects the launches of a kernel in place of running them. */
  readonly steps: Step[] | null;
  /** Whether the running call may be replayed, so that a kernel pays off however small the tensors. */
  readonly prefersKernels: boolean;
}

const OUTERMOST: Context = {
  mutedUpTo: -1,
  level: null,
  tracer: null,
  observer: null,
  watcher: null,
  region: null,
  gradientOf: null,
  owner: null,
  temporaries: [],
  steps: null,
  prefersKernels: false,
};

/** The context of the running code. */
export let context: Context = OUTERMOST;

let isResetPending = false;

/** Leaves every context. A timeout of `vm`, or Ctrl-C in the REPL, stops code without running its `finally`. */
export function resetContext(): void {
  context = OUTERMOST;
  isResetPending = false;
}

/** Runs `work` with some of the context changed. */
export function withContext<T>(changes: Partial<Context>, work: () => T): T {
  const outer = context;
  if (!isResetPending) {
    isResetPending = true;
    Promise.resolve().then(resetContext);
  }
  context = { ...outer, ...changes };
  try {
    return work();
  } finally {
    context = outer;
  }
}
