// Register allocation: a linear scan that spills whole slots, those used least in loops first. Each use of a spilled
// slot gets a short-lived one in its place, and the scan is repeated until nothing more is spilled.
import type { Address, Assembly, Place } from "./assembly.js";
import { copyFragment, type Fragment, fetchFragment, Slot, STACK } from "./listing.js";

/** A processor's registers. */
export interface Registers {
  /** Those that may be allocated. Any fragment may use the others. */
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
export function hoistConstants<Code extends Assembly>(fragments: readonly Fragment<Code>[]): Fragment<Code>[] {
  const hoisted: (Fragment<Code> | Fragment<Code>[])[] = [];
  const loops: ReturnType<typeof fetchFragment>[][] = [];
  for (const fragment of fragments) {
    if (fragment.loop === 1) {
      loops.push([]);
      hoisted.push(loops[loops.length - 1]);
    }
    const fetches = loops.at(-1);
    const sources = fragment.sources.map((source, i) => {
      if (!fetches || !source.isSpilled || ((fragment.mayBeMemory ?? 0) >> i) & 1) return source;
      const home = source.home as Address;
      const known = fetches.find(({ target }) => target.home?.offset === home.offset);
      return (known ?? fetches[fetches.push(fetchFragment(home, true)) - 1]).target;
    });
    hoisted.push({ ...fragment, sources });
    if (fragment.loop === -1) loops.pop();
  }
  return hoisted.flat();
}

function withoutSpilled<Code extends Assembly>(fragments: readonly Fragment<Code>[]): Fragment<Code>[] {
  const rewritten: Fragment<Code>[] = [];
  for (const fragment of fragments) {
    const { target, mayBeMemory = 0 } = fragment;
    if (fragment.fetches && target?.isSpilled) continue;
    if (!target?.isSpilled && !fragment.sources.some((source) => source.isSpilled)) {
      rewritten.push(fragment);
      continue;
    }
    const inMemory = fragment.sources.findLastIndex((source, i) => source.isSpilled && (mayBeMemory >> i) & 1);
    const sources = fragment.sources.map((source, i) => {
      if (!source.isSpilled || i === inMemory) return source;
      const loaded = new Slot(source.isVector);
      rewritten.push(copyFragment(loaded, source));
      return loaded;
    });
    const result = target?.isSpilled ? new Slot(target.isVector) : target;
    rewritten.push({ ...fragment, target: result, sources });
    if (result && result !== target) rewritten.push(copyFragment(target?.home as Address, result));
  }
  return rewritten;
}

/**
 * Sets the lifetimes and weights, and returns the slots by their start. Fragment `i` reads at `2i` and writes at `2i + 1`.
 */
function measure(fragments: readonly Fragment<never>[]): Map<Slot, Fragment<never>> {
  const slots = new Map<Slot, Fragment<never>>();
  const loops: { start: number; visitors: Slot[] }[] = [];
  const touch = (slot: Slot, point: number, fragment: Fragment<never>): void => {
    if (slot.isSpilled) return;
    if (!slots.has(slot)) {
      slots.set(slot, fragment);
      slot.start = point;
      slot.weight = 0;
    }
    slot.end = point;
    slot.weight += LOOP_WEIGHT ** loops.length;
    // What was made before a loop must last through all of its passes.
    loops.find(({ start }) => start > slot.start)?.visitors.push(slot);
  };
  for (const [i, fragment] of fragments.entries()) {
    if (fragment.loop === 1) loops.push({ start: 2 * i, visitors: [] });
    for (const [j, source] of fragment.sources.entries()) {
      touch(source, 2 * i + Number(j > 0 && !!fragment.writesEarly), fragment);
    }
    if (fragment.target) touch(fragment.target, 2 * i + 1, fragment);
    if (fragment.loop === -1) for (const slot of loops.pop()?.visitors ?? []) slot.end = 2 * i + 1;
  }
  for (const slot of slots.keys()) {
    const length = slot.end - slot.start;
    // No fragment loads more than three sources, so spilling a slot this short would free nothing.
    slot.weight = length <= 6 ? Infinity : slot.weight / Math.sqrt(length) / (slot.home ? 2 : 1);
  }
  return slots;
}

/** Gives each slot a register, and returns those that could not keep one. */
function scan(slots: ReadonlyMap<Slot, Fragment<never>>, { general, vector }: Registers): Slot[] {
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

/** The fragments with a register or a home for every slot, and the size of the stack frame that they need. */
export function allocate<Code extends Assembly>(
  given: readonly Fragment<Code>[],
  registers: Registers,
): { fragments: Fragment<Code>[]; stackBytes: number } {
  let fragments = withoutSpilled(given);
  let stackBytes: number = STACK.spills;
  for (;;) {
    const spilled = scan(measure(fragments), registers);
    if (spilled.length === 0) return { fragments, stackBytes };
    for (const slot of spilled) {
      slot.isSpilled = true;
      if (slot.home) continue;
      const size = slot.isVector ? registers.vectorBytes : 8;
      slot.home = { base: registers.stack, offset: Math.ceil(stackBytes / size) * size };
      stackBytes = slot.home.offset + size;
    }
    fragments = withoutSpilled(fragments);
  }
}

/** Where a slot is, once it is allocated. */
export const placeOf = (slot: Slot): Place => (slot.isSpilled ? (slot.home as Address) : slot.register);
