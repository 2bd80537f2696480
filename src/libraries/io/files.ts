// Loading from paths and URLs, and saving to paths.
import { gzipSync } from "fflate";
import { misuse } from "../../core/errors.js";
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
  readContentsOrIndex,
  type WriteOptions,
} from "./formats.js";
import { at, readFrom } from "./locations.js";
import { beside, fileSystem } from "./paths.js";
import { joined, type Limits, type ReadOptions, splitOptions } from "./reading.js";
import { replaceFile } from "./replace-file.js";
import { type Metadata, readMetadata } from "./safetensors.js";

/**
 * Reads npy, npz, safetensors, IDX or a PyTorch checkpoint, gzipped or not, or all the shards that an index names. The
 * contents tell the format, whatever the name. No code in a file is ever run.
 * @example model.loadStateDict(await io.load("model.safetensors"));
 */
export function load(
  location: `${string}.${"npz" | "safetensors" | "index.json"}${"" | ".gz"}`,
  options?: ReadOptions,
): Promise<StateDict>;
export function load(location: `${string}${".npy" | "ubyte"}${"" | ".gz"}`, options?: Limits): Promise<Tensor>;
export function load<T extends Contents = AnyContents>(location: string | URL, options?: ReadOptions): Promise<T>;
export async function load(location: string | URL, options?: ReadOptions): Promise<Contents> {
  const [keys, limits] = splitOptions("load", options);
  const found = await readFrom("load", location, limits, (source) => readContentsOrIndex(source, keys));
  if (!(found instanceof Map)) return found;
  const shards: Contents[] = [];
  for (const [name, own] of found) {
    shards.push(await readFrom("load", beside(location, name), limits, (source) => readContents(source, own)));
  }
  return Object.fromEntries(shards.flatMap(Object.entries));
}

/** The metadata of a safetensors file, without its tensors. */
export function loadMetadata(location: string | URL, options?: Limits): Promise<Metadata> {
  return readFrom("loadMetadata", location, options, readMetadata);
}

/** Settles when all saves so far have. Each waits for it, so that of two to one file the later stays. */
let earlierSaves: Promise<unknown> | undefined;

/**
 * Writes a tensor, or tensors by name, in the format that the name ends with: .npy, .npz or .safetensors, and perhaps
 * .gz. It saves the values as they are at the call. Saves end in the order of their calls. A crash or a full disk
 * leaves an old file whole.
 */
export function save(
  location: string | URL,
  value: Tensor | Readonly<StateDict>,
  options?: WriteOptions,
): Promise<void> {
  const turn = earlierSaves;
  const saving = at("save", location, async (op, path) => {
    const [files, isGzipped] = [fileSystem(), /\.gz$/i.test(path)];
    if (!files) throw misuse(op)`there is no file system here. Use encode() to get the bytes.`;
    const format = FORMATS.find((name) => path.toLowerCase().endsWith(`.${name}${isGzipped ? ".gz" : ""}`));
    if (!format) throw misuse(op)`the name must end with .npy, .npz or .safetensors`;
    const copies = entriesOf(op, value, format).map(
      async ([key, x]): Promise<[string, Tensor]> => [key, await read(x)],
    );
    const pieces = piecesOf(op, await Promise.all(copies), format, options);
    await turn;
    await replaceFile(files, path, isGzipped ? [gzipSync(joined(pieces), { mtime: 0 })] : pieces);
  });
  earlierSaves = Promise.allSettled([turn, saving]).then(() => {});
  // A promise of its own, so that a failure which nobody awaits is still reported.
  return saving.then();
}
