// Values on their way to a GPU and back.
import { DTYPES, type DType, isHalf, type NumberArray, type TypedArray } from "../core/dtype.js";
import { range, roundUp } from "../core/shape.js";
import type { Storage } from "../core/storage.js";
import { USAGE } from "./abilities.js";
import { bytesOf } from "./buffers.js";
import type { Gpu } from "./gpu.js";

/** The most that one staging buffer carries, which is far below any device's limit. */
const PIECE_BYTES = 2 ** 26;
/** Staging buffers of this size are kept, since most reads are of a few numbers. */
const SMALL_BYTES = 2 ** 12;
const MOST_KEPT = 8;
/** Each staging buffer starts with room for the note of a bad index. */
const NOTE_BYTES = 8;

/** The array that has the layout of a dtype on the GPU. */
export const arrayTypeOf = (dtype: DType): typeof Uint16Array | typeof Float32Array | typeof Int32Array =>
  isHalf(dtype) ? Uint16Array : dtype === "float32" ? Float32Array : Int32Array;

/** The writes and reads of one device. */
export class Transfers {
  private readonly small: GPUBuffer[] = [];

  constructor(private readonly gpu: Gpu) {}

  write(storage: Storage, values: TypedArray): void {
    this.gpu.checkHealth();
    const { dtype } = storage;
    const bytes = roundUp(bytesOf(dtype, values.length), 4);
    let words = values as NumberArray;
    if (words.byteLength !== bytes) {
      words = new (arrayTypeOf(dtype))(new ArrayBuffer(bytes));
      words.set(values as NumberArray);
    }
    if (bytes > 0) this.gpu.queue.write(this.gpu.buffers.of(storage), words);
  }

  async read(storage: Storage, first: number, count: number): Promise<TypedArray> {
    const { gpu } = this;
    gpu.checkHealth();
    const { dtype } = storage;
    const [source, note] = [storage, gpu.faults.note.storage].map((own) => gpu.buffers.of(own).allocation.buffer);
    const skipped = bytesOf(dtype, first) % 4;
    const start = bytesOf(dtype, first) - skipped;
    const bytes = new Uint8Array(roundUp(skipped + bytesOf(dtype, count), 4));
    const encoder = gpu.queue.betweenPasses();
    const pieces = range(Math.max(Math.ceil(bytes.length / PIECE_BYTES), 1)).map((i) => {
      const size = Math.min(PIECE_BYTES, bytes.length - i * PIECE_BYTES);
      const staging = this.stagingFor(NOTE_BYTES + size);
      if (size > 0) encoder.copyBufferToBuffer(source, start + i * PIECE_BYTES, staging, NOTE_BYTES, size);
      return { staging, size };
    });
    encoder.copyBufferToBuffer(note, 0, pieces[0].staging, 0, NOTE_BYTES);
    encoder.clearBuffer(note);
    gpu.queue.submit();
    try {
      await gpu.finish(Promise.all(pieces.map(({ staging }) => staging.mapAsync(USAGE.mapRead))));
      for (const [i, { staging, size }] of pieces.entries()) {
        const mapped = staging.getMappedRange();
        if (i === 0) gpu.faults.check(mapped);
        bytes.set(new Uint8Array(mapped, NOTE_BYTES, size), i * PIECE_BYTES);
      }
    } finally {
      for (const { staging } of pieces) this.takeBack(staging);
    }
    const words = new (arrayTypeOf(dtype))(bytes.buffer, skipped, count);
    if (skipped === 0 && bytes.length === count * DTYPES[dtype].itemsize) return words;
    const values = new DTYPES[dtype].Array(count) as NumberArray;
    values.set(words);
    return values;
  }

  private stagingFor(bytes: number): GPUBuffer {
    const kept = bytes <= SMALL_BYTES ? this.small.pop() : undefined;
    const usage = USAGE.mapRead | USAGE.copyTarget;
    return kept ?? this.gpu.device.createBuffer({ size: Math.max(bytes, SMALL_BYTES), usage });
  }

  private takeBack(staging: GPUBuffer): void {
    staging.unmap();
    if (staging.size === SMALL_BYTES && this.small.length < MOST_KEPT) this.small.push(staging);
    else staging.destroy();
  }
}
