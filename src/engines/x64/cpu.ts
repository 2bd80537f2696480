import { misuse, quote } from "../../core/errors.js";
import { environment } from "../../core/platform.js";
import type { Target } from "../../language/ir.js";
import type { Native } from "../native/native.js";
import { Assembler, RAX, RBX, RCX, RDI, RDX, RSI } from "./assembler.js";
import { x64Target } from "./target.js";

/** Runs an instruction with `leaf` in EAX and `subleaf` in ECX, and returns EAX, EBX, ECX and EDX. */
function ask(native: Native, instruction: "cpuid" | "xgetbv", leaf: number, subleaf = 0): Int32Array {
  const code = new Assembler(16);
  code.move(8, RBX);
  code.move(RAX, RSI);
  code.moveNumber(RCX, subleaf);
  code.bare(instruction);
  for (const [i, register] of [RAX, RBX, RCX, RDX].entries()) {
    code.general("mov store", register, { base: RDI, offset: 4 * i }, 0);
  }
  code.move(RBX, 8);
  code.bare("ret");
  return native.probe(code.finish(), leaf);
}

const hasBits = (word: number, ...places: number[]): boolean => places.every((place) => (word >> place) & 1);

/** The widest vectors that both the processor and the system support. Throws if those are not even AVX2's. */
export function detectTarget(native: Native): Target {
  const cpuid = (leaf: number, subleaf = 0): Int32Array => ask(native, "cpuid", leaf, subleaf);
  // FMA, POPCNT, XSAVE, AVX and F16C; then the registers that the system saves; then AVX2.
  const hasAvx = cpuid(0)[0] >= 7 && hasBits(cpuid(1)[2], 12, 23, 27, 28, 29);
  const saved = hasAvx ? ask(native, "xgetbv", 0)[0] : 0;
  const [subleaves, features, moreFeatures, amxFeatures] = hasAvx ? cpuid(7) : [0, 0, 0, 0];
  if (!hasBits(saved, 1, 2) || !hasBits(features, 5)) throw new Error("the processor lacks AVX2, FMA or F16C");
  const newest = subleaves > 0 ? cpuid(7, 1)[0] : 0;
  const limit = environment("PULLBACK_VECTOR_BITS") ?? "512";
  if (limit !== "256" && limit !== "512") throw misuse("PULLBACK_VECTOR_BITS")`must be 256 or 512, got ${quote(limit)}`;
  // BMI2, and AVX-512's F, DQ, BW and VL.
  const hasAvx512 = hasBits(saved, 5, 6, 7) && hasBits(features, 8, 16, 17, 30, 31);
  const without = environment("PULLBACK_WITHOUT")?.split(",") ?? [];
  const may = (name: string): boolean => !without.includes(name);
  if (!hasAvx512 || limit === "256") {
    return x64Target({ avx512: false, vnni: may("vnni") && hasBits(newest, 4), bfloat16: false });
  }
  const hasAmx = hasBits(saved, 17, 18) && hasBits(amxFeatures, 22, 24);
  return x64Target({
    avx512: true,
    vnni: may("vnni") && hasBits(moreFeatures, 11),
    bfloat16: may("bf16") && hasBits(newest, 5),
    amx: may("amx") && hasAmx && native.system.permitAmx?.(),
  });
}
