// Tensors as a file stores them.
import { DTYPES, type DType } from "../../../core/dtype.js";
import { misuse, quote } from "../../../core/errors.js";
import { checkShape, type Shape, sizeOf } from "../../../core/shape.js";
import { fromArray } from "../../../dispatch/devices.js";
import type { Tensor } from "../../../dispatch/tensor.js";
import { bytesOf, readTensor } from "../../io/elements.js";
import { readFromMemory, Source } from "../../io/reading.js";
import { TENSOR } from "./fields.js";
import type { Message } from "./message.js";

/** Pullback's dtypes, by ONNX's numbers for them. */
export const DTYPE_OF: Readonly<Record<number, DType | undefined>> = {
  1: "float32",
  2: "uint8",
  3: "int8",
  5: "int16",
  6: "int32",
  7: "int64",
  9: "bool",
  10: "float16",
  11: "float64",
  14: "complex64",
  15: "complex128",
  16: "bfloat16",
};

/** Integers that are no dtype, and the wider dtypes that hold them. Quantized weights come in these. */
const WIDENED: Readonly<Record<number, { readonly bits: number; readonly dtype: DType } | undefined>> = {
  4: { bits: 16, dtype: "int32" },
  21: { bits: 4, dtype: "uint8" },
  22: { bits: 4, dtype: "int8" },
  25: { bits: 2, dtype: "uint8" },
  26: { bits: 2, dtype: "int8" },
};

const widenedTensors = /* @__PURE__ */ new WeakSet<Tensor>();

/** Whether a tensor is of a narrower type in the file, whose range its dtype does not tell. */
export const isWidened = (x: Tensor): boolean => widenedTensors.has(x);

/** Where in another file a tensor's bytes are. */
export interface External {
  readonly location: string;
  readonly offset: number;
}

/** Splits bytes into integers of 2 or 4 bits, the lowest first. */
function unpacked(bytes: Uint8Array, bits: number, dtype: DType, shape: Shape): Tensor {
  const values = new (dtype === "int8" ? Int8Array : Uint8Array)(sizeOf(shape));
  const perByte = 8 / bits;
  for (let i = 0; i < values.length; i++) {
    const atTop = bytes[Math.floor(i / perByte)] << (32 - bits * (1 + (i % perByte)));
    values[i] = dtype === "int8" ? atTop >> (32 - bits) : atTop >>> (32 - bits);
  }
  return fromArray(values, dtype, shape);
}

/** The bytes that the fields for numbers stand for. */
function bytesInFields(message: Message, dtype: DType, bits: number): Uint8Array {
  if (dtype === "float32" || dtype === "complex64") return message.fixedWidth(TENSOR.floats, 4);
  if (dtype === "float64" || dtype === "complex128") return message.fixedWidth(TENSOR.doubles, 8);
  if (dtype === "int64") return bytesOf(BigInt64Array.from(message.integers(TENSOR.int64s)));
  const Stored = bits === 32 ? Int32Array : bits === 16 ? Uint16Array : Uint8Array;
  return bytesOf(new Stored(message.integers(TENSOR.int32s).map(Number)));
}

/** An initializer, or a tensor in an attribute. */
export class StoredTensor {
  readonly name: string;
  /** ONNX's number for the type of the elements. */
  readonly type: number;
  readonly dtype: DType;
  readonly shape: Shape;
  /** Of each element in the file. */
  readonly bits: number;
  readonly byteLength: number;
  readonly external: External | null = null;
  /** The encoded fields that do not hold or locate the values. */
  readonly rest: Uint8Array;
  /** The values, from when `fill` is given them. */
  tensor!: Tensor;
  /** The bytes in the file, kept for saving where the tensor's are wider. */
  narrowBytes: Uint8Array | null = null;

  constructor(op: string, message: Message) {
    const { floats, int32s, int64s, bytes, doubles, uint64s, external, isExternal } = TENSOR;
    this.name = message.text(TENSOR.name);
    this.type = message.integer(TENSOR.type);
    const label = `${op}: the tensor ${quote(this.name)}`;
    const dtype = DTYPE_OF[this.type] ?? WIDENED[this.type]?.dtype;
    if (!dtype) throw misuse(label)`Pullback has no dtype for ONNX's type ${this.type}`;
    this.dtype = dtype;
    this.shape = checkShape(label, message.integers(TENSOR.shape).map(Number));
    this.bits = WIDENED[this.type]?.bits ?? 8 * DTYPES[dtype].itemsize;
    this.byteLength = Math.ceil((sizeOf(this.shape) * this.bits) / 8);
    this.rest = message.without(floats, int32s, int64s, bytes, doubles, uint64s, external, isExternal);
    if (!message.integer(isExternal)) {
      this.fill(label, message.byteStrings(bytes).at(-1) ?? bytesInFields(message, dtype, this.bits));
      return;
    }
    const where = message.entries(external);
    this.external = { location: where.get("location") ?? "", offset: Number(where.get("offset") ?? 0) };
    this.checkLength(label, Number(where.get("length") ?? this.byteLength));
    if (!Number.isSafeInteger(this.external.offset)) throw misuse(label)`its offset is no whole number`;
  }

  /** Makes the tensor from a copy of its bytes. */
  fill(op: string, bytes: Uint8Array): void {
    const { dtype, shape, bits } = this;
    this.checkLength(op, bytes.length);
    if (WIDENED[this.type]) this.narrowBytes = Uint8Array.from(bytes);
    if (bits < 8) this.tensor = unpacked(bytes, bits, dtype, shape);
    else {
      const type = this.narrowBytes ? "uint16" : dtype;
      this.tensor = readFromMemory(readTensor(Source.of(op, bytes.length, undefined), 0, { type, shape }), bytes);
    }
    if (this.narrowBytes) widenedTensors.add(this.tensor);
  }

  private checkLength(op: string, length: number): void {
    if (length === this.byteLength) return;
    throw misuse(op)`the shape ${this.shape} needs ${this.byteLength} bytes, but it has ${length}`;
  }
}
