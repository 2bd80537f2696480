// One buffer for the intermediate values of a graph, which those that are never alive together share. No program
// can reach it: its owner, a compiled function or a loop, runs one graph at a time in it.
import { DTYPES } from "../core/dtype.js";
import { roundUp } from "../core/shape.js";
import { allocateArray, type Storage } from "../core/storage.js";

/** Each place starts at a multiple of a cache line. */
const ALIGNMENT = 64;

/** The memory that the graphs of one owner take turns in. */
export class Arena {
  buffer: ArrayBufferLike = new ArrayBuffer(0);

  /** Makes the buffer hold this many bytes. It at least doubles, so all the buffers before it take less than it does. */
  reserve(bytes: number): ArrayBufferLike {
    if (bytes > this.buffer.byteLength) {
      this.buffer = allocateArray("float64", Math.ceil(Math.max(bytes, 2 * this.buffer.byteLength) / 8)).buffer;
    }
    return this.buffer;
  }
}

/** The byte offset of each storage, and the bytes that all of them take. */
export interface Placement {
  readonly offsets: ReadonlyMap<Storage, number>;
  readonly bytes: number;
}

type Gap = { start: number; end: number };

/** Returns a stretch to the gaps, which are in order and never touch. */
function reopen(gaps: Gap[], { start, end }: Gap): void {
  if (start === end) return;
  const next = gaps.findIndex((gap) => gap.start >= end);
  const [joinsBefore, joinsAfter] = [gaps[next - 1]?.end === start, gaps[next].start === end];
  const joined = { start: joinsBefore ? gaps[next - 1].start : start, end: joinsAfter ? gaps[next].end : end };
  gaps.splice(next - Number(joinsBefore), Number(joinsBefore) + Number(joinsAfter), joined);
}

/** Places each storage in the first gap that holds it, from the first step that uses it to the last. */
export function placeStorages(steps: readonly (readonly Storage[])[]): Placement {
  const lastUse = new Map<Storage, number>();
  for (const [at, storages] of steps.entries()) for (const storage of storages) lastUse.set(storage, at);
  const bytesOf = ({ size, dtype }: Storage): number => roundUp(size * DTYPES[dtype].itemsize, ALIGNMENT);
  const offsets = new Map<Storage, number>();
  const gaps: Gap[] = [{ start: 0, end: Infinity }];
  let bytes = 0;
  for (const [at, storages] of steps.entries()) {
    for (const storage of storages) {
      if (offsets.has(storage)) continue;
      const index = gaps.findIndex(({ start, end }) => end - start >= bytesOf(storage));
      offsets.set(storage, gaps[index].start);
      gaps[index].start += bytesOf(storage);
      bytes = Math.max(bytes, gaps[index].start);
      if (gaps[index].start === gaps[index].end) gaps.splice(index, 1);
    }
    for (const storage of storages) {
      const start = offsets.get(storage) as number;
      if (lastUse.get(storage) === at && lastUse.delete(storage))
        reopen(gaps, { start, end: start + bytesOf(storage) });
    }
  }
  return { offsets, bytes };
}
