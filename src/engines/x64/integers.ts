// Arithmetic on ints and pointers, which are 64 bits wide.
import type { Comparison, Label, Place } from "../native/assembly.js";
import type { IntValue, Slot } from "../native/listing.js";
import type { IntOperation } from "../native/selection.js";
import { type Assembler, RAX, RDX } from "./assembler.js";
import type { AvxListing } from "./listing.js";

type Emit = (code: Assembler, target: number, a: number, b: Place) => void;

/** Makes an instruction that overwrites its first operand into one with a target. */
const twoOperands =
  (apply: (code: Assembler, register: number, b: Place) => void): Emit =>
  (code, target, a, b) => {
    const register = target === b && target !== a ? RAX : target;
    code.move(register, a);
    apply(code, register, b);
    code.move(target, register);
  };

const plain = (mnemonic: "add" | "sub" | "imul" | "and" | "or" | "xor"): Emit =>
  twoOperands((code, register, b) => code.general(mnemonic, register, b));

const choose = (mnemonic: "cmovl" | "cmovg"): Emit =>
  twoOperands((code, register, b) => {
    code.general("cmp", register, b);
    code.general(mnemonic, register, b);
  });

const divide =
  (result: number): Emit =>
  (code, target, a, b) => {
    code.move(RAX, a);
    code.general("xor", RDX, RDX, 0);
    code.general("div", 0, b, 0);
    code.move(target, result);
  };

const EMITTERS: Record<Exclude<IntOperation, "intShiftLeft" | "intShiftRight" | "intCountBits">, Emit> = {
  intAdd: plain("add"),
  intSub: plain("sub"),
  intMul: plain("imul"),
  intAnd: plain("and"),
  intOr: plain("or"),
  intXor: plain("xor"),
  intDiv: divide(RAX),
  intMod: divide(RDX),
  intMin: choose("cmovg"),
  intMax: choose("cmovl"),
};

type EmitUnary = (code: Assembler, target: number, a: number) => void;

const shift =
  (mnemonic: "shl" | "sar", bits: number): EmitUnary =>
  (code, target, a) => {
    code.move(target, a);
    code.general(mnemonic, 0, target);
    code.raw(bits);
  };

const mask =
  (bits: number): EmitUnary =>
  (code, target, a) => {
    code.move(target, a);
    code.withNumber("and", target, bits);
  };

/** The form that an operation has when its second operand is known or absent, if any. */
function withKnown(op: IntOperation, b: number): EmitUnary | undefined {
  const isPowerOfTwo = Number.isInteger(Math.log2(b));
  switch (op) {
    case "intAdd":
    case "intSub":
      return (code, target, base) => code.general("lea", target, { base, offset: op === "intAdd" ? b : -b });
    case "intMul":
      return (code, target, a) => {
        code.general("imul number", target, a);
        code.dword(b);
      };
    case "intDiv":
      return isPowerOfTwo ? shift("sar", Math.log2(b)) : undefined;
    case "intMod":
      return isPowerOfTwo ? mask(b - 1) : undefined;
    case "intAnd":
      return mask(b);
    case "intShiftLeft":
      return shift("shl", b);
    case "intShiftRight":
      return shift("sar", b);
    case "intCountBits":
      return (code, target, a) => code.general("popcnt", target, a, 0);
    default:
      return undefined;
  }
}

/** Appends an operation on ints. */
export function intOperation(listing: AvxListing, op: IntOperation, a: IntValue, b: IntValue): Slot {
  const cheap = typeof b === "number" && withKnown(op, b);
  if (cheap) return listing.computeInt([listing.inSlot(a)], (code, target, [x]) => cheap(code, target, x as number));
  const emit = EMITTERS[op as keyof typeof EMITTERS];
  const sources = [listing.inSlot(a), listing.inSlot(b)];
  return listing.computeInt(sources, (code, target, [x, y]) => emit(code, target, x as number, y), 2);
}

/** The pointer `count` elements of `size` bytes further on. */
export function advance(listing: AvxListing, pointer: Slot, count: Slot, size: number): Slot {
  return listing.computeInt([pointer, count], (code, target, [base, index]) =>
    code.general("lea", target, { base: base as number, index: index as number, scale: size, offset: 0 }),
  );
}

/** Appends a jump that is taken if a comparison holds. */
export function jumpIf(listing: AvxListing, a: Slot, comparison: Comparison, b: IntValue, label: Label): void {
  listing.fragments.push({
    target: null,
    sources: typeof b === "number" ? [a] : [a, b],
    mayBeMemory: typeof b === "number" ? 1 : 2,
    emit(code, _, [first, second]) {
      if (typeof b === "number") code.withNumber("cmp", first, b);
      else code.general("cmp", first as number, second);
      code.jump(label, comparison);
    },
  });
}
