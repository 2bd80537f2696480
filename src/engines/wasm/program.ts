// Runs steps inside the memory. A run takes one stretch of it: frames, the arena, staged storages, then locals.
import { DTYPES } from "../../core/dtype.js";
import type { View } from "../../core/view.js";
import type { Program } from "../engine.js";
import { localBytesOf, wholeLines } from "../locals.js";
import { appendFrame, type Places, SLOT_BYTES } from "./arguments.js";
import { copyFootprint } from "./footprint.js";
import type { Runtime } from "./runtime.js";
import { type Copy, Staging } from "./staging.js";

/** Gives every storage and local its place. */
function layOut({ steps, arena, arenaBytes }: Program, { storages }: Staging): Places {
  let [frameBytes, localBytes] = [0, 0];
  for (const step of steps) {
    if (!("kernel" in step)) continue;
    frameBytes += SLOT_BYTES * step.args.length;
    localBytes = Math.max(localBytes, localBytesOf(step));
  }
  const arenaStart = wholeLines(frameBytes);
  let top = arenaStart + wholeLines(arenaBytes);
  for (const [storage, staged] of storages) {
    const inArena = arena.get(storage);
    if (inArena !== undefined) {
      staged.origin = arenaStart + inArena;
      continue;
    }
    const { itemsize, width } = DTYPES[storage.dtype];
    const entryBytes = itemsize / width;
    // V8 copies shared memory a byte at a time, eight times slower, unless both sides are aligned alike.
    const skew = (storage.array.byteOffset + staged.start * entryBytes) % 8;
    staged.origin = top + skew - staged.start * entryBytes;
    top = wholeLines(staged.origin + staged.end * entryBytes);
  }
  const offsetOf = ({ storage, dtype, offset }: View): number =>
    (storages.get(storage)?.origin ?? arenaStart + (arena.get(storage) ?? 0)) + offset * DTYPES[dtype].itemsize;
  return { offsetOf, locals: top, localBytes };
}

/** A program with its copies planned, its frames written and its kernels compiled. */
export class StagedProgram {
  private readonly copies: readonly Copy[][];
  private readonly alongside: readonly Copy[][];
  private readonly steps: readonly ((base: number) => void)[];
  private readonly frames: number[] = [];
  private readonly bytes: number;

  constructor(
    private readonly runtime: Runtime,
    program: Program,
    threads: number,
  ) {
    const staging = new Staging(program.steps, program.arena);
    const places = layOut(program, staging);
    this.copies = staging.copies;
    this.alongside = staging.alongside;
    this.bytes = places.locals + threads * places.localBytes;
    this.steps = program.steps.map((step, index) => {
      const copyAlongside = (base: number): void => this.copy(this.alongside[index], base);
      if (!("kernel" in step)) {
        return (base) => {
          copyAlongside(base);
          step.run();
        };
      }
      const compiled = runtime.compile(step.kernel);
      const frame = appendFrame(this.frames, step, places);
      return (base) =>
        runtime.call(compiled, base + frame, step.blocks, step.parallel ? threads : 1, () => copyAlongside(base));
    });
  }

  /** Runs every step. What a host step launches is staged above this run's memory. */
  run(afterStep?: (index: number) => void): void {
    const { steps, frames, copies } = this;
    const { scratch } = this.runtime;
    this.runtime.recover();
    const base = scratch.reserve(this.bytes);
    let index = 0;
    try {
      new Int32Array(scratch.buffer, base, frames.length).set(frames);
      for (; index < steps.length; index++) {
        this.copy(copies[index], base);
        steps[index](base);
        if (index === steps.length - 1) this.copy(copies[steps.length], base);
        afterStep?.(index);
      }
    } catch (error) {
      // As on the engines that work in place, what the earlier steps wrote stays written.
      const isOwed = ({ writtenBy, footprint }: Copy): boolean =>
        (writtenBy ?? index) < index && footprint.storage.isReadable;
      const unmade = [...this.alongside.slice(index), ...copies.slice(index + 1)].flat();
      this.copy(unmade.filter(isOwed), base);
      throw error;
    } finally {
      scratch.release(base);
    }
  }

  private copy(copies: readonly Copy[], base: number): void {
    for (const { footprint, staged, writtenBy } of copies) {
      copyFootprint(footprint, writtenBy === null, this.runtime.scratch.buffer, base + staged.origin);
    }
  }
}
