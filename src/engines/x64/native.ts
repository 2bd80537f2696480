// The calls into the C library and into generated code, through koffi.
import type { TypedArray } from "../../core/dtype.js";
import { reasonOf } from "../../core/errors.js";
import { builtin, requireOptional } from "../../core/platform.js";

type Koffi = typeof import("koffi");

/** Generated code, as JavaScript calls it. */
export type NativeFunction = (first: number, second: number, third: number, fourth: number) => void;

const [READ, WRITE, EXECUTE] = [1, 2, 4];
const PAGE_BYTES = 4096;
const LEAST_HUGE_BYTES = 2 ** 22;
const ADVISE_HUGE_PAGES = 14;
const PRIVATE_AND_ANONYMOUS: Partial<Record<string, number>> = { linux: 0x22, darwin: 0x1002 };

/** Machine code in pages of its own. */
export interface Code {
  readonly address: number;
  readonly length: number;
}

/** What the x64 engine needs from the operating system. */
export class Native {
  private readonly koffi: Koffi;
  private readonly flags: number;
  private readonly isLinux: boolean;
  private readonly libc: Record<
    "mmap" | "mprotect" | "munmap" | "memcpy" | "madvise" | "sched_yield",
    (...args: unknown[]) => number
  >;

  /** Throws an error that says why, on a system where generated code cannot be called. */
  constructor() {
    const host = builtin<NodeJS.Process>("process");
    if (!host) throw new Error("it needs Node, Bun or Deno");
    if (host.arch !== "x64") throw new Error(`the processor is ${host.arch}`);
    const flags = PRIVATE_AND_ANONYMOUS[host.platform];
    if (!flags) throw new Error(`it runs on Linux and macOS, and this is ${host.platform}`);
    this.flags = flags;
    this.isLinux = host.platform === "linux";
    try {
      this.koffi = requireOptional<Koffi>("koffi");
    } catch (error) {
      throw new Error(`the optional package koffi did not load (${reasonOf(error)})`);
    }
    const library = this.koffi.load(null);
    this.libc = {
      mmap: library.func("mmap", "intptr_t", ["intptr_t", "size_t", "int", "int", "int", "int64_t"]),
      mprotect: library.func("mprotect", "int", ["intptr_t", "size_t", "int"]),
      munmap: library.func("munmap", "int", ["intptr_t", "size_t"]),
      madvise: library.func("madvise", "int", ["intptr_t", "size_t", "int"]),
      sched_yield: library.func("sched_yield", "int", []),
      memcpy: library.func("memcpy", "void", ["intptr_t", "void *", "size_t"]),
    };
  }

  /** Where an array's elements are. The address holds for as long as the array is reachable and not detached. */
  addressOf(array: TypedArray): number {
    const address = Number(this.koffi.address(array));
    if (array.length >= LEAST_HUGE_BYTES / 8) this.askForHugePages(address, array.byteLength);
    return address;
  }

  /** The first touch of a small page costs several times what filling it does. This is only a hint, as in NumPy. */
  private askForHugePages(address: number, bytes: number): void {
    if (bytes < LEAST_HUGE_BYTES || !this.isLinux) return;
    const skipped = PAGE_BYTES - (address % PAGE_BYTES);
    this.libc.madvise(address + skipped, bytes - skipped, ADVISE_HUGE_PAGES);
  }

  /** Copies code into pages that are writable first and executable after, never both. */
  install(bytes: Uint8Array): Code {
    const { length } = bytes;
    const address = this.libc.mmap(0, length, READ | WRITE, this.flags, -1, 0);
    if (address === -1) throw new Error("the system refused memory for machine code");
    this.libc.memcpy(address, bytes, length);
    if (this.libc.mprotect(address, length, READ | EXECUTE) === 0) return { address, length };
    this.remove({ address, length });
    throw new Error("the system refused to make memory executable");
  }

  /** Frees code that no thread is running. */
  remove({ address, length }: Code): void {
    this.libc.munmap(address, length);
  }

  /** Offers this thread's core to any other that is ready to run. */
  giveWay(): void {
    this.libc.sched_yield();
  }

  /** Installed code as a function. */
  bind({ address }: Code): NativeFunction {
    return this.koffi.decode(BigInt(address), this.koffi.proto("void", Array(4).fill("intptr_t")));
  }
}
