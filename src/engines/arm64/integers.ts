// Arithmetic on ints and pointers, which are 64 bits wide.
import type { Comparison, Label } from "../native/assembly.js";
import type { IntValue, Slot } from "../native/listing.js";
import type { IntOperation } from "../native/selection.js";
import { type Assembler, X16, XZR } from "./assembler.js";
import { type NeonListing, V31 } from "./listing.js";

/** Emits an operation. `b` is a register in `EMITTERS`, and a number in `WITH_KNOWN`. */
type Emit = (code: Assembler, target: number, a: number, b: number) => void;

const plain =
  (mnemonic: "add" | "sub" | "mul" | "udiv" | "and" | "orr" | "eor"): Emit =>
  (code, target, a, b) =>
    code.general(mnemonic, target, a, b);

const choose =
  (comparison: Comparison): Emit =>
  (code, target, a, b) => {
    code.general("subs", XZR, a, b);
    code.conditional("csel", target, a, b, comparison);
  };

const shiftLeft: Emit = (code, target, a, bits) => code.bitField("ubfm", target, a, -bits & 63, 63 - bits);
const shiftRight: Emit = (code, target, a, bits) => code.bitField("sbfm", target, a, bits, 63);

/** The operations that take a number, or nothing, as their second operand. */
const WITH_KNOWN = {
  intAdd: (code, target, a, b) => code.addNumber(target, a, b),
  intSub: (code, target, a, b) => code.addNumber(target, a, -b),
  intShiftLeft: shiftLeft,
  intShiftRight: shiftRight,
  intCountBits(code, target, a) {
    code.withLane("dup general", 4, V31, a);
    code.whole("cnt", V31, V31);
    // The eight bytes hold the word twice.
    code.vector("addv", "8b", V31, V31);
    code.withLane("smov", 1, target, V31);
    shiftRight(code, target, target, 1);
  },
} satisfies Partial<Record<IntOperation, Emit>>;

const EMITTERS: Record<Exclude<IntOperation, "intShiftLeft" | "intShiftRight" | "intCountBits">, Emit> = {
  intAdd: plain("add"),
  intSub: plain("sub"),
  intMul: plain("mul"),
  intDiv: plain("udiv"),
  intMod(code, target, a, b) {
    code.general("udiv", X16, a, b);
    code.general("msub", target, X16, b, a);
  },
  intAnd: plain("and"),
  intOr: plain("orr"),
  intXor: plain("eor"),
  intMin: choose("less"),
  intMax: choose("greater"),
};

/** The cheaper forms for a second operand of 2, 4, 8 and so on, which get its logarithm. */
const WITH_POWER_OF_TWO: Partial<Record<IntOperation, Emit>> = {
  intMul: shiftLeft,
  intDiv: shiftRight,
  intMod: (code, target, a, bits) => code.bitField("ubfm", target, a, 0, bits - 1),
};

/** Appends an operation on ints. */
export function intOperation(listing: NeonListing, op: IntOperation, a: IntValue, b: IntValue): Slot {
  const first = listing.inSlot(a);
  const withKnown = (emit: Emit, known: number): Slot =>
    listing.computeInt([first], (code, target, [x]) => emit(code, target, x as number, known));
  if (typeof b === "number") {
    if (op in WITH_KNOWN) return withKnown(WITH_KNOWN[op as keyof typeof WITH_KNOWN], b);
    const byBits = WITH_POWER_OF_TWO[op];
    if (byBits && b > 1 && Number.isInteger(Math.log2(b))) return withKnown(byBits, Math.log2(b));
  }
  const emit = EMITTERS[op as keyof typeof EMITTERS];
  return listing.computeInt([first, listing.inSlot(b)], (code, target, [x, y]) =>
    emit(code, target, x as number, y as number),
  );
}

/** The pointer `count` elements of `size` bytes further on. */
export function advance(listing: NeonListing, pointer: Slot, count: Slot, size: number): Slot {
  return listing.computeInt([pointer, count], (code, target, [base, index]) =>
    code.general("add", target, base as number, index as number, Math.log2(size)),
  );
}

/** Appends a jump that is taken if a comparison holds. */
export function jumpIf(listing: NeonListing, a: Slot, comparison: Comparison, b: IntValue, label: Label): void {
  listing.perform(typeof b === "number" ? [a] : [a, b], (code, [first, second]) => {
    if (typeof b === "number") code.compareNumber(first, b);
    else code.general("subs", XZR, first, second);
    code.jump(label, comparison);
  });
}
