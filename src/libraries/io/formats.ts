// Tensors from bytes and to bytes, in any of the formats.
import { checkChoice, checkOptions, isPlainObject } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import { Tensor } from "../../dispatch/tensor.js";
import "../../ops/methods.js";
import type { StateDict } from "../../ops/state.js";
import { readGzip } from "./compression.js";
import { isIdx, readIdx } from "./idx.js";
import { NPY_MAGIC, readNpy, writeNpy } from "./npy.js";
import { readNpz, writeNpz } from "./npz.js";
import { joined, type Keys, type Reading, type ReadOptions, readFromMemory, Source, splitOptions } from "./reading.js";
import { type Metadata, readSafetensors, writeSafetensors } from "./safetensors.js";
import { readShardIndex } from "./shards.js";
import { pickleAmong, readCheckpoint } from "./torch.js";
import { readEntries } from "./zip.js";

/** What a file holds: one tensor in npy and IDX, and tensors by name in the other formats. */
export type Contents = Tensor | StateDict;
/** What a file of unknown format gives. It can be indexed by name, and `instanceof Tensor` tells a single array. */
export type AnyContents = StateDict | (Tensor & StateDict);
/** The formats that can be written. */
export const FORMATS = ["npy", "npz", "safetensors"] as const;
/** One of them. */
export type Format = (typeof FORMATS)[number];

/** The options of writing. */
export interface WriteOptions {
  /** Text to keep beside the tensors. Only safetensors has room for it. */
  metadata?: Metadata;
}

const startsWith = (bytes: Uint8Array, magic: readonly number[]): boolean =>
  magic.every((byte, i) => bytes[i] === byte);

function* startOf(source: Source): Reading<Uint8Array> {
  return yield* source.bytes("the file", 0, Math.min(source.size, 16));
}

/** A safetensors file begins with a length, which may look like any other format's first bytes. */
const isSafetensors = (start: Uint8Array): boolean =>
  start[8] === 0x7b && start.subarray(4, 8).every((byte) => byte === 0) && start[3] < 8;

/** Reads a file that may be gzipped. */
export function* unzipped<T>(source: Source, read: (source: Source) => Reading<T>): Reading<T> {
  const start = yield* startOf(source);
  if (isSafetensors(start) || !startsWith(start, [0x1f, 0x8b, 8])) return yield* read(source);
  const bytes = yield* readGzip(source);
  return readFromMemory(read(new Source(source.op, bytes.length, source.limits)), bytes);
}

const isJson = (start: Uint8Array): boolean => !start.includes(0) && /^\s*\{/.test(new TextDecoder().decode(start));

/** Reads a file of any format, which its first bytes tell. */
export function* readContents(source: Source, keys: Keys): Reading<Contents> {
  const start = yield* startOf(source);
  if (isSafetensors(start)) return yield* readSafetensors(source, keys);
  if (startsWith(start, [0x50, 0x4b])) {
    const entries = yield* readEntries(source);
    const pickle = pickleAmong(entries);
    return yield* pickle ? readCheckpoint(source, entries, pickle, keys) : readNpz(source, entries, keys);
  }
  const readArray = startsWith(start, NPY_MAGIC) ? readNpy : isIdx(start) ? readIdx : null;
  if (readArray && keys) throw source.fail`the file holds one array, and so has no keys to choose from`;
  if (readArray) return yield* readArray(source);
  if (isJson(start)) throw source.fail`this is JSON, not tensors. An index of shards can only be given to load().`;
  if (start[8] === 0x7b) return yield* readSafetensors(source, keys);
  if (start[0] === 0x80 && start[1] <= 5) {
    throw source.fail`this is a bare Python pickle, which could run code and is never loaded. Save a state_dict with
      PyTorch 1.6 or later instead.`;
  }
  throw source.fail`the ${source.size} bytes are truncated, or are not npy, npz, safetensors, IDX or a PyTorch checkpoint`;
}

/** Reads a file's tensors or, if it is an index of shards, the keys to read from each. */
export function* readContentsOrIndex(source: Source, keys: Keys): Reading<Contents | Map<string, string[]>> {
  return yield* isJson(yield* startOf(source)) ? readShardIndex(source, keys) : readContents(source, keys);
}

/** The tensors in the bytes of a file, which are copied. */
export function decode<T extends Contents = AnyContents>(bytes: Uint8Array | ArrayBuffer, options?: ReadOptions): T {
  const isBuffer = Object.prototype.toString.call(bytes) === "[object ArrayBuffer]";
  if (!isBuffer && !ArrayBuffer.isView(bytes)) {
    throw misuse("decode")`expected a Uint8Array or an ArrayBuffer, got ${quote(bytes)}`;
  }
  const view = ArrayBuffer.isView(bytes) ? bytes : { buffer: bytes, byteOffset: 0, byteLength: bytes.byteLength };
  const own = view.byteLength > 0 ? new Uint8Array(view.buffer, view.byteOffset, view.byteLength) : new Uint8Array();
  const [keys, limits] = splitOptions("decode", options);
  const reading = unzipped(Source.of("decode", own.length, limits), (source) => readContents(source, keys));
  return readFromMemory(reading, own) as T;
}

/** The tensors to write, by name. As in NumPy, a bare tensor in an npz file is "arr_0". */
export function entriesOf(op: string, value: unknown, format: Format): [string, Tensor][] {
  const isBare = value instanceof Tensor;
  if (isBare ? format === "safetensors" : format === "npy" || !isPlainObject(value)) {
    throw misuse(op)`${format} holds ${format === "npy" ? "one tensor" : "a plain object of tensors"}, got
      ${quote(value)}`;
  }
  return Object.entries(isBare ? { arr_0: value } : (value as object)).map(([key, x]) => {
    if (!(x instanceof Tensor)) throw misuse(op)`${quote(key)} must be a tensor, got ${quote(x)}`;
    if (x.invalid) throw misuse(op)`the mask of ${x} would be lost. Save x.filled(value) and x.mask.`;
    return [key, x];
  });
}

/** The pieces of a file. */
export function piecesOf(
  op: string,
  entries: readonly [string, Tensor][],
  format: Format,
  options?: WriteOptions,
): Uint8Array[] {
  const { metadata } = checkOptions(op, options, ["metadata"]);
  if (format === "safetensors") return writeSafetensors(op, entries, metadata);
  if (metadata !== undefined) throw misuse(op)`${format} has no room for metadata. Use safetensors.`;
  return format === "npy" ? writeNpy(op, entries[0][1]) : [writeNpz(op, entries)];
}

/** The bytes of a file that holds a tensor, or tensors by name. */
export function encode(
  value: Tensor | Readonly<StateDict>,
  format: Format,
  options?: WriteOptions,
): Uint8Array<ArrayBuffer> {
  checkChoice("encode", "the format", format, FORMATS);
  return joined(piecesOf("encode", entriesOf("encode", value, format), format, options)) as Uint8Array<ArrayBuffer>;
}
