// Machine code before registers are allocated.
import type { LaneType } from "../../core/dtype.js";
import { lanesOf, type Target } from "../../language/ir.js";
import { type Address, type Assembly, Label, type Place } from "./assembly.js";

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

  /** @param isVariable Whether more than one fragment writes it. */
  constructor(
    readonly isVector: boolean,
    readonly isVariable = false,
  ) {}
}

/** An int in a slot, or one that is known. */
export type IntValue = Slot | number;

/** A few instructions that write at most one slot, which may get the register of a source that is not needed again. */
export interface Fragment<Code extends Assembly = Assembly> {
  readonly target: Slot | null;
  readonly sources: readonly Slot[];
  /** A bit for each source that may be memory. At most one of them will be. */
  readonly mayBeMemory?: number;
  /** Whether the target may share a register with the first source only. */
  readonly writesEarly?: boolean;
  /** Set on the fragment that only fetches the target from its home. */
  readonly fetches?: boolean;
  /** 1 where a loop starts, and -1 where it ends. */
  readonly loop?: number;
  readonly emit: (code: Code, target: number, sources: readonly Place[]) => void;
}

/** The start of the stack frame: the caller's stack pointer, the thread's locals, and the range of blocks. */
export const STACK = { caller: 0, locals: 8, block: 16, end: 24, buffer: 64, indices: 128, spills: 192 } as const;

/** A fragment that copies one slot to another, or to a place in memory. */
export function copyFragment(target: Slot | Address, source: Slot): Fragment {
  const isSlot = target instanceof Slot;
  return {
    target: isSlot ? target : null,
    sources: [source],
    mayBeMemory: isSlot ? 1 : 0,
    emit: (code, register, [from]) => code[source.isVector ? "moveVector" : "move"](isSlot ? register : target, from),
  };
}

/** A fragment that loads a new slot from memory, which keeps that value. */
export function fetchFragment(home: Address, isVector: boolean): Fragment & { target: Slot } {
  return {
    target: Object.assign(new Slot(isVector), { home }),
    sources: [],
    fetches: true,
    emit: (code, register) => code[isVector ? "moveVector" : "move"](register, home),
  };
}

/** The fragments and constants of one kernel. Each processor adds its ways to append an instruction. */
export class Listing<Code extends Assembly> {
  readonly fragments: Fragment<Code>[] = [];
  readonly pool = new Label();
  readonly poolBytes: number[] = [];
  readonly vectorBytes: number;
  readonly isDouble: boolean;
  readonly lanes: number;
  private readonly constants = new Map<number | "-0", Slot>();
  private readonly offsets = new Map<string, number>();

  constructor(
    readonly dtype: LaneType,
    readonly target: Target,
  ) {
    this.vectorBytes = target.vectorBytes;
    this.isDouble = dtype === "float64";
    this.lanes = lanesOf(target, dtype);
  }

  /** Appends a fragment that writes a new vector. */
  compute(sources: readonly Slot[], emit: Fragment<Code>["emit"], traits: Partial<Fragment<Code>> = {}): Slot {
    const target = new Slot(true);
    this.fragments.push({ target, sources, emit, ...traits });
    return target;
  }

  /** Appends a fragment that writes a new int. */
  computeInt(sources: readonly Slot[], emit: Fragment<Code>["emit"], mayBeMemory = 0): Slot {
    const target = new Slot(false);
    this.fragments.push({ target, sources, emit, mayBeMemory });
    return target;
  }

  /** Appends a fragment that writes no slot. */
  perform(sources: readonly Slot[], emit: (code: Code, sources: readonly number[]) => void, loop = 0): void {
    this.fragments.push({ target: null, sources, loop, emit: (code, _, places) => emit(code, places as number[]) });
  }

  /** The int in a slot. */
  inSlot(value: IntValue): Slot {
    return typeof value === "number" ? this.computeInt([], (code, target) => code.moveNumber(target, value)) : value;
  }

  /** A new slot with the same value. */
  copy(source: Slot): Slot {
    const target = new Slot(source.isVector);
    this.fragments.push(copyFragment(target, source));
    return target;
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

  /** A vector that lives among the constants. */
  fixed(values: Float32Array | Float64Array | Int32Array): Slot {
    return Object.assign(new Slot(true), { home: this.pooled(values), isSpilled: true });
  }

  /** A vector of 32-bit words, each a function of its place. */
  words(word: (place: number) => number): Slot {
    return this.fixed(Int32Array.from({ length: this.vectorBytes / 4 }, (_, place) => word(place)));
  }

  /** A float for each lane. */
  floats(values: readonly number[]): Slot {
    return this.fixed(this.isDouble ? new Float64Array(values) : new Float32Array(values));
  }

  /** A number in every lane. */
  constant(value: number): Slot {
    const key = Object.is(value, -0) ? "-0" : value;
    const slot = this.constants.get(key) ?? this.floats(Array<number>(this.lanes).fill(value));
    this.constants.set(key, slot);
    return slot;
  }
}
