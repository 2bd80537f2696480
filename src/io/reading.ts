// What the readers share. A reader is a generator that asks for bytes, so one piece of code serves memory and files,
// and a large file goes straight into its tensors.
import { checkInteger, checkOptions } from "../core/checks.js";
import { DTYPES, type DType, type TypedArray } from "../core/dtype.js";
import { misuse, type TensorError } from "../core/errors.js";
import { checkShape, type Shape, sizeOf } from "../core/shape.js";
import { allocateArray } from "../core/storage.js";
import { fromArray } from "../dispatch/devices.js";
import type { Tensor } from "../dispatch/tensor.js";

/** Asks that `target` be filled with the bytes from `position` on. */
export interface Request {
  readonly position: number;
  readonly target: Uint8Array;
}

/** Work that needs bytes. */
export type Reading<T> = Generator<Request, T, void>;

/** Bounds on what a file may make a reader allocate. */
export interface Limits {
  /** The most that a header or a zip directory may take; 16 MiB by default. */
  maxHeaderBytes?: number;
  /** The most that compressed data may expand to; by default 100 times the file's size, and at least 64 MiB. */
  maxExpandedBytes?: number;
}

/** The bytes of a typed array. */
export const bytesOf = (array: TypedArray): Uint8Array =>
  new Uint8Array(array.buffer, array.byteOffset, array.byteLength);

/** A file, with the checks that keep a reader inside it. */
export class Source {
  constructor(
    /** What errors begin with. */
    readonly op: string,
    readonly size: number,
    readonly limits: Required<Limits>,
  ) {}

  /** A whole file, under the limits that a caller gave. */
  static of(op: string, size: number, given: Limits | undefined): Source {
    const { maxHeaderBytes = 2 ** 24, maxExpandedBytes = Math.max(2 ** 26, 100 * size) } = checkOptions(op, given, [
      "maxHeaderBytes",
      "maxExpandedBytes",
    ]);
    for (const [name, limit] of Object.entries({ maxHeaderBytes, maxExpandedBytes }))
      if (limit !== Infinity) checkInteger(op, name, limit, 0);
    return new Source(op, size, { maxHeaderBytes, maxExpandedBytes });
  }

  /** The error for a file that cannot be read. */
  fail(text: TemplateStringsArray, ...values: unknown[]): TensorError {
    return misuse(this.op)(text, ...values);
  }

  /** Throws unless the bytes exist. */
  check(what: string, position: number, length: number): void {
    if (position >= 0 && length >= 0 && position + length <= this.size) return;
    throw this
      .fail`the file is truncated or its header is wrong: ${what} needs ${length} bytes from byte ${position}, of ${this.size}`;
  }

  /** Throws if an amount is beyond a limit. */
  checkLimit(name: keyof Limits, what: string, bytes: number): void {
    if (bytes <= this.limits[name]) return;
    throw this
      .fail`${what} ${bytes} bytes, beyond the limit of ${this.limits[name]}. If you trust the file, raise the option ${name}.`;
  }

  *fill(what: string, position: number, target: Uint8Array): Reading<Uint8Array> {
    this.check(what, position, target.length);
    yield { position, target };
    return target;
  }

  *bytes(what: string, position: number, length: number): Reading<Uint8Array> {
    this.check(what, position, length);
    return yield* this.fill(what, position, allocateArray("uint8", length) as Uint8Array);
  }

  *words(what: string, position: number, length: number): Reading<DataView> {
    return new DataView((yield* this.bytes(what, position, length)).buffer, 0, length);
  }

  *text(what: string, position: number, length: number): Reading<string> {
    this.check(what, position, length);
    this.checkLimit("maxHeaderBytes", `${what} takes`, length);
    return new TextDecoder().decode(yield* this.bytes(what, position, length));
  }
}

/** Carries out a reading of bytes that are in memory. */
export function readFromMemory<T>(reading: Reading<T>, bytes: Uint8Array): T {
  for (let step = reading.next(); ; step = reading.next()) {
    if (step.done) return step.value;
    const { position, target } = step.value;
    target.set(bytes.subarray(position, position + target.length));
  }
}

/** How elements lie in a file. The unsigned types that are not dtypes are read into wider ones. */
export interface Encoding {
  readonly type: DType | "uint16" | "uint32" | "uint64";
  readonly shape: unknown;
  readonly isBigEndian?: boolean;
}

const SIGNED = { uint16: "int16", uint32: "int32", uint64: "int64" } as const;
const heldAs = ({ type }: Encoding): DType => SIGNED[type as keyof typeof SIGNED] ?? type;

/** The checked shape, and the bytes that it takes. */
export function measure(source: Source, encoding: Encoding): [Shape, number] {
  const shape = checkShape(source.op, Array.isArray(encoding.shape) ? encoding.shape : null);
  return [shape, sizeOf(shape) * DTYPES[heldAs(encoding)].itemsize];
}

function swapBytes(bytes: Uint8Array, size: number): void {
  for (let start = 0; start < bytes.length; start += size) {
    for (let low = start, high = start + size - 1; low < high; low++, high--)
      [bytes[low], bytes[high]] = [bytes[high], bytes[low]];
  }
}

/** Reads row-major elements. */
export function* readTensor(source: Source, position: number, encoding: Encoding): Reading<Tensor> {
  const [[shape, length], held, { type }] = [measure(source, encoding), heldAs(encoding), encoding];
  source.check(`data of shape [${shape}]`, position, length);
  const array = allocateArray(held, sizeOf(shape));
  const bytes = yield* source.fill("the data", position, bytesOf(array));
  if (encoding.isBigEndian && array.BYTES_PER_ELEMENT > 1) swapBytes(bytes, array.BYTES_PER_ELEMENT);
  if (type === "bool") for (let i = 0; i < bytes.length; i++) bytes[i] = Math.sign(bytes[i]);
  if (type === "uint16")
    return fromArray(
      Int32Array.from(array as Int16Array, (x) => x & 0xffff),
      "int32",
      shape,
    );
  if (type === "uint32")
    return fromArray(
      BigInt64Array.from(array as Int32Array, (x) => BigInt(x >>> 0)),
      "int64",
      shape,
    );
  if (type === "uint64" && (array as BigInt64Array).some((x) => x < 0n))
    throw source.fail`a uint64 value does not fit in int64`;
  return fromArray(array, held, shape);
}

/** Pieces as one array. */
export function joined(pieces: readonly Uint8Array[]): Uint8Array {
  const bytes = allocateArray(
    "uint8",
    pieces.reduce((sum, piece) => sum + piece.length, 0),
  ) as Uint8Array;
  let filled = 0;
  for (const piece of pieces) {
    bytes.set(piece, filled);
    filled += piece.length;
  }
  return bytes;
}
