// Inflating, into no more memory than was declared and allowed.
import { Gunzip, type Inflate } from "fflate";
import { TensorError } from "../../core/errors.js";
import { allocateArray } from "../../core/storage.js";
import type { Reading, Source } from "./reading.js";

/** A byte inflates to about a thousand at most, so a lie about the size is caught within a few megabytes. */
const CHUNK_BYTES = 8192;

let crcTable: Int32Array | undefined;

/** The checksum of zip and gzip. */
function crc32(bytes: Uint8Array): number {
  crcTable ??= Int32Array.from({ length: 256 }, (_, byte) => {
    let crc = byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
    return crc;
  });
  let crc = -1;
  for (let i = 0; i < bytes.length; i++) crc = crcTable[(crc ^ bytes[i]) & 0xff] ^ (crc >>> 8);
  return ~crc >>> 0;
}

/** Inflates data that claims to expand to `size` bytes. */
export function inflated(
  source: Source,
  Stream: typeof Gunzip | typeof Inflate,
  packed: Uint8Array,
  size: number,
): Uint8Array {
  const bytes = allocateArray("uint8", size) as Uint8Array;
  let filled = 0;
  const stream = new Stream((chunk: Uint8Array) => {
    if (filled + chunk.length > size) {
      throw source.fail`the compressed data expands beyond the ${size} bytes that it declares, as a zip bomb would`;
    }
    bytes.set(chunk, filled);
    filled += chunk.length;
  });
  try {
    for (let at = 0; at < packed.length; at += CHUNK_BYTES) {
      stream.push(packed.subarray(at, at + CHUNK_BYTES), at + CHUNK_BYTES >= packed.length);
    }
  } catch (error) {
    throw error instanceof TensorError
      ? error
      : source.fail`the compressed data is damaged or truncated (${(error as Error).message})`;
  }
  if (filled < size) throw source.fail`the compressed data is truncated: it gives ${filled} of ${size} bytes`;
  return bytes;
}

/** Throws unless the bytes have the checksum. */
export function checkCrc(source: Source, bytes: Uint8Array, crc: number): void {
  if (crc32(bytes) !== crc) throw source.fail`the data is damaged: its checksum is wrong`;
}

/** The contents of a gzip file. */
export function* readGzip(source: Source): Reading<Uint8Array> {
  const trailer = yield* source.words("the gzip trailer", source.size - 8, 8);
  const size = trailer.getUint32(4, true);
  source.checkLimit("maxExpandedBytes", "the gzip file is truncated or a zip bomb: it claims to expand to", size);
  const bytes = inflated(source, Gunzip, yield* source.bytes("the file", 0, source.size), size);
  checkCrc(source, bytes, trailer.getUint32(0, true));
  return bytes;
}
