// Inflating, into no more memory than was declared and allowed.
import { Gunzip, Inflate } from "fflate";
import { TensorError } from "../../core/errors.js";
import { builtin } from "../../core/platform.js";
import { allocateArray } from "../../core/storage.js";
import type { Reading, Source } from "./reading.js";

/** A byte inflates to about a thousand at most, so a lie about the size is caught within a few megabytes. */
const CHUNK_BYTES = 8192;

let crcTable: Int32Array | undefined;

/** The checksum of zip and gzip, going on from that of earlier bytes. Node's own is many times as fast. */
export function crc32(bytes: Uint8Array, earlier = 0): number {
  const native = builtin<typeof import("node:zlib")>("zlib")?.crc32;
  if (native && bytes.length > 0 && bytes.length < 2 ** 31) return native(bytes, earlier);
  crcTable ??= Int32Array.from({ length: 256 }, (_, byte) => {
    let crc = byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
    return crc;
  });
  let crc = ~earlier;
  for (let i = 0; i < bytes.length; i++) crc = crcTable[(crc ^ bytes[i]) & 0xff] ^ (crc >>> 8);
  return ~crc >>> 0;
}

/** Throws unless two checksums agree. */
export function checkCrc(source: Source, found: number, declared: number): void {
  if (found !== declared) throw source.fail`the data is damaged: its checksum is wrong`;
}

function pushAll(source: Source, stream: Gunzip | Inflate, packed: Uint8Array): void {
  try {
    for (let at = 0; at < packed.length; at += CHUNK_BYTES) {
      stream.push(packed.subarray(at, at + CHUNK_BYTES), at + CHUNK_BYTES >= packed.length);
    }
  } catch (error) {
    throw error instanceof TensorError
      ? error
      : source.fail`the compressed data is damaged or truncated (${(error as Error).message})`;
  }
}

/** Inflates data that claims to expand to `size` bytes. */
export function inflated(source: Source, packed: Uint8Array, size: number): Uint8Array {
  const bytes = allocateArray("uint8", size) as Uint8Array;
  let filled = 0;
  const stream = new Inflate((chunk: Uint8Array) => {
    if (filled + chunk.length > size) {
      throw source.fail`the compressed data expands beyond the ${size} bytes that it declares, as a zip bomb would`;
    }
    bytes.set(chunk, filled);
    filled += chunk.length;
  });
  pushAll(source, stream, packed);
  if (filled < size) throw source.fail`the compressed data is truncated: it gives ${filled} of ${size} bytes`;
  return bytes;
}

/** Inflates and checks each member of a gzip file, keeps what fits in `target`, and returns the whole size. */
function gunzipInto(source: Source, packed: Uint8Array, target: Uint8Array): number {
  const words = new DataView(packed.buffer, packed.byteOffset, packed.length);
  let [total, memberStart, crc] = [0, 0, 0];
  const endMember = (end: number): void => {
    const declared = words.getUint32(end - 4, true);
    if ((total - memberStart) % 2 ** 32 !== declared) {
      throw source.fail`the gzip file is truncated or a zip bomb: it gives ${total - memberStart} bytes and declares ${declared}`;
    }
    checkCrc(source, crc, words.getUint32(end - 8, true));
    [memberStart, crc] = [total, 0];
  };
  const stream = new Gunzip((chunk: Uint8Array) => {
    source.checkLimit("maxExpandedBytes", "the file may be a zip bomb: it expands to over", total + chunk.length);
    if (total + chunk.length <= target.length) target.set(chunk, total);
    [total, crc] = [total + chunk.length, crc32(chunk, crc)];
  });
  stream.onmember = endMember;
  pushAll(source, stream, packed);
  endMember(packed.length);
  return total;
}

/** The contents of a gzip file. */
export function* readGzip(source: Source): Reading<Uint8Array> {
  const lastSize = (yield* source.words("the gzip trailer", source.size - 8, 8)).getUint32(4, true);
  source.checkLimit("maxExpandedBytes", "the gzip file is truncated or a zip bomb: it claims to expand to", lastSize);
  const packed = yield* source.bytes("the file", 0, source.size);
  // The trailer gives the size of the last member alone. If there are more, the first pass has measured them all.
  for (let size = lastSize; ; ) {
    const bytes = allocateArray("uint8", size) as Uint8Array;
    size = gunzipInto(source, packed, bytes);
    if (size === bytes.length) return bytes;
  }
}
