import type { OptionalOperation, Target } from "../../language/ir.js";

/** What a processor has beyond AVX2, FMA and F16C. */
export interface Extensions {
  readonly avx512: boolean;
  /** Dot products of bytes and of int16, at the vector width in use. */
  readonly vnni: boolean;
  /** AVX-512's dot product of bfloat16. */
  readonly bfloat16: boolean;
  /** The matrix unit, with its product of bfloat16, and the system's leave to use it. */
  readonly amx?: boolean;
}

/** The machine that has these extensions. */
export function x64Target({ avx512, vnni, bfloat16, amx }: Extensions): Target {
  // Whether it has each operation for lanes of 32 bits, and of 64.
  const operations: Record<OptionalOperation, readonly [boolean, boolean]> = {
    mulInts: [true, avx512],
    shiftRight: [true, avx512],
    toFloats: [true, avx512],
    toInts: [true, avx512],
    minInts: [true, avx512],
    maxInts: [true, avx512],
    shiftRightBy: [true, avx512],
    shiftLeftBy: [true, true],
    shiftRightUnsignedBy: [true, true],
    shuffle: [true, true],
    mulHigh: [true, false],
    roundToFloat16: [true, false],
    dotShorts: [true, false],
    dotSmallBytes: [vnni, false],
    dotUnsignedBytes: [vnni, false],
    dotSignedBytes: [false, false],
    dotBfloat16: [bfloat16, false],
  };
  return {
    name: avx512 ? "avx512" : "avx2",
    vectorBytes: avx512 ? 64 : 32,
    registers: avx512 ? 32 : 16,
    maskedLoads: true,
    hasMatrixUnit: amx,
    gathers: avx512,
    isNative: true,
    has: (op, dtype) => operations[op][dtype === "float32" ? 0 : 1],
  };
}
