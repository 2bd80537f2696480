import type { OptionalOperation, Target } from "../../language/ir.js";

const AT_BOTH_WIDTHS: readonly OptionalOperation[] = ["mulInts", "shiftRight", "shuffle"];
const AT_32_BITS: readonly OptionalOperation[] = ["toFloats", "toInts", "mulHigh", "minInts", "maxInts", "dotShorts"];

/** WebAssembly SIMD, with or without its relaxed instructions. */
export const wasmTarget = (relaxed: boolean): Target => ({
  name: "wasm",
  vectorBytes: 16,
  // What x86-64 has. The JavaScript engine keeps one or two for itself.
  registers: 16,
  maskedLoads: false,
  isNative: false,
  has: (op, dtype) =>
    AT_BOTH_WIDTHS.includes(op) ||
    (dtype === "float32" && (AT_32_BITS.includes(op) || (relaxed && op === "dotSmallBytes"))),
});
