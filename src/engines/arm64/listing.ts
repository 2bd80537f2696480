// The ways to append a NEON instruction.
import { Listing, type Fragment as SharedFragment, type Slot } from "../native/listing.js";
import type { Assembler, Mnemonic, Size } from "./assembler.js";
import type { Arrangement, SHIFTS, WHOLE } from "./mnemonics.js";

/** Never allocated: any fragment may use it. */
export const V31 = 31;

/** A fragment of arm64 code. */
export type Fragment = SharedFragment<Assembler>;

/** A whole vector of elements of each size, and half of one. */
export const FULL = { 1: "16b", 2: "8h", 4: "4s", 8: "2d" } as const;
export const HALF = { 1: "8b", 2: "4h", 4: "2s", 8: "1d" } as const;

/** Emits one instruction whose operands are all registers. */
export type Emit = (code: Assembler, target: number, a: number, b: number) => void;

/** The fragments and constants of one kernel for NEON. */
export class NeonListing extends Listing<Assembler> {
  readonly laneBytes: Size = this.isDouble ? 8 : 4;
  readonly arrangement: Arrangement = FULL[this.laneBytes];
  /** For a vector that repeats one value, the lane that it came from. A product can use it from there. */
  readonly origins = new Map<Slot, { vector: Slot; lane: number }>();

  /** One instruction with one or two operands. */
  instruction(operands: readonly Slot[], emit: Emit): Slot {
    return this.compute(operands, (code, target, [a, b]) => emit(code, target, a as number, b as number));
  }

  /** An instruction on each lane. */
  vector(mnemonic: Mnemonic, operands: readonly Slot[], arrangement = this.arrangement): Slot {
    return this.instruction(operands, (code, target, a, b) => code.vector(mnemonic, arrangement, target, a, b));
  }

  /** An instruction that has no arrangement. */
  whole(mnemonic: keyof typeof WHOLE, ...operands: Slot[]): Slot {
    return this.instruction(operands, (code, target, a, b) => code.whole(mnemonic, target, a, b));
  }

  shift(mnemonic: keyof typeof SHIFTS, x: Slot, bits: number, arrangement = this.arrangement): Slot {
    return this.instruction([x], (code, target, a) => code.shift(mnemonic, arrangement, target, a, bits));
  }

  /** An instruction whose first operand is also its target, and which reads two more. */
  overwriting(operands: readonly Slot[], emit: Emit): Slot {
    const whole: Fragment["emit"] = (code, target, [first, a, b]) => {
      code.moveVector(target, first);
      emit(code, target, a as number, b as number);
    };
    return this.compute(operands, whole, { writesEarly: true, mayBeMemory: 1 });
  }

  /** One lane in every lane. */
  splat(vector: Slot, lane = 0): Slot {
    const repeated = this.instruction([vector], (code, target, a) =>
      code.withLane("dup", this.laneBytes, target, a, lane),
    );
    if (!vector.isVariable) this.origins.set(repeated, { vector, lane });
    return repeated;
  }

  /** An integer of 32 bits in every lane. */
  integer(value: number): Slot {
    return this.words((place) => (this.isDouble && place & 1 ? value >> 31 : value));
  }

  /** The fragments without the splats that only products have used. */
  withoutIdleSplats(fragments: readonly Fragment[]): Fragment[] {
    const read = new Set(fragments.flatMap(({ sources }) => sources));
    return fragments.filter(({ target }) => !target || !this.origins.has(target) || read.has(target));
  }
}
