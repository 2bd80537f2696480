// Loading from paths and URLs, and saving to paths.
import { gzipSync } from "fflate";
import { isBuiltin } from "../../core/checks.js";
import { misuse, quote, TensorError } from "../../core/errors.js";
import { builtin } from "../../core/platform.js";
import type { Tensor } from "../../dispatch/tensor.js";
import type { StateDict } from "../../ops/state.js";
import { read } from "../../ops/transfer.js";
import {
  type AnyContents,
  type Contents,
  entriesOf,
  FORMATS,
  piecesOf,
  readContents,
  unzipped,
  type WriteOptions,
} from "./formats.js";
import { joined, type Limits, type Reading, readFromMemory, Source } from "./reading.js";
import { type Metadata, readMetadata } from "./safetensors.js";

type FileSystem = typeof import("node:fs/promises");

/** Below what one read or write can move on any system. */
const CHUNK_BYTES = 2 ** 26;

const fileSystem = (): FileSystem | undefined => builtin("fs/promises");

/** Runs work on a location, and gives the system's errors the op and the location. */
async function at<T>(op: string, location: unknown, work: (op: string, name: string) => Promise<T>): Promise<T> {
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
      const { position, target } = step.value;
      for (let done = 0; done < target.length; ) {
        const { bytesRead } = await file.read(
          target.subarray(done, done + CHUNK_BYTES),
          0,
          Math.min(CHUNK_BYTES, target.length - done),
          position + done,
        );
        if (bytesRead === 0) throw misuse(op)`the file was truncated while it was being read`;
        done += bytesRead;
      }
    }
  } finally {
    await file.close();
  }
}

/** Reads a path or a URL, gzipped or not, with a reader. */
export function readFrom<T>(
  name: string,
  location: string | URL,
  limits: Limits | undefined,
  reader: (source: Source) => Reading<T>,
): Promise<T> {
  return at(name, location, async (op, path) => {
    const files = fileSystem();
    const start = (size: number) => unzipped(Source.of(op, size, limits), reader);
    if (files && !/^(?:https?|blob|data):/i.test(path)) return readFromFile(files, op, path, start);
    const response = await fetch(path);
    if (!response.ok) throw misuse(op)`the server answered ${response.status} ${response.statusText}`;
    const bytes = new Uint8Array(await response.arrayBuffer());
    return readFromMemory(start(bytes.length), bytes);
  });
}

/**
 * Reads npy, npz, safetensors or IDX, gzipped or not. The contents tell the format, whatever the name.
 * @example model.loadStateDict(await io.load("model.safetensors"));
 */
export function load(location: `${string}.${"npz" | "safetensors"}${"" | ".gz"}`, options?: Limits): Promise<StateDict>;
export function load(location: `${string}${".npy" | "ubyte"}${"" | ".gz"}`, options?: Limits): Promise<Tensor>;
export function load<T extends Contents = AnyContents>(location: string | URL, options?: Limits): Promise<T>;
export function load(location: string | URL, options?: Limits): Promise<Contents> {
  return readFrom("load", location, options, readContents);
}

/** The metadata of a safetensors file, without its tensors. */
export function loadMetadata(location: string | URL, options?: Limits): Promise<Metadata> {
  return readFrom("loadMetadata", location, options, readMetadata);
}

/** Writes beside the file and then renames, so that the path always holds a whole file: the old one or the new. */
async function replaceFile(files: FileSystem, given: string, pieces: readonly Uint8Array[]): Promise<void> {
  const path = await files.realpath(given).catch(() => given);
  const old = await files.stat(path).catch(() => null);
  if (old && !old.isFile()) throw new Error("it is not a regular file");
  const draft = path.replace(/[^/\\]*$/, `.pullback-${crypto.randomUUID()}.tmp`);
  const file = await files.open(draft, "wx", old?.mode);
  try {
    try {
      for (const piece of pieces) {
        for (let done = 0; done < piece.length; ) {
          done += (await file.write(piece.subarray(done, done + CHUNK_BYTES))).bytesWritten;
        }
      }
      await file.sync();
    } finally {
      await file.close();
    }
    await files.rename(draft, path);
  } catch (error) {
    await files.rm(draft, { force: true });
    throw error;
  }
}

/**
 * Writes a tensor, or tensors by name, in the format that the name ends with: .npy, .npz or .safetensors, and perhaps
 * .gz. It saves the values as they are at the call. A crash or a full disk leaves an old file whole.
 */
export function save(
  location: string | URL,
  value: Tensor | Readonly<StateDict>,
  options?: WriteOptions,
): Promise<void> {
  return at("save", location, async (op, path) => {
    const [files, isGzipped] = [fileSystem(), /\.gz$/i.test(path)];
    if (!files) throw misuse(op)`there is no file system here. Use encode() to get the bytes.`;
    const format = FORMATS.find((name) => path.toLowerCase().endsWith(`.${name}${isGzipped ? ".gz" : ""}`));
    if (!format) throw misuse(op)`the name must end with .npy, .npz or .safetensors`;
    const copies = entriesOf(op, value, format).map(
      async ([key, x]): Promise<[string, Tensor]> => [key, await read(x)],
    );
    const pieces = piecesOf(op, await Promise.all(copies), format, options);
    await replaceFile(files, path, isGzipped ? [gzipSync(joined(pieces), { mtime: 0 })] : pieces);
  });
}
