// What the two processes share: a file that both map, and a pair of pipes that carry a few numbers at a time.
import { openSync, readSync, writeSync } from "node:fs";
import { loadKoffi } from "../../../src/core/koffi.js";

/** The file is so many slots, with a guard before each and after the last. A guard is a multiple of every page size. */
export const [SLOTS, GUARD_BYTES] = [100, 2 ** 16];
/** The first few are large. */
const [LARGE_SLOTS, LARGE_BYTES, SMALL_BYTES] = [4, 2 ** 29, 2 ** 24];
/** Where a slot starts in the file. */
export const startOf = (slot: number): number =>
  (slot + 1) * GUARD_BYTES + slot * SMALL_BYTES + Math.min(slot, LARGE_SLOTS) * (LARGE_BYTES - SMALL_BYTES);
/** Where it ends. */
export const endOf = (slot: number): number => startOf(slot + 1) - GUARD_BYTES;

/** The first number of a request. Code and frames lie at the start of slot 0. */
export const [INSTALL, REMOVE, RUN_TWO] = [0, 1, 2];
/** From the first frame to the second. */
export const FRAME_BYTES = 2 ** 16;

const [INCOMING, OUTGOING] = [3, 4];
const [PROT_READ_WRITE, MAP_SHARED] = [3, 1];
const message = new Float64Array(3);

/** Maps the file that SHARED_MEMORY names. */
export function mapShared(): { address: number; bytes: Uint8Array } {
  const koffi = loadKoffi();
  const mmap = koffi.load(null).func("intptr_t mmap(intptr_t, size_t, int, int, int, int64_t)");
  const address = mmap(0, startOf(SLOTS), PROT_READ_WRITE, MAP_SHARED, openSync(process.env.SHARED_MEMORY!, "r+"), 0);
  if (address === -1) throw new Error("the shared memory could not be mapped");
  return { address, bytes: new Uint8Array(koffi.view(BigInt(address), startOf(SLOTS))) };
}

/** Waits for three numbers. Gives `null` if the other process has ended. */
export const receive = (): Float64Array | null =>
  readSync(INCOMING, message, 0, message.byteLength, null) > 0 ? message : null;

/** Sends three numbers. */
export function send(first = 0, second = 0, third = 0): void {
  message.set([first, second, third]);
  writeSync(OUTGOING, message);
}
