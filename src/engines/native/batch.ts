// Consecutive launches of a program, with their frames written once. A step of a large model is a thousand small
// launches, and writing their frames anew would take as long as running them.
import { DTYPES } from "../../core/dtype.js";
import type { Storage } from "../../core/storage.js";
import type { Kernel, Launch } from "../engine.js";
import { localBytesOf, wholeLines } from "../locals.js";
import { FRAME, frameBytesOf, writeFrame, writeWord } from "./frame.js";
import type { Native } from "./native.js";

/** Memory at a known address. */
export interface NativeBlock {
  readonly address: number;
  readonly view: DataView;
}

/** What a batch needs from its engine. */
export interface Linker {
  /** Changes whenever code is unloaded. */
  readonly unloadings: number;
  /** Keeps what is running reachable, and so its memory. */
  pinned: object | null;
  codeOf(kernel: Kernel): number;
  addressOf(storage: Storage): number;
  localsOf(bytes: number): number;
}

/** New memory, aligned to 64 bytes. */
export function allocateBlock(native: Native, bytes: number): NativeBlock {
  // A shorter array could lie in the collector's own heap, where it moves.
  const whole = new Float64Array(Math.ceil(bytes / 8) + 16);
  const start = native.addressOf(whole);
  const skip = (64 - (start % 64)) % 64;
  return { address: start + skip, view: new DataView(whole.buffer, skip) };
}

/** Runs the same launches many times. */
export class Batch {
  private readonly frames: NativeBlock;
  /** For each launch: where its frame starts, its blocks and its threads. */
  private readonly schedule: Int32Array;
  private readonly localBytes: number;
  /** The storages that may be somewhere else in each run, and where the frames say that they are. */
  private readonly movable: readonly Storage[];
  private readonly addresses: Float64Array;
  /** For each of those: every word that points into it, followed by how many bytes in. */
  private readonly pointers: readonly number[][];
  private writtenFor = { locals: 0, unloadings: -1 };

  constructor(
    private readonly native: Native,
    private readonly linker: Linker,
    private readonly launches: readonly Launch[],
    threads: number,
    isFixed: (storage: Storage) => boolean,
  ) {
    const pointers = new Map<Storage, number[]>();
    this.schedule = new Int32Array(3 * launches.length);
    let [start, localBytes] = [0, 0];
    for (const [index, launch] of launches.entries()) {
      this.schedule.set([start, launch.blocks, launch.parallel ? threads : 1], 3 * index);
      for (const [i, arg] of launch.args.entries()) {
        if (typeof arg === "number" || isFixed(arg.storage)) continue;
        const own = pointers.get(arg.storage) ?? [];
        own.push(start / 8 + FRAME.arguments + i, arg.offset * DTYPES[arg.dtype].itemsize);
        pointers.set(arg.storage, own);
      }
      start += wholeLines(frameBytesOf(launch));
      localBytes = Math.max(localBytes, (launch.parallel ? threads : 1) * localBytesOf(launch));
    }
    this.frames = allocateBlock(native, start);
    this.localBytes = localBytes;
    this.movable = [...pointers.keys()];
    this.pointers = [...pointers.values()];
    this.addresses = new Float64Array(pointers.size);
  }

  /** Runs each launch in turn. */
  run(afterLaunch?: (index: number) => void): void {
    const { native, schedule } = this;
    native.pool.recover();
    this.link();
    this.linker.pinned = this;
    for (let i = 0; i < schedule.length; i += 3) {
      native.run(this.frames.address + schedule[i], schedule[i + 1], schedule[i + 2]);
      afterLaunch?.(i / 3);
    }
    this.linker.pinned = null;
  }

  /** Brings the addresses in the frames up to date. */
  private link(): void {
    const { linker, movable, addresses } = this;
    const { view } = this.frames;
    const locals = linker.localsOf(this.localBytes);
    if (locals !== this.writtenFor.locals || linker.unloadings !== this.writtenFor.unloadings) {
      addresses.fill(0);
      for (const [index, launch] of this.launches.entries()) {
        const frame = new DataView(view.buffer, view.byteOffset + this.schedule[3 * index]);
        writeFrame(frame, launch, linker.codeOf(launch.kernel), locals, linker.addressOf);
      }
      this.writtenFor = { locals, unloadings: linker.unloadings };
    }
    for (let i = 0; i < movable.length; i++) {
      const address = linker.addressOf(movable[i]);
      if (address === addresses[i]) continue;
      // An interrupt may come between any two of these lines.
      addresses[i] = 0;
      const own = this.pointers[i];
      for (let j = 0; j < own.length; j += 2) writeWord(view, own[j], address + own[j + 1]);
      addresses[i] = address;
    }
  }
}
