// Loads and stores of vectors. Neighbours of the lane type take one instruction, masked if need be. Any other case
// passes, an element at a time, through a buffer on the stack.
import { DTYPES } from "../../core/dtype.js";
import type { Stored } from "../../language/ir.js";
import { type Address, type Assembler, CONDITIONS, Label, type Opcode, RAX, RDX } from "./assembler.js";
import { computeInt, type IntValue, inSlot } from "./integers.js";
import { type Listing, LOAD, moveVector, onStack, type Slot, STACK, STORE } from "./listing.js";

/** The elements that a load or a store works on. */
export interface Elements {
  readonly stored: Stored;
  readonly pointer: Slot;
  /** How many elements after the pointer the first is. */
  readonly at: number;
  /** Absent where they are neighbours. */
  readonly step?: IntValue;
  /** Absent where there is one for each lane. */
  readonly count?: IntValue;
}

const BUFFER = onStack(STACK.buffer);
const SPLAT_WORD: Opcode = [1, 2, 0x18];

/** The first element's address, once the pointer is in the register `base`. */
export const addressOf = ({ stored, at }: Elements, base: unknown): Address => ({
  base: base as number,
  offset: at * DTYPES[stored].itemsize,
});

/** The bytes that a word for each lane takes. */
const wordsWidth = (listing: Listing): number => 4 * listing.lanes;

function loadElement(code: Assembler, size: number, target: number, address: Address): void {
  if (size === 1) code.general([0x0f, 0xb6], target, address, 0);
  else code.general([size === 4 ? 0x63 : 0x8b], target, address);
}

/** Stores the low `size` bytes of a general register. */
export function storeElement(code: Assembler, size: number, address: Address, source: number): void {
  code.general([size === 1 ? 0x88 : 0x89], source, address, Number(size === 8));
}

function checkStored({ dtype }: Listing, stored: Stored): void {
  if (stored === "float64" && dtype !== stored) throw new Error("float32 lanes cannot reach float64 memory");
}

/** Converts a word for each lane, in a register or in memory, to the lane type. */
function widen(code: Assembler, listing: Listing, stored: Stored, target: number, words: number | Address): void {
  const fromInts: Opcode = listing.isDouble ? [2, 1, 0xe6] : [0, 1, 0x5b];
  code.vector(stored === "float32" ? [0, 1, 0x5a] : fromInts, target, 0, words);
}

function loadWhole(code: Assembler, listing: Listing, stored: Stored, target: number, address: Address): void {
  if (stored === "uint8") code.vector([1, 2, 0x31], target, 0, address, { width: wordsWidth(listing) });
  if (stored === listing.dtype) moveVector(code, target, address);
  else widen(code, listing, stored, target, stored === "uint8" ? target : address);
}

/** The lanes as they will lie in memory, at the start of a vector. */
function narrow(listing: Listing, stored: Stored, x: Slot): Slot {
  if (stored === listing.dtype) return x;
  const words = listing.unary(stored === "float32" ? listing.onFloats(0x5a) : truncation(listing), x);
  if (stored !== "uint8") return words;
  const [width, quarter] = [wordsWidth(listing), { width: 16 }];
  if (listing.hasAvx512) {
    return listing.compute([words], (code, target, [source]) =>
      code.vector([2, 2, 0x31], source as number, 0, target, { width }),
    );
  }
  const high = width === 32 ? listing.binary([1, 3, 0x06], words, words, { immediate: 1 }) : words;
  const shorts = listing.binary([1, 1, 0x6b], words, high, quarter);
  return listing.binary([1, 1, 0x67], shorts, shorts, quarter);
}

const truncation = (listing: Listing): Opcode => (listing.isDouble ? listing.onFloats(0xe6) : [2, 1, 0x5b]);

/** Stores the first 4, 8, 16, 32 or 64 bytes of a vector. */
function storeBytes(code: Assembler, bytes: number, address: Address, source: number): void {
  const single: Opcode = bytes === 4 ? [2, 1, 0x11] : [3, 1, 0x11, Number(code.vectorBytes === 64)];
  code.vector(bytes < 16 ? single : STORE, source, 0, address, { width: Math.max(bytes, 16), touches: bytes });
}

/** Copies the elements one by one to the buffer, or from it. */
function copySingly(listing: Listing, elements: Elements, toBuffer: boolean): void {
  const { pointer, stored, step = 1, count = listing.lanes } = elements;
  const size = DTYPES[stored].itemsize;
  const variables = [step, count].filter((value) => typeof value !== "number");
  listing.perform([pointer, ...variables], (code, [base, ...registers]) => {
    const [done, cursor] = [new Label(), { base: RDX, offset: 0 }];
    code.loadAddress(RDX, addressOf(elements, base));
    for (let lane = 0; lane < (typeof count === "number" ? count : listing.lanes); lane++) {
      if (typeof count !== "number") {
        code.withNumber(7, registers[registers.length - 1], lane);
        code.jump(done, CONDITIONS.lessEqual);
      }
      const buffered = onStack(STACK.buffer + lane * size);
      loadElement(code, size, RAX, toBuffer ? cursor : buffered);
      storeElement(code, size, toBuffer ? buffered : cursor, RAX);
      if (typeof step === "number") code.withNumber(0, RDX, step * size);
      else code.loadAddress(RDX, { ...cursor, index: registers[0], scale: size });
    }
    code.mark(done);
  });
}

/** AVX-512: sets the first `count` bits of k1. */
function setMaskRegister(code: Assembler, count: number): void {
  code.moveNumber(RAX, -1);
  code.vector([0, 2, 0xf5], RAX, count, RAX, { short: true, width: 16 });
  code.vector([0, 1, 0x92], 1, 0, RAX, { short: true, width: 16 });
}

/** AVX2: a vector whose first `count` lanes are set, cut from a row of ones and zeros. */
function maskVector(listing: Listing, count: Slot): Slot {
  const zeros = listing.pooled(new Int32Array(16).fill(-1, 0, 8));
  return listing.compute([count], (code, target, [index]) => {
    code.loadAddress(RDX, zeros);
    code.move(RAX, index);
    code.general([0xf7], 3, RAX);
    moveVector(code, target, { base: RDX, index: RAX, scale: 32 / listing.lanes, offset: 32 });
  });
}

function loadMasked(listing: Listing, elements: Elements, count: Slot): Slot {
  const sources = [elements.pointer, listing.hasAvx512 ? count : maskVector(listing, count)];
  return listing.compute(sources, (code, target, [base, mask]) => {
    if (listing.hasAvx512) {
      setMaskRegister(code, mask as number);
      code.vector(listing.onFloats(LOAD[2]), target, 0, addressOf(elements, base), { mask: "clear" });
    } else code.vector([1, 2, 0x2c], target, mask as number, addressOf(elements, base));
  });
}

function storeMasked(listing: Listing, elements: Elements, count: Slot, x: Slot): void {
  const sources = [elements.pointer, listing.hasAvx512 ? count : maskVector(listing, count), x];
  listing.perform(sources, (code, [base, mask, source]) => {
    if (listing.hasAvx512) {
      setMaskRegister(code, mask);
      code.vector(listing.onFloats(STORE[2]), source, 0, addressOf(elements, base), { mask: "keep" });
    } else code.vector([1, 2, 0x2e], source, mask, addressOf(elements, base));
  });
}

/** Appends a load. Lanes beyond the count are 0. */
export function load(listing: Listing, elements: Elements): Slot {
  const { stored, pointer, step, count } = elements;
  checkStored(listing, stored);
  if (step === undefined && count === undefined) {
    return listing.compute([pointer], (code, target, [base]) =>
      loadWhole(code, listing, stored, target, addressOf(elements, base)),
    );
  }
  if (step === undefined && stored === listing.dtype) return loadMasked(listing, elements, inSlot(listing, count ?? 0));
  if (count !== undefined) listing.perform([listing.constant(0)], (code, [zero]) => moveVector(code, BUFFER, zero));
  copySingly(listing, elements, true);
  return listing.compute([], (code, target) => loadWhole(code, listing, stored, target, BUFFER));
}

/** Appends a store, which writes no byte but the elements'. */
export function store(listing: Listing, elements: Elements, x: Slot): void {
  const { stored, pointer, step, count = listing.lanes } = elements;
  checkStored(listing, stored);
  const size = DTYPES[stored].itemsize;
  const packed = narrow(listing, stored, x);
  if (step === undefined && (count === listing.lanes || (count === 1 && size > 1))) {
    listing.perform([pointer, packed], (code, [base, source]) =>
      storeBytes(code, count * size, addressOf(elements, base), source),
    );
  } else if (step === undefined && stored === listing.dtype) storeMasked(listing, elements, inSlot(listing, count), x);
  else {
    listing.perform([packed], (code, [source]) => moveVector(code, BUFFER, source));
    copySingly(listing, elements, false);
  }
}

/** Fills a vector with the float of the lane type at an address. */
export function emitSplat(code: Assembler, { isDouble, hasAvx512 }: Listing, target: number, address: Address): void {
  const opcode: Opcode = isDouble ? [1, 2, 0x19, Number(hasAvx512)] : SPLAT_WORD;
  code.vector(opcode, target, 0, address, { touches: isDouble ? 8 : 4 });
}

/** Appends a load of one int32 or uint8. */
export function loadInt(listing: Listing, elements: Elements): Slot {
  return computeInt(listing, [elements.pointer], (code, target, [base]) =>
    loadElement(code, DTYPES[elements.stored].itemsize, target, addressOf(elements, base)),
  );
}

/** An int in every lane. */
export function fromInt(listing: Listing, value: IntValue): Slot {
  if (typeof value === "number") return listing.constant(value);
  return listing.compute([value], (code, target, [source]) => {
    code.vector([1, 1, 0x6e], target, 0, source, { width: 16 });
    code.vector(SPLAT_WORD, target, 0, target, { width: wordsWidth(listing) });
    widen(code, listing, "int32", target, target);
  });
}

/** The first element in every lane. */
export function loadSplat(listing: Listing, elements: Elements): Slot {
  const { stored, pointer } = elements;
  checkStored(listing, stored);
  if (stored === "int32" || stored === "uint8") return fromInt(listing, loadInt(listing, elements));
  return listing.compute([pointer], (code, target, [base]) => {
    if (stored === listing.dtype) emitSplat(code, listing, target, addressOf(elements, base));
    else {
      code.vector(SPLAT_WORD, target, 0, addressOf(elements, base), { width: wordsWidth(listing) });
      widen(code, listing, stored, target, target);
    }
  });
}
