// Integers that are ordered as the values of a dtype are, with NaN last.
import type { DType } from "../../core/dtype.js";
import type { Stored } from "../../language/ir.js";
import type { IntVector } from "../../language/values.js";

/** Of the dtypes that are compared as they lie: their width, and for floats the bits of infinity. */
const FORMATS = {
  int32: { bits: 32, infinity: null },
  int64: { bits: 64, infinity: null },
  float32: { bits: 32, infinity: 0x7f80_0000n },
  float64: { bits: 64, infinity: 0x7ff0_0000_0000_0000n },
} as const;

/** The dtypes that are compared as they lie. */
export type Ordered = keyof typeof FORMATS;

/** The one of them that holds a real dtype. */
export function orderedTypeOf(dtype: DType): Ordered {
  if (dtype in FORMATS) return dtype as Ordered;
  return dtype === "float16" || dtype === "bfloat16" ? "float32" : "int32";
}

/** The integers that are as wide as a dtype. Kernels load its elements as these. */
export const bitsTypeOf = (dtype: Ordered): Stored & ("int32" | "int64") => `int${FORMATS[dtype].bits}`;

/** The largest signed integer of so many bits. */
export const largestOf = (bits: number): bigint => 2n ** BigInt(bits - 1) - 1n;

/** The keys for elements loaded as integers. The two zeros get one key, unless `tellsZeros` asks for two. */
export function keysOf(dtype: Ordered, loaded: IntVector, tellsZeros = false): IntVector {
  const { bits, infinity } = FORMATS[dtype];
  if (infinity === null) return loaded;
  const size = loaded.and(largestOf(bits));
  const signed = loaded.less(0).selectInts(tellsZeros ? size.not() : size.neg(), size);
  return size.greater(infinity).selectInts(largestOf(bits), signed);
}

/** The elements that have these keys, where the two zeros were told apart. */
export function elementsOf(dtype: Ordered, keys: IntVector): IntVector {
  const { bits, infinity } = FORMATS[dtype];
  return infinity === null ? keys : keys.less(0).selectInts(keys.xor(largestOf(bits)), keys);
}
