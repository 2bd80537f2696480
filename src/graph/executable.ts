// A graph made ready to run.
import { NO_ARRAY, type Storage } from "../core/storage.js";
import { storagesOf, type View } from "../core/view.js";
import { type Accelerator, accelerator, type DeviceProgram, runCall } from "../dispatch/devices.js";
import type { Call } from "../dispatch/primitive.js";
import type { Engine, Program, ProgramRunner, Step } from "../engines/engine.js";
import { record } from "../engines/launch.js";
import { currentEngine, currentThreads } from "../engines/select.js";
import { Arena, placeStorages } from "../memory/arena.js";
import { release, withTemporaries } from "../memory/ownership.js";
import { poison, provide } from "../memory/pool.js";
import { Binding } from "./binding.js";
import { type Graph, type GraphCall, keptBy } from "./graph.js";
import { withUpdatesInPlace } from "./passes/in-place.js";
import { optimize } from "./passes/index.js";

/** Told after each part of a call has run, and with `null` before the first. */
export type Stopwatch = (call: GraphCall | null) => void;

/** The launches of a graph for one engine and number of threads. */
interface Prepared {
  readonly engine: Engine;
  readonly threads: number;
  readonly program: Program;
  readonly callOfStep: readonly GraphCall[];
  readonly run: ProgramRunner;
  /** The arena's buffer when `run` was made. */
  readonly buffer: ArrayBufferLike;
}

const operandsOf = ({ inputs, outputs }: GraphCall): Storage[] => storagesOf([...inputs, ...outputs]);

function storagesOfStep(step: Step): Storage[] {
  return storagesOf(
    "kernel" in step ? step.args.filter((arg) => typeof arg !== "number") : [...step.reads, ...step.writes],
  );
}

/** An optimized graph. Its kernels are built, and its arena planned, on the first run. */
export class Executable {
  private readonly bindings: readonly Binding[];
  private readonly isKept: (storage: Storage) => boolean;
  /** The last call that uses each intermediate value, if the graph is not all on the CPU and so has no arena. */
  private readonly lastUse: ReadonlyMap<Storage, GraphCall> | null = null;
  private prepared: Prepared | null = null;
  private onDevice: { readonly device: Accelerator; readonly program: DeviceProgram } | null = null;

  constructor(
    readonly graph: Graph,
    private readonly arena: Arena,
    /** How many of its first inputs are expected to be other tensors in each run. */
    private readonly argumentCount = 0,
  ) {
    const used = new Set(graph.calls.flatMap(operandsOf));
    const count = graph.inputs.length;
    for (const storage of used) storage.hasUntrackedWrites = true;
    this.isKept = keptBy(graph);
    this.bindings = [...graph.inputs, ...graph.outputs].flatMap((value, i) =>
      used.delete(value.storage)
        ? new Binding(i, value, i < count, i >= count || graph.overwritten.has(value.storage))
        : [],
    );
    if (graph.calls.some((call) => operandsOf(call).some(({ device }) => device !== "cpu"))) {
      this.lastUse = new Map(graph.calls.flatMap((call) => operandsOf(call).map((storage) => [storage, call])));
    }
  }

  /** The bytes of the intermediate values in the latest run on the CPU. */
  get arenaBytes(): number {
    return this.prepared?.program.arenaBytes ?? 0;
  }

  /** Runs the graph on these inputs, into these outputs. Any of them may have any layout. */
  run(inputs: readonly View[], outputs: readonly View[], stopwatch?: Stopwatch): void {
    const { bindings, lastUse } = this;
    const prepared = lastUse ? null : this.prepare();
    withTemporaries(() => {
      try {
        for (const binding of bindings) {
          binding.bind(binding.index < inputs.length ? inputs[binding.index] : outputs[binding.index - inputs.length]);
        }
        stopwatch?.(null);
        if (prepared) prepared.run(stopwatch && ((step) => stopwatch(prepared.callOfStep[step])));
        else if (lastUse) this.runOnDevice(lastUse, stopwatch);
      } finally {
        for (const binding of bindings) binding.unbind();
        poison(this.arena.buffer);
      }
    });
  }

  private prepare(): Prepared {
    const [engine, threads, old] = [currentEngine(), currentThreads(), this.prepared];
    const isPlanned = old?.engine === engine && old.threads === threads;
    if (isPlanned && old.buffer === this.arena.buffer) return old;
    const { program, callOfStep } = isPlanned ? old : this.plan();
    const run = engine.prepare(program, threads);
    this.prepared = { engine, threads, program, callOfStep, run, buffer: this.arena.buffer };
    return this.prepared;
  }

  private plan(): Pick<Prepared, "program" | "callOfStep"> {
    const { calls } = this.graph;
    const operands = new Set(calls.flatMap(operandsOf));
    const stepsOfCalls = (calls as readonly Call[]).map(({ primitive, inputs, outputs, params }) =>
      record(() => primitive.kernel(inputs, outputs, params)),
    );
    const steps = stepsOfCalls.flat();
    // Besides operands, a kernel uses working memory, and tables of constants that have their values.
    const isInArena = (storage: Storage): boolean =>
      operands.has(storage) ? !this.isKept(storage) : storage.array === NO_ARRAY;
    const { offsets, bytes } = placeStorages(steps.map((step) => storagesOfStep(step).filter(isInArena)));
    return {
      program: { steps, arena: offsets, arenaBytes: bytes, memory: this.arena },
      callOfStep: stepsOfCalls.flatMap((own, i) => own.map(() => calls[i])),
    };
  }

  private programFor(device: Accelerator): DeviceProgram {
    if (this.onDevice?.device === device) return this.onDevice.program;
    const { calls, inputs, outputs, overwritten } = this.graph;
    const program = device.prepare({
      calls: calls as readonly Call[],
      isKept: this.isKept,
      outputs: new Set(storagesOf(outputs)),
      overwritten,
      arguments: new Set(storagesOf(inputs.slice(0, this.argumentCount))),
      memory: this.arena,
    });
    this.onDevice = { device, program };
    return program;
  }

  private runOnDevice(lastUse: ReadonlyMap<Storage, GraphCall>, stopwatch?: Stopwatch): void {
    const runOnHost = (call: Call): void => {
      for (const { storage } of call.outputs) {
        if (storage.device !== "cpu" || this.isKept(storage) || storage.owner === this) continue;
        provide(storage);
        storage.owner = this;
      }
      runCall(call);
      for (const storage of operandsOf(call as GraphCall)) if (lastUse.get(storage) === call) release(storage, this);
    };
    this.programFor(accelerator()).run(runOnHost, stopwatch as ((call: Call) => void) | undefined);
  }
}

/** A graph's executable, made once. Without an arena to share, it has its own. */
export const executableOf = (graph: Graph, arena?: Arena, argumentCount = 0): Executable =>
  graph.derive(
    "executable",
    () => new Executable(withUpdatesInPlace(optimize(graph)), arena ?? new Arena(), argumentCount),
  );
