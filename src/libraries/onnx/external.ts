// Weights that lie in other files than the graph.
import { misuse, quote } from "../../core/errors.js";
import { builtin } from "../../core/platform.js";
import { at, readRaw } from "../io/locations.js";
import { beside, fileSystem, isBelow, isRemote } from "../io/paths.js";
import type { Reading, Source } from "../io/reading.js";
import type { StoredTensor } from "./format/tensors.js";

/** Tensors may share bytes, but may not together take more than this many times their file's size. */
const MOST_REUSE = 16;

/**
 * Throws unless a file, with its links followed, is in the model's folder. A hub's cache links both files into another
 * folder, so that of the model's real file counts too.
 */
async function checkInFolder(op: string, model: string, name: string): Promise<void> {
  const [files, paths] = [fileSystem(), builtin<typeof import("node:path")>("path")];
  if (!files || !paths || isRemote(model)) return;
  const real = await files.realpath(paths.join(paths.dirname(model), name));
  const folders = [await files.realpath(paths.dirname(model)), paths.dirname(await files.realpath(model))];
  if (!folders.some((folder) => real.startsWith(paths.join(folder, paths.sep)))) {
    throw misuse(op)`the external file ${quote(name)} links to a place outside the model's folder`;
  }
  if (!(await files.stat(real)).isFile()) throw misuse(op)`the external file ${quote(name)} is no regular file`;
}

function* fillFrom(source: Source, tensors: readonly StoredTensor[]): Reading<void> {
  let total = 0;
  for (const stored of tensors) {
    const { name, external, byteLength } = stored;
    const bytes = yield* source.bytes(`the tensor ${quote(name)}`, external?.offset ?? 0, byteLength);
    total += bytes.length;
    if (total > MOST_REUSE * source.size) throw source.fail`the tensors are far larger than the file that holds them`;
    stored.fill(source.op, bytes);
  }
}

/** Reads the values of the tensors that are external. `model` is `null` for a model that was given as bytes. */
export async function fillExternal(
  op: string,
  model: string | URL | null,
  tensors: readonly StoredTensor[],
): Promise<void> {
  const byFile = new Map<string, StoredTensor[]>();
  for (const stored of tensors) {
    if (!stored.external) continue;
    const name = stored.external.location;
    if (!isBelow(name)) throw misuse(op)`the external file ${quote(name)} is not in the model's folder`;
    if (!byFile.get(name)?.push(stored)) byFile.set(name, [stored]);
  }
  for (const [name, own] of byFile) {
    if (model === null)
      throw misuse(op)`the weights are in the file ${quote(name)}. Load the model by its path or URL.`;
    await at("load", model, (label, path) => checkInFolder(label, path, name));
    await readRaw("load", beside(model, name), undefined, (source) => fillFrom(source, own));
  }
}
