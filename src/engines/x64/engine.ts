import { DTYPES } from "../../core/dtype.js";
import { ownLocation } from "../../core/platform.js";
import { checkReadable } from "../../core/storage.js";
import type { Kernel, Target } from "../../language/ir.js";
import type { Engine, Launch, Program, ProgramRunner } from "../engine.js";
import { prepareInPlace } from "../in-place.js";
import { localBytesOf, localSize } from "../locals.js";
import { type RunBlocks, ThreadPool } from "../threads/pool.js";
import { detectTarget } from "./cpu.js";
import { BIND_SOURCE, type Code, Native, type NativeFunction } from "./native.js";
import { FRAME, translate } from "./translate.js";

/** `jmp [rdi]`: the one function that every thread calls, which goes on to the kernel that the frame names. */
const TRAMPOLINE = Uint8Array.of(0xff, 0x27);

const WORKER_RUNNER = `({ location, trampoline }, job) => {
  const call = (${BIND_SOURCE})(location, trampoline);
  return (thread, first, end) => call(job[0], thread, first, end);
}`;

/** Memory of the engine's own that grows on demand, aligned to 64 bytes. */
class Room {
  address = 0;
  words = new Int32Array(0);
  singles = new Float32Array(0);
  doubles = new Float64Array(0);

  constructor(private readonly native: Native) {}

  reserve(bytes: number): void {
    if (bytes <= this.words.byteLength) return;
    const whole = new Float64Array(Math.ceil(bytes / 4) + 8);
    const start = this.native.addressOf(whole);
    const skip = (64 - (start % 64)) % 64;
    this.address = start + skip;
    this.doubles = new Float64Array(whole.buffer, skip);
    this.singles = new Float32Array(whole.buffer, skip);
    this.words = new Int32Array(whole.buffer, skip);
  }

  /** Writes a whole number as 64 bits. */
  setWhole(index: number, value: number): void {
    this.words[2 * index] = value;
    this.words[2 * index + 1] = Math.floor(value / 2 ** 32);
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

  /** Throws an error that says why, if machine code cannot run here. */
  constructor() {
    this.target = detectTarget(this.native);
    const trampoline = this.native.install(TRAMPOLINE);
    this.call = this.native.bind(trampoline);
    this.pool = new ThreadPool(WORKER_RUNNER, { location: ownLocation(), trampoline: trampoline.address });
  }

  threads(wanted: number): number {
    return this.pool.threads(wanted);
  }

  run(launch: Launch, wanted: number): void {
    const threads = launch.parallel ? wanted : 1;
    this.writeFrame(launch, threads);
    this.pool.job[0] = this.frame.address;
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
    const code = this.native.install(translate(kernel, this.target.vectorBytes));
    this.installed.set(kernel, code);
    this.collected.register(kernel, code, code);
    return code;
  }

  private writeFrame(launch: Launch, threads: number): void {
    const { frame, locals } = this;
    const { kernel, args } = launch;
    const localBytes = localBytesOf(launch);
    frame.reserve(8 * (FRAME.arguments + args.length));
    locals.reserve(threads * localBytes);
    frame.setWhole(FRAME.code, (this.installed.get(kernel) ?? this.install(kernel)).address);
    frame.setWhole(FRAME.locals, locals.address);
    frame.setWhole(FRAME.localBytes, localBytes);
    for (let i = 0, word: number = FRAME.arguments, nextLocal = 0; i < args.length; i++, word++) {
      const arg = args[i];
      const { kind } = kernel.parameters[i];
      if (typeof arg !== "number") {
        const { storage } = arg;
        checkReadable(kernel.name, storage);
        storage.address ||= this.native.addressOf(storage.array);
        frame.setWhole(word, storage.address + arg.offset * DTYPES[arg.dtype].itemsize);
      } else if (kind === "int") frame.setWhole(word, arg);
      else if (kind === "local") {
        frame.setWhole(word, nextLocal);
        nextLocal += localSize(launch, i);
      } else if (kernel.dtype === "float32") frame.singles[2 * word] = arg;
      else frame.doubles[word] = arg;
    }
  }
}
