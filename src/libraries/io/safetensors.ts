// The safetensors format: the length of a JSON header, the header, and the tensors back to back.
import { isPlainObject } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import type { Tensor } from "../../dispatch/tensor.js";
import type { StateDict } from "../../ops/state.js";
import { dataOf } from "../../ops/values.js";
import { bytesOf, type Encoding, measure, readTensors } from "./elements.js";
import { chosen, type Keys, type Reading, type Source } from "./reading.js";

/** Text that is saved beside the tensors. */
export type Metadata = Record<string, string>;

const METADATA = "__metadata__";
const TYPES = new Map<unknown, Encoding["type"]>([
  ["BOOL", "bool"],
  ["U8", "uint8"],
  ["U16", "uint16"],
  ["U32", "uint32"],
  ["U64", "uint64"],
  ["I8", "int8"],
  ["I16", "int16"],
  ["I32", "int32"],
  ["I64", "int64"],
  ["F8_E4M3", "float8_e4m3fn"],
  ["F8_E4M3FNUZ", "float8_e4m3fnuz"],
  ["F8_E5M2", "float8_e5m2"],
  ["F8_E5M2FNUZ", "float8_e5m2fnuz"],
  ["F8_E8M0", "float8_e8m0fnu"],
  ["F16", "float16"],
  ["BF16", "bfloat16"],
  ["F32", "float32"],
  ["F64", "float64"],
  ["C64", "complex64"],
]);

const isMetadata = (value: unknown): value is Metadata =>
  isPlainObject(value) && Object.values(value).every((text) => typeof text === "string");

function* readHeader(source: Source): Reading<{ entries: [string, unknown][]; metadata: Metadata; start: number }> {
  const length = Number((yield* source.words("the safetensors header", 0, 8)).getBigUint64(0, true));
  const header = yield* source.json("the safetensors header", 8, length);
  const metadata = header[METADATA] ?? {};
  if (!isMetadata(metadata)) throw source.fail`the metadata must be an object of strings`;
  return { entries: Object.entries(header).filter(([key]) => key !== METADATA), metadata, start: 8 + length };
}

/** Reads the metadata alone. */
export function* readMetadata(source: Source): Reading<Metadata> {
  return (yield* readHeader(source)).metadata;
}

/** Reads the tensors, once the whole header has been found to agree with the file. */
export function* readSafetensors(source: Source, keys: Keys): Reading<StateDict> {
  const { entries, start } = yield* readHeader(source);
  const places = entries.map(([key, entry]) => {
    const { dtype, shape, data_offsets: offsets } = isPlainObject(entry) ? entry : ({} as Record<string, unknown>);
    const type = TYPES.get(dtype);
    if (!type) throw source.fail`${quote(key)} has the dtype ${quote(dtype)}, which is not supported`;
    const [, length] = measure(source, { type, shape });
    if (
      !Array.isArray(offsets) ||
      offsets.length !== 2 ||
      !offsets.every(Number.isSafeInteger) ||
      offsets[1] - offsets[0] !== length
    ) {
      throw source.fail`the header is wrong: ${quote(key)} of shape ${shape} takes ${length} bytes, but has the offsets ${quote(offsets)}`;
    }
    source.check(quote(key), start + offsets[0], length);
    return { key, encoding: { type, shape }, position: start + offsets[0], length };
  });
  let end = start;
  for (const { key, position, length } of places.toSorted((a, b) => a.position - b.position || a.length - b.length)) {
    if (position !== end) {
      throw source.fail`the header is wrong: ${quote(key)} overlaps another tensor, or follows a gap`;
    }
    end += length;
  }
  if (end < source.size) throw source.fail`the header is wrong: ${source.size - end} bytes belong to no tensor`;
  const named = places.map((place) => [place.key, place] as const);
  const wanted = chosen(source, named, keys).map(([, place]) => place);
  const tensors = yield* readTensors(source, wanted);
  return Object.fromEntries(wanted.map(({ key }, i) => [key, tensors[i]]));
}

/** The pieces of the file for some tensors. */
export function writeSafetensors(op: string, tensors: readonly [string, Tensor][], metadata?: Metadata): Uint8Array[] {
  if (metadata !== undefined && !isMetadata(metadata)) {
    throw misuse(op)`metadata must be an object of strings, got ${quote(metadata)}`;
  }
  // Wide elements come first, so that every tensor is aligned.
  const ordered = tensors.toSorted(([, a], [, b]) => b.itemsize - a.itemsize);
  const ends = new Map<string, number>();
  let end = 0;
  for (const [key, x] of ordered) {
    end += x.size * x.itemsize;
    ends.set(key, end);
  }
  const entries = tensors.map(([key, x]) => {
    const dtype = [...TYPES].find(([, type]) => type === x.dtype)?.[0];
    const last = ends.get(key) as number;
    if (!dtype) throw misuse(op)`safetensors has no ${x.dtype}, which ${quote(key)} is. Use npz.`;
    if (key === METADATA) throw misuse(op)`safetensors reserves the key ${quote(key)}`;
    return [key, { dtype, shape: x.shape, data_offsets: [last - x.size * x.itemsize, last] }];
  });
  const json = new TextEncoder().encode(
    JSON.stringify(Object.fromEntries([...(metadata ? [[METADATA, metadata]] : []), ...entries])),
  );
  const header = new Uint8Array(8 + 8 * Math.ceil(json.length / 8)).fill(0x20);
  new DataView(header.buffer).setBigUint64(0, BigInt(header.length - 8), true);
  header.set(json, 8);
  return [header, ...ordered.map(([, x]) => bytesOf(dataOf(op, x)))];
}
