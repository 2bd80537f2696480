import { checkReadable, type Storage } from "../../core/storage.js";
import type { KernelSource, Target } from "../../language/ir.js";
import type { Engine, Kernel, Launch, Program, ProgramRunner } from "../engine.js";
import { giveArenaArrays, runnerOf } from "../in-place.js";
import { localBytesOf } from "../locals.js";
import type { Architecture, NativeName } from "./architecture.js";
import { allocateBlock, Batch, type Linker, type NativeBlock } from "./batch.js";
import { frameBytesOf, writeFrame } from "./frame.js";
import type { Code, Native } from "./native.js";

/** Memory of the engine's own that grows on demand, aligned to 64 bytes. */
class GrowingBuffer {
  /** One object, so that an interrupt cannot leave an address with the wrong memory. */
  private current: NativeBlock = { address: 0, view: new DataView(new ArrayBuffer(0)) };

  constructor(private readonly native: Native) {}

  reserve(bytes: number): NativeBlock {
    if (bytes > this.current.view.byteLength) this.current = allocateBlock(this.native, 2 * bytes);
    return this.current;
  }
}

/** Runs kernels as machine code, on storages where they lie. */
export class NativeEngine implements Engine, Linker {
  readonly name: NativeName;
  readonly target: Target;
  /** Keeps the running launch's storages reachable: to the collector, an address is just a number. */
  pinned: object | null = null;
  unloadings = 0;
  private readonly frame: GrowingBuffer;
  private readonly locals: GrowingBuffer;
  private readonly installed = new WeakMap<Kernel, Code>();
  private readonly collected = new FinalizationRegistry<Code>((code) => this.native.remove(code));
  readonly addressOf = (storage: Storage): number => {
    checkReadable(this.name, storage);
    storage.address ||= this.native.addressOf(storage.array);
    return storage.address;
  };

  /** Throws an error that says why, if the processor will not do. */
  constructor(
    private readonly architecture: Architecture,
    private readonly native: Native,
  ) {
    this.name = architecture.name;
    this.target = architecture.detect(native);
    this.frame = new GrowingBuffer(native);
    this.locals = new GrowingBuffer(native);
  }

  threads(wanted: number): number {
    return this.native.pool.threads(wanted);
  }

  translate(source: KernelSource): Uint8Array {
    return this.architecture.translate(source, this.target);
  }

  run(launch: Launch, wanted: number): void {
    this.native.pool.recover();
    const threads = launch.parallel ? wanted : 1;
    const code = this.codeOf(launch.kernel);
    const frame = this.frame.reserve(frameBytesOf(launch));
    const locals = this.localsOf(threads * localBytesOf(launch));
    writeFrame(frame.view, launch, code, locals, this.addressOf);
    this.pinned = launch;
    this.native.run(frame.address, launch.blocks, threads);
    this.pinned = null;
  }

  prepare(program: Program, threads: number): ProgramRunner {
    giveArenaArrays(program, (array) => this.native.addressOf(array) % 64);
    const isFixed = (storage: Storage): boolean => program.arena.has(storage);
    return runnerOf(program.steps, (launches) => new Batch(this.native, this, launches, threads, isFixed));
  }

  codeOf(kernel: Kernel): number {
    return (this.installed.get(kernel) ?? this.install(kernel)).address;
  }

  localsOf(bytes: number): number {
    return this.locals.reserve(bytes).address;
  }

  forget(kernel: Kernel): void {
    const code = this.installed.get(kernel);
    if (!code) return;
    this.native.pool.recover();
    this.unloadings++;
    this.installed.delete(kernel);
    this.collected.unregister(code);
    this.native.remove(code);
  }

  private install(kernel: Kernel): Code {
    const code = this.native.install(kernel.code as Uint8Array);
    this.installed.set(kernel, code);
    this.collected.register(kernel, code, code);
    return code;
  }
}
