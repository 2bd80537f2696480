import { DTYPES, type DType, type TypedArray } from "./dtype.js";
import { misuse } from "./errors.js";

/** Where a tensor's values live. */
export type Device = "cpu" | "webgpu";

/** The dtypes that a GPU holds: the real ones of up to 32 bits. */
export const GPU_DTYPES: readonly DType[] = [
  "float32",
  "float16",
  "bfloat16",
  "int32",
  "int16",
  "int8",
  "uint8",
  "bool",
];

/** Below this, clearing an array costs less than asking Node for an uncleared one. */
const LEAST_UNCLEARED_BYTES = 16_384;
const nodeBuffer = (globalThis as { Buffer?: { allocUnsafeSlow?(bytes: number): Uint8Array } }).Buffer;

/** From this size on, glibc starts out by mapping each block afresh. */
const LEAST_MAPPED_BYTES = 2 ** 17;
/** Just under the largest block whose freeing raises glibc's thresholds for mapping and trimming. */
const THRESHOLD_BLOCK_BYTES = 2 ** 25 - 2 ** 13;
let isThresholdRaised = false;

/**
 * The collector frees tens of megabytes at a time. glibc would hand them back to the system, and the next results would
 * pay a fault for each page. It keeps twice the largest block that has been freed, so one is made, and never touched.
 */
function raiseTrimThreshold(): void {
  isThresholdRaised = true;
  nodeBuffer?.allocUnsafeSlow?.(THRESHOLD_BLOCK_BYTES);
}

/** An array for `size` elements, with undefined contents. */
export function allocateArray(dtype: DType, size: number): TypedArray {
  const facts = DTYPES[dtype];
  const bytes = size * facts.itemsize;
  try {
    if (bytes < LEAST_UNCLEARED_BYTES || !nodeBuffer?.allocUnsafeSlow) return new facts.Array(size * facts.width);
    if (!isThresholdRaised && bytes >= LEAST_MAPPED_BYTES) raiseTrimThreshold();
    return new facts.Array(nodeBuffer.allocUnsafeSlow(bytes).buffer, 0, size * facts.width);
  } catch {
    throw misuse("allocate")`no memory for ${size} elements of ${dtype} (${bytes} bytes)`;
  }
}

/** The `array` of a storage that has no values on the CPU. */
export const NO_ARRAY: TypedArray = new Float32Array(0);

/** Memory on a device other than the CPU. */
export interface Handle {
  /** Takes the memory back from its storage. */
  release(storage: Storage): void;
  /** The memory of some elements of its storage, or `null` if they have none apart from their neighbours'. */
  part(storage: Storage, first: number, count: number): Handle | null;
}

let storagesMade = 0;

/** The id that the next storage will get. */
export const nextStorageId = (): number => storagesMade;

/** Memory that the garbage collector owns and that views share. */
export class Storage {
  /** Grows with the time of creation. */
  readonly id = storagesMade++;
  /** Counts in-place writes, so that a stale saved value is noticed. */
  version = 0;
  /** Set once its values may change while `version` does not: a program has its array, or a graph lends it memory. */
  hasUntrackedWrites = false;
  /** Who may release it; `null` once it belongs to the garbage collector. */
  owner: object | null = null;
  /** Where an engine has found or placed the values, or 0. Whoever replaces `array` resets it. */
  address = 0;
  /** What a device other than the CPU keeps the values in. */
  handle: Handle | null = null;
  /** Set while the call that gives its values is deferred. `settle` runs that call. */
  deferred: { settle(): void } | null = null;
  /** What deferred calls read in its place. `preserve` keeps the present values for them. */
  snapshot: { preserve(): void } | null = null;
  /** Whether another storage may have the same array. */
  private isCopiedOnWrite = false;

  constructor(
    readonly dtype: DType,
    /** In elements; a complex element takes two entries of `array`. */
    readonly size: number,
    private values: TypedArray,
    readonly device: Device = "cpu",
  ) {}

  /** `NO_ARRAY` on a GPU, while tracing, and under a transform. */
  get array(): TypedArray {
    this.deferred?.settle();
    return this.values;
  }

  set array(array: TypedArray) {
    this.values = array;
    this.deferred = null;
    this.snapshot = null;
    this.isCopiedOnWrite = false;
  }

  /** Must come before any write to values that a program has seen. It may replace `array`. */
  beforeWrite(): void {
    this.snapshot?.preserve();
    this.snapshot = null;
    if (!this.isCopiedOnWrite) return;
    this.address = 0;
    this.array = this.values.slice();
  }

  /** Takes the values of a storage like it, which are not copied until either is written. Neither may have untracked writes. */
  copyLazily(source: Storage): void {
    this.address = 0;
    this.array = source.array;
    this.isCopiedOnWrite = source.isCopiedOnWrite = true;
  }

  /** Whether `array` holds the values. It does not once its buffer was transferred away. */
  get isReadable(): boolean {
    return this.array.length >= this.size && this.array !== NO_ARRAY;
  }
}

/** Throws if the values of a storage on the CPU are gone. */
export function checkReadable(op: string, storage: Storage): void {
  if (storage.isReadable) return;
  const cause =
    storage.array === NO_ARRAY
      ? "it was made inside a compiled function or a loop's body, and not returned"
      : "its buffer was transferred away";
  throw misuse(op)`a tensor's ${storage.size} ${storage.dtype} values are gone: ${cause}`;
}
