// Machine code in memory: putting it there, and calling it through koffi.
import type { TypedArray } from "../../core/dtype.js";
import type { Koffi } from "../../core/koffi.js";
import { ownLocation } from "../../core/platform.js";
import { type RunBlocks, ThreadPool } from "../threads/pool.js";
import { writeWord } from "./frame.js";
import type { OperatingSystem } from "./system.js";

const LEAST_LARGE_BYTES = 2 ** 22;

/** Machine code in pages of its own. */
export interface Code {
  readonly address: number;
  readonly length: number;
}

/** The worker's side of the constructor of `Native`. koffi crashes in a call made before it has loaded a library. */
const WORKER_RUNNER = `({ location, entry, yieldFunction: { library, symbol } }, job) => {
  const koffi = process.getBuiltinModule("module").createRequire(location)("koffi");
  const giveWay = koffi.load(library).func(symbol, "int", []);
  const call = koffi.decode(BigInt(entry), koffi.proto("void", Array(4).fill("intptr_t")));
  return Object.assign((thread, first, end) => call(job[0], thread, first, end), { giveWay });
}`;

/** Installs machine code and runs it, on this thread and on workers. */
export class Native {
  /** A job's first number is the address of its frame. */
  readonly pool: ThreadPool;
  private readonly call: (frame: number, thread: number, first: number, end: number) => void;
  private readonly runBlocks: RunBlocks;

  /**
   * @param entryCode The one function that threads call, by the system's convention. It passes its four arguments on
   * to the code whose address is the first word at the first of them.
   */
  constructor(
    private readonly koffi: Koffi,
    readonly system: OperatingSystem,
    entryCode: Uint8Array,
  ) {
    const { yieldFunction } = system;
    const giveWay = koffi.load(yieldFunction.library).func(yieldFunction.symbol, "int", []);
    const entry = this.install(entryCode).address;
    this.call = koffi.decode(BigInt(entry), koffi.proto("void", Array(4).fill("intptr_t")));
    this.pool = new ThreadPool(WORKER_RUNNER, { location: ownLocation(), entry, yieldFunction });
    const runBlocks: RunBlocks = (thread, first, end) => this.call(this.pool.job[0], thread, first, end);
    this.runBlocks = Object.assign(runBlocks, { giveWay });
  }

  /** Where an array's elements are. The address holds for as long as the array is reachable and not detached. */
  addressOf(array: TypedArray): number {
    const address = Number(this.koffi.address(array));
    // Reading `byteLength` is slow, and most arrays are too short to need it.
    if (array.length >= LEAST_LARGE_BYTES / 8 && array.byteLength >= LEAST_LARGE_BYTES) {
      this.system.adviseLarge?.(address, array.byteLength);
    }
    return address;
  }

  /** Copies code into pages that are writable first and executable after, never both. */
  install(bytes: Uint8Array): Code {
    const code = { address: this.system.write(bytes), length: bytes.length };
    if (code.address === 0) throw new Error("the system refused memory for machine code");
    if (this.system.seal(code.address, code.length)) return code;
    this.remove(code);
    throw new Error("the system refused to make memory executable");
  }

  /** Frees code that no thread is running. */
  remove({ address, length }: Code): void {
    this.system.free(address, length);
  }

  /** Runs every block of the kernel whose frame is at an address. */
  run(frame: number, blocks: number, threads: number): void {
    this.pool.job[0] = frame;
    this.pool.run(blocks, threads, this.runBlocks);
  }

  /** Runs code once, with the address of four words that it may write and a number. Returns those words. */
  probe(bytes: Uint8Array, argument: number): Int32Array {
    const [code, answer] = [this.install(bytes), new Int32Array(4)];
    writeWord(new DataView(answer.buffer), 0, code.address);
    this.call(this.addressOf(answer), argument, 0, 0);
    this.remove(code);
    return answer;
  }
}
