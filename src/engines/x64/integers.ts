// Arithmetic on ints and pointers, which are 64 bits wide.
import type { Operation } from "../../language/ir.js";
import { type Assembler, type Place, RAX, RDX } from "./assembler.js";
import { type Listing, type Piece, Slot } from "./listing.js";

/** An int in a slot, or one that is known. */
export type IntValue = Slot | number;

type Emit = (code: Assembler, target: number, a: number, b: Place) => void;

/** Appends a piece that writes a new int. */
export function computeInt(listing: Listing, sources: readonly Slot[], emit: Piece["emit"], mayBeMemory = 0): Slot {
  const target = new Slot(false);
  listing.pieces.push({ target, sources, emit, mayBeMemory });
  return target;
}

/** The int in a slot. */
export function inSlot(listing: Listing, value: IntValue): Slot {
  return typeof value === "number" ? computeInt(listing, [], (code, target) => code.moveNumber(target, value)) : value;
}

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

const EMITTERS: Partial<Record<Operation, Emit>> = {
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
function withKnown(op: Operation, b: number): EmitUnary | undefined {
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

/** Appends an operation on ints. Returns `undefined` if `op` is not one. */
export function intOperation(listing: Listing, op: Operation, a: IntValue, b: IntValue = 0): Slot | undefined {
  const cheap = typeof b === "number" && withKnown(op, b);
  if (cheap) return computeInt(listing, [inSlot(listing, a)], (code, target, [x]) => cheap(code, target, x as number));
  const emit = EMITTERS[op];
  if (!emit) return undefined;
  const sources = [inSlot(listing, a), inSlot(listing, b)];
  return computeInt(listing, sources, (code, target, [x, y]) => emit(code, target, x as number, y), 2);
}

/** The pointer `count` elements of `size` bytes further on. */
export function advance(listing: Listing, pointer: Slot, count: IntValue, size: number): Slot {
  if (typeof count === "number") return intOperation(listing, "intAdd", pointer, count * size) as Slot;
  return computeInt(listing, [pointer, count], (code, target, [base, index]) =>
    code.general("lea", target, { base: base as number, index: index as number, scale: size, offset: 0 }),
  );
}
