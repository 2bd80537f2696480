// Compiles kernels and calls them, on this thread and on workers.
import type { Kernel } from "../engine.js";
import { type RunBlocks, ThreadPool } from "../threads/pool.js";
import { mayStartWorkers } from "../threads/worker.js";
import { type Code, encodeModule, flow, V128 } from "./binary.js";
import { laneInstructions } from "./lanes.js";
import { FIRST_SCRATCH_ADDRESS, Scratch } from "./memory.js";
import type { Entry, Features } from "./translate.js";

/** A kernel that is ready to be called. */
export interface Compiled {
  /** What workers know it by. */
  readonly id: number;
  readonly bytes: Uint8Array;
  readonly entry: Entry;
}

const MOST_WORKER_KERNELS = 1024;

/**
 * A worker never returns to its event loop, so it gets a module as bytes at the start of the memory. V8 knows bytes
 * that it has compiled before, and shares the machine code.
 */
const WORKER_RUNNER = `(memory, job) => {
  const entries = new Map();
  return (thread, first, end) => {
    const [id, length, frame] = job;
    let entry = entries.get(id);
    if (!entry) {
      if (entries.size === ${MOST_WORKER_KERNELS}) entries.clear();
      const module = new WebAssembly.Module(new Uint8Array(memory.buffer, 0, length).slice());
      entry = new WebAssembly.Instance(module, { pullback: { memory } }).exports.run;
      entries.set(id, entry);
    }
    entry(frame, thread, first, end);
  };
}`;

/** Throws unless SIMD code may be compiled here and now. Returns whether it may be relaxed. */
function probe(): boolean {
  if (typeof WebAssembly !== "object") throw new Error("there is no WebAssembly here");
  const { add, relaxedMulAdd } = laneInstructions("float32");
  const x = flow.get(0);
  const moduleOf = (body: Code): BufferSource =>
    encodeModule([{ name: "probe", parameters: 0, variables: [V128], body }], [], false);
  // Over 4 KB, like a large kernel: an older Chrome refuses to compile that much on a page's main thread.
  const simd = moduleOf(Array(512).fill(flow.set(0, add(x, x))));
  if (!WebAssembly.validate(simd)) throw new Error("this WebAssembly has no SIMD");
  try {
    new WebAssembly.Module(simd);
  } catch (error) {
    throw new Error(`compiling WebAssembly is forbidden here (${(error as Error).message})`);
  }
  return WebAssembly.validate(moduleOf(flow.set(0, relaxedMulAdd(x, x, x))));
}

/** A memory, the kernels compiled for it, and the threads that share it. */
export class Runtime {
  readonly scratch: Scratch;
  readonly features: Features;
  private readonly pool: ThreadPool;
  private readonly moduleRoom: Uint8Array;
  private readonly compiled = new WeakMap<Kernel, Compiled>();
  private compiledCount = 0;
  private running: Entry | undefined;
  private readonly runBlocks: RunBlocks = (thread, first, end) => this.running?.(this.pool.job[2], thread, first, end);

  /** Throws an error that says why, if kernels cannot run as WebAssembly here. */
  constructor() {
    const relaxed = probe();
    this.scratch = new Scratch(mayStartWorkers());
    this.features = { relaxed, shared: this.scratch.shared };
    this.pool = new ThreadPool(WORKER_RUNNER, this.scratch.memory);
    this.moduleRoom = new Uint8Array(this.scratch.buffer, 0, FIRST_SCRATCH_ADDRESS);
  }

  /** How many threads a parallel launch would use if `wanted` were allowed. */
  threads(wanted: number): number {
    return this.scratch.shared ? this.pool.threads(wanted) : 1;
  }

  /** Waits for the workers of a call that was interrupted, which would write over the operands of the next. */
  recover(): void {
    this.pool.recover();
  }

  /** Compiles a kernel, the first time it is asked for. */
  compile(kernel: Kernel): Compiled {
    let compiled = this.compiled.get(kernel);
    if (!compiled) {
      const bytes = kernel.code as Uint8Array<ArrayBuffer>;
      const imports = { pullback: { memory: this.scratch.memory } };
      const { exports } = new WebAssembly.Instance(new WebAssembly.Module(bytes), imports);
      compiled = { id: this.compiledCount++, bytes, entry: exports.run as Entry };
      this.compiled.set(kernel, compiled);
    }
    return compiled;
  }

  /** Lets go of a kernel's code. */
  forget(kernel: Kernel): void {
    this.compiled.delete(kernel);
  }

  /** Runs every block of a kernel whose frame and operands are in the memory, and does something `meanwhile`. */
  call({ id, bytes, entry }: Compiled, frame: number, blocks: number, threads: number, meanwhile: () => void): void {
    if (threads === 1 || bytes.length > this.moduleRoom.length) {
      meanwhile();
      entry(frame, 0, 0, blocks);
      return;
    }
    const { job } = this.pool;
    this.moduleRoom.set(bytes);
    job[0] = id;
    job[1] = bytes.length;
    job[2] = frame;
    this.running = entry;
    this.pool.run(blocks, threads, this.runBlocks, meanwhile);
  }
}
