// The cache of traces behind a compiled function. `specialization.ts` makes and runs one.
import { context } from "../context.js";
import { refuseOptions } from "../core/calls.js";
import { checkFunction } from "../core/checks.js";
import { getDefaultDtype } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { type Key, sameKey } from "../dispatch/key.js";
import type { Tensor } from "../dispatch/tensor.js";
import { Workspace } from "../graph/control/call.js";
import { PlaceMap } from "./fields.js";
import { Inputs } from "./inputs.js";
import { listingOf, type Profile, profileRun } from "./profile.js";
import { type Specialization, specialize } from "./specialization.js";

/** A function that `compile` has made. */
export interface Compiled<Args extends unknown[], Result> {
  (...args: Args): Result;
  /** A line for each kernel of the latest call, which lists the ops that were fused into it, or why it had none. */
  explain(): string;
  /** Calls the function, and times each kernel. */
  profile(...args: Args): Profile<Result>;
}

const MOST_TRACES = 32;
/** After this many traces, a function that is traced in most calls is worth a warning. */
const TRACES_BEFORE_WARNING = 12;

/** The traces of one function. */
class Traces {
  /** The latest used comes first. */
  private readonly cache: { signature: Key; traced: Specialization }[] = [];
  private readonly changing = new PlaceMap<true>();
  private calls = 0;
  private misses = 0;
  private hasWarned = false;

  constructor(private readonly f: (...args: never[]) => unknown) {}

  /** The trace that holds for these arguments, made now if there is none, and all that the call is given. */
  find(args: readonly unknown[]): [Specialization, Inputs] {
    const { cache } = this;
    const given = new Inputs();
    const signature: Key = [context.mutedUpTo >= 0, context.level !== null, getDefaultDtype()];
    given.add(args, signature, false);
    this.calls++;
    for (const [index, entry] of cache.entries()) {
      const inputs = sameKey(entry.signature, signature) && entry.traced.guards.admit(given);
      if (!inputs) continue;
      if (index > 0) cache.unshift(...cache.splice(index, 1));
      return [entry.traced, inputs];
    }
    this.countMiss();
    const found = specialize(this.f, args, this.changing);
    if (cache.unshift({ signature, traced: found[0] }) > MOST_TRACES) cache.pop();
    return found;
  }

  private countMiss(): void {
    if (++this.misses < TRACES_BEFORE_WARNING || this.misses <= this.calls / 2 || this.hasWarned) return;
    this.hasWarned = true;
    console.warn(
      `compile: ${this.f.name || "a function"} has been traced in ${this.misses} of ${this.calls} calls. ` +
        "Keep shapes the same, and hold numbers that change, in arguments or in fields, as tensors.",
    );
  }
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
  const [traces, workspace] = [new Traces(f), new Workspace()];
  /** Why the latest call had no kernels of its own. */
  let reason: string | null = null;

  const uncompiled = (args: Args, why: string): Result => {
    reason = why;
    return f(...args);
  };

  const call = (...args: Args): Result => {
    if (context.tracer) return uncompiled(args, "It was traced as a part of the compiled function or loop around it.");
    if (context.observer) return uncompiled(args, `It ran uncompiled: ${context.observer.name} must see each op.`);
    const [{ compiled }, inputs] = traces.find(args);
    if (typeof compiled === "string") return uncompiled(args, `It ran uncompiled: ${compiled}.`);
    const hazard = compiled.whyUnsafeFor(inputs);
    if (hazard) return uncompiled(args, `It ran uncompiled: ${hazard}.`);
    reason = null;
    return compiled.run(inputs, workspace) as Result;
  };

  return Object.assign(call, {
    profile: (...args: Args) => profileRun(workspace, () => call(...args)),
    explain(): string {
      if (reason) return reason;
      if (!workspace.latest) throw misuse("explain")`the function has not been traced yet. Call it first.`;
      return listingOf(workspace.latest);
    },
  });
}
