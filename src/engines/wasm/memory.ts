import { misuse } from "../../core/errors.js";
import { MOST_PAGES } from "./binary.js";

const PAGE_BYTES = 65_536;
/** Growing visits every kernel's instance, so it is done in steps of this many pages. */
const PAGES_A_STEP = 64;
/** A load of the last element may read a whole vector. */
const SPARE_BYTES = 64;

/** No operand lies below this. The room is where workers find the module of the running kernel. */
export const FIRST_SCRATCH_ADDRESS = 2 ** 20;

function sharedMemory(): WebAssembly.Memory | undefined {
  try {
    return new WebAssembly.Memory({ initial: PAGES_A_STEP, maximum: MOST_PAGES, shared: true });
  } catch {
    return undefined; // Its whole maximum is reserved at once, which a phone may refuse.
  }
}

/** The one memory of all kernels, used as a stack. Nothing in it outlives a run, so no tensor has to be freed. */
export class Scratch {
  readonly memory: WebAssembly.Memory;
  readonly shared: boolean;
  /** All of the memory. `reserve` may replace it, and then the old one is short or detached. */
  buffer: ArrayBufferLike;
  private top = FIRST_SCRATCH_ADDRESS;
  private isResetPending = false;

  constructor(wantShared: boolean) {
    const shared = wantShared ? sharedMemory() : undefined;
    this.shared = shared !== undefined;
    this.memory = shared ?? new WebAssembly.Memory({ initial: PAGES_A_STEP });
    this.buffer = this.memory.buffer;
  }

  /** The address of this many bytes, a multiple of 64, above all that are in use. */
  reserve(bytes: number): number {
    const address = this.top;
    // What is in use may belong to a run that was interrupted. No run lasts until the next microtask.
    if (address > FIRST_SCRATCH_ADDRESS && !this.isResetPending) {
      this.isResetPending = true;
      Promise.resolve().then(() => {
        this.isResetPending = false;
        this.release(FIRST_SCRATCH_ADDRESS);
      });
    }
    const missing = address + bytes + SPARE_BYTES - this.buffer.byteLength;
    if (missing > 0) {
      try {
        this.memory.grow(PAGES_A_STEP * Math.ceil(missing / PAGE_BYTES / PAGES_A_STEP));
      } catch {
        throw misuse("wasm")`the operands need ${bytes} bytes of WebAssembly memory, which has 4 GiB at most.
          Work on smaller pieces, or configure another engine.`;
      }
      this.buffer = this.memory.buffer;
    }
    this.top += bytes;
    return address;
  }

  /** Gives back what `reserve` returned, and all above it. */
  release(address: number): void {
    this.top = address;
  }
}
