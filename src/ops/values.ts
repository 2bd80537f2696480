// From tensors back to JavaScript's numbers and arrays, and between devices.
import { checkFlag, checkOptions } from "../core/checks.js";
import { type ArrayOf, checkDtype, DTYPES, type DType, isComplex, isHalf, type TypedArray } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { HALF } from "../core/half.js";
import { range, type Shape, sizeOf } from "../core/shape.js";
import { checkReadable, type Device, NO_ARRAY } from "../core/storage.js";
import { isContiguous } from "../core/view.js";
import { unboxed } from "../dispatch/apply.js";
import { accelerator, checkDevice, fromArray } from "../dispatch/devices.js";
import { type Tensor, type TensorLike, tensorOf } from "../dispatch/tensor.js";
import { tracing, withTracer } from "../dispatch/tracing.js";
import { copy } from "../primitives/map.js";
import { reduce } from "../primitives/reduce.js";
import { asTensor } from "./operands.js";

/** The tensor that holds the values, with no history. Throws while they are unknown. */
function known(op: string, x: Tensor): Tensor {
  const inner = unboxed(op, x);
  if (tracing.tracer) {
    throw misuse(
      op,
    )`values cannot be read while a compiled function is traced. Return the tensor, and read it outside.`;
  }
  return tensorOf(inner);
}

/** The elements in row-major order: the tensor's own memory if it is contiguous, else a copy. */
export function dataOf(op: string, given: Tensor): TypedArray {
  const x = known(op, given);
  if (x.device !== "cpu") throw misuse(op)`${x} is on ${x.device}. Use await x.read() to get a tensor on the CPU.`;
  checkReadable(op, x.storage);
  if (!isContiguous(x)) return copy(x).storage.array;
  const [{ array }, { width }] = [x.storage, DTYPES[x.dtype]];
  return x.size * width === array.length ? array : array.subarray(x.offset * width, (x.offset + x.size) * width);
}

/** The elements in row-major order, as `data` has them, but copied or converted on request. */
export function getData<D extends DType>(x: Tensor, options: { copy?: boolean; dtype: D }): ArrayOf[D];
export function getData(x: Tensor, options?: { copy?: boolean; dtype?: DType }): TypedArray;
export function getData(x: Tensor, options?: { copy?: boolean; dtype?: DType }): TypedArray {
  const { copy: wantsCopy, dtype = x.dtype } = checkOptions("getData", options, ["copy", "dtype"]);
  const isCopied = checkFlag("getData", "copy", wantsCopy) || checkDtype("getData", dtype) !== x.dtype;
  return dataOf("getData", isCopied ? copy(known("getData", x), checkDtype("getData", dtype)) : x);
}

/** One element as `toArray` gives it. */
export type Element = number | boolean | { re: number; im: number } | null;

/** Reads elements by their place in row-major order. An int64 is a bigint. */
export function elementReader(op: string, x: Tensor): (index: number) => Element | bigint {
  const [data, mask, { dtype }] = [dataOf(op, x) as Float64Array, x.invalid && dataOf(op, x.invalid), x];
  return (i) => {
    if (mask?.[i]) return null;
    if (isComplex(dtype)) return { re: data[2 * i], im: data[2 * i + 1] };
    if (isHalf(dtype)) return HALF[dtype as keyof typeof HALF].decode(data[i]);
    return dtype === "bool" ? data[i] !== 0 : data[i];
  };
}

function exactly(op: string, value: Element | bigint): Element {
  if (typeof value !== "bigint") return value;
  if (value <= 2n ** 53n && value >= -(2n ** 53n)) return Number(value);
  throw misuse(op)`${value} is beyond 2^53, so a number cannot hold it. Read the bigints in x.data.`;
}

/** The one element of a tensor as a number; NaN if it is invalid. */
export function item(x: Tensor): number {
  if (x.size !== 1) throw misuse("item")`${x} has ${x.size} elements, not one. Use toArray() or data.`;
  if (isComplex(x.dtype)) throw misuse("item")`${x} is complex. Use real(), imag() or toArray().`;
  return Number(exactly("item", elementReader("item", x)(0)) ?? Number.NaN);
}

/** Nested arrays of numbers, booleans or `{ re, im }`, with `null` for an invalid entry. A 0-d tensor gives a bare value. */
export function toArray<T = unknown>(x: Tensor): T {
  const read = elementReader("toArray", x);
  let next = 0;
  const build = (shape: Shape): unknown => {
    if (shape.length === 0) return exactly("toArray", read(next++));
    const rest = shape.slice(1);
    return Array.from({ length: shape[0] }, () => build(rest));
  };
  return build(x.shape) as T;
}

/** Throws unless a bool tensor is true everywhere. Under a transform, in a trace and on a GPU it cannot look. */
export function checkEverywhere(op: string, holds: Tensor, demand: string): void {
  if (holds.box || tracing.tracer || holds.device !== "cpu" || holds.size === 0) return;
  if (item(reduce("min", holds, range(holds.ndim))) === 0) throw misuse(op)`${demand}`;
}

/** A copy of a CPU tensor's values on another device. */
export function transferred(op: string, x: Tensor, device: Device): Tensor {
  if (tracing.tracer && x.storage.array === NO_ARRAY) {
    throw misuse(op)`a tensor cannot change device inside a compiled function. Move it before the call.`;
  }
  return fromArray(
    withTracer(null, () => dataOf(op, x)),
    x.dtype,
    x.shape,
    device,
  );
}

/** The tensor itself if it is on the device, else a new leaf there. From a GPU, use `read`. */
export function to(given: TensorLike, device: Device): Tensor {
  const x = asTensor("to", given);
  if (checkDevice("to", device ?? null) === x.device) return x;
  if (x.variable?.node || x.box)
    throw misuse("to")`${x} has a history, which cannot cross devices. Use detach() first.`;
  const moved = transferred("to", x, device);
  moved.invalid = x.invalid && transferred("to", x.invalid, device);
  moved.requiresGrad = x.requiresGrad;
  moved.name = x.name;
  return moved;
}

/** A copy on the CPU with the same values and mask, from any device. */
export async function read(given: Tensor): Promise<Tensor> {
  // Both copies are made before anything is awaited, so that later writes are not seen.
  const fetch = async (x: Tensor): Promise<Tensor> => {
    if (x.device === "cpu") return copy(x);
    const { storage, offset } = isContiguous(x) ? x : copy(x);
    return fromArray(await accelerator().read(storage, offset, sizeOf(x.shape)), x.dtype, x.shape);
  };
  const [values, invalid] = await Promise.all([given, given.invalid].map((x) => x && fetch(known("read", x))));
  return Object.assign(values as Tensor, { invalid });
}
