// What the readers share. A reader is a generator that asks for bytes, so one piece of code serves memory and files,
// and a large file goes straight into its tensors.
import { checkInteger, checkOptions, isPlainObject } from "../../core/checks.js";
import { misuse, quote, type TensorError } from "../../core/errors.js";
import { allocateArray } from "../../core/storage.js";

/** Asks that `target` be filled with the bytes from `position` on. */
export interface Request {
  readonly position: number;
  readonly target: Uint8Array;
}

/** Work that needs bytes. What it asks for together may be read at the same time. */
export type Reading<T> = Generator<readonly Request[], T, void>;

/** Bounds on what a file may make a reader allocate. */
export interface Limits {
  /** The most that a header, a zip directory or a pickle may take; 16 MiB by default. */
  maxHeaderBytes?: number;
  /** The most that compressed data or views may expand to; by default 100 times the file's size, and at least 1 GiB. */
  maxExpandedBytes?: number;
}

/** The options of reading. */
export interface ReadOptions extends Limits {
  /** The entries to read, each of which must be there. By default, all. */
  keys?: readonly string[];
}

/** The entries to read, or `undefined` for all. */
export type Keys = readonly string[] | undefined;

/** The checked keys, and the other options. */
export function splitOptions(op: string, options: ReadOptions | undefined): [Keys, Limits] {
  const { keys, ...limits } = checkOptions(op, options, ["keys", "maxHeaderBytes", "maxExpandedBytes"]);
  if (keys === undefined || (Array.isArray(keys) && keys.every((key) => typeof key === "string")))
    return [keys, limits];
  throw misuse(op)`keys must be an array of strings, got ${quote(keys)}`;
}

/** The entries that were asked for, in the file's order. */
export function chosen<Entry extends readonly [string, unknown]>(
  source: Source,
  entries: Entry[],
  keys: Keys,
): Entry[] {
  if (!keys) return entries;
  const [wanted, present] = [new Set(keys), new Set(entries.map(([key]) => key))];
  const absent = keys.filter((key) => !present.has(key));
  if (absent.length > 0) throw source.fail`there is no tensor under the keys ${absent}. The file has ${[...present]}.`;
  return entries.filter(([key]) => wanted.has(key));
}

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
    const { maxHeaderBytes = 2 ** 24, maxExpandedBytes = Math.max(2 ** 30, 100 * size) } = checkOptions(op, given, [
      "maxHeaderBytes",
      "maxExpandedBytes",
    ]);
    for (const [name, limit] of Object.entries({ maxHeaderBytes, maxExpandedBytes })) {
      if (limit !== Infinity) checkInteger(op, name, limit, 0);
    }
    return new Source(op, size, { maxHeaderBytes, maxExpandedBytes });
  }

  /** The error for a file that cannot be read. */
  fail(text: TemplateStringsArray, ...values: unknown[]): TensorError {
    return misuse(this.op)(text, ...values);
  }

  /** Tells of something that was left out. */
  warn(text: string): void {
    console.warn(`Pullback: ${this.op}: ${text}`);
  }

  /** Throws unless the bytes exist. */
  check(what: string, position: number, length: number): void {
    if (position >= 0 && length >= 0 && position + length <= this.size) return;
    throw this.fail`the file is truncated or its header is wrong: ${what} needs ${length} bytes from byte ${position},
      of ${this.size}`;
  }

  /** Throws if an amount is beyond a limit. */
  checkLimit(name: keyof Limits, what: string, bytes: number): void {
    if (bytes <= this.limits[name]) return;
    throw this.fail`${what} ${bytes} bytes, beyond the limit of ${this.limits[name]}.
      If you trust the file, raise the option ${name}.`;
  }

  *fill(what: string, position: number, target: Uint8Array): Reading<Uint8Array> {
    this.check(what, position, target.length);
    yield [{ position, target }];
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

  *json(what: string, position: number, length: number): Reading<Record<string, unknown>> {
    const text = yield* this.text(what, position, length);
    try {
      const value: unknown = JSON.parse(text);
      if (isPlainObject(value)) return value;
    } catch {}
    throw this.fail`${what} is not a JSON object`;
  }
}

/** Carries out a reading of bytes that are in memory. */
export function readFromMemory<T>(reading: Reading<T>, bytes: Uint8Array): T {
  for (let step = reading.next(); ; step = reading.next()) {
    if (step.done) return step.value;
    for (const { position, target } of step.value) target.set(bytes.subarray(position, position + target.length));
  }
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
