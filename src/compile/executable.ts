// A trace made ready to run.
import { show } from "../core/errors.js";
import { checkReadable, NO_ARRAY, type Storage } from "../core/storage.js";
import { accelerator } from "../dispatch/devices.js";
import { nameOf } from "../dispatch/primitive.js";
import type { ProgramRunner } from "../engines/engine.js";
import { record } from "../engines/launch.js";
import { currentEngine, currentThreads } from "../engines/select.js";
import { planArena } from "./arena.js";
import { fuse } from "./fuse.js";
import { overwrittenBy, withoutDeadCalls, withoutRepeats } from "./prune.js";
import type { TracedCall } from "./trace.js";

/** The memory that a storage without any of its own has for one run. */
export type Loans = ReadonlyMap<Storage, Pick<Storage, "array" | "handle">>;

/** Told after each part of a call has run, and with `null` before the first. */
export type Stopwatch = (call: TracedCall | null) => void;

const isOnCpu = (call: TracedCall): boolean => call.outputs[0].storage.device === "cpu";

/** Calls that have been pruned and fused. Their kernels are built, and their arena planned, on the first run. */
export class Executable {
  readonly calls: readonly TracedCall[];
  /** The storages from outside that it reads or writes, and those that it writes. */
  readonly touched: ReadonlySet<Storage>;
  readonly overwritten: ReadonlySet<Storage>;
  arenaBytes = 0;
  private readonly made: ReadonlySet<Storage>;
  private readonly gpuCalls: readonly TracedCall[];
  private readonly lastGpuUse = new Map<Storage, TracedCall>();
  private prepared: { setup: string; run: ProgramRunner; callOfStep: TracedCall[] } | null = null;

  /** `results` are the storages that the calls make and that are lent memory in each run. */
  constructor(
    calls: readonly TracedCall[],
    private readonly results: ReadonlySet<Storage>,
  ) {
    this.made = new Set(
      calls.flatMap(({ isInPlace, outputs }) => (isInPlace ? [] : outputs.map(({ storage }) => storage))),
    );
    const isKept = (storage: Storage): boolean => results.has(storage) || !this.made.has(storage);
    const pruned = withoutDeadCalls(withoutRepeats(calls, isKept), isKept);
    this.calls = withoutDeadCalls(fuse(pruned, isKept), isKept);
    const operands = this.calls.flatMap(({ inputs, outputs }) => [...inputs, ...outputs].map(({ storage }) => storage));
    this.touched = new Set(operands.filter((storage) => !this.made.has(storage)));
    this.overwritten = new Set([...overwrittenBy(this.calls)].filter((storage) => this.touched.has(storage)));
    this.gpuCalls = this.calls.filter((call) => !isOnCpu(call));
    for (const call of this.gpuCalls) {
      for (const { storage } of [...call.inputs, ...call.outputs]) {
        if (!isKept(storage)) this.lastGpuUse.set(storage, call);
      }
    }
  }

  /** Runs every call. */
  run(loans: Loans, stopwatch?: Stopwatch): void {
    const cpu = this.gpuCalls.length < this.calls.length ? this.prepare() : null;
    for (const [storage, { array, handle }] of loans) {
      storage.array = array;
      storage.handle = handle;
    }
    try {
      for (const storage of this.touched) if (storage.device === "cpu") checkReadable("compile", storage);
      for (const storage of this.overwritten) storage.version++;
      stopwatch?.(null);
      cpu?.run(stopwatch && ((step) => stopwatch(cpu.callOfStep[step])));
      for (const call of this.gpuCalls) {
        this.runOnGpu(call);
        stopwatch?.(call);
      }
    } finally {
      for (const storage of loans.keys()) {
        storage.array = NO_ARRAY;
        storage.handle = null;
        storage.address = 0;
      }
    }
  }

  /** A line for each kernel, with the ops that were fused into it. */
  listing(): string[] {
    return this.calls.map((call) => {
      const outputs = call.outputs.map((view) => show(view)).join(", ");
      return `${nameOf(call)}: ${call.inputs.map((view) => show(view)).join(", ") || "nothing"} → ${outputs}${call.isInPlace ? " in place" : ""}`;
    });
  }

  private prepare(): NonNullable<Executable["prepared"]> {
    const [engine, threads] = [currentEngine(), currentThreads()];
    const setup = `${engine.name} ${threads}`;
    if (this.prepared?.setup === setup) return this.prepared;
    const calls = this.calls.filter(isOnCpu);
    const steps = calls.map(({ primitive, inputs, outputs, params }) =>
      record(() => primitive.kernel(inputs, outputs, params)),
    );
    const isTemporary = (storage: Storage): boolean =>
      this.made.has(storage) ? !this.results.has(storage) : storage.array === NO_ARRAY && !this.touched.has(storage);
    const program = planArena(steps.flat(), isTemporary);
    this.arenaBytes = program.arenaBytes;
    this.prepared = {
      setup,
      run: engine.prepare(program, threads),
      callOfStep: steps.flatMap((own, i) => own.map(() => calls[i])),
    };
    return this.prepared;
  }

  private runOnGpu(call: TracedCall): void {
    const device = accelerator();
    for (const { storage } of call.outputs) if (!storage.handle) device.allocate(storage);
    device.run(call);
    for (const { storage } of [...call.inputs, ...call.outputs]) {
      if (storage.handle && this.lastGpuUse.get(storage) === call) storage.handle.release(storage);
    }
  }
}
