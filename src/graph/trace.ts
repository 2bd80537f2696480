// Running a function on tensors without values, to get its graph.
import { context, withContext } from "../context.js";
import { NO_ARRAY, nextStorageId, Storage } from "../core/storage.js";
import { isWhole, type View } from "../core/view.js";
import { placeholder } from "../dispatch/devices.js";
import { type Tensor, tensorOf } from "../dispatch/tensor.js";
import type { Tracer } from "../dispatch/tracing.js";
import { copying } from "../formulas/mapping.js";
import { mapPrimitive } from "../primitives/map.js";
import { GraphBuilder } from "./builder.js";
import { Graph, overwrittenBy, type Value } from "./graph.js";

/** A graph whose last inputs are the tensors that its function captured. */
export interface Closure {
  readonly graph: Graph;
  readonly captured: readonly Tensor[];
}

/** One run of a function on stand-ins. */
export class Trace extends GraphBuilder implements Tracer {
  readonly lasting: Set<Storage> = context.tracer?.lasting ?? new Set();
  private readonly inputs: Value[] = [];
  private readonly firstStorageId = nextStorageId();

  constructor(
    readonly hasTape = false,
    readonly mayBeTransformed = true,
  ) {
    super();
  }

  /** Stand-ins for the next inputs. They have the layouts of these views, and share storages as those do. */
  standInsFor(views: readonly View[]): Tensor[] {
    const storages = new Map<Storage, Storage>();
    return views.map(({ storage: given, shape, steps, offset, dtype }) => {
      const storage = storages.get(given) ?? new Storage(given.dtype, given.size, NO_ARRAY, given.device);
      storages.set(given, storage);
      const x = tensorOf({ storage, shape, steps, offset, dtype });
      this.inputs.push(this.declare(x));
      return x;
    });
  }

  /** Traces `work`, apart from all that is recording or observing around it. */
  run<T>(work: () => T): T {
    const mutedUpTo = this.hasTape && context.mutedUpTo < 0 ? -1 : 0;
    return withContext({ tracer: this, mutedUpTo, level: null, observer: null, region: null, owner: null }, work);
  }

  /** Whether a storage was made during the trace, so that each run starts it afresh. */
  isFresh(storage: Storage): boolean {
    return storage.id >= this.firstStorageId && !this.lasting.has(storage);
  }

  /** The graph that gives these outputs. With `mayBeReplayed`, no call holds code of the program's. */
  finish(outputs: readonly Value[], mayBeReplayed = true): Closure {
    if (mayBeReplayed) this.closeCalls();
    this.restartOverwrittenData();
    const graph = new Graph([...this.inputs, ...this.captured.keys()], this.calls, outputs);
    return { graph, captured: [...this.captured.values()] };
  }

  protected override capture(value: Value, x: Tensor): void {
    context.watcher?.notice(x);
    super.capture(value, x);
  }

  private closeCalls(): void {
    for (const call of this.calls.splice(0)) {
      const { primitive } = call;
      const closed = primitive.kind === "view" && this.run(() => primitive.close?.(call.params));
      const extras = closed ? closed[1].map((x) => this.valueOf(x)) : [];
      this.calls.push(closed ? { ...call, params: closed[0], inputs: [...call.inputs, ...extras] } : call);
    }
  }

  /** A tensor made from data inside the function, and then written, must start from that data in every run. */
  private restartOverwrittenData(): void {
    const overwritten = new Set(this.calls.flatMap(overwrittenBy));
    for (const [value, x] of [...this.captured]) {
      const { storage } = x;
      if (!this.isFresh(storage) || !isWhole(x) || !overwritten.delete(value.storage)) continue;
      const data = placeholder(x, storage.device);
      Object.assign(data.storage, { array: storage.array, handle: storage.handle });
      Object.assign(storage, { array: NO_ARRAY, handle: null, address: 0 });
      this.captured.delete(value);
      const operands = { inputs: [this.valueOf(data)], outputs: [value] };
      const flags = { isInPlace: false, isMuted: true, region: null };
      this.calls.unshift({ primitive: mapPrimitive, params: copying(x.dtype), ...operands, ...flags });
    }
  }
}

/** Any view of this shape, dtype and device, for an input that has no layout to follow. */
export const rowMajorLike = (view: View, shape = view.shape): View =>
  placeholder({ shape, dtype: view.dtype }, view.storage.device);

/** The graph of a function of tensors like these. */
export function traceClosure(
  inputs: readonly View[],
  f: (inputs: Tensor[], trace: Trace) => readonly Tensor[],
): Closure {
  const trace = new Trace();
  const standIns = trace.standInsFor(inputs);
  return trace.finish(trace.run(() => f(standIns, trace).map((y) => trace.valueOf(y))));
}

/** The same for a function of the library's, which captures nothing but constants. */
export function traceGraph(inputs: readonly View[], f: (inputs: Tensor[], trace: Trace) => readonly Tensor[]): Graph {
  const { graph, captured } = withContext({ watcher: null, tracer: null }, () => traceClosure(inputs, f));
  const constants = new Map(captured.map((x, i) => [graph.inputs[inputs.length + i], x]));
  return new Graph(graph.inputs.slice(0, inputs.length), graph.calls, graph.outputs, constants);
}
