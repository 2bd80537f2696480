import { checkReadable, type Storage } from "../../core/storage.js";
import type { KernelSource, Target } from "../../language/ir.js";
import type { Engine, Kernel, Launch, Program, ProgramRunner } from "../engine.js";
import { prepareInPlace } from "../in-place.js";
import { localBytesOf } from "../locals.js";
import type { Architecture, NativeName } from "./architecture.js";
import { frameBytesOf, writeFrame } from "./frame.js";
import type { Code, Native } from "./native.js";

/** Memory of the engine's own that grows on demand, aligned to 64 bytes. */
class GrowingBuffer {
  /** One object, so that an interrupt cannot leave an address with the wrong memory. */
  private current = { address: 0, view: new DataView(new ArrayBuffer(0)) };

  constructor(private readonly native: Native) {}

  reserve(bytes: number): { address: number; view: DataView } {
    if (bytes > this.current.view.byteLength) {
      const whole = new Float64Array(Math.ceil(bytes / 4) + 8);
      const start = this.native.addressOf(whole);
      const skip = (64 - (start % 64)) % 64;
      this.current = { address: start + skip, view: new DataView(whole.buffer, skip) };
    }
    return this.current;
  }
}

/** Runs kernels as machine code, on storages where they lie. */
export class NativeEngine implements Engine {
  readonly name: NativeName;
  readonly target: Target;
  /** Keeps the running launch's storages reachable: to the collector, an address is just a number. */
  pinned: Launch | null = null;
  private readonly frame: GrowingBuffer;
  private readonly locals: GrowingBuffer;
  private readonly installed = new WeakMap<Kernel, Code>();
  private readonly collected = new FinalizationRegistry<Code>((code) => this.native.remove(code));
  private readonly addressOf = (storage: Storage): number => {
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
    const code = this.installed.get(launch.kernel) ?? this.install(launch.kernel);
    const frame = this.frame.reserve(frameBytesOf(launch));
    const locals = this.locals.reserve(threads * localBytesOf(launch));
    writeFrame(frame.view, launch, code.address, locals.address, this.addressOf);
    this.pinned = launch;
    this.native.run(frame.address, launch.blocks, threads);
    this.pinned = null;
  }

  prepare(program: Program, threads: number): ProgramRunner {
    const misalignment = (array: Uint8Array): number => this.native.addressOf(array) % 64;
    return prepareInPlace(program, (launch) => this.run(launch, threads), misalignment);
  }

  forget(kernel: Kernel): void {
    const code = this.installed.get(kernel);
    if (!code) return;
    this.native.pool.recover();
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
