// Register allocation: a linear scan that spills whole slots, those used least in loops first. Each use of a spilled
// slot gets a short-lived one in its place, and the scan is repeated until nothing more is spilled.
import type { Address, Assembly, Place } from "./assembly.js";
import { copyPiece, fetchPiece, type Piece, Slot, STACK } from "./listing.js";

/** A processor's registers. */
export interface Registers {
  /** Those that may be allocated. Any piece may use the others. */
  readonly general: readonly number[];
  readonly vector: readonly number[];
  readonly vectorBytes: number;
  /** Those that point at the launch's frame, and at the stack frame. */
  readonly frame: number;
  readonly stack: number;
}

/** How many times more often the body of a loop is taken to run than the code around it. */
const LOOP_WEIGHT = 8;

/**
 * Fetches the constants that a loop reads just before it, for a processor that would otherwise load them at each use.
 * Where registers run short they are the first to be spilled again.
 */
export function hoistConstants<Code extends Assembly>(pieces: readonly Piece<Code>[]): Piece<Code>[] {
  const hoisted: (Piece<Code> | Piece<Code>[])[] = [];
  const loops: ReturnType<typeof fetchPiece>[][] = [];
  for (const piece of pieces) {
    if (piece.loop === 1) {
      loops.push([]);
      hoisted.push(loops[loops.length - 1]);
    }
    const fetches = loops.at(-1);
    const sources = piece.sources.map((source, i) => {
      if (!fetches || !source.isSpilled || ((piece.mayBeMemory ?? 0) >> i) & 1) return source;
      const home = source.home as Address;
      const known = fetches.find(({ target }) => target.home?.offset === home.offset);
      return (known ?? fetches[fetches.push(fetchPiece(home, true)) - 1]).target;
    });
    hoisted.push({ ...piece, sources });
    if (piece.loop === -1) loops.pop();
  }
  return hoisted.flat();
}

function withoutSpilled<Code extends Assembly>(pieces: readonly Piece<Code>[]): Piece<Code>[] {
  const rewritten: Piece<Code>[] = [];
  for (const piece of pieces) {
    const { target, mayBeMemory = 0 } = piece;
    if (piece.fetches && target?.isSpilled) continue;
    if (!target?.isSpilled && !piece.sources.some((source) => source.isSpilled)) {
      rewritten.push(piece);
      continue;
    }
    const inMemory = piece.sources.findLastIndex((source, i) => source.isSpilled && (mayBeMemory >> i) & 1);
    const sources = piece.sources.map((source, i) => {
      if (!source.isSpilled || i === inMemory) return source;
      const loaded = new Slot(source.isVector);
      rewritten.push(copyPiece(loaded, source));
      return loaded;
    });
    const result = target?.isSpilled ? new Slot(target.isVector) : target;
    rewritten.push({ ...piece, target: result, sources });
    if (result && result !== target) rewritten.push(copyPiece(target?.home as Address, result));
  }
  return rewritten;
}

/**
 * Sets the lifetimes and weights, and returns the slots by their start. Piece `i` reads at `2i` and writes at `2i + 1`.
 */
function measure(pieces: readonly Piece<never>[]): Map<Slot, Piece<never>> {
  const slots = new Map<Slot, Piece<never>>();
  const loops: { start: number; visitors: Slot[] }[] = [];
  const touch = (slot: Slot, point: number, piece: Piece<never>): void => {
    if (slot.isSpilled) return;
    if (!slots.has(slot)) {
      slots.set(slot, piece);
      slot.start = point;
      slot.weight = 0;
    }
    slot.end = point;
    slot.weight += LOOP_WEIGHT ** loops.length;
    // What was made before a loop must last through all of its passes.
    loops.find(({ start }) => start > slot.start)?.visitors.push(slot);
  };
  for (const [i, piece] of pieces.entries()) {
    if (piece.loop === 1) loops.push({ start: 2 * i, visitors: [] });
    for (const [j, source] of piece.sources.entries()) {
      touch(source, 2 * i + Number(j > 0 && !!piece.writesEarly), piece);
    }
    if (piece.target) touch(piece.target, 2 * i + 1, piece);
    if (piece.loop === -1) for (const slot of loops.pop()?.visitors ?? []) slot.end = 2 * i + 1;
  }
  for (const slot of slots.keys()) {
    const length = slot.end - slot.start;
    // No piece loads more than three sources, so spilling a slot this short would free nothing.
    slot.weight = length <= 6 ? Infinity : slot.weight / Math.sqrt(length) / (slot.home ? 2 : 1);
  }
  return slots;
}

/** Gives each slot a register, and returns those that could not keep one. */
function scan(slots: ReadonlyMap<Slot, Piece<never>>, { general, vector }: Registers): Slot[] {
  const spilled: Slot[] = [];
  const banks = [general, vector].map((registers) => ({ registers, owners: [] as Slot[] }));
  for (const [slot, { sources }] of slots) {
    const { registers, owners } = banks[Number(slot.isVector)];
    const isFree = (register: number): boolean => !owners[register] || owners[register].end < slot.start;
    const handed = sources.find((source) => owners[source.register] === source && isFree(source.register));
    let register = handed?.register ?? registers.find(isFree);
    if (register === undefined) {
      register = registers.reduce((a, b) => (owners[a].weight <= owners[b].weight ? a : b));
      const loser = owners[register].weight < slot.weight ? owners[register] : slot;
      if (loser.weight === Infinity) throw new Error("a kernel needs more registers at once than there are");
      spilled.push(loser);
      if (loser === slot) continue;
    }
    slot.register = register;
    owners[register] = slot;
  }
  return spilled;
}

/** The pieces with a register or a home for every slot, and the size of the stack frame that they need. */
export function allocate<Code extends Assembly>(
  given: readonly Piece<Code>[],
  registers: Registers,
): { pieces: Piece<Code>[]; stackBytes: number } {
  let pieces = withoutSpilled(given);
  let stackBytes: number = STACK.spills;
  for (;;) {
    const spilled = scan(measure(pieces), registers);
    if (spilled.length === 0) return { pieces, stackBytes };
    for (const slot of spilled) {
      slot.isSpilled = true;
      if (slot.home) continue;
      const size = slot.isVector ? registers.vectorBytes : 8;
      slot.home = { base: registers.stack, offset: Math.ceil(stackBytes / size) * size };
      stackBytes = slot.home.offset + size;
    }
    pieces = withoutSpilled(pieces);
  }
}

/** Where a slot is, once it is allocated. */
export const placeOf = (slot: Slot): Place => (slot.isSpilled ? (slot.home as Address) : slot.register);
