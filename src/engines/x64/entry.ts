// Kernels follow the System V calling convention. This is the way into them, from either convention.
import { range } from "../../core/shape.js";
import type { OperatingSystem } from "../native/system.js";
import { Assembler, RCX, RDI, RDX, RSI, RSP } from "./assembler.js";
import { onStack } from "./listing.js";

const [R8, R9] = [8, 9];
/** Windows expects a function to keep these, and RDI and RSI, which System V does not. */
const KEPT_VECTORS = range(10).map((i) => 6 + i);
const KEPT_AT = { rdi: 160, rsi: 168 };
/** With the return address, a multiple of 16. */
const STACK_BYTES = 184;

/** A function that calls the code whose address is the first word of its frame. */
export function entry(convention: OperatingSystem["convention"]): Uint8Array {
  const [code, kernel] = [new Assembler(16), { base: RDI, offset: 0 }];
  if (convention === "standard") {
    code.general("jmp", 0, kernel, 0);
    return code.finish();
  }
  // The moves are SSE's, since this code runs before the processor is known to have AVX.
  code.withNumber("sub", RSP, STACK_BYTES);
  for (const [i, register] of KEPT_VECTORS.entries()) code.general("movups store", register, onStack(16 * i), 0);
  code.move(onStack(KEPT_AT.rdi), RDI);
  code.move(onStack(KEPT_AT.rsi), RSI);
  code.move(RDI, RCX);
  code.move(RSI, RDX);
  code.move(RDX, R8);
  code.move(RCX, R9);
  code.general("call", 0, kernel, 0);
  code.move(RDI, onStack(KEPT_AT.rdi));
  code.move(RSI, onStack(KEPT_AT.rsi));
  for (const [i, register] of KEPT_VECTORS.entries()) code.general("movups", register, onStack(16 * i), 0);
  code.withNumber("add", RSP, STACK_BYTES);
  code.bare("ret");
  return code.finish();
}
