// Arrays that are known to be dead, or were made ahead, kept for the next storage of their size. Fresh memory is cold
// in the cache and brings the next garbage collection nearer. Only arrays that no program has seen ever come here.
import { DTYPES, type DType, type TypedArray } from "../core/dtype.js";
import { environment } from "../core/platform.js";
import { allocateArray, NO_ARRAY, type Storage } from "../core/storage.js";

/** For tests: all released memory is poisoned and used again, so that any use of it after its release shows. */
export const isChecking = environment("PULLBACK_POISON") !== undefined;
/** A smaller array costs no more to make than to look up. */
const leastElements = isChecking ? 1 : 1024;
const MOST_BYTES = 2 ** 26;

/**
 * While large arrays are young, V8 collects before it makes any buffer, however small, and an array that survives this
 * twice waits for a full collection. So the few small arrays that follow a large one come from batches made ahead.
 */
const BATCH = { largeBytes: 2 ** 22, followers: 4, arrays: 16 };

const spares = new Map<number, { dtype: DType; array: TypedArray; address: number }[]>();
let spareBytes = 0;
let followersLeft = 0;

function keep(dtype: DType, size: number, array: TypedArray, address: number): void {
  const bytes = size * DTYPES[dtype].itemsize;
  if (spareBytes + bytes > MOST_BYTES) {
    spares.clear();
    spareBytes = 0;
  }
  const list = spares.get(size) ?? [];
  spares.set(size, list);
  list.push({ dtype, array, address });
  spareBytes += bytes;
}

/** Gives a storage a spare array, and tells whether there was one. */
function takeSpare(storage: Storage): boolean {
  const { dtype, size } = storage;
  const candidates = spares.get(size);
  const index = candidates?.findLastIndex((spare) => spare.dtype === dtype) ?? -1;
  if (!candidates || index < 0) return false;
  const [{ array, address }] = candidates.splice(index, 1);
  if (candidates.length === 0) spares.delete(size);
  spareBytes -= size * DTYPES[dtype].itemsize;
  storage.array = array;
  storage.address = address;
  return true;
}

function takeFromBatch(storage: Storage): void {
  const { dtype, size } = storage;
  const facts = DTYPES[dtype];
  while (!takeSpare(storage)) {
    for (let i = 0; i < BATCH.arrays; i++) {
      // Left to itself, a short array would make its buffer only when it is first used.
      keep(dtype, size, new facts.Array(new ArrayBuffer(size * facts.itemsize), 0, size * facts.width), 0);
    }
  }
}

/** Gives a storage on the CPU an array with undefined contents. */
export function provide(storage: Storage): void {
  const { dtype, size } = storage;
  if (size >= leastElements) {
    if (takeSpare(storage)) return;
    if (size * DTYPES[dtype].itemsize >= BATCH.largeBytes) followersLeft = BATCH.followers;
  } else if (followersLeft > 0) {
    followersLeft--;
    takeFromBatch(storage);
    return;
  }
  storage.array = allocateArray(dtype, size);
}

/** In the checking mode, overwrites memory that nothing may read again with bytes that are NaN in every float. */
export function poison(buffer: ArrayBufferLike): void {
  if (isChecking) new Uint8Array(buffer).fill(0xff);
}

/** Takes the array of a storage that nothing will use again. */
export function reclaim(storage: Storage): void {
  const { dtype, size, array, address } = storage;
  if (!storage.isReadable) return;
  poison(array.buffer);
  if (size < leastElements || size * DTYPES[dtype].itemsize > MOST_BYTES) return;
  keep(dtype, size, array, address);
  storage.array = NO_ARRAY;
  storage.address = 0;
}
