// Loads and stores of lanes. Neighbours take one instruction, masked if need be, and so does a gather on AVX-512. Other
// elements that lie apart, and those that AVX2 cannot mask, pass one at a time through a buffer on the stack.
import { STORED } from "../../language/ir.js";
import { type Address, Label, type Place } from "../native/assembly.js";
import { type Slot, STACK } from "../native/listing.js";
import { areNeighbours, type Elements } from "../native/selection.js";
import { type Assembler, RAX, RDX } from "./assembler.js";
import { fillsLanes, narrow, widen } from "./conversions.js";
import { type AvxListing, type Fragment, onStack } from "./listing.js";

/** The bytes of an element. */
type Size = 1 | 2 | 4 | 8;

const BUFFER = onStack(STACK.buffer);
const K1 = 1;

const ZERO_EXTENDING = { 1: "movzx byte", 2: "movzx word", 4: "mov", 8: "mov" } as const;
const SIGN_EXTENDING = { 1: "movsx byte", 2: "movsx word", 4: "movsxd", 8: "movsxd" } as const;
const STORES = { 1: "mov store byte", 2: "mov store word", 4: "mov store", 8: "mov store" } as const;
const SPLATS = { 1: "vpbroadcastb", 2: "vpbroadcastw", 4: "vbroadcastss", 8: "vbroadcastsd" } as const;
const MASKED_STORES = { 1: "vmovdqu8 store", 2: "vmovdqu16 store", 4: "vmovups store", 8: "vmovupd store" } as const;

/** The first element's address, once the pointer is in the register `base`. */
const addressOf = ({ stored, at }: Elements, base: Place): Address => ({
  base: base as number,
  offset: at * STORED[stored].bytes,
});

/** Stores the low `size` bytes of a general register. */
function storeElement(code: Assembler, size: Size, address: Address, source: number): void {
  code.general(STORES[size], source, address, Number(size === 8));
}

function emitCopy(code: Assembler, size: Size, to: Address, from: Address): void {
  code.general(ZERO_EXTENDING[size], RAX, from, Number(size === 8));
  storeElement(code, size, to, RAX);
}

/** Appends a copy of one element from `source`. */
export function copyElement(listing: AvxListing, elements: Elements, source: Slot): void {
  listing.perform([elements.pointer, source], (code, [to, from]) =>
    emitCopy(code, STORED[elements.stored].bytes, addressOf(elements, to), { base: from, offset: 0 }),
  );
}

/** Stores the first bytes of a vector: a power of two of them, up to all. */
function storeBytes(code: Assembler, bytes: number, address: Address, source: number): void {
  if (bytes < 4) {
    code.vector("vmovd store", source, 0, RAX, { width: 16 });
    storeElement(code, bytes as Size, address, RAX);
    return;
  }
  const mnemonic = bytes === 4 ? "vmovss store" : bytes === 8 ? "vmovsd store" : "vmovups store";
  code.vector(mnemonic, source, 0, address, { width: Math.max(bytes, 16), touches: bytes });
}

/** Copies the elements one by one to the buffer, or from it. */
function copySingly(listing: AvxListing, elements: Elements, toBuffer: boolean): void {
  const { pointer, stored, indices, step = 1, count = listing.lanes } = elements;
  const size = STORED[stored].bytes;
  if (indices) listing.perform([indices], (code, [source]) => code.moveVector(onStack(STACK.indices), source));
  const variables = [step, count].filter((value) => typeof value !== "number");
  listing.perform([pointer, ...variables], (code, [base, ...registers]) => {
    const [done, first] = [new Label(), addressOf(elements, base)];
    // RDX counts elements from the first.
    const variable = { ...first, index: RDX, scale: size };
    for (let lane = 0; lane < (typeof count === "number" ? count : listing.lanes); lane++) {
      if (typeof count !== "number") {
        code.withNumber("cmp", registers[registers.length - 1], lane);
        code.jump(done, "lessEqual");
      }
      let element: Address = variable;
      if (indices) code.general("movsxd", RDX, onStack(STACK.indices + lane * STORED[listing.dtype].bytes));
      else if (typeof step === "number") element = { ...first, offset: first.offset + lane * step * size };
      else if (lane === 0) element = first;
      else code.general(lane === 1 ? "mov" : "add", RDX, registers[0]);
      const buffered = onStack(STACK.buffer + lane * size);
      emitCopy(code, size, toBuffer ? buffered : element, toBuffer ? element : buffered);
    }
    code.mark(done);
  });
}

/** AVX-512: sets the first `count` bits of k1. */
function setMaskRegister(code: Assembler, count: number): void {
  code.moveNumber(RAX, -1);
  code.vector("bzhi", RAX, count, RAX);
  code.vector("kmovw", K1, 0, RAX);
}

/** AVX2: a vector whose first `count` elements of 4 or 8 bytes are set, cut from a row of ones and zeros. */
function maskVector(listing: AvxListing, size: number, count: Slot): Slot {
  const zeros = listing.pooled(new Int32Array(16).fill(-1, 0, 8));
  return listing.compute([count], (code, target, [index]) => {
    code.general("lea", RDX, zeros);
    code.move(RAX, index);
    code.general("neg", 0, RAX);
    code.moveVector(target, { base: RDX, index: RAX, scale: size, offset: 32 });
  });
}

function loadMasked(listing: AvxListing, elements: Elements, count: Slot): Slot {
  const { stored, pointer } = elements;
  const sources = [pointer, listing.hasAvx512 ? count : maskVector(listing, STORED[stored].bytes, count)];
  return listing.compute(sources, (code, target, [base, mask]) => {
    if (listing.hasAvx512) {
      setMaskRegister(code, mask as number);
      widen(code, listing, stored, target, addressOf(elements, base), "clear");
      return;
    }
    code.vector("vmaskmovps", target, mask as number, addressOf(elements, base));
    if (!fillsLanes(listing, stored)) widen(code, listing, stored, target, target);
  });
}

function storeMasked(listing: AvxListing, elements: Elements, count: Slot, packed: Slot): void {
  const size = STORED[elements.stored].bytes;
  const sources = [elements.pointer, listing.hasAvx512 ? count : maskVector(listing, size, count), packed];
  listing.perform(sources, (code, [base, mask, source]) => {
    if (listing.hasAvx512) {
      setMaskRegister(code, mask);
      const width = Math.max(16, size * listing.lanes);
      code.vector(MASKED_STORES[size], source, 0, addressOf(elements, base), { mask: "keep", width });
    } else code.vector("vmaskmovps store", source, mask, addressOf(elements, base));
  });
}

/** AVX-512: one instruction for elements that are as wide as the lanes. */
function gather(listing: AvxListing, elements: Elements, indices: Slot, count: Slot): Slot {
  const size = STORED[elements.stored].bytes;
  const emit: Fragment["emit"] = (code, target, [base, index, lanes]) => {
    setMaskRegister(code, lanes as number);
    code.vector("vxorps", target, target, target);
    // The fifth bit of a vector index lies where that of a first operand would.
    const address = { ...addressOf(elements, base), index: index as number, scale: size };
    code.vector(size === 4 ? "vgatherdps" : "vgatherqpd", target, address.index & 16, address, { mask: "keep" });
  };
  return listing.compute([elements.pointer, indices, count], emit, { writesEarly: true });
}

const canMask = (listing: AvxListing, elements: Elements): boolean =>
  areNeighbours(elements) && (listing.hasAvx512 || STORED[elements.stored].bytes >= 4);

/** Appends a load. Lanes beyond the count are 0. */
export function load(listing: AvxListing, elements: Elements): Slot {
  const { stored, pointer, count = listing.lanes } = elements;
  if (areNeighbours(elements) && count === listing.lanes) {
    return listing.compute([pointer], (code, target, [base]) =>
      widen(code, listing, stored, target, addressOf(elements, base)),
    );
  }
  if (canMask(listing, elements)) return loadMasked(listing, elements, listing.inSlot(count));
  if (elements.indices && listing.hasAvx512 && fillsLanes(listing, stored)) {
    return gather(listing, elements, elements.indices, listing.inSlot(count));
  }
  if (count !== listing.lanes) listing.perform([listing.constant(0)], (code, [zero]) => code.moveVector(BUFFER, zero));
  copySingly(listing, elements, true);
  return listing.compute([], (code, target) => widen(code, listing, stored, target, BUFFER));
}

/** Appends a store, which writes no byte but the elements'. */
export function store(listing: AvxListing, elements: Elements, x: Slot): void {
  const { stored, pointer, count = listing.lanes } = elements;
  const packed = narrow(listing, stored, x);
  if (areNeighbours(elements) && typeof count === "number" && Number.isInteger(Math.log2(count))) {
    listing.perform([pointer, packed], (code, [base, source]) =>
      storeBytes(code, count * STORED[stored].bytes, addressOf(elements, base), source),
    );
  } else if (canMask(listing, elements)) storeMasked(listing, elements, listing.inSlot(count), packed);
  else {
    listing.perform([packed], (code, [source]) => code.moveVector(BUFFER, source));
    copySingly(listing, elements, false);
  }
}

/** Fills a vector with the element of `size` bytes at an address. */
function emitSplat(code: Assembler, size: Size, target: number, address: Address): void {
  code.vector(SPLATS[size], target, 0, address, { touches: size });
}

/** Appends a load of one integer. */
export function loadInt(listing: AvxListing, elements: Elements): Slot {
  const { bytes, kind } = STORED[elements.stored];
  const mnemonic = (kind === "unsigned" && bytes < 4 ? ZERO_EXTENDING : SIGN_EXTENDING)[bytes];
  return listing.computeInt([elements.pointer], (code, target, [base]) =>
    code.general(mnemonic, target, addressOf(elements, base)),
  );
}

/** The first element in every lane. */
export function loadSplat(listing: AvxListing, elements: Elements): Slot {
  const { stored, pointer } = elements;
  return listing.compute([pointer], (code, target, [base]) => {
    emitSplat(code, STORED[stored].bytes, target, addressOf(elements, base));
    if (!fillsLanes(listing, stored)) widen(code, listing, stored, target, target);
  });
}

/** The float at an address in every lane. */
export const splatArgument = (listing: AvxListing, address: Address): Slot =>
  listing.compute([], (code, target) => emitSplat(code, STORED[listing.dtype].bytes, target, address));

/** Appends a store of one integer. */
export function storeInt(listing: AvxListing, elements: Elements, value: Slot): void {
  listing.perform([elements.pointer, value], (code, [base, source]) =>
    storeElement(code, STORED[elements.stored].bytes, addressOf(elements, base), source),
  );
}

/** Appends a hint that the first element will be read. */
export function prefetch(listing: AvxListing, elements: Elements): void {
  listing.perform([elements.pointer], (code, [base]) => code.general("prefetcht0", 0, addressOf(elements, base), 0));
}
