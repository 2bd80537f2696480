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
import { joined, type Limits, type Reading, readFromMemory, Source } from "./reading.js";
import { type Metadata, readSafetensors, writeSafetensors } from "./safetensors.js";

/** What a file holds: one tensor in npy and IDX, and tensors by name in npz and safetensors. */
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

/** Reads a file of any format, which its first bytes tell. */
export function* readContents(source: Source): Reading<Contents> {
  const start = yield* startOf(source);
  if (isSafetensors(start)) return yield* readSafetensors(source);
  if (startsWith(start, NPY_MAGIC)) return yield* readNpy(source);
  if (startsWith(start, [0x50, 0x4b])) return yield* readNpz(source);
  if (isIdx(start)) return yield* readIdx(source);
  if (start[8] === 0x7b) return yield* readSafetensors(source);
  if (start[0] === 0x80 && start[1] <= 5) {
    throw source.fail`this is a Python pickle, which could run code and is never loaded`;
  }
  throw source.fail`the ${source.size} bytes are truncated, or are not npy, npz, safetensors or IDX`;
}

/** The tensors in the bytes of a file, which are copied. */
export function decode<T extends Contents = AnyContents>(bytes: Uint8Array | ArrayBuffer, options?: Limits): T {
  const isBuffer = Object.prototype.toString.call(bytes) === "[object ArrayBuffer]";
  if (!isBuffer && !ArrayBuffer.isView(bytes)) {
    throw misuse("decode")`expected a Uint8Array or an ArrayBuffer, got ${quote(bytes)}`;
  }
  const view = ArrayBuffer.isView(bytes) ? bytes : { buffer: bytes, byteOffset: 0, byteLength: bytes.byteLength };
  const own = view.byteLength > 0 ? new Uint8Array(view.buffer, view.byteOffset, view.byteLength) : new Uint8Array();
  return readFromMemory(unzipped(Source.of("decode", own.length, options), readContents), own) as T;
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
