import { misuse, quote } from "../../core/errors.js";
import { environment } from "../../core/platform.js";
import type { Target } from "../../language/ir.js";
import type { Native } from "../native/native.js";
import { Assembler, RAX, RBX, RCX, RDI, RDX, RSI } from "./assembler.js";

const CPUID = [0x0f, 0xa2];
const XGETBV = [0x0f, 0x01, 0xd0];

/** Runs an instruction with `leaf` in EAX and 0 in ECX, and returns EAX, EBX, ECX and EDX. */
function ask(native: Native, instruction: readonly number[], leaf: number): Int32Array {
  const code = new Assembler(16);
  code.move(8, RBX);
  code.move(RAX, RSI);
  code.raw(...instruction);
  for (const [i, register] of [RAX, RBX, RCX, RDX].entries()) {
    code.general([0x89], register, { base: RDI, offset: 4 * i }, 0);
  }
  code.move(RBX, 8);
  code.raw(0xc3);
  return native.probe(code.finish(), leaf);
}

const hasBits = (word: number, ...places: number[]): boolean => places.every((place) => (word >> place) & 1);

/** The widest vectors that both the processor and the system support. Throws if those are not even AVX2's. */
export function detectTarget(native: Native): Target {
  // FMA, XSAVE and AVX; then the registers that the system saves; then AVX2.
  const hasAvx = ask(native, CPUID, 0)[0] >= 7 && hasBits(ask(native, CPUID, 1)[2], 12, 27, 28);
  const [saved, features] = hasAvx ? [ask(native, XGETBV, 0)[0], ask(native, CPUID, 7)[1]] : [0, 0];
  if (!hasBits(saved, 1, 2) || !hasBits(features, 5)) throw new Error("the processor lacks AVX2 or FMA");
  const limit = environment("PULLBACK_VECTOR_BITS") ?? "512";
  if (limit !== "256" && limit !== "512") throw misuse("PULLBACK_VECTOR_BITS")`must be 256 or 512, got ${quote(limit)}`;
  // BMI2, and AVX-512's F, DQ, BW and VL.
  const hasAvx512 = hasBits(saved, 5, 6, 7) && hasBits(features, 8, 16, 17, 30, 31);
  return hasAvx512 && limit === "512" ? { name: "avx512", vectorBytes: 64 } : { name: "avx2", vectorBytes: 32 };
}
