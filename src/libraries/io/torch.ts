// What torch.save writes: a zip with a pickle that describes the tensors, and a file for each of their storages.
import { DTYPES } from "../../core/dtype.js";
import { quote, show } from "../../core/errors.js";
import { sizeOf } from "../../core/shape.js";
import { extentOf, isWhole } from "../../core/view.js";
import { type Tensor, tensorOf } from "../../dispatch/tensor.js";
import type { StateDict } from "../../ops/state.js";
import { conj, neg } from "../../ops/unary.js";
import { copy } from "../../primitives/map.js";
import { dtypeFor, itemsizeOf, tensorFromBytes } from "./elements.js";
import { unpickle } from "./pickle.js";
import { chosen, type Keys, type Reading, type Source } from "./reading.js";
import { TensorRecord, torchVocabulary } from "./torch-pickle.js";
import { checkExpansion, readEntry, type ZipEntry } from "./zip.js";

const MOST_DEPTH = 100;

/** The entry that holds the pickle, if this is a checkpoint. */
export const pickleAmong = (entries: readonly ZipEntry[]): ZipEntry | undefined =>
  entries.find(({ name }) => /^(?:[^/]*\/)?data\.pkl$/.test(name));

/** The tensors inside containers, by their keys joined with dots, and the keys of the other values. */
function flatten(source: Source, root: unknown): { records: Map<string, TensorRecord>; others: string[] } {
  const [records, others] = [new Map<string, TensorRecord>(), [] as string[]];
  // A container may be in another many times over, so the work is bounded here and not by the pickle's length.
  let work = 0;
  const visit = (value: unknown, key: string, depth: number): void => {
    work += key.length + 8;
    source.checkLimit("maxHeaderBytes", "the keys take", work);
    if (depth > MOST_DEPTH) throw source.fail`containers nest more than ${MOST_DEPTH} deep, or contain themselves`;
    if (value instanceof Map || Array.isArray(value)) {
      for (const [name, member] of value.entries()) {
        const part = typeof name === "string" ? name : show(name);
        visit(member, depth > 0 ? `${key}.${part}` : part, depth + 1);
      }
    } else if (value instanceof TensorRecord) {
      if (records.has(key)) throw source.fail`the key ${quote(key)} is there twice`;
      records.set(key, value);
    } else if (value !== null) others.push(key);
  };
  visit(root, "", 0);
  return { records, others };
}

/** A record's values in memory of their own. It takes over the storage's if it may, and covers them all. */
function materialize(source: Source, key: string, record: TensorRecord, stored: Tensor, mayTakeOver: boolean): Tensor {
  const view = { ...record.view, storage: stored.storage, dtype: stored.dtype };
  if (extentOf(view)[1] > stored.size) throw source.fail`${quote(key)} reaches beyond its storage of ${stored}`;
  // Steps along an axis that is never stepped along are arbitrary, and so is the offset of an empty view.
  const isEmpty = sizeOf(view.shape) === 0;
  view.steps = view.steps.map((step, axis) => (isEmpty || view.shape[axis] === 1 ? 0 : step));
  if (isEmpty) view.offset = 0;
  let x = mayTakeOver && isWhole(view) ? stored.reshape(view.shape) : copy(tensorOf(view));
  if (record.pending.conj) x = conj(x);
  return record.pending.neg ? neg(x) : x;
}

/** Reads each storage that the records use once, and makes their tensors. */
function* readRecords(
  source: Source,
  entryOf: (name: string) => ZipEntry | undefined,
  records: readonly (readonly [string, TensorRecord])[],
): Reading<StateDict> {
  const [groups, tensors] = [new Map<ZipEntry, (readonly [string, TensorRecord])[]>(), new Map<string, Tensor>()];
  let total = 0;
  for (const [key, record] of records) {
    const { file, type } = record.storage;
    const entry = entryOf(`data/${file}`);
    if (!entry) throw source.fail`the storage of ${quote(key)} is missing`;
    const group = groups.get(entry) ?? [];
    if (group.length > 0 && group[0][1].storage.type !== type) {
      throw source.fail`${quote(key)} and ${quote(group[0][0])} share a storage, but differ in dtype`;
    }
    group.push([key, record]);
    groups.set(entry, group);
    total += sizeOf(record.view.shape) * DTYPES[dtypeFor(type)].itemsize;
  }
  checkExpansion(source, [...groups.keys()]);
  if (total > source.size) source.checkLimit("maxExpandedBytes", "the views expand to", total);

  const order = entryOf("byteorder");
  if (order) source.checkLimit("maxHeaderBytes", "the byte order takes", order.size);
  const isBigEndian = order !== undefined && new TextDecoder().decode(yield* readEntry(source, order)) === "big";
  for (const [entry, group] of groups) {
    const { type } = group[0][1].storage;
    const shape = [Math.floor(entry.size / itemsizeOf(type))];
    const stored = tensorFromBytes(source, yield* readEntry(source, entry), { type, shape, isBigEndian });
    for (const [i, [key, record]] of group.entries())
      tensors.set(key, materialize(source, key, record, stored, i === 0));
  }
  return Object.fromEntries(records.map(([key]) => [key, tensors.get(key) as Tensor]));
}

/** Reads the tensors of a checkpoint, or the one tensor that is all of it. */
export function* readCheckpoint(
  source: Source,
  all: readonly ZipEntry[],
  pickle: ZipEntry,
  keys: Keys,
): Reading<Tensor | StateDict> {
  // PyTorch can be told to write 0 for each checksum.
  const entries = new Map(all.map((entry) => [entry.name, { ...entry, crc: entry.crc || null }]));
  const entryOf = (name: string) => entries.get(pickle.name.slice(0, -"data.pkl".length) + name);
  source.checkLimit("maxHeaderBytes", "the pickle takes", pickle.size);
  const root = unpickle(source, yield* readEntry(source, entryOf("data.pkl") as ZipEntry), torchVocabulary(source));
  const { records, others } = flatten(source, root);
  const tensors = yield* readRecords(source, entryOf, chosen(source, [...records], keys));
  if (!keys && others.length > 0) source.warn(`skipped what is no tensor: ${show(others)}`);
  return root instanceof TensorRecord ? tensors[""] : tensors;
}
