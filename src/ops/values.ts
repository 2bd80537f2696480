// From tensors back to JavaScript's numbers and arrays.
import { context } from "../context.js";
import { checkFlag, checkOptions } from "../core/checks.js";
import { type ArrayOf, checkDtype, DTYPES, type DType, isComplex, isHalf, type TypedArray } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { HALF } from "../core/half.js";
import { checkReadable } from "../core/storage.js";
import { isContiguous } from "../core/view.js";
import { unboxed } from "../dispatch/level.js";
import { type Tensor, tensorOf } from "../dispatch/tensor.js";
import { cast, copy } from "../primitives/map.js";
import type { ByDtype } from "./elements.js";
import { numberIn } from "./fast-indexing.js";

/** The tensor that holds the values, with no history. Throws while they are unknown. */
export function withValues(op: string, x: Tensor): Tensor {
  const inner = unboxed(op, x);
  if (context.tracer) {
    throw misuse(op)`values cannot be read while a compiled function is traced, or a loop or a branch.
      Return the tensor, and read it outside.`;
  }
  return tensorOf(inner);
}

/** The elements in row-major order: the tensor's own memory if it is contiguous, else a copy. */
export function dataOf(op: string, given: Tensor): TypedArray {
  const x = withValues(op, given);
  if (x.device !== "cpu") throw misuse(op)`${x} is on ${x.device}. Use await x.read() to get a tensor on the CPU.`;
  checkReadable(op, x.storage);
  if (!isContiguous(x)) return copy(x).storage.array;
  context.observer?.handOut?.(x.storage);
  x.storage.beforeWrite();
  const { array } = x.storage;
  const { width } = DTYPES[x.dtype];
  return x.size * width === array.length ? array : array.subarray(x.offset * width, (x.offset + x.size) * width);
}

/** The same for a program, which may keep the array and write to it at any time. */
export function liveDataOf(op: string, given: Tensor): TypedArray {
  const data = dataOf(op, given);
  const { storage } = withValues(op, given);
  storage.hasUntrackedWrites ||= data.buffer === storage.array.buffer;
  return data;
}

/** The elements in row-major order, as `data` has them, but copied or converted on request. */
export function getData<D extends DType>(x: Tensor, options: { copy?: boolean; dtype: D }): ArrayOf[D];
export function getData(x: Tensor, options?: { copy?: boolean; dtype?: DType }): TypedArray;
export function getData(x: Tensor, options?: { copy?: boolean; dtype?: DType }): TypedArray {
  const { copy: wantsCopy, dtype = x.dtype } = checkOptions("getData", options, ["copy", "dtype"]);
  const isCopied = checkFlag("getData", "copy", wantsCopy) || checkDtype("getData", dtype) !== x.dtype;
  return liveDataOf("getData", isCopied ? copy(withValues("getData", x), checkDtype("getData", dtype)) : x);
}

/** One element as `toArray` gives it. */
export type Element = number | boolean | { re: number; im: number } | null;

/** Reads elements by their place in row-major order. An int64 is a bigint. */
export function elementReader(op: string, x: Tensor): (index: number) => Element | bigint {
  const data = dataOf(op, x) as Float64Array;
  const mask = x.invalid && dataOf(op, x.invalid);
  const { dtype } = x;
  let read = (i: number): Element => data[i];
  if (isComplex(dtype)) read = (i) => ({ re: data[2 * i], im: data[2 * i + 1] });
  else if (isHalf(dtype)) read = (i) => HALF[dtype].decode(data[i]);
  else if (dtype === "bool") read = (i) => data[i] !== 0;
  return mask ? (i) => (mask[i] ? null : read(i)) : read;
}

function exactly(op: string, value: Element | bigint): Element {
  if (typeof value !== "bigint") return value;
  if (value <= 2n ** 53n && value >= -(2n ** 53n)) return Number(value);
  throw misuse(op)`${value} is beyond 2^53, so a number cannot hold it. Read the bigints in x.data.`;
}

/** The one element of a tensor as a number; NaN if it is invalid. */
export function item(x: Tensor): number {
  if (x.size !== 1) throw misuse("item")`${x} has ${x.size} elements, not one. Use toArray() or data.`;
  const number = numberIn(x);
  if (number !== null) return number;
  if (isComplex(x.dtype)) throw misuse("item")`${x} is complex. Use real(), imag() or toArray().`;
  return Number(exactly("item", elementReader("item", x)(0)) ?? Number.NaN);
}

const LEAST_CONVERTED = 256;

/**
 * Nested arrays of numbers, booleans or `{ re, im }`, with `null` for an invalid entry. A 0-d tensor gives a bare
 * value.
 */
export function toArray<T = ByDtype>(x: Tensor): T {
  const read = elementReader("toArray", x);
  // Most elements can be taken as they lie, and bigints are slow to make.
  const isNumeric = !x.invalid && x.dtype !== "bool" && !isComplex(x.dtype) && x.size >= LEAST_CONVERTED;
  const numbers = isNumeric ? (dataOf("toArray", cast(withValues("toArray", x), "float64")) as Float64Array) : null;
  let next = 0;
  const shape = [...x.shape];
  const build = (axis: number): unknown[] => {
    const list = new Array(shape[axis]);
    if (axis < shape.length - 1) for (let i = 0; i < list.length; i++) list[i] = build(axis + 1);
    else {
      for (let i = 0; i < list.length; i++, next++) {
        list[i] = numbers && Math.abs(numbers[next]) < 2 ** 53 ? numbers[next] : exactly("toArray", read(next));
      }
    }
    return list;
  };
  return (shape.length === 0 ? exactly("toArray", read(0)) : build(0)) as T;
}
