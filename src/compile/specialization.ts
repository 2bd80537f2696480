// One trace of a compiled function, and how it is run in place of the function.

import { setGradient } from "../autodiff/gradients.js";
import { context } from "../context.js";
import { callSynchronously } from "../core/checks.js";
import type { Storage } from "../core/storage.js";
import { sameView } from "../core/view.js";
import { placeholder, wholeTensor } from "../dispatch/devices.js";
import type { Primitive } from "../dispatch/primitive.js";
import { recordNode, Variable } from "../dispatch/tape.js";
import type { Tensor } from "../dispatch/tensor.js";
import { withTracer } from "../dispatch/tracing.js";
import { kernelPrimitive } from "../primitives/define.js";
import { copy } from "../primitives/map.js";
import { type Flattened, flattenTree } from "../transforms/tree.js";
import { Executable, type Stopwatch } from "./executable.js";
import { Frame } from "./frame.js";
import { Pullback } from "./pullback.js";
import { Trace } from "./trace.js";

function standInFor(x: Tensor): Tensor {
  const standIn = placeholder(x, x.device);
  standIn.invalid = x.invalid && placeholder(x.invalid, x.device);
  standIn.variable = x.variable && Object.assign(new Variable(standIn), { isParameter: x.variable.isParameter });
  return standIn;
}

/** The tensors, and then the masks of those that have one. */
const withMasks = (tensors: readonly Tensor[]): Tensor[] => [...tensors, ...tensors.flatMap((x) => x.invalid ?? [])];

/** The node that a run leaves in the graph. It keeps the residuals, the first of which stand for `lent`. */
const compiledPrimitive: Primitive<{ readonly pullback: Pullback; readonly lent: readonly Storage[] }> =
  /* @__PURE__ */ kernelPrimitive("compiled function", {
    infer: () => [],
    kernel() {},
    tangent: () => [],
    batch: () => [],
    keep: ({ inputs }) => inputs,
    gradient: (cotangents, { params: { pullback, lent }, kept }) =>
      pullback.run(cotangents, new Map(lent.map((storage, i) => [storage, kept[i]]))),
  });

/** A function as it was traced for some arguments and state. */
export class Specialization {
  readonly executable: Executable;
  private readonly trace: Trace;
  private readonly standIns: readonly Tensor[];
  /** What the function returned, with the masks last. */
  private readonly results: readonly Tensor[];
  private readonly isMasked: readonly boolean[];
  private readonly rebuild: Flattened["rebuild"];
  private readonly pullback: Pullback | null;
  /** The residuals that have memory only for a run. */
  private readonly lent: readonly Storage[];

  constructor(f: (...args: never[]) => unknown, args: Flattened) {
    const standIns = args.tensors.map(standInFor);
    const trace = new Trace(standIns, args.tensors);
    [this.trace, this.standIns] = [trace, withMasks(standIns)];
    try {
      const returned = withTracer(trace, () =>
        flattenTree(
          "compile",
          callSynchronously("compile", () => f(...(args.rebuild(standIns) as never[]))),
        ),
      );
      // A result must be memory that nothing else refers to.
      const gradients = new Set([...trace.gradients.keys()].map(({ gradient }) => gradient?.storage));
      const isFresh = ({ storage }: Tensor): boolean => trace.made.has(storage) && !gradients.has(storage);
      this.results = withTracer(trace, () => withMasks(returned.tensors).map((y) => (isFresh(y) ? y : copy(y))));
      [this.isMasked, this.rebuild] = [returned.tensors.map((y) => y.invalid !== null), returned.rebuild];
    } finally {
      trace.close();
    }
    this.pullback = this.results.some((y) => y.variable?.node) ? new Pullback(this.results, trace.firstTapeId) : null;
    const ownOrGiven = new Set([...trace.made, ...this.standIns.map(({ storage }) => storage)]);
    this.lent = this.pullback?.residuals.filter((storage) => ownOrGiven.has(storage)) ?? [];
    const gradients = [...trace.gradients.values()].flatMap(({ after }) => after ?? []);
    const kept = [...[...this.results, ...gradients].map(({ storage }) => storage), ...this.lent];
    this.executable = new Executable(trace.calls.splice(0), new Set(kept.filter((storage) => trace.made.has(storage))));
  }

  /** Whether the state that the function saw is as it was. */
  holdsFor(args: readonly Tensor[]): boolean {
    return this.trace.guards.every((guard) => guard(args));
  }

  /**
   * Whether the trace took for separate two things that are one in this call, so that only the function itself will do.
   */
  isConfusedBy(args: readonly Tensor[]): boolean {
    const { touched, overwritten } = this.executable;
    const given = withMasks(args);
    const isShared = (x: Tensor, i: number): boolean =>
      overwritten.has(x.storage) ||
      (overwritten.has(this.standIns[i].storage) &&
        (touched.has(x.storage) || given.some((y, j) => j !== i && y.storage === x.storage)));
    if (given.some(isShared)) return true;
    if (!args.some((x) => x.variable)) return false;
    const owners = [...this.trace.gradients].map(([variable, { owner }]) => [variable, owner(args)]);
    const isBeyondTrace = owners.some(([variable, owner]) => owner !== variable && owner.node !== null);
    return isBeyondTrace || new Set(owners.map(([, owner]) => owner)).size < owners.length;
  }

  /** Does what the function would. */
  run(args: readonly Tensor[], stopwatch?: Stopwatch): unknown {
    const frame = new Frame(this.executable);
    for (const [i, x] of withMasks(args).entries()) frame.give(this.standIns[i].storage, x);
    const storeGradients = this.lendGradients(frame, args);
    const results = this.results.map((y) => frame.result(y));
    const residuals = this.lent.map((storage) => frame.tensorFor(storage));
    const undoers = this.trace.effects.map((effect) => effect());
    try {
      frame.run(stopwatch);
    } catch (error) {
      for (const undo of undoers.reverse()) if (typeof undo === "function") undo();
      throw error;
    }
    storeGradients();
    if (this.pullback) this.record(this.pullback, args, results, residuals);
    const masks = results.splice(this.isMasked.length);
    for (const [i, y] of results.entries()) if (this.isMasked[i]) y.invalid = masks.shift() as Tensor;
    return this.rebuild(results);
  }

  private lendGradients(frame: Frame, args: readonly Tensor[]): () => void {
    const changes: [Variable, Tensor | null][] = [];
    for (const { owner, before, after } of this.trace.gradients.values()) {
      const variable = owner(args);
      const { gradient, spare } = variable;
      if (before) frame.give(before.storage, gradient as Tensor);
      if (before && after && sameView(before, after)) continue;
      if (after && spare && !variable.node && !(before && spare === gradient)) frame.give(after.storage, spare);
      changes.push([variable, after && frame.result(after)]);
    }
    return () => {
      for (const [variable, gradient] of changes) {
        setGradient(variable, gradient);
        variable.spare = gradient ?? variable.spare;
      }
    };
  }

  private record(
    pullback: Pullback,
    args: readonly Tensor[],
    outputs: readonly Tensor[],
    residuals: readonly Tensor[],
  ): void {
    if (context.mutedUpTo >= 0) return;
    const sources = pullback.sources.map(
      (source) => args[this.standIns.findIndex((x) => x.variable === source)]?.variable ?? source,
    );
    const captured = pullback.residuals
      .filter((storage) => !this.lent.includes(storage))
      .map((storage) => wholeTensor(storage, [storage.size]));
    const application = { inputs: [...residuals, ...captured], outputs, params: { pullback, lent: this.lent } };
    for (const [i, variable] of recordNode(compiledPrimitive, application, sources).entries()) {
      if (this.results[i].variable) outputs[i].variable = variable;
    }
  }
}
