// The ways to append an AVX instruction. RAX, RDX and k1 are never allocated: any fragment may use them.
import type { Address } from "../native/assembly.js";
import { Listing, type Fragment as SharedFragment, type Slot } from "../native/listing.js";
import { type Assembler, type Extras, RSP } from "./assembler.js";
import type { Mnemonic } from "./mnemonics.js";

/** A fragment of x64 code. */
export type Fragment = SharedFragment<Assembler>;

/** A place in the stack frame, which is aligned to 64 bytes. */
export const onStack = (offset: number): Address => ({ base: RSP, offset });

/** The fragments and constants of one kernel for AVX2 or AVX-512. */
export class AvxListing extends Listing<Assembler> {
  readonly hasAvx512 = this.vectorBytes === 64;

  /** One instruction with one operand. */
  unary(mnemonic: Mnemonic, x: Slot, extras?: Extras): Slot {
    return this.compute([x], (code, target, [place]) => code.vector(mnemonic, target, 0, place, extras));
  }

  /** One instruction with two operands. */
  binary(mnemonic: Mnemonic, a: Slot, b: Slot, extras?: Extras, commutes = false): Slot {
    const emit: Fragment["emit"] = (code, target, [first, second]) => {
      if (typeof first === "number") code.vector(mnemonic, target, first, second, extras);
      else code.vector(mnemonic, target, second as number, first, extras);
    };
    return this.compute([a, b], emit, { mayBeMemory: commutes ? 3 : 2 });
  }

  /** An instruction whose first operand is also its target. */
  overwriting(mnemonic: Mnemonic, operands: readonly Slot[], immediate?: number): Slot {
    const emit: Fragment["emit"] = (code, target, [first, second, third]) => {
      code.moveVector(target, first);
      code.vector(mnemonic, target, second as number, third, { immediate, touches: this.vectorBytes });
    };
    return this.compute(operands, emit, { writesEarly: true, mayBeMemory: 5 });
  }

  /** The form of an instruction on floats that suits the lane type. */
  onFloats<Stem extends string>(stem: Stem): `${Stem}ps` | `${Stem}pd` {
    return this.isDouble ? `${stem}pd` : `${stem}ps`;
  }

  /** The form of an instruction on integers that suits the lanes. */
  onInts<Stem extends string>(stem: Stem): `${Stem}d` | `${Stem}q` {
    return this.isDouble ? `${stem}q` : `${stem}d`;
  }
}
