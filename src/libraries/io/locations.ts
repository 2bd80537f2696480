// Reading from paths and URLs.
import type { FileHandle } from "node:fs/promises";
import { isBuiltin } from "../../core/checks.js";
import { misuse, quote, TensorError } from "../../core/errors.js";
import { builtin } from "../../core/platform.js";
import { unzipped } from "./formats.js";
import { type FileSystem, fileSystem, isRemote } from "./paths.js";
import { type Limits, type Reading, type Request, readFromMemory, Source } from "./reading.js";

/** Below what one read or write can move on any system. */
export const CHUNK_BYTES = 2 ** 26;
/** Most of a read's time goes into the first touch of its memory, which Node's four file threads can share. */
const READS_AT_ONCE = 4;

/** Runs work on a location, and gives the system's errors the op and the location. */
export async function at<T>(op: string, location: unknown, work: (op: string, name: string) => Promise<T>): Promise<T> {
  if (typeof location !== "string" && !isBuiltin(location, URL)) {
    throw misuse(op)`expected a path or a URL, got ${quote(location)}`;
  }
  const text = String(location);
  const urls = builtin<typeof import("node:url")>("url");
  const label = `${op} ${quote(text)}`;
  try {
    return await work(label, urls && text.startsWith("file:") ? urls.fileURLToPath(text) : text);
  } catch (error) {
    throw error instanceof TensorError
      ? error
      : new TensorError(`${label}: ${(error as Error).message}`, { cause: error });
  }
}

function* piecesOf(requests: readonly Request[]): Generator<Request> {
  for (const { position, target } of requests) {
    for (let start = 0; start < target.length; start += CHUNK_BYTES) {
      yield { position: position + start, target: target.subarray(start, start + CHUNK_BYTES) };
    }
  }
}

async function fill(op: string, file: FileHandle, { position, target }: Request): Promise<void> {
  for (let done = 0; done < target.length; ) {
    const { bytesRead } = await file.read(target, done, target.length - done, position + done);
    if (bytesRead === 0) throw misuse(op)`the file was truncated while it was being read`;
    done += bytesRead;
  }
}

async function readFromFile<T>(
  files: FileSystem,
  op: string,
  path: string,
  start: (size: number) => Reading<T>,
): Promise<T> {
  const file = await files.open(path, "r");
  try {
    const reading = start((await file.stat()).size);
    for (let step = reading.next(); ; step = reading.next()) {
      if (step.done) return step.value;
      const pieces = piecesOf(step.value);
      const readPieces = async (): Promise<void> => {
        for (const piece of pieces) await fill(op, file, piece);
      };
      await Promise.all(Array.from({ length: READS_AT_ONCE }, readPieces));
    }
  } finally {
    await file.close();
  }
}

/** Runs a reader on the bytes of a file or a download. */
export function readRaw<T>(
  name: string,
  location: string | URL,
  limits: Limits | undefined,
  reader: (source: Source) => Reading<T>,
): Promise<T> {
  return at(name, location, async (op, path) => {
    const files = fileSystem();
    const start = (size: number) => reader(Source.of(op, size, limits));
    if (files && !isRemote(path)) return readFromFile(files, op, path, start);
    const response = await fetch(path);
    if (!response.ok) throw misuse(op)`the server answered ${response.status} ${response.statusText}`;
    const bytes = new Uint8Array(await response.arrayBuffer());
    return readFromMemory(start(bytes.length), bytes);
  });
}

/** Runs a reader on a file or a download, which may be gzipped. */
export const readFrom: typeof readRaw = (name, location, limits, reader) =>
  readRaw(name, location, limits, (source) => unzipped(source, reader));
