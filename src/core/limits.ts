// The ends of each dtype's range.
import { DTYPES, type DType, epsilonOf, Kind, realOf } from "./dtype.js";

/** Whether the dtype is one of the integers, which bool is not. */
export const isInteger = (dtype: DType): boolean => DTYPES[dtype].kind === Kind.integer;

/** The least value of an integer dtype, and one more than its greatest. Unlike the greatest, both are exact doubles. */
export function integerRangeOf(dtype: DType): [least: number, beyond: number] {
  const count = 2 ** (8 * DTYPES[dtype].itemsize);
  return dtype === "uint8" ? [0, count] : [-count / 2, count / 2];
}

/** The first of some numbers whose whole part an integer dtype cannot hold. */
export function firstMisfit(values: ArrayLike<number | bigint>, dtype: DType): number | bigint | undefined {
  const [least, beyond] = integerRangeOf(dtype);
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    if (!(value < beyond && (value >= least || value > least - 1))) return value;
  }
  return undefined;
}

const GREATEST_EXPONENTS: Partial<Record<DType, number>> = { float16: 15, float64: 1023 };

/** The largest finite number of a float or complex dtype, and the smallest positive one that has all its digits. */
export function floatRangeOf(dtype: DType): { max: number; smallestNormal: number } {
  const exponent = GREATEST_EXPONENTS[realOf(dtype)] ?? 127;
  return { max: (2 - epsilonOf(dtype)) * 2 ** exponent, smallestNormal: 2 ** (1 - exponent) };
}
