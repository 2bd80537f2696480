import { ownLocation } from "../../core/platform.js";
import { checkReadable, type Storage } from "../../core/storage.js";
import type { KernelSource, Target } from "../../language/ir.js";
import type { Engine, Kernel, Launch, Program, ProgramRunner } from "../engine.js";
import { prepareInPlace } from "../in-place.js";
import { localBytesOf } from "../locals.js";
import { type RunBlocks, ThreadPool } from "../threads/pool.js";
import { detectTarget } from "./cpu.js";
import { frameBytesOf, writeFrame } from "./frame.js";
import { type Code, Native, type NativeFunction } from "./native.js";
import { translate } from "./translate.js";

/** `jmp [rdi]`: the one function that every thread calls, which goes on to the kernel that the frame names. */
const TRAMPOLINE = Uint8Array.of(0xff, 0x27);

/** koffi sets up its call stack when it loads a library, and crashes in a call made before that. */
const WORKER_RUNNER = `({ location, trampoline }, job) => {
  const koffi = process.getBuiltinModule("module").createRequire(location)("koffi");
  const giveWay = koffi.load(null).func("sched_yield", "int", []);
  const call = koffi.decode(BigInt(trampoline), koffi.proto("void", Array(4).fill("intptr_t")));
  return Object.assign((thread, first, end) => call(job[0], thread, first, end), { giveWay });
}`;

/** Memory of the engine's own that grows on demand, aligned to 64 bytes. */
class Room {
  address = 0;
  view = new DataView(new ArrayBuffer(0));

  constructor(private readonly native: Native) {}

  reserve(bytes: number): void {
    if (bytes <= this.view.byteLength) return;
    const whole = new Float64Array(Math.ceil(bytes / 4) + 8);
    const start = this.native.addressOf(whole);
    const skip = (64 - (start % 64)) % 64;
    this.address = start + skip;
    this.view = new DataView(whole.buffer, skip);
  }
}

/** Runs kernels as AVX2 or AVX-512 machine code, on storages where they lie. */
export class X64Engine implements Engine {
  readonly name = "x64";
  readonly target: Target;
  /** Keeps the running launch's storages reachable: to the collector, an address is just a number. */
  pinned: Launch | null = null;
  private readonly native = new Native();
  private readonly frame = new Room(this.native);
  private readonly locals = new Room(this.native);
  private readonly installed = new WeakMap<Kernel, Code>();
  private readonly collected = new FinalizationRegistry<Code>((code) => this.native.remove(code));
  private readonly pool: ThreadPool;
  private readonly call: NativeFunction;
  private readonly runBlocks: RunBlocks = (thread, first, end) => this.call(this.frame.address, thread, first, end);
  private readonly addressOf = (storage: Storage): number => {
    checkReadable("x64", storage);
    storage.address ||= this.native.addressOf(storage.array);
    return storage.address;
  };

  /** Throws an error that says why, if machine code cannot run here. */
  constructor() {
    this.target = detectTarget(this.native);
    const trampoline = this.native.install(TRAMPOLINE);
    this.call = this.native.bind(trampoline);
    this.pool = new ThreadPool(WORKER_RUNNER, { location: ownLocation(), trampoline: trampoline.address });
    this.runBlocks.giveWay = () => this.native.giveWay();
  }

  threads(wanted: number): number {
    return this.pool.threads(wanted);
  }

  translate(source: KernelSource): Uint8Array {
    return translate(source, this.target.vectorBytes);
  }

  run(launch: Launch, wanted: number): void {
    const { frame, locals } = this;
    const threads = launch.parallel ? wanted : 1;
    const code = this.installed.get(launch.kernel) ?? this.install(launch.kernel);
    frame.reserve(frameBytesOf(launch));
    locals.reserve(threads * localBytesOf(launch));
    writeFrame(frame.view, launch, code.address, locals.address, this.addressOf);
    this.pool.job[0] = frame.address;
    this.pinned = launch;
    this.pool.run(launch.blocks, threads, this.runBlocks);
    this.pinned = null;
  }

  prepare(program: Program, threads: number): ProgramRunner {
    const misalignment = (array: Uint8Array): number => this.native.addressOf(array) % 64;
    return prepareInPlace(program, (launch) => this.run(launch, threads), misalignment);
  }

  forget(kernel: Kernel): void {
    const code = this.installed.get(kernel);
    if (!code) return;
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
