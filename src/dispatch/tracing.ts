// The hooks that may be installed while a program runs: a tracer, an observer and a watcher.
// Without them, each costs a null check.
import { context, withContext } from "../context.js";
import type { Storage } from "../core/storage.js";
import type { Application, Primitive } from "./primitive.js";
import type { TapeNode, Variable } from "./tape.js";
import type { Tensor } from "./tensor.js";

/** A primitive as it was applied below all transforms. With `isInPlace`, its outputs existed before. */
export interface TensorCall<Params = unknown> extends Application<Params> {
  readonly primitive: Primitive<Params>;
  readonly isInPlace: boolean;
}

/** Writes calls down while a function runs on tensors without values. */
export interface Tracer {
  /** Its place among the transforms. It takes the boxes of older ones for plain tensors. */
  readonly level: number;
  /** Whether the trace may be replayed under a transform that its tensors do not show. */
  readonly mayBeTransformed: boolean;
  /** Whether the tape records what is traced, so that `backward` can be traced too. */
  readonly hasTape: boolean;
  /** Storages that were made during the trace, but keep their values from one run to the next. */
  readonly lasting: Set<Storage>;
  add(call: TensorCall): void;
}

/** Whether the body of a loop or a branch is being traced. That happens once, whether it then runs never or many times. */
export const isInBody = (): boolean => context.tracer?.hasTape === false;

/** Sees a computation that goes on as usual. */
export interface Observer {
  /** The public function that observes. */
  readonly name: string;
  call(call: TensorCall): void;
  node?(node: TapeNode): void;
  /** The program has been handed the array of a storage, and may write to it unseen. */
  handOut?(storage: Storage): void;
}

/** Notes the state that a function uses while `compile` traces it: all that decides whether the trace still holds. */
export interface Watcher {
  /** A change to this tensor's dtype, device, mask or `requiresGrad` makes a new trace. */
  notice(x: Tensor): void;
  /** The trace holds only while `read` gives what it gives now. */
  guard(read: () => unknown): void;
  /** The same for one fact about a field of a watched object, unless the function has already used that field. */
  guardField(holder: object, key: PropertyKey, read: (holder: object, key: PropertyKey) => unknown): void;
  /** A gradient is about to be used, or else replaced unseen. */
  touchGradient(variable: Variable, isRead: boolean): void;
  /** A backward pass is about to walk these nodes. */
  walk(nodes: readonly TapeNode[]): void;
  /** A field of a watched object is about to be read or written. Tells whether that is state from outside. */
  touchField(holder: object, key: PropertyKey, isRead: boolean): boolean;
  /** A watched object has been made, which is therefore no state from outside. */
  ignore(holder: object): void;
}

/** Runs `work` for real, even while tracing. */
export const untraced = <T>(work: () => T): T =>
  context.tracer ? withContext({ tracer: null, observer: null, owner: null }, work) : work();

/**
 * Makes a tensor for real even while tracing: state, which each run of the compiled function finds as the last left it.
 */
export function lastingTensor(make: () => Tensor): Tensor {
  const x = untraced(make);
  context.tracer?.lasting.add(x.storage);
  return x;
}
