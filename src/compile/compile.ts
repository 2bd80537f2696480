import { context } from "../context.js";
import { refuseOptions } from "../core/calls.js";
import { checkFunction } from "../core/checks.js";
import { misuse } from "../core/errors.js";
import type { Tensor } from "../dispatch/tensor.js";
import { Workspace } from "../graph/control/call.js";
import { listingOf, type Profile, profileRun } from "./profile.js";
import { Traces } from "./traces.js";
import { isWatchedObject } from "./watched.js";

/** A function that `compile` has made. */
export interface Compiled<Args extends unknown[], Result> {
  (...args: Args): Result;
  /** A line for each kernel of the latest call, which lists the ops that were fused into it, or why it had none. */
  explain(): string;
  /** Calls the function, and times each kernel. */
  profile(...args: Args): Profile<Result>;
}

/**
 * The same function, traced once and then run as fused kernels in planned memory. It may hold a whole training step:
 * captured tensors, gradients, optimizer state, learning rates and random state are tracked without being listed.
 * @example
 * const step = pb.compile((x: pb.Tensor, y: pb.Tensor) => {
 *   optimizer.zeroGrad();
 *   const loss = nn.crossEntropy(model.forward(x), y);
 *   loss.backward();
 *   optimizer.step();
 *   return loss;
 * });
 */
export function compile<Args extends unknown[] = Tensor[], Result = Tensor>(
  f: (...args: Args) => Result,
): Compiled<Args, Result>;
export function compile<Args extends unknown[], Result>(
  f: (...args: Args) => Result,
  ...extra: unknown[]
): Compiled<Args, Result> {
  checkFunction("compile", f);
  refuseOptions("compile", [f, ...extra], 1);
  // A function that many modules hold, and that needs none of them, keeps one trace for all.
  const isMethod = /\bthis\b/.test(`${f}`);
  const invoke = ([receiver, ...args]: unknown[]): Result => Reflect.apply(f, receiver, args);
  const [traces, workspace] = [new Traces(invoke, f.name), new Workspace()];
  /** Why the latest call had no kernels of its own. */
  let reason: string | null = null;

  const uncompiled = (args: unknown[], why: string): Result => {
    reason = why;
    return invoke(args);
  };

  function call(this: unknown, ...given: Args): Result {
    // A trace cannot tell what a method would read of an object that is not watched.
    const args = [isMethod && isWatchedObject(this as object) ? this : undefined, ...given];
    if (context.tracer) return uncompiled(args, "It was traced as a part of the compiled function or loop around it.");
    if (context.observer) return uncompiled(args, `It ran uncompiled: ${context.observer.name} must see each op.`);
    const [compiled, inputs] = traces.find(args);
    if (typeof compiled === "string") return uncompiled(args, `It ran uncompiled: ${compiled}.`);
    const hazard = compiled.whyUnsafeFor(inputs);
    if (hazard) return uncompiled(args, `It ran uncompiled: ${hazard}.`);
    reason = null;
    return compiled.run(inputs, workspace) as Result;
  }

  return Object.assign(call, {
    profile: (...args: Args) => profileRun(workspace, () => call(...args)),
    explain(): string {
      if (reason) return reason;
      if (!workspace.latest) throw misuse("explain")`the function has not been traced yet. Call it first.`;
      return listingOf(workspace.latest);
    },
  });
}
