// A GPU's memory. Every element takes four bytes, a bool too.
import { misuse } from "../core/errors.js";
import type { Handle, Storage } from "../core/storage.js";

/** The flags of `GPUBufferUsage`, which Node's binding does not make a global. */
export const USAGE = { mapRead: 1, copySource: 4, copyTarget: 8, uniform: 64, storage: 128 } as const;

const DTYPES = ["float32", "int32", "bool"];
const MOST_SPARE_BYTES = 2 ** 28;

/** A buffer, and the last batch of commands that uses it. */
export interface Allocation {
  readonly buffer: GPUBuffer;
  readonly bytes: number;
  batch: number;
}

interface BufferHandle extends Handle {
  readonly owner: Buffers;
  readonly allocation: Allocation;
  /**
   * Never touched, so it takes no memory. It tells the collector, which cannot see a GPU's memory, how much is at
   * stake.
   */
  readonly ballast: ArrayBuffer;
}

/** Hands out buffers, and takes them back when their storage is released or collected. */
export class Buffers {
  /** How much memory has been made and not destroyed. */
  bytes = 0;
  private readonly spares = new Map<number, Allocation[]>();
  private spareBytes = 0;
  private doomed: Allocation[] = [];
  private readonly collected = new FinalizationRegistry<Allocation>((allocation) => this.takeBack(allocation));

  constructor(private readonly device: GPUDevice) {}

  allocate(storage: Storage): void {
    const { dtype, size } = storage;
    if (!DTYPES.includes(dtype)) {
      throw misuse("webgpu")`it holds ${DTYPES.join(", ")}, and not ${dtype}. Use astype() first.`;
    }
    const bytes = 4 * Math.max(size, 1);
    const { limits } = this.device;
    const most = Math.min(limits.maxBufferSize, limits.maxStorageBufferBindingSize);
    if (bytes > most) {
      throw misuse("webgpu")`a tensor of ${size} elements takes ${bytes} bytes, and this device's limit is ${most}`;
    }
    const allocation = this.takeSpare(bytes) ?? this.make(bytes);
    const handle: BufferHandle = { owner: this, allocation, ballast: new ArrayBuffer(bytes), release: this.release };
    this.collected.register(handle, allocation, handle);
    storage.handle = handle;
  }

  readonly release = (storage: Storage): void => {
    const handle = storage.handle as BufferHandle;
    storage.handle = null;
    if (this.collected.unregister(handle)) this.takeBack(handle.allocation);
  };

  /** The buffer of a storage. */
  of({ handle }: Storage): Allocation {
    if (!handle) {
      throw misuse("webgpu")`a tensor has no values: it was made inside a compiled function and not returned`;
    }
    if ((handle as BufferHandle).owner !== this) throw misuse("webgpu")`a tensor was on a device that has been lost`;
    return (handle as BufferHandle).allocation;
  }

  /** Destroys the buffers that there was no room to keep. No unsubmitted command may use them. */
  destroyDoomed(): void {
    for (const { buffer, bytes } of this.doomed.splice(0)) {
      buffer.destroy();
      this.bytes -= bytes;
    }
  }

  private make(bytes: number): Allocation {
    this.bytes += bytes;
    return {
      buffer: this.device.createBuffer({ size: bytes, usage: USAGE.storage | USAGE.copySource | USAGE.copyTarget }),
      bytes,
      batch: -1,
    };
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
