// Loads and stores. NEON has no masks for them, so part of a vector, like elements that lie apart, goes lane by lane.
import { STORED } from "../../language/ir.js";
import { type Address, Label, type Place } from "../native/assembly.js";
import type { IntValue, Slot } from "../native/listing.js";
import { areNeighbours, type Elements } from "../native/selection.js";
import { type Assembler, X16, X17, XZR } from "./assembler.js";
import { narrow, widen } from "./conversions.js";
import type { NeonListing } from "./listing.js";

/** The part of a vector register that has so many bytes. */
const PARTS: Partial<Record<number, "b" | "h" | "s" | "d" | "q">> = { 1: "b", 2: "h", 4: "s", 8: "d", 16: "q" };
const ZERO_EXTENDING = { 1: "ldrb", 2: "ldrh", 4: "ldr w", 8: "ldr x" } as const;
const SIGN_EXTENDING = { 1: "ldrsb", 2: "ldrsh", 4: "ldrsw", 8: "ldrsw" } as const;
const STORES = { 1: "strb", 2: "strh", 4: "str w", 8: "str x" } as const;

/** The first element's address, once the pointer is in the register `base`. */
const addressOf = ({ stored, at }: Elements, base: Place): Address => ({
  base: base as number,
  offset: at * STORED[stored].bytes,
});

/** Tells which register a slot was given. */
type RegisterOf = (slot: Slot) => number;

/** Emits the transfer of each element in turn. X16 walks over them, or holds the first if they have indices. */
function emitSingly(
  code: Assembler,
  listing: NeonListing,
  isLoad: boolean,
  elements: Elements,
  vector: number,
  registerOf: RegisterOf,
): void {
  const { pointer, stored, at, indices, step, count = listing.lanes } = elements;
  const [size, mnemonic, done] = [STORED[stored].bytes, isLoad ? "ld1" : "st1", new Label()] as const;
  // A load of part of a register clears the rest, but that of a lane does not.
  if (isLoad) code.whole("movi", vector);
  code.addNumber(X16, registerOf(pointer), at * size);
  if (typeof step === "number") code.moveNumber(X17, step * size);
  else if (step) code.general("add", X17, XZR, registerOf(step), Math.log2(size));
  for (let lane = 0; lane < (typeof count === "number" ? count : listing.lanes); lane++) {
    if (typeof count !== "number") {
      code.compareNumber(registerOf(count), lane);
      code.jump(done, "lessEqual");
    }
    if (indices) {
      code.withLane("smov", 4, X17, registerOf(indices), (lane * listing.laneBytes) / 4);
      code.general("add", X17, X16, X17, Math.log2(size));
      code.accessLane(mnemonic, size, vector, lane, X17);
    } else code.accessLane(mnemonic, size, vector, lane, X16, step === undefined ? "size" : X17);
  }
  code.mark(done);
}

/** Emits a load or a store of packed elements. Neighbours that fill a part of a register take one instruction. */
function emitTransfer(
  code: Assembler,
  listing: NeonListing,
  isLoad: boolean,
  elements: Elements,
  vector: number,
  registerOf: RegisterOf,
): void {
  const { pointer, stored, count = listing.lanes } = elements;
  const part =
    areNeighbours(elements) && PARTS[(typeof count === "number" ? count : listing.lanes) * STORED[stored].bytes];
  const [singly, done] = [new Label(), new Label()];
  if (part) {
    if (typeof count !== "number") {
      code.compareNumber(registerOf(count), listing.lanes);
      code.jump(singly, "less");
    }
    code.access(`${isLoad ? "ldr" : "str"} ${part}`, vector, addressOf(elements, registerOf(pointer)));
    if (typeof count === "number") return;
    code.jump(done);
  }
  code.mark(singly);
  emitSingly(code, listing, isLoad, elements, vector, registerOf);
  code.mark(done);
}

const isSlot = (value: IntValue | undefined): value is Slot => typeof value === "object";
const slotsOf = ({ pointer, step, indices, count }: Elements): Slot[] => [pointer, step, indices, count].filter(isSlot);

/** Appends a load. Lanes beyond the count are 0. */
export function load(listing: NeonListing, elements: Elements): Slot {
  const sources = slotsOf(elements);
  const packed = listing.compute(
    sources,
    (code, target, places) =>
      emitTransfer(code, listing, true, elements, target, (slot) => places[sources.indexOf(slot)] as number),
    { writesEarly: elements.indices !== undefined },
  );
  return widen(listing, elements.stored, packed);
}

/** Appends a store, which writes no byte but the elements'. */
export function store(listing: NeonListing, elements: Elements, x: Slot): void {
  const sources = [narrow(listing, elements.stored, x), ...slotsOf(elements)];
  listing.perform(sources, (code, places) =>
    emitTransfer(code, listing, false, elements, places[0], (slot) => places[sources.indexOf(slot)]),
  );
}

/** The first element in every lane. */
export const loadSplat = (listing: NeonListing, elements: Elements): Slot =>
  listing.splat(load(listing, { ...elements, count: 1 }));

/** The float at an address in every lane. */
export const splatArgument = (listing: NeonListing, address: Address): Slot =>
  listing.splat(
    listing.compute([], (code, target) => code.access(listing.isDouble ? "ldr d" : "ldr s", target, address)),
  );

/** Appends a load of one integer. */
export function loadInt(listing: NeonListing, elements: Elements): Slot {
  const { bytes, kind } = STORED[elements.stored];
  const mnemonic = (kind === "unsigned" && bytes < 4 ? ZERO_EXTENDING : SIGN_EXTENDING)[bytes];
  return listing.computeInt([elements.pointer], (code, target, [base]) =>
    code.access(mnemonic, target, addressOf(elements, base)),
  );
}

/** Appends a store of one integer. */
export function storeInt(listing: NeonListing, elements: Elements, value: Slot): void {
  listing.perform([elements.pointer, value], (code, [base, source]) =>
    code.access(STORES[STORED[elements.stored].bytes], source, addressOf(elements, base)),
  );
}

/** Appends a copy of one element from `source`. */
export function copyElement(listing: NeonListing, elements: Elements, source: Slot): void {
  const size = STORED[elements.stored].bytes;
  listing.perform([elements.pointer, source], (code, [to, from]) => {
    code.access(ZERO_EXTENDING[size], X16, { base: from, offset: 0 });
    code.access(STORES[size], X16, addressOf(elements, to));
  });
}

/** Appends a hint that the first element will be read. */
export function prefetch(listing: NeonListing, elements: Elements): void {
  listing.perform([elements.pointer], (code, [base]) => code.access("prfm", 0, addressOf(elements, base)));
}
