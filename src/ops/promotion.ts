// The dtypes of an elementwise op: that of its operands once promoted, and the one that it computes in.

import { DTYPES, type DType, getDefaultDtype, inexactOf, isInexact, promote } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { isInteger } from "../core/limits.js";
import type { Device } from "../core/storage.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import { type FlatData, flattenData, isAllWhole } from "./convert.js";
import { asDtype, converted, deviceAmong, withBareNumbers, workingDtype } from "./operands.js";

/**
 * What becomes of the promoted dtype. "inexact": integers become the default dtype. "numeric": bool is refused.
 * "integral": floats are refused. "exact": a bare number is never wrapped or rounded to fit integers. "logical": each
 * operand becomes a bool.
 */
export type Domain = "inexact" | "numeric" | "integral" | "exact" | "logical" | undefined;

/** The kinds of bare numbers: whole ones within int32, within int64, beyond that, and all others. */
export const NUMBER_CODES = { small: 12, large: 13, huge: 14, fraction: 15 };

/** A tensor's dtype, or the kind of a bare number. */
export type Role = DType | keyof typeof NUMBER_CODES;

/** Whether a role is that of a tensor. */
export const isDtype = (role: Role): role is DType => role in DTYPES;

/** The role of a bare number. */
export function kindOf(x: number): keyof typeof NUMBER_CODES {
  if ((x | 0) === x) return "small";
  return !Number.isInteger(x) ? "fraction" : x >= -(2 ** 63) && x < 2 ** 63 ? "large" : "huge";
}

/** The role of data that is not a tensor. Plain numbers count as the most demanding of them. */
export function roleOfData(data: FlatData): Role {
  if (data.dtype || !isAllWhole(data)) return data.dtype ?? "fraction";
  const kinds = new Set(Array.from(data.values as Float64Array, kindOf));
  return kinds.has("huge") ? "huge" : kinds.has("large") ? "large" : "small";
}

/** The dtype that operands promote to. */
export function commonDtype(op: string, domain: Domain, roles: readonly Role[]): DType {
  if (domain === "logical") return "bool";
  const tensors = roles.filter(isDtype);
  const areWhole = !roles.includes("fraction");
  const alone = domain === "integral" && areWhole ? "int32" : getDefaultDtype();
  let dtype = tensors.length > 0 ? tensors.reduce(promote) : alone;
  if (tensors.length < roles.length && domain === "exact" && !isInexact(dtype)) {
    const fits = areWhole && !roles.includes("huge") && (dtype === "int64" || !roles.includes("large"));
    return fits ? promote(dtype, "int32") : "float64";
  }
  if (tensors.length < roles.length) dtype = withBareNumbers(dtype, areWhole);
  if (domain === "numeric" && dtype === "bool") {
    throw misuse(op)`it is not defined for bool. Use astype(), or a logical op.`;
  }
  if (domain === "integral" && isInexact(dtype)) {
    throw misuse(op)`it takes integers or bools, not ${dtype}. Use astype("int32") first.`;
  }
  return domain === "inexact" ? inexactOf(dtype) : dtype;
}

/**
 * The dtype to compute a result of `dtype` in. If it comes from integers that float32 would round, that is float64, so
 * that they are rounded only at the end.
 */
export function computingDtype(dtype: DType, roles: readonly Role[], device: Device): DType {
  const tensors = roles.filter(isDtype);
  const areWideIntegers = !tensors.some(isInexact) && tensors.some((own) => DTYPES[own].itemsize >= 4);
  return areWideIntegers && isInexact(dtype) && device === "cpu" ? "float64" : workingDtype(dtype);
}

/**
 * Runs an op in float64 if it has integer tensors that float32 would round, and a float result only because plain
 * numbers beside them have fractions. For other operands it gives `null`.
 */
export function throughFloat64(
  op: string,
  operands: readonly TensorLike[],
  compute: (...operands: Tensor[]) => Tensor,
): Tensor | null {
  if (operands.every((x) => x instanceof Tensor)) return null;
  if (!operands.some((x) => x instanceof Tensor && isInteger(x.dtype))) return null;
  const roles = operands.map((x) => (x instanceof Tensor ? x.dtype : roleOfData(flattenData(op, x))));
  const [dtype, device] = [commonDtype(op, undefined, roles), deviceAmong(operands)];
  if (computingDtype(dtype, roles, device) === workingDtype(dtype)) return null;
  return converted(compute(...operands.map((x) => asDtype(op, x, "float64", device))), dtype);
}
