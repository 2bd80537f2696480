// How the elements of a tensor lie in a file.
import { DTYPES, type DType, type TypedArray } from "../../core/dtype.js";
import { checkShape, type Shape, sizeOf } from "../../core/shape.js";
import { allocateArray } from "../../core/storage.js";
import { fromArray } from "../../dispatch/devices.js";
import type { Tensor } from "../../dispatch/tensor.js";
import type { Reading, Source } from "./reading.js";

/** The bytes of a typed array. */
export const bytesOf = (array: TypedArray): Uint8Array =>
  new Uint8Array(array.buffer, array.byteOffset, array.byteLength);

/** How elements lie in a file. The unsigned types that are not dtypes are read into wider ones. */
export interface Encoding {
  readonly type: DType | "uint16" | "uint32" | "uint64";
  readonly shape: unknown;
  readonly isBigEndian?: boolean;
}

const SIGNED = { uint16: "int16", uint32: "int32", uint64: "int64" } as const;

const heldAs = ({ type }: Encoding): DType => SIGNED[type as keyof typeof SIGNED] ?? type;

/** The checked shape, and the bytes that it takes. */
export function measure(source: Source, encoding: Encoding): [Shape, number] {
  const shape = checkShape(source.op, Array.isArray(encoding.shape) ? encoding.shape : null);
  return [shape, sizeOf(shape) * DTYPES[heldAs(encoding)].itemsize];
}

function swapBytes(bytes: Uint8Array, size: number): void {
  for (let start = 0; start < bytes.length; start += size) {
    for (let low = start, high = start + size - 1; low < high; low++, high--) {
      [bytes[low], bytes[high]] = [bytes[high], bytes[low]];
    }
  }
}

/** Reads row-major elements. */
export function* readTensor(source: Source, position: number, encoding: Encoding): Reading<Tensor> {
  const [shape, length] = measure(source, encoding);
  const held = heldAs(encoding);
  const { type } = encoding;
  source.check(`data of shape [${shape}]`, position, length);
  const array = allocateArray(held, sizeOf(shape));
  const bytes = yield* source.fill("the data", position, bytesOf(array));
  if (encoding.isBigEndian && array.BYTES_PER_ELEMENT > 1) swapBytes(bytes, array.BYTES_PER_ELEMENT);
  if (type === "bool") for (let i = 0; i < bytes.length; i++) bytes[i] = Math.sign(bytes[i]);
  if (type === "uint16") {
    return fromArray(
      Int32Array.from(array as Int16Array, (x) => x & 0xffff),
      "int32",
      shape,
    );
  }
  if (type === "uint32") {
    return fromArray(
      BigInt64Array.from(array as Int32Array, (x) => BigInt(x >>> 0)),
      "int64",
      shape,
    );
  }
  if (type === "uint64" && (array as BigInt64Array).some((x) => x < 0n)) {
    throw source.fail`a uint64 value does not fit in int64`;
  }
  return fromArray(array, held, shape);
}
