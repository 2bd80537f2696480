// Reading zip files. The directory is read here, not by a library, so that every size is checked before anything is
// inflated.
import { quote } from "../../core/errors.js";
import { checkCrc, crc32, inflated } from "./compression.js";
import type { Reading, Source } from "./reading.js";

const END = 0x06054b50;
const ZIP64_LOCATOR = 0x07064b50;
const DIRECTORY_ENTRY = 0x02014b50;
/** A field with this value has its real one in the zip64 extension. */
export const ELSEWHERE = 0xffffffff;

/** A file in a zip. */
export interface ZipEntry {
  readonly name: string;
  readonly method: number;
  readonly crc: number | null;
  readonly size: number;
  readonly packedSize: number;
  /** Where the entry's own header is. */
  readonly position: number;
}

function* readDirectory(source: Source): Reading<DataView> {
  const length = Math.min(source.size, 0xffff + 42);
  const tail = yield* source.words("the zip directory", source.size - length, length);
  let at = length - 22;
  while (at >= 0 && tail.getUint32(at, true) !== END) at--;
  if (at < 0) throw source.fail`the zip file is truncated: its directory is missing`;
  let size = tail.getUint32(at + 12, true);
  let position = tail.getUint32(at + 16, true);
  if (at >= 20 && tail.getUint32(at - 20, true) === ZIP64_LOCATOR) {
    const record = yield* source.words("the zip64 directory", Number(tail.getBigUint64(at - 12, true)), 56);
    [size, position] = [40, 48].map((field) => Number(record.getBigUint64(field, true)));
  }
  source.checkLimit("maxHeaderBytes", "the zip directory takes", size);
  return yield* source.words("the zip directory", position, size);
}

function entriesOf(source: Source, directory: DataView): ZipEntry[] {
  const entries: ZipEntry[] = [];
  const short = (at: number): number => directory.getUint16(at, true);
  for (let at = 0; at < directory.byteLength; ) {
    const end = at + 46 > directory.byteLength ? Infinity : at + 46 + short(at + 28) + short(at + 30);
    if (end > directory.byteLength || directory.getUint32(at, true) !== DIRECTORY_ENTRY) {
      throw source.fail`the zip directory is damaged`;
    }
    const name = new TextDecoder("utf-8", { ignoreBOM: true }).decode(
      new Uint8Array(directory.buffer, at + 46, short(at + 28)),
    );
    if (short(at + 8) & 1) throw source.fail`${quote(name)} is encrypted`;
    let extra = at + 46 + short(at + 28);
    while (extra + 4 <= end && short(extra) !== 1) extra += 4 + short(extra + 2);
    const sizes = [24, 20, 42].map((field) => directory.getUint32(at + field, true));
    for (let [i, next] = [0, extra + 4]; i < sizes.length && next + 8 <= end; i++) {
      if (sizes[i] !== ELSEWHERE) continue;
      sizes[i] = Number(directory.getBigUint64(next, true));
      next += 8;
    }
    const [size, packedSize, position] = sizes;
    entries.push({ name, method: short(at + 10), crc: directory.getUint32(at + 16, true), size, packedSize, position });
    at = end + short(at + 32);
  }
  return entries;
}

/** The files in a zip. */
export function* readEntries(source: Source): Reading<ZipEntry[]> {
  return entriesOf(source, yield* readDirectory(source)).filter(({ name }) => !name.endsWith("/"));
}

/** Throws if some entries together are larger than is allowed. */
export function checkExpansion(source: Source, entries: readonly ZipEntry[]): void {
  const total = entries.reduce((sum, { size }) => sum + size, 0);
  if (total > source.size) source.checkLimit("maxExpandedBytes", "the file may be a zip bomb: it expands to", total);
}

/** The contents of an entry, at the start of a buffer of their own. */
export function* readEntry(source: Source, entry: ZipEntry): Reading<Uint8Array> {
  const { name, method, crc, size, packedSize, position } = entry;
  if (method !== 8 && (method !== 0 || size !== packedSize)) {
    throw source.fail`${quote(name)} is neither stored nor deflated`;
  }
  const header = yield* source.words(quote(name), position, 30);
  const packed = yield* source.bytes(
    quote(name),
    position + 30 + header.getUint16(26, true) + header.getUint16(28, true),
    packedSize,
  );
  const bytes = method === 0 ? packed : inflated(source, packed, size);
  if (crc !== null) checkCrc(source, crc32(bytes), crc);
  return bytes;
}
