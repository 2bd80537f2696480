// NumPy's format for several arrays: a zip of npy files. The directory is read here, not by a library, so that every
// size is checked before anything is inflated.
import { Inflate, zipSync } from "fflate";
import { misuse, quote } from "../../core/errors.js";
import type { Tensor } from "../../dispatch/tensor.js";
import type { StateDict } from "../../ops/state.js";
import { checkCrc, inflated } from "./compression.js";
import { readNpy, writeNpy } from "./npy.js";
import { joined, type Reading, readFromMemory, Source } from "./reading.js";

const END = 0x06054b50;
const ZIP64_LOCATOR = 0x07064b50;
const DIRECTORY_ENTRY = 0x02014b50;
/** A field with this value has its real one in the zip64 extension. */
const ELSEWHERE = 0xffffffff;

interface Entry {
  readonly name: string;
  readonly method: number;
  readonly crc: number;
  /** Inflated and packed, and then where the entry's own header is. */
  readonly sizes: readonly number[];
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

function entriesOf(source: Source, directory: DataView): Entry[] {
  const entries: Entry[] = [];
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
    entries.push({ name, method: short(at + 10), crc: directory.getUint32(at + 16, true), sizes });
    at = end + short(at + 32);
  }
  return entries;
}

/** Reads every array. */
export function* readNpz(source: Source): Reading<StateDict> {
  const entries = entriesOf(source, yield* readDirectory(source)).filter(({ name }) => !name.endsWith("/"));
  if (entries.some(({ name }) => name.endsWith(".pkl"))) {
    throw source.fail`this is a PyTorch pickle, which could run code and is never loaded. Save it with safetensors instead.`;
  }
  const total = entries.reduce((sum, { sizes }) => sum + sizes[0], 0);
  if (total > source.size) source.checkLimit("maxExpandedBytes", "the file may be a zip bomb: it expands to", total);
  const tensors = new Map<string, Tensor>();
  for (const {
    name,
    method,
    crc,
    sizes: [size, packedSize, position],
  } of entries) {
    const key = name.replace(/\.npy$/, "");
    if (tensors.has(key)) throw source.fail`the key ${quote(key)} is there twice`;
    if (method !== 8 && (method !== 0 || size !== packedSize)) {
      throw source.fail`${quote(name)} is neither stored nor deflated`;
    }
    const header = yield* source.words(quote(name), position, 30);
    const packed = yield* source.bytes(
      quote(name),
      position + 30 + header.getUint16(26, true) + header.getUint16(28, true),
      packedSize,
    );
    const bytes = method === 0 ? packed : inflated(source, Inflate, packed, size);
    checkCrc(source, bytes, crc);
    tensors.set(key, readFromMemory(readNpy(new Source(source.op, size, source.limits)), bytes));
  }
  return Object.fromEntries(tensors);
}

/** The file for some tensors. Its entries have a fixed date, so equal tensors give equal bytes. */
export function writeNpz(op: string, tensors: readonly [string, Tensor][]): Uint8Array {
  const bytes = tensors.reduce((sum, [key, x]) => sum + x.size * x.itemsize + 1024 + 6 * key.length, 0);
  if (bytes >= ELSEWHERE || tensors.length >= 0xffff) {
    throw misuse(op)`an npz file is limited to 4 GiB and 65,534 arrays. Use safetensors.`;
  }
  const [misfit] = tensors.find(([key]) => key.length > 16_000 || /\p{Surrogate}|\0/u.test(key)) ?? [];
  if (misfit !== undefined) throw misuse(op)`the key ${quote(misfit)} cannot be the name of a zip entry`;
  const files = tensors.map(([key, x]) => [`${key}.npy`, joined(writeNpy(op, x))]);
  return zipSync(Object.fromEntries(files), { level: 0, mtime: new Date(2000, 0) });
}
