// A GPU's memory. A 16-bit float takes two bytes there, and any other element four, a bool too.
import { type DType, isHalf } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { roundUp } from "../core/shape.js";
import { GPU_DTYPES, type Handle, NO_ARRAY, Storage } from "../core/storage.js";
import { USAGE } from "./abilities.js";

const MOST_SPARE_BYTES = 2 ** 28;
/** A buffer holds whole vectors. */
const VECTOR_BYTES = 16;

/** The bytes of some elements. */
export const bytesOf = (dtype: DType, count: number): number => (isHalf(dtype) ? 2 : 4) * count;

/** The bytes of the buffer that a storage needs. */
export const bufferBytesOf = ({ dtype, size }: Storage): number =>
  roundUp(bytesOf(dtype, Math.max(size, 1)), VECTOR_BYTES);

/** A buffer, and the last batch of commands that uses it. */
export interface Allocation {
  readonly id: number;
  readonly buffer: GPUBuffer;
  readonly bytes: number;
  batch: number;
}

/** Where a storage lies: in a buffer, from a byte on. */
export class Region implements Handle {
  constructor(
    readonly owner: Buffers,
    readonly allocation: Allocation,
    readonly start: number,
    /** What must live as long as this does. */
    readonly kept: object,
  ) {}

  release(storage: Storage): void {
    this.owner.release(storage);
  }

  part({ dtype, size }: Storage, first: number, count: number): Region | null {
    const [start, bytes] = [bytesOf(dtype, first), bytesOf(dtype, count)];
    // A copy moves whole words.
    if (start % 4 !== 0 || (bytes % 4 !== 0 && first + count < size)) return null;
    return start === 0 ? this : new Region(this.owner, this.allocation, this.start + start, this);
  }
}

/** Hands out buffers, and takes them back when their storage is released or collected. */
export class Buffers {
  private made = 0;
  private readonly spares = new Map<number, Allocation[]>();
  private spareBytes = 0;
  private doomed: Allocation[] = [];
  private readonly collected = new FinalizationRegistry<Allocation>((allocation) => this.takeBack(allocation));
  private readonly mostBytes: number;

  constructor(private readonly device: GPUDevice) {
    this.mostBytes = Math.min(device.limits.maxBufferSize, device.limits.maxStorageBufferBindingSize);
  }

  /** Throws if the device cannot hold a storage. */
  check(storage: Storage): void {
    const { dtype, size } = storage;
    if (!GPU_DTYPES.includes(dtype)) {
      throw misuse("webgpu")`it holds ${GPU_DTYPES.join(", ")}, and not ${dtype}. Use astype() first.`;
    }
    const [bytes, most] = [bufferBytesOf(storage), this.mostBytes];
    if (bytes > most) {
      throw misuse("webgpu")`a tensor of ${size} elements takes ${bytes} bytes, and this device's limit is ${most}`;
    }
  }

  allocate(storage: Storage): void {
    this.check(storage);
    const bytes = bufferBytesOf(storage);
    const allocation = this.takeSpare(bytes) ?? this.make(bytes);
    // The array is never touched, so it takes no memory. It tells the collector how much is at stake on the GPU.
    const region = new Region(this, allocation, 0, new ArrayBuffer(bytes));
    this.collected.register(region, allocation, region);
    storage.handle = region;
  }

  /** Memory that belongs to no storage. The collector takes it back. */
  reserve(bytes: number): Region {
    const storage = new Storage("int32", bytes / 4, NO_ARRAY, "webgpu");
    this.allocate(storage);
    return storage.handle as Region;
  }

  release(storage: Storage): void {
    const region = storage.handle as Region;
    storage.handle = null;
    if (this.collected.unregister(region)) this.takeBack(region.allocation);
  }

  /** The memory of a storage. */
  of({ handle }: Storage): Region {
    if (!handle) {
      throw misuse("webgpu")`a tensor has no values: it was made inside a compiled function and not returned`;
    }
    if ((handle as Region).owner !== this) throw misuse("webgpu")`a tensor was on a device that has been lost`;
    return handle as Region;
  }

  /** Destroys the buffers that there was no room to keep. No unsubmitted command may use them. */
  destroyDoomed(): void {
    for (const { buffer } of this.doomed.splice(0)) buffer.destroy();
  }

  private make(bytes: number): Allocation {
    const usage = USAGE.storage | USAGE.uniform | USAGE.copySource | USAGE.copyTarget;
    return { id: this.made++, buffer: this.device.createBuffer({ size: bytes, usage }), bytes, batch: -1 };
  }

  private takeSpare(bytes: number): Allocation | undefined {
    const spare = this.spares.get(bytes)?.pop();
    if (spare) this.spareBytes -= bytes;
    return spare;
  }

  private takeBack(allocation: Allocation): void {
    if (this.spareBytes + allocation.bytes > MOST_SPARE_BYTES) {
      this.doomed = this.doomed.concat(...this.spares.values());
      this.spares.clear();
      this.spareBytes = 0;
    }
    const list = this.spares.get(allocation.bytes) ?? [];
    this.spares.set(allocation.bytes, list);
    list.push(allocation);
    this.spareBytes += allocation.bytes;
  }
}
