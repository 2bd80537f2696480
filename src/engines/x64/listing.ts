// Machine code before registers are allocated. RAX, RDX and k1 are never allocated: any piece may use them.
import type { LaneType } from "../../core/dtype.js";
import type { Target } from "../../language/ir.js";
import { type Address, type Assembler, type Extras, Label, type Place, RSP } from "./assembler.js";
import type { Mnemonic } from "./mnemonics.js";

/** A value that needs a register, or else a place in memory. */
export class Slot {
  register = -1;
  /** Whether it lives at `home`. */
  isSpilled = false;
  /** Memory that holds the value. Where it is known from the start, a spill stores nothing. */
  home?: Address;
  /** While allocating: the first and last point at which it is live, and what a spill would cost. */
  start = 0;
  end = 0;
  weight = 0;

  constructor(readonly isVector: boolean) {}
}

/** A few instructions that write at most one slot, which may get the register of a source that is not needed again. */
export interface Piece {
  readonly target: Slot | null;
  readonly sources: readonly Slot[];
  /** A bit for each source that may be memory. At most one of them will be. */
  readonly mayBeMemory?: number;
  /** Whether the target may share a register with the first source only. */
  readonly writesEarly?: boolean;
  /** Set on the piece that only fetches the target from its home. */
  readonly fetches?: boolean;
  /** 1 where a loop starts, and -1 where it ends. */
  readonly loop?: number;
  readonly emit: (code: Assembler, target: number, sources: readonly Place[]) => void;
}

/** The start of the stack frame: the caller's stack pointer, the thread's locals, and the range of blocks. */
export const STACK = { caller: 0, locals: 8, block: 16, end: 24, buffer: 64, indices: 128, spills: 192 } as const;

/** A place in the stack frame, which is aligned to 64 bytes. */
export const onStack = (offset: number): Address => ({ base: RSP, offset });

/** Copies a whole vector between a register and a place. */
export function moveVector(code: Assembler, target: Place, source: Place): void {
  const extras = { touches: code.vectorBytes };
  if (typeof target !== "number") code.vector("vmovups store", source as number, 0, target, extras);
  else if (target !== source) code.vector("vmovups", target, 0, source, extras);
}

/** The pieces and constants of one kernel. */
export class Listing {
  readonly pieces: Piece[] = [];
  readonly pool = new Label();
  readonly poolBytes: number[] = [];
  readonly vectorBytes: number;
  readonly hasAvx512: boolean;
  readonly isDouble: boolean;
  readonly lanes: number;
  private readonly offsets = new Map<string, number>();

  constructor(
    readonly dtype: LaneType,
    readonly target: Target,
  ) {
    const { vectorBytes } = target;
    this.vectorBytes = vectorBytes;
    this.hasAvx512 = vectorBytes === 64;
    this.isDouble = dtype === "float64";
    this.lanes = vectorBytes / (this.isDouble ? 8 : 4);
  }

  /** Appends a piece that writes a new vector. */
  compute(sources: readonly Slot[], emit: Piece["emit"], traits: Partial<Piece> = {}): Slot {
    const target = new Slot(true);
    this.pieces.push({ target, sources, emit, ...traits });
    return target;
  }

  /** Appends a piece that writes no slot. */
  perform(sources: readonly Slot[], emit: (code: Assembler, sources: readonly number[]) => void, loop = 0): void {
    this.pieces.push({ target: null, sources, loop, emit: (code, _, places) => emit(code, places as number[]) });
  }

  /** One instruction with one operand. */
  unary(mnemonic: Mnemonic, x: Slot, extras?: Extras): Slot {
    return this.compute([x], (code, target, [place]) => code.vector(mnemonic, target, 0, place, extras));
  }

  /** One instruction with two operands. */
  binary(mnemonic: Mnemonic, a: Slot, b: Slot, extras?: Extras, commutes = false): Slot {
    const emit: Piece["emit"] = (code, target, [first, second]) => {
      if (typeof first === "number") code.vector(mnemonic, target, first, second, extras);
      else code.vector(mnemonic, target, second as number, first, extras);
    };
    return this.compute([a, b], emit, { mayBeMemory: commutes ? 3 : 2 });
  }

  /** An instruction whose first operand is also its target. */
  overwriting(mnemonic: Mnemonic, operands: readonly Slot[], immediate?: number): Slot {
    const emit: Piece["emit"] = (code, target, [first, second, third]) => {
      moveVector(code, target, first);
      code.vector(mnemonic, target, second as number, third, { immediate });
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

  /** Where these values lie among the constants that follow the code. */
  pooled(values: Float32Array | Float64Array | Int32Array): Address {
    const key = new Int32Array(values.buffer).join();
    let offset = this.offsets.get(key);
    if (offset === undefined) {
      offset = this.poolBytes.length;
      this.offsets.set(key, offset);
      this.poolBytes.push(...new Uint8Array(values.buffer));
    }
    return { base: this.pool, offset };
  }

  /** A vector that stays in memory, since an instruction reads it from there at no cost. */
  fixed(values: Float32Array | Float64Array | Int32Array): Slot {
    return Object.assign(new Slot(true), { home: this.pooled(values), isSpilled: true });
  }

  /** A vector of 32-bit words, each a function of its place. */
  words(word: (place: number) => number): Slot {
    return this.fixed(Int32Array.from({ length: this.vectorBytes / 4 }, (_, place) => word(place)));
  }

  /** A number in every lane, or one for each. */
  constant(value: number | readonly number[]): Slot {
    const values = typeof value === "number" ? Array<number>(this.lanes).fill(value) : value;
    return this.fixed(this.isDouble ? new Float64Array(values) : new Float32Array(values));
  }
}
