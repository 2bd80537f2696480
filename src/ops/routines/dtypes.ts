// What there is to know about dtypes.
import { strict } from "../../core/calls.js";
import { checkDtype, DTYPES, type DType, epsilonOf, isInexact, realOf } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { floatRangeOf, integerRangeOf, isInteger } from "../../core/limits.js";
import { Tensor, type TensorLike } from "../../dispatch/tensor.js";
import { flattenData } from "../convert.js";
import { commonDtype, roleOfData } from "../promotion.js";

/** The limits of a float dtype. */
export interface FloatInfo {
  readonly dtype: DType;
  readonly bits: number;
  /** The gap between 1 and the next number. */
  readonly eps: number;
  readonly max: number;
  readonly min: number;
  /** The smallest positive number that has all its digits. */
  readonly smallestNormal: number;
  /** The same, under the name that PyTorch has for it. */
  readonly tiny: number;
  readonly smallestSubnormal: number;
}

/** The limits of an integer dtype. Those of int64 are bigints. */
export interface IntegerInfo<Limit = number> {
  readonly dtype: DType;
  readonly bits: number;
  readonly max: Limit;
  readonly min: Limit;
}

const dtypeOf = (op: string, given: DType | Tensor): DType =>
  given instanceof Tensor ? given.dtype : checkDtype(op, given);

/** The limits of a float dtype or tensor; for a complex one, those of its parts. */
export const finfo = /* @__PURE__ */ strict("finfo", (of: DType | Tensor): FloatInfo => {
  const dtype = realOf(dtypeOf("finfo", of));
  if (!isInexact(dtype)) throw misuse("finfo")`${dtype} is not a float dtype. For integers, use iinfo().`;
  const [{ max, smallestNormal }, eps] = [floatRangeOf(dtype), epsilonOf(dtype)];
  const bits = 8 * DTYPES[dtype].itemsize;
  return {
    dtype,
    bits,
    eps,
    max,
    min: -max,
    smallestNormal,
    tiny: smallestNormal,
    smallestSubnormal: smallestNormal * eps,
  };
});

type LimitOf<Of> = Of extends "int64" ? bigint : Of extends Tensor ? number | bigint : number;

/** The limits of an integer dtype or tensor. */
export const iinfo = /* @__PURE__ */ strict("iinfo", <Of extends DType | Tensor>(of: Of): IntegerInfo<LimitOf<Of>> => {
  const dtype = dtypeOf("iinfo", of);
  if (!isInteger(dtype)) throw misuse("iinfo")`${dtype} is not an integer dtype. For floats, use finfo().`;
  const [least, beyond] = integerRangeOf(dtype);
  const [min, max] = (dtype === "int64" ? [BigInt(least), BigInt(beyond) - 1n] : [least, beyond - 1]) as LimitOf<Of>[];
  return { dtype, bits: 8 * DTYPES[dtype].itemsize, min, max };
});

/** The dtype that dtypes, tensors and bare numbers promote to. */
export function resultType(...operands: readonly (DType | TensorLike)[]): DType {
  const op = "resultType";
  if (operands.length === 0) throw misuse(op)`expected at least one dtype, tensor or number`;
  const roles = operands.map((x) =>
    typeof x === "string" || x instanceof Tensor ? dtypeOf(op, x) : roleOfData(flattenData(op, x)),
  );
  return commonDtype(op, undefined, roles);
}
