// Arithmetic on ints and pointers, which are 64 bits wide.
import type { Operation } from "../../language/ir.js";
import { type Assembler, CONDITIONS, type Place, RAX, RDX } from "./assembler.js";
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

const choose = (condition: number): Emit =>
  twoOperands((code, register, b) => {
    code.general([0x3b], register, b);
    code.general([0x0f, 0x40 + condition], register, b);
  });

const divide =
  (result: number): Emit =>
  (code, target, a, b) => {
    code.move(RAX, a);
    code.general([0x33], RDX, RDX, 0);
    code.general([0xf7], 6, b, 0);
    code.move(target, result);
  };

const EMITTERS: Partial<Record<Operation, Emit>> = {
  intAdd: twoOperands((code, register, b) => code.general([0x03], register, b)),
  intSub: twoOperands((code, register, b) => code.general([0x2b], register, b)),
  intMul: twoOperands((code, register, b) => code.general([0x0f, 0xaf], register, b)),
  intDiv: divide(RAX),
  intMod: divide(RDX),
  intMin: choose(CONDITIONS.greater),
  intMax: choose(CONDITIONS.less),
};

/** The cheaper form that an operation has when its second operand is known, if any. */
function withKnown(op: Operation, b: number): ((code: Assembler, target: number, a: number) => void) | undefined {
  const isPowerOfTwo = Number.isInteger(Math.log2(b));
  if (op === "intAdd" || op === "intSub") {
    return (code, target, base) => code.loadAddress(target, { base, offset: op === "intAdd" ? b : -b });
  }
  if (op === "intMul") {
    return (code, target, a) => {
      code.general([0x69], target, a);
      code.dword(b);
    };
  }
  if (!isPowerOfTwo || (op !== "intDiv" && op !== "intMod")) return undefined;
  return (code, target, a) => {
    code.move(target, a);
    if (op === "intMod") code.withNumber(4, target, b - 1);
    else {
      code.general([0xc1], 5, target);
      code.raw(Math.log2(b));
    }
  };
}

/** Appends an operation on two ints. Returns `undefined` if `op` is not one. */
export function intOperation(listing: Listing, op: Operation, a: IntValue, b: IntValue): Slot | undefined {
  const emit = EMITTERS[op];
  if (!emit) return undefined;
  const first = inSlot(listing, a);
  const cheap = typeof b === "number" && withKnown(op, b);
  if (cheap) return computeInt(listing, [first], (code, target, [x]) => cheap(code, target, x as number));
  const sources = [first, inSlot(listing, b)];
  return computeInt(listing, sources, (code, target, [x, y]) => emit(code, target, x as number, y), 2);
}

/** The pointer `count` elements of `size` bytes further on. */
export function advance(listing: Listing, pointer: Slot, count: IntValue, size: number): Slot {
  if (typeof count === "number") return intOperation(listing, "intAdd", pointer, count * size) as Slot;
  return computeInt(listing, [pointer, count], (code, target, [base, index]) =>
    code.loadAddress(target, { base: base as number, index: index as number, scale: size, offset: 0 }),
  );
}
