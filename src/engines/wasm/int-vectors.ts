// The operations on integer lanes that have no instruction of the same meaning at both widths.
import type { Operation } from "../../language/ir.js";
import { type Code, i32, type Operator, simd, v128 } from "./binary.js";
import type { Translator } from "./lanes.js";

/** For lanes of 32 bits only. */
const OPCODES = { minInts: 182, maxInts: 184, toInts: 248, toFloats: 250 } as const;

/** Operands may be repeated at no cost. `wasmTarget` tells which of these a kernel may use. */
export function intVectorOperators({
  lanes,
  instructions: f,
  bytes,
}: Translator): Partial<Record<Operation, Operator>> {
  const laneBytes = 16 / lanes;
  const lowWords = (x: Code): Code => v128.shuffle(x, x, [0, 2, 0, 2]);
  const byteIndices = (indices: Code): Code => {
    const firstBytes = f.shiftLeft(
      v128.and(
        indices,
        bytes(() => lanes - 1),
      ),
      i32.constant(Math.log2(laneBytes)),
    );
    const spread = v128.swizzle(
      firstBytes,
      bytes((byte) => byte - (byte % laneBytes)),
    );
    return v128.or(
      spread,
      bytes((byte) => byte % laneBytes),
    );
  };
  return {
    ...Object.fromEntries(Object.entries(OPCODES).map(([op, opcode]) => [op, simd(opcode)])),
    asInts: (x) => x,
    asFloats: (x) => x,
    splatInt: (n) => f.splatInt(lanes === 2 ? i32.toInt64(n) : n),
    firstInt: (x) => v128.word(x, 0),
    mulWide: (a, b) => v128.mulLowWords(lowWords(a), lowWords(b)),
    mulHigh: (a, b) => v128.shuffle(v128.mulLowWords(a, b), v128.mulHighWords(a, b), [1, 3, 5, 7]),
    permute: (x, indices) => v128.swizzle(x, byteIndices(indices)),
    dotShorts: (total, a, b) => f.addInts(total, v128.dotShorts(a, b)),
    dotSmallBytes: (total, a, b) => v128.relaxedDotBytes(b, a, total),
  };
}
