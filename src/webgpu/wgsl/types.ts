// The dtypes as WGSL has them. Narrow ones are computed in 32 bits, and then rounded or wrapped.
import { DTYPES, type DType, isHalf } from "../../core/dtype.js";
import { callOf } from "./functions.js";

/** The WGSL type that a dtype is computed in. */
export const typeOf = (dtype: DType): "f32" | "i32" | "bool" =>
  dtype === "bool" ? dtype : dtype.includes("int") ? "i32" : "f32";

/** The dtype in which sums and other running results of a dtype are kept. */
export const accumulatorOf = (dtype: DType): DType => (typeOf(dtype) === "f32" ? "float32" : "int32");

/** The four lanes of a vector. */
export const LANES = ["x", "y", "z", "w"] as const;

/** A loop of `k` over them. A GPU's driver unrolls it, and a software one compiles it far sooner than four copies. */
export const EACH_LANE = "for (var k = 0; k < 4; k++)";

const bits = new DataView(new ArrayBuffer(4));

/** The bits of a float32. */
export function bitsOf(value: number): number {
  bits.setFloat32(0, value);
  return bits.getInt32(0);
}

/** The value that a dtype holds in place of one of its WGSL type. */
export function narrowed(value: string, dtype: DType): string {
  if (isHalf(dtype)) return `${dtype}_pair(${dtype}_bits(${value})).x`;
  if (dtype === "uint8") return `(${value} & 0xff)`;
  return dtype === "int8" || dtype === "int16" ? `extractBits(${value}, 0, ${8 * DTYPES[dtype].itemsize})` : value;
}

/** Converts as `astype` does. */
export function converted(value: string, from: DType, to: DType): string {
  if (from === to) return value;
  if (to === "bool") return callOf("notEqual", typeOf(from), [value]);
  return narrowed(`${typeOf(to)}(${value})`, to);
}

/** The same bits as another dtype of their width. */
export function reinterpreted(value: string, from: DType, to: DType): string {
  const word = isHalf(from) ? `${from}_bits(${value})` : `bitcast<u32>(${value})`;
  return isHalf(to) ? `${to}_pair(${word}).x` : narrowed(`bitcast<${typeOf(to)}>(${word})`, to);
}
