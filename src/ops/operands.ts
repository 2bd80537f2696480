// What ops make of their arguments: tensors, dtypes to compute in, and indices.
import {
  complexOf,
  DTYPES,
  type DType,
  getDefaultDtype,
  isComplex,
  isHalf,
  isInexact,
  promote,
} from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { firstMisfit, isInteger } from "../core/limits.js";
import type { Device } from "../core/storage.js";
import { fromArray } from "../dispatch/devices.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import { untraced } from "../dispatch/tracing.js";
import type { IndexRange } from "../kernels/plain/indexing.js";
import { checkedIndices } from "../primitives/indexing.js";
import { cast } from "../primitives/map.js";
import { type FlatData, flattenData, isAllWhole, tensorFromFlat } from "./convert.js";

/** The dtype of a result when bare numbers meet tensors of dtype `strong`, or no tensor. */
export function withBareNumbers(strong: DType | null, areWhole: boolean): DType {
  if (strong && isInexact(strong)) return strong;
  if (!strong || !areWhole) return getDefaultDtype();
  return strong === "bool" ? "int32" : strong;
}

/** The dtype that data takes when nothing is beside it. Complex numbers follow the default's precision. */
export function defaultDtypeFor({ dtype }: FlatData): DType {
  return dtype === "complex128" ? complexOf(getDefaultDtype()) : (dtype ?? getDefaultDtype());
}

/** A tensor as it is, and any other operand as `pb.tensor` would make it. */
export function asTensor(op: string, x: TensorLike, device: Device = "cpu"): Tensor {
  if (x instanceof Tensor) return x;
  const flat = flattenData(op, x);
  return tensorFromFlat(op, flat, defaultDtypeFor(flat), device);
}

/** The device of the first tensor among some operands. */
export const deviceAmong = (operands: readonly unknown[]): Device =>
  operands.find((x) => x instanceof Tensor)?.device ?? "cpu";

/** Operands as tensors of the dtype that they promote to. Masks are kept. */
export function promoted(op: string, operands: readonly TensorLike[]): Tensor[] {
  if (operands.every((x): x is Tensor => x instanceof Tensor && x.dtype === (operands[0] as Tensor).dtype)) {
    return operands.slice();
  }
  const parts = operands.map((x) => (x instanceof Tensor ? x : flattenData(op, x)));
  let strong: DType | null = null;
  for (const { dtype } of parts) if (dtype) strong = strong ? promote(strong, dtype) : dtype;
  const weak = parts.filter(({ dtype }) => !dtype) as FlatData[];
  const dtype = weak.length > 0 ? withBareNumbers(strong, weak.every(isAllWhole)) : (strong as DType);
  const device = deviceAmong(operands);
  return parts.map((x) => (x instanceof Tensor ? converted(x, dtype) : tensorFromFlat(op, x, dtype, device)));
}

/**
 * Operands as tensors of one dtype in which to compare them. Where `promoted` would round or refuse an integer, that is
 * float64.
 */
export function comparable(op: string, operands: readonly TensorLike[]): Tensor[] {
  const parts = operands.map((x) => (x instanceof Tensor ? x : flattenData(op, x)));
  const device = deviceAmong(operands);
  const strong = parts.flatMap(({ dtype }) => dtype ?? []);
  const weak = parts.filter(({ dtype }) => !dtype) as FlatData[];
  if (device !== "cpu" || (strong.length > 0 && strong.every(isInexact))) return promoted(op, operands);
  const holdsAll = (dtype: DType): boolean =>
    isInteger(dtype) && weak.every((data) => isAllWhole(data) && firstMisfit(data.values, dtype) === undefined);
  const own = strong.reduce(promote, "bool");
  const exact = isInexact(own) || (weak.length > 0 && !holdsAll(own)) ? promote(own, "float64") : own;
  return parts.map((x) => (x instanceof Tensor ? converted(x, exact) : tensorFromFlat(op, x, exact, device)));
}

/** A tensor in a dtype, with its mask. */
export function converted(x: Tensor, dtype: DType): Tensor {
  const y = cast(x, dtype);
  y.invalid = x.invalid;
  return y;
}

/** An operand as a tensor of a given dtype, on a device if it is not a tensor yet. */
export function asDtype(op: string, x: TensorLike, dtype: DType, device: Device): Tensor {
  if (!(x instanceof Tensor)) return tensorFromFlat(op, flattenData(op, x), dtype, device);
  if (isComplex(x.dtype) && !isComplex(dtype) && dtype !== "bool") {
    throw misuse(op)`${x} does not fit in ${dtype}. Take its real() or abs().`;
  }
  return converted(x, dtype);
}

/** The dtype that arithmetic on a dtype is carried out in. */
export const workingDtype = (dtype: DType): DType => (isHalf(dtype) ? "float32" : dtype);

/** Throws for a complex tensor. */
export function refuseComplex(op: string, x: Tensor): Tensor {
  if (isComplex(x.dtype)) throw misuse(op)`it is not defined for ${x}. Take its real(), imag() or abs().`;
  return x;
}

/** Indices or labels as a tensor of their own dtype. Plain numbers become float64, which holds them exactly. */
export function rawIndices(op: string, given: TensorLike): Tensor {
  if (given instanceof Tensor) return given;
  const flat = flattenData(op, given);
  return tensorFromFlat(op, flat, flat.dtype ?? "float64", "cpu");
}

/** Indices as int32 from 0 up. Plain arrays are checked at once, and then follow the tensor to its device. */
export function asIndices(given: TensorLike, range: IndexRange, device: Device): Tensor {
  const indices = rawIndices(range.op, given);
  if (indices.dtype === "bool" || DTYPES[indices.dtype].width > 1) {
    throw misuse(range.op)`indices must be whole numbers, got ${indices}`;
  }
  if (indices.invalid) throw misuse(range.op)`indices cannot have a mask. Use filled(value) first.`;
  if (given instanceof Tensor) return checkedIndices(indices, range);
  const { storage, shape } = untraced(() => checkedIndices(indices, range));
  return fromArray(storage.array, "int32", shape, device);
}
