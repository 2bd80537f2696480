import { context } from "../context.js";
import { checkFunction, isPlainObject } from "../core/checks.js";
import { getDefaultDtype } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { Tensor } from "../dispatch/tensor.js";
import { flattenTree } from "../transforms/tree.js";
import type { Stopwatch } from "./executable.js";
import { type Profile, profileRun } from "./profile.js";
import { Specialization } from "./specialization.js";

/** A function that `compile` has made. */
export interface Compiled<Args extends unknown[], Result> {
  (...args: Args): Result;
  /** A line for each kernel of the latest call, which lists the ops that were fused into it. */
  explain(): string;
  /** Calls the function, and times each kernel. */
  profile(...args: Args): Profile<Result>;
}

const MOST_TRACES = 32;
/** After this many traces, a function that is traced in most calls is worth a warning. */
const TRACES_BEFORE_WARNING = 12;

/** Appends all that a trace depends on in an argument. */
function describe(value: unknown, signature: unknown[]): void {
  if (value instanceof Tensor) {
    const { dtype, device, variable, invalid, shape } = value;
    signature.push(Tensor, dtype, device, variable?.isParameter, invalid === null, shape.length, ...shape);
  } else if (Array.isArray(value) || isPlainObject(value)) {
    signature.push(Array.isArray(value) ? Array : Object, Object.keys(value).join("\0"));
    for (const branch of Object.values(value)) describe(branch, signature);
  } else if (ArrayBuffer.isView(value)) signature.push(value.constructor, String(value));
  else signature.push(value);
}

/** Inside another trace or a transform the function joins in as it is, and `detectAnomaly` must see each op. */
const mustRunPlainly = (): boolean => context.tracer !== null || context.level !== null || context.observer !== null;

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
): Compiled<Args, Result> {
  checkFunction("compile", f);
  /** The latest used comes first. */
  const cache: { signature: unknown[]; traced: Specialization }[] = [];
  const counts = { calls: 0, traces: 0, warnings: 0 };

  const call = (args: Args, stopwatch?: Stopwatch): Result => {
    const flat = flattenTree("compile", args);
    if (mustRunPlainly() || flat.tensors.some((x) => x.box)) return f(...args);
    const signature: unknown[] = [context.mutedUpTo >= 0, getDefaultDtype()];
    describe(args, signature);
    const index = cache.findIndex(
      (entry) =>
        entry.signature.length === signature.length &&
        entry.signature.every((value, i) => Object.is(value, signature[i])) &&
        entry.traced.holdsFor(flat.tensors),
    );
    counts.calls++;
    if (
      index < 0 &&
      ++counts.traces >= TRACES_BEFORE_WARNING &&
      counts.traces > counts.calls / 2 &&
      counts.warnings++ === 0
    ) {
      console.warn(
        `compile: ${f.name || "a function"} has been traced in ${counts.traces} of ${counts.calls} calls. Keep shapes the same, and pass numbers that change as tensors.`,
      );
    }
    const entry = index < 0 ? { signature, traced: new Specialization(f, flat) } : cache.splice(index, 1)[0];
    if (cache.unshift(entry) > MOST_TRACES) cache.pop();
    return entry.traced.isConfusedBy(flat.tensors) ? f(...args) : (entry.traced.run(flat.tensors, stopwatch) as Result);
  };

  return Object.assign((...args: Args) => call(args), {
    profile: (...args: Args) => profileRun((stopwatch) => call(args, stopwatch)),
    explain(): string {
      if (cache.length === 0) throw misuse("explain")`the function has not been traced yet. Call it first.`;
      const { executable } = cache[0].traced;
      return [
        ...executable.listing(),
        `${executable.calls.length} kernels, and an arena of ${executable.arenaBytes} bytes`,
      ].join("\n");
    },
  });
}
