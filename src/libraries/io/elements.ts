// How the elements of a tensor lie in a file.
import { DTYPES, type DType, type TypedArray } from "../../core/dtype.js";
import { checkShape, type Shape, sizeOf } from "../../core/shape.js";
import { allocateArray } from "../../core/storage.js";
import { fromArray } from "../../dispatch/devices.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { decodeFloat8, FLOAT8, type Float8 } from "./float8.js";
import type { Reading, Source } from "./reading.js";

/** The bytes of a typed array. */
export const bytesOf = (array: TypedArray): Uint8Array =>
  new Uint8Array(array.buffer, array.byteOffset, array.byteLength);

/** The unsigned types that are not dtypes: the dtype of their size, and the wider one that they are read into. */
const UNSIGNED = { uint16: ["int16", "int32"], uint32: ["int32", "int64"], uint64: ["int64", "int64"] } as const;

/** A type that elements may have in a file. */
export type ElementType = DType | Float8 | keyof typeof UNSIGNED;

/** How elements lie in a file. */
export interface Encoding {
  readonly type: ElementType;
  readonly shape: unknown;
  readonly isBigEndian?: boolean;
}

const isFloat8 = (type: string): type is Float8 => Object.hasOwn(FLOAT8, type);
const isUnsigned = (type: string): type is keyof typeof UNSIGNED => Object.hasOwn(UNSIGNED, type);

/** Whether a name is that of a type that can be read. */
export const isElementType = (name: string): name is ElementType =>
  Object.hasOwn(DTYPES, name) || isFloat8(name) || isUnsigned(name);

/** The dtype whose array holds the bits of a type. */
const heldAs = (type: ElementType): DType => (isFloat8(type) ? "uint8" : isUnsigned(type) ? UNSIGNED[type][0] : type);

/** The dtype that a type is read into. */
export const dtypeFor = (type: ElementType): DType =>
  isFloat8(type) ? "float32" : isUnsigned(type) ? UNSIGNED[type][1] : type;

/** The bytes that an element takes in a file. */
export const itemsizeOf = (type: ElementType): number => DTYPES[heldAs(type)].itemsize;

/** The checked shape, and the bytes that it takes. */
export function measure(source: Source, encoding: Encoding): [Shape, number] {
  const shape = checkShape(source.op, Array.isArray(encoding.shape) ? encoding.shape : null);
  return [shape, sizeOf(shape) * itemsizeOf(encoding.type)];
}

function swapBytes(bytes: Uint8Array, size: number): void {
  for (let start = 0; start < bytes.length; start += size) {
    for (let low = start, high = start + size - 1; low < high; low++, high--) {
      [bytes[low], bytes[high]] = [bytes[high], bytes[low]];
    }
  }
}

/** Elements as their dtype holds them. */
function widened(source: Source, array: TypedArray, type: ElementType): TypedArray {
  if (isFloat8(type))
    return decodeFloat8(type, array as Uint8Array, allocateArray("float32", array.length) as Float32Array);
  if (type === "uint16") return Int32Array.from(array as Int16Array, (x) => x & 0xffff);
  if (type === "uint32") return BigInt64Array.from(array as Int32Array, (x) => BigInt(x >>> 0));
  if (type === "uint64" && (array as BigInt64Array).some((x) => x < 0n)) {
    throw source.fail`a uint64 value does not fit in int64`;
  }
  if (type === "bool") for (let i = 0; i < array.length; i++) array[i] = array[i] ? 1 : 0;
  return array;
}

/** A tensor of row-major elements. It takes over the bytes, which must start their buffer. */
export function tensorFromBytes(source: Source, bytes: Uint8Array, encoding: Encoding): Tensor {
  const [shape, length] = measure(source, encoding);
  const { Array: Held, width } = DTYPES[heldAs(encoding.type)];
  const array = new Held(bytes.buffer, 0, sizeOf(shape) * width);
  if (encoding.isBigEndian && array.BYTES_PER_ELEMENT > 1)
    swapBytes(bytes.subarray(0, length), array.BYTES_PER_ELEMENT);
  return fromArray(widened(source, array, encoding.type), dtypeFor(encoding.type), shape);
}

/** Reads tensors of row-major elements. */
export function* readTensors(
  source: Source,
  places: readonly { position: number; encoding: Encoding }[],
): Reading<Tensor[]> {
  const requests = places.map(({ position, encoding }) => {
    const [shape, length] = measure(source, encoding);
    source.check(`data of shape [${shape}]`, position, length);
    return { position, target: bytesOf(allocateArray(heldAs(encoding.type), sizeOf(shape))) };
  });
  yield requests;
  return requests.map(({ target }, i) => tensorFromBytes(source, target, places[i].encoding));
}

/** Reads one such tensor. */
export function* readTensor(source: Source, position: number, encoding: Encoding): Reading<Tensor> {
  return (yield* readTensors(source, [{ position, encoding }]))[0];
}
