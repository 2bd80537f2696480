// NumPy's format for one array. Its header is a Python literal, which is matched and never evaluated.
import type { DType } from "../../core/dtype.js";
import { misuse, quote } from "../../core/errors.js";
import { range } from "../../core/shape.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { dataOf } from "../../ops/values.js";
import { permute } from "../../primitives/layout.js";
import { copy } from "../../primitives/map.js";
import { bytesOf, type Encoding, readTensor } from "./elements.js";
import type { Reading, Source } from "./reading.js";

/** What every such file begins with. */
export const NPY_MAGIC = [0x93, ...new TextEncoder().encode("NUMPY")];

const TYPES = new Map<string, Encoding["type"]>([
  ["b1", "bool"],
  ["u1", "uint8"],
  ["u2", "uint16"],
  ["u4", "uint32"],
  ["u8", "uint64"],
  ["i1", "int8"],
  ["i2", "int16"],
  ["i4", "int32"],
  ["i8", "int64"],
  ["f2", "float16"],
  ["f4", "float32"],
  ["f8", "float64"],
  ["c8", "complex64"],
  ["c16", "complex128"],
]);

/** Stands for a list of named fields, where other arrays have the code of one type. */
const RECORDS = "records";

/** The fields of the header as text, and where the data starts. */
function* readHeader(source: Source): Reading<{ descr: string; shape: string; order: string; end: number }> {
  const start = yield* source.words("the npy header", 0, 12);
  if (!NPY_MAGIC.every((byte, i) => start.getUint8(i) === byte)) throw source.fail`an entry is not in the npy format`;
  const version = start.getUint8(6);
  if (version < 1 || version > 3) throw source.fail`npy version ${version} is unknown`;
  const [position, length] = version === 1 ? [10, start.getUint16(8, true)] : [12, start.getUint32(8, true)];
  const header = (yield* source.text("the npy header", position, length)).replace(/\s+/g, "").replaceAll('"', "'");
  const field = (name: string, form: string): string => {
    const value = new RegExp(`[{,]'${name}':${form}[,}]`).exec(header)?.[1];
    if (value === undefined) throw source.fail`the npy header has no valid ${name}: ${quote(header)}`;
    return value;
  };
  return {
    descr: header.includes("'descr':[") ? RECORDS : field("descr", "'([^']{1,16})'"),
    shape: field("shape", "\\(((?:\\d{1,20}L?,){0,64}(?:\\d{1,20}L?)?)\\)"),
    order: field("fortran_order", "(True|False)"),
    end: position + length,
  };
}

/** What arrays hold that no tensor can, by the letter of their type. */
const NON_NUMBERS: Readonly<Partial<Record<string, string>>> = {
  U: "text",
  S: "text",
  M: "dates",
  m: "durations",
  O: "Python objects",
};

/** What the array holds, unless that is numbers. */
export function* nonNumbersIn(source: Source): Reading<string | undefined> {
  const { descr } = yield* readHeader(source);
  return descr === RECORDS ? RECORDS : NON_NUMBERS[descr.replace(/^[<>|=]/, "")[0]];
}

/** Reads the array. */
export function* readNpy(source: Source): Reading<Tensor> {
  const { descr, order, end, ...header } = yield* readHeader(source);
  const type = TYPES.get(descr.replace(/^[<>|=]/, ""));
  if (descr === RECORDS) throw source.fail`arrays of records are not supported`;
  if (/^.?O/.test(descr)) {
    throw source.fail`the array holds Python objects as a pickle, which could run code and is never loaded`;
  }
  if (!type) throw source.fail`the npy dtype ${quote(descr)} is not supported`;
  const shape = (header.shape.match(/\d+/g) ?? []).map(Number);
  const isColumnMajor = order === "True";
  const x = yield* readTensor(source, end, {
    type,
    shape: isColumnMajor ? shape.toReversed() : shape,
    isBigEndian: descr[0] === ">",
  });
  return isColumnMajor ? copy(permute(x, range(x.ndim).reverse())) : x;
}

function descrOf(op: string, dtype: DType): string {
  const code = [...TYPES].find(([, type]) => type === dtype)?.[0];
  if (!code) throw misuse(op)`NumPy has no ${dtype}. Use safetensors, or astype("float32").`;
  return (code.slice(1) === "1" ? "|" : "<") + code;
}

/** The pieces of the file for a tensor. */
export function writeNpy(op: string, x: Tensor): Uint8Array[] {
  const shape = x.shape.join(", ") + (x.ndim === 1 ? "," : "");
  const fields = `{'descr': '${descrOf(op, x.dtype)}', 'fortran_order': False, 'shape': (${shape}), }`;
  // The data starts at a multiple of 64 bytes.
  const length = 64 * Math.ceil((fields.length + 11) / 64) - 10;
  const header = new TextEncoder().encode(`${fields.padEnd(length - 1)}\n`);
  return [Uint8Array.of(...NPY_MAGIC, 1, 0, length & 0xff, length >> 8, ...header), bytesOf(dataOf(op, x))];
}
