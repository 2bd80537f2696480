// Sorts by counting, for long rows of dtypes that have few values.
import { DTYPES, type DType, isInexact } from "../../core/dtype.js";
import type { View } from "../../core/view.js";

const valuesOf = (dtype: DType): number => 256 ** DTYPES[dtype].itemsize;

/** Whether rows of this dtype are long enough to repay a count for each of its values. */
export const repaysCounting = (dtype: DType, length: number): boolean => !isInexact(dtype) && length >= valuesOf(dtype);

/** Writes the indices of a stable sort of each row, or the values in that order, now. Both matrices are row-major. */
export function sortByCounting(descending: boolean, x: View, output: View, wanted: "indices" | "values"): void {
  const [from, to] = [x, output].map(({ storage }) => storage.array as Int32Array);
  const [height, length] = x.shape;
  const places = new Int32Array(valuesOf(x.dtype));
  const mask = places.length - 1;
  // With these bits flipped, values count up from 0 in the order wanted.
  const flipped = (x.dtype.startsWith("int") ? places.length / 2 : 0) ^ (descending ? mask : 0);
  for (let row = 0; row < height; row++) {
    const start = x.offset + row * length;
    places.fill(0);
    for (let i = 0; i < length; i++) places[from[start + i] & mask]++;
    for (let rank = 0, next = output.offset + row * length; rank <= mask; rank++) {
      const bits = rank ^ flipped;
      const count = places[bits];
      if (count > 0 && wanted === "values") to.fill(bits, next, next + count);
      places[bits] = next;
      next += count;
    }
    if (wanted === "indices") for (let i = 0; i < length; i++) to[places[from[start + i] & mask]++] = i;
  }
}
