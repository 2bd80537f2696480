// Arrays that are known to be dead, kept for the next storage of their size. Fresh memory is cold in the cache and
// brings the next garbage collection nearer. Only storages that no program has seen ever come here.
import { DTYPES, type DType, type TypedArray } from "./dtype.js";
import { allocateArray, NO_ARRAY, type Storage } from "./storage.js";

/** A smaller array costs no more to make than to look up. */
const LEAST_ELEMENTS = 1024;
const MOST_BYTES = 2 ** 26;

const spares = new Map<number, { dtype: DType; array: TypedArray; address: number }[]>();
let spareBytes = 0;

/** Gives a storage on the CPU an array with undefined contents. */
export function provide(storage: Storage): void {
  const { dtype, size } = storage;
  const candidates = size < LEAST_ELEMENTS ? undefined : spares.get(size);
  const index = candidates?.findLastIndex((spare) => spare.dtype === dtype) ?? -1;
  if (!candidates || index < 0) {
    storage.array = allocateArray(dtype, size);
    return;
  }
  const [{ array, address }] = candidates.splice(index, 1);
  if (candidates.length === 0) spares.delete(size);
  spareBytes -= size * DTYPES[dtype].itemsize;
  storage.array = array;
  storage.address = address;
}

/** Takes the array of a storage that nothing will use again. */
export function reclaim(storage: Storage): void {
  const { dtype, size, array, address } = storage;
  const bytes = size * DTYPES[dtype].itemsize;
  if (size < LEAST_ELEMENTS || bytes > MOST_BYTES || !storage.isReadable) return;
  if (spareBytes + bytes > MOST_BYTES) {
    spares.clear();
    spareBytes = 0;
  }
  const list = spares.get(size) ?? [];
  spares.set(size, list);
  list.push({ dtype, array, address });
  spareBytes += bytes;
  storage.array = NO_ARRAY;
  storage.address = 0;
}
