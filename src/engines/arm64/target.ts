import type { OptionalOperation, Target } from "../../language/ir.js";
import type { ArmFeature } from "../native/system.js";

/** The machine that has NEON and these features. */
export function arm64Target(features: readonly ArmFeature[]): Target {
  // Whether it has each operation for lanes of 32 bits, and of 64.
  const operations: Record<OptionalOperation, readonly [boolean, boolean]> = {
    shiftRight: [true, true],
    toFloats: [true, true],
    toInts: [true, true],
    shiftLeftBy: [true, true],
    shiftRightBy: [true, true],
    shiftRightUnsignedBy: [true, true],
    shuffle: [true, true],
    roundToFloat16: [true, true],
    mulInts: [true, false],
    mulHigh: [true, false],
    minInts: [true, false],
    maxInts: [true, false],
    dotShorts: [true, false],
    dotSmallBytes: [true, false],
    dotSignedBytes: [features.includes("DotProd"), false],
    dotUnsignedBytes: [features.includes("I8MM"), false],
    dotBfloat16: [features.includes("BF16"), false],
  };
  return {
    name: "neon",
    vectorBytes: 16,
    registers: 32,
    maskedLoads: false,
    multipliesByLane: true,
    isNative: true,
    has: (op, dtype) => operations[op][dtype === "float32" ? 0 : 1],
  };
}
