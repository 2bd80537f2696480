// From JavaScript's numbers and arrays to tensors.
import { isPlainObject } from "../core/checks.js";
import { DTYPES, type DType, isComplex, promote, type TypedArray } from "../core/dtype.js";
import { misuse, quote } from "../core/errors.js";
import { firstMisfit, isInteger } from "../core/limits.js";
import { checkSize, MOST_AXES, type Shape, sizeOf } from "../core/shape.js";
import { allocateArray, type Device } from "../core/storage.js";
import { fromArray } from "../dispatch/devices.js";
import { Tensor } from "../dispatch/tensor.js";
import { immediately } from "../engines/launch.js";
import { copyKernel } from "../kernels/map.js";

/** Data that has been checked and laid flat. */
export interface FlatData {
  readonly shape: Shape;
  /** The dtype of `values`, which may be the caller's own array. */
  readonly held: DType;
  readonly values: TypedArray;
  /** The dtype that the data asks for, or `null` for plain numbers, which take the dtype of what is beside them. */
  readonly dtype: DType | null;
  /** 1 for each `null` in the data, if it has any. */
  readonly gaps?: Uint8Array;
  /** Whether a number wraps round in an integer dtype that cannot hold it, as those of integer arrays do. */
  readonly wraps?: boolean;
}

const DTYPE_OF_ARRAY: Readonly<Record<string, DType>> = {
  Uint8Array: "uint8",
  Uint8ClampedArray: "uint8",
  Int8Array: "int8",
  Int16Array: "int16",
  Uint16Array: "int32",
  Int32Array: "int32",
  Uint32Array: "int64",
  BigInt64Array: "int64",
  Float16Array: "float16",
  Float32Array: "float32",
  Float64Array: "float64",
};

/** By its tag, so that an array from another realm counts too. */
function dtypeOfArray(value: unknown): DType | undefined {
  return ArrayBuffer.isView(value) ? DTYPE_OF_ARRAY[(value as TypedArray)[Symbol.toStringTag]] : undefined;
}

const isList = (value: unknown): value is ArrayLike<unknown> =>
  Array.isArray(value) || dtypeOfArray(value) !== undefined;

const isComplexNumber = (value: unknown): value is { re: number; im: number } =>
  isPlainObject(value) && typeof value.re === "number" && typeof value.im === "number";

function shapeOf(op: string, data: unknown): number[] {
  const shape: number[] = [];
  for (let item = data; isList(item) && shape.length <= MOST_AXES; item = item[0]) shape.push(item.length);
  checkSize(op, shape);
  return shape;
}

/** The dtype that holds all the rows of data with this many axes, or `null` unless each is a typed array. */
function dtypeOfRows(data: unknown, rank: number): DType | null {
  if (rank <= 1 || !Array.isArray(data)) return dtypeOfArray(data) ?? null;
  let dtype: DType | null = null;
  for (const part of data) {
    const own = dtypeOfRows(part, rank - 1);
    if (!own) return null;
    dtype = promote(dtype ?? own, own);
  }
  return dtype;
}

function forEachLeaf(
  op: string,
  data: unknown,
  shape: Shape,
  visit: (leaf: unknown, path: readonly number[]) => void,
): void {
  const path: number[] = [];
  const walk = (item: unknown, axis: number): void => {
    if (item instanceof Tensor) throw misuse(op)`the data holds a tensor at ${path}. Use pb.stack() to join tensors.`;
    if (axis === shape.length && !isList(item)) {
      visit(item, path);
      return;
    }
    if (!isList(item) || item.length !== shape[axis]) {
      throw misuse(op)`the data is ragged: its first entries make shape ${shape}, but at ${path} is ${quote(item)}`;
    }
    for (let i = 0; i < item.length; i++) {
      path[axis] = i;
      walk(item[i], axis + 1);
    }
    path.length = axis;
  };
  walk(data, 0);
}

/** Lays out nothing but numbers, as most data is, from `start` on. Returns where they end, or −1 for any other data. */
function copyNumbers(item: unknown, shape: Shape, axis: number, values: Float64Array, start: number): number {
  if (!isList(item) || item.length !== shape[axis]) return -1;
  let next = start;
  if (axis < shape.length - 1) {
    for (let i = 0; i < item.length && next >= 0; i++) next = copyNumbers(item[i], shape, axis + 1, values, next);
    return next;
  }
  for (let i = 0; i < item.length; i++) {
    const leaf = item[i];
    if (typeof leaf !== "number") return -1;
    values[next++] = leaf;
  }
  return next;
}

function flattenNested(op: string, data: unknown): FlatData {
  if (typeof data === "number") return { shape: [], held: "float64", values: Float64Array.of(data), dtype: null };
  const shape = shapeOf(op, data);
  const typed = dtypeOfRows(data, shape.length);
  const wraps = typed !== null && isInteger(typed);
  const numbers = allocateArray("float64", sizeOf(shape)) as Float64Array;
  if (copyNumbers(data, shape, 0, numbers, 0) >= 0)
    return { shape, held: "float64", values: numbers, dtype: typed, wraps };
  const found = { number: false, boolean: false, bigint: false, object: false, inexact: false };
  let gaps: Uint8Array | undefined;
  forEachLeaf(op, data, shape, (leaf, path) => {
    if (leaf === null && path.length > 0) {
      gaps ??= new Uint8Array(sizeOf(shape));
      gaps[path.reduce((place, i, axis) => place * shape[axis] + i, 0)] = 1;
      return;
    }
    const type = typeof leaf;
    if (type !== "number" && type !== "boolean" && type !== "bigint" && !isComplexNumber(leaf)) {
      throw misuse(op)`expected ${path.length > 0 ? "" : "a tensor, or "}numbers, booleans or bigints, got
        ${quote(leaf)}${path.length > 0 ? ` at [${path}]` : ""}`;
    }
    if (type === "bigint" && BigInt.asIntN(64, leaf as bigint) !== leaf) {
      throw misuse(op)`${leaf} does not fit in int64`;
    }
    found[type as keyof typeof found] = true;
    found.inexact ||= type === "number" && !Number.isSafeInteger(leaf);
  });
  const held = found.object ? "complex128" : found.bigint && !found.inexact ? "int64" : "float64";
  const values = held === "float64" ? numbers : allocateArray(held, sizeOf(shape));
  let next = 0;
  forEachLeaf(op, data, shape, (leaf) => {
    if (held === "int64") values[next++] = BigInt((leaf as number | null) ?? 0);
    else values[next++] = isComplexNumber(leaf) ? leaf.re : Number(leaf);
    if (held === "complex128") values[next++] = isComplexNumber(leaf) ? leaf.im : 0;
  });
  const ofNumbers = found.boolean && !found.number ? "bool" : typed;
  return { shape, held, values, dtype: held === "float64" ? ofNumbers : held, gaps, wraps };
}

/** Checks data that is not a tensor, and lays it flat. */
export function flattenData(op: string, data: unknown): FlatData {
  const dtype = dtypeOfArray(data);
  const isStored = dtype && DTYPES[dtype].itemsize === (data as TypedArray).BYTES_PER_ELEMENT && dtype !== "float16";
  if (!isStored) return flattenNested(op, data);
  const values = data as TypedArray;
  checkSize(op, [values.length]);
  return { shape: [values.length], held: dtype, values, dtype, wraps: isInteger(dtype) };
}

/** Whether plain numbers are all whole. */
export const isAllWhole = ({ values }: FlatData): boolean => (values as Float64Array).every(Number.isInteger);

/** Throws unless an integer dtype can hold some numbers, once their fractions are dropped. */
export function checkFit(op: string, values: ArrayLike<number | bigint>, dtype: DType): void {
  const misfit = firstMisfit(values, dtype);
  if (misfit === undefined) return;
  if (!Number.isFinite(Number(misfit))) throw misuse(op)`NaN and infinities do not fit in ${dtype}`;
  throw misuse(op)`${misfit} does not fit in ${dtype}. Use a wider dtype, or astype() to wrap it round.`;
}

/** A copy of flat data as a tensor. It has its values at once, even while tracing. */
export function tensorFromFlat(op: string, data: FlatData, dtype: DType, device: Device): Tensor {
  const { shape, held, values, gaps, wraps } = data;
  if (isComplex(held) && !isComplex(dtype)) {
    throw misuse(op)`complex data does not fit in ${dtype}. Take its real() part.`;
  }
  if (isInteger(dtype) && !wraps && held !== dtype) checkFit(op, values, dtype);
  const array = allocateArray(dtype, sizeOf(shape));
  if (held === dtype || (dtype === "float32" && held !== "int64")) (array as Float64Array).set(values as Float64Array);
  else {
    const source = fromArray(values, held, shape);
    const target = fromArray(array, dtype, shape);
    immediately(() => copyKernel(source, target));
  }
  const x = fromArray(array, dtype, shape, device);
  if (gaps) x.invalid = fromArray(gaps, "bool", shape, device);
  return x;
}
