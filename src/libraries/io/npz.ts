// NumPy's format for several arrays: a zip of npy files.
import { zipSync } from "fflate";
import { misuse, quote } from "../../core/errors.js";
import type { Tensor } from "../../dispatch/tensor.js";
import type { StateDict } from "../../ops/state.js";
import { nonNumbersIn, readNpy, writeNpy } from "./npy.js";
import { chosen, joined, type Keys, type Reading, readFromMemory, Source } from "./reading.js";
import { checkExpansion, ELSEWHERE, readEntry, type ZipEntry } from "./zip.js";

/** Reads the arrays. Those that hold no numbers are skipped, unless they were asked for or are all that there is. */
export function* readNpz(source: Source, all: readonly ZipEntry[], keys: Keys): Reading<StateDict> {
  const named = all.map((entry) => [entry.name.replace(/\.npy$/, ""), entry] as const);
  const entries = chosen(source, named, keys);
  const wanted = entries.map(([, entry]) => entry);
  checkExpansion(source, wanted);
  const skipped: string[] = [];
  const tensors = new Map<string, Tensor>();
  for (const [key, entry] of entries) {
    if (tensors.has(key)) throw source.fail`the key ${quote(key)} is there twice`;
    const bytes = yield* readEntry(source, entry);
    const npy = new Source(`${source.op}, entry ${quote(key)}`, bytes.length, source.limits);
    const kind = keys ? undefined : readFromMemory(nonNumbersIn(npy), bytes);
    if (kind) skipped.push(`${quote(key)} holds ${kind}`);
    else tensors.set(key, readFromMemory(readNpy(npy), bytes));
  }
  if (skipped.length > 0 && tensors.size === 0) {
    throw source.fail`there are no arrays of numbers, and a pickle is never loaded: ${skipped.join(", ")}`;
  }
  for (const entry of skipped) source.warn(`${entry}, so it was skipped`);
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
