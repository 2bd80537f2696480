// One trace of a compiled function, and how it is run in place of the function.
import { context, withContext } from "../context.js";
import { callSynchronously } from "../core/checks.js";
import { unrecorded } from "../dispatch/no-grad.js";
import type { Variable } from "../dispatch/tape.js";
import { type Tensor, tensorOf } from "../dispatch/tensor.js";
import type { TensorCall } from "../dispatch/tracing.js";
import { callGraph, type Workspace } from "../graph/control/call.js";
import { type Closure, Trace } from "../graph/trace.js";
import { eachRun } from "../primitives/effects.js";
import { Aliasing } from "./aliasing.js";
import { holdsData, type PlaceMap } from "./fields.js";
import { forgetPlannedWrite } from "./gradient-state.js";
import type { Guards } from "./guards.js";
import type { Inputs } from "./inputs.js";
import { Outputs, type Recipe, type Run } from "./outputs.js";
import { Uncompilable } from "./uncompilable.js";
import { type Feed, StateWatcher } from "./watcher.js";

/** A trace that says when a call comes that may throw. */
class FunctionTrace extends Trace {
  beforeCheck = (): void => {};

  override add(call: TensorCall): void {
    if (call.primitive.kind !== "view" && call.primitive.mayThrow?.(call.params)) this.beforeCheck();
    super.add(call);
  }
}

/** What the function would have done by the point that a run has reached. */
class Progress {
  writes: readonly Recipe<void>[] = [];

  /** Makes each run note that it has come this far. */
  mark(writes: readonly Recipe<void>[]): void {
    eachRun(() => {
      this.writes = writes;
    });
  }
}

/** A graph with all that it takes to run it in a function's place. */
class CompiledTrace {
  private readonly progress = new Progress();
  private readonly closure: Closure;
  private readonly feeds: readonly Feed[];
  private readonly result: Recipe;
  private readonly writes: readonly Recipe<void>[];
  private readonly isDifferentiable: boolean;
  private readonly aliasing: Aliasing;
  /** These find the variables that come with a gradient of zeros, which nothing has reached. */
  private readonly unreached: readonly ((tensors: readonly Tensor[]) => Variable)[];

  constructor(call: () => unknown, trace: FunctionTrace, watcher: StateWatcher) {
    const outputs = new Outputs(trace, watcher);
    trace.beforeCheck = () => {
      const writes = withContext({ watcher: null, observer: null }, () => outputs.writes(false));
      if (writes.length > 0) withContext({ observer: null }, () => this.progress.mark(writes));
    };
    const returned = trace.run(() => withContext({ watcher }, call));
    watcher.checkTensors();
    [this.result, this.writes] = trace.run(() => [outputs.returning(returned), outputs.writes(true)] as const);
    outputs.checkHistories();
    this.isDifferentiable = outputs.isDifferentiable || trace.mayBeTransformed;
    this.closure = withContext({ watcher }, () => trace.finish(outputs.values, this.isDifferentiable));
    for (const x of this.closure.captured) watcher.notice(x);
    this.feeds = watcher.feeds;
    this.aliasing = new Aliasing(this.closure, watcher);
    this.unreached = [...watcher.gradients.values()]
      .filter(({ isUnreached }) => isUnreached)
      .map(({ variable }) => watcher.finderOf(variable));
  }

  whyUnsafeFor(given: Inputs): string | null {
    return this.aliasing.whyUnsafeFor(
      given,
      this.feeds.map((feed) => feed(given.tensors)),
    );
  }

  run({ tensors, containers }: Inputs, workspace: Workspace): unknown {
    const { graph, captured } = this.closure;
    const inputs = this.feeds.map((feed) => feed(tensors)).concat(captured);
    const runWith = (outputs: readonly Tensor[]): Run => ({
      tensors,
      containers: [...containers.keys()],
      outputs,
      made: new Map(),
    });
    this.progress.writes = [];
    workspace.argumentCount = this.feeds.length;
    let run: Run;
    try {
      const call = (): Tensor[] => callGraph(graph, inputs, workspace);
      run = runWith(this.isDifferentiable ? call() : unrecorded(call));
    } catch (error) {
      const unfinished = runWith(workspace.unfinished?.map(tensorOf) ?? []);
      workspace.unfinished = null;
      if (!context.level) {
        for (const write of this.progress.writes) write(unfinished);
        for (const find of this.unreached) forgetPlannedWrite(find(tensors));
      }
      throw error;
    }
    for (const write of this.writes) write(run);
    return this.result(run);
  }
}

/** A function as it was traced for some arguments and state. */
export interface Specialization {
  readonly guards: Guards;
  /** What runs in the function's place, or the reason why nothing can. */
  readonly compiled: CompiledTrace | string;
}

/** Traces a function, and lists what it takes in `inputs`. Places in which it leaves other tensors join `changing`. */
export function specialize(
  f: (args: never[]) => unknown,
  args: readonly unknown[],
  inputs: Inputs,
  changing: PlaceMap<true>,
): Specialization {
  const trace = new FunctionTrace(true, context.level !== null);
  const watcher = new StateWatcher(trace, inputs, changing);
  const { guards } = watcher;
  try {
    const standIns = watcher.take(args, [], false) as never[];
    const compiled = new CompiledTrace(() => callSynchronously("compile", () => f(standIns)), trace, watcher);
    for (const { place, found, original } of watcher.places) {
      if (!place.has(found) && holdsData(original)) changing.set(place, true);
    }
    return { guards, compiled };
  } catch (error) {
    if (!(error instanceof Uncompilable)) throw error;
    return { guards, compiled: error.message };
  } finally {
    watcher.restore();
  }
}
