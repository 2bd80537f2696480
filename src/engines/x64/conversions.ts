// Between lanes and packed elements, which lie at the start of a vector as they do in memory.
import { STORED, type Stored } from "../../language/ir.js";
import type { Place } from "../native/assembly.js";
import type { Slot } from "../native/listing.js";
import type { Assembler, Extras } from "./assembler.js";
import type { AvxListing } from "./listing.js";
import type { Mnemonic } from "./mnemonics.js";

/** The letter that mnemonics have for elements of each size. */
const LETTERS = { 1: "b", 2: "w", 4: "d" } as const;

/** Whether elements are as wide as lanes, and so need no conversion. */
export const fillsLanes = ({ dtype }: AvxListing, stored: Stored): boolean =>
  STORED[stored].bytes === STORED[dtype].bytes;

function widening(listing: AvxListing, stored: Stored): Mnemonic {
  const { bytes, kind } = STORED[stored];
  if (fillsLanes(listing, stored)) return listing.onFloats("vmovu");
  if (kind === "float") return stored === "float16" ? "vcvtph2ps" : "vcvtps2pd";
  return listing.onInts(`vpmov${kind === "signed" ? "s" : "z"}x${LETTERS[bytes as 1 | 2 | 4]}`) as Mnemonic;
}

/** Spreads packed elements, in a register or in memory, over the lanes. */
export function widen(
  code: Assembler,
  listing: AvxListing,
  stored: Stored,
  target: number,
  packed: Place,
  mask?: Extras["mask"],
): void {
  code.vector(widening(listing, stored), target, 0, packed, { mask, touches: listing.lanes * STORED[stored].bytes });
}

/** AVX2 has no such instruction: each half of the vector packs its own low bytes, and then they are joined. */
function truncateByHalves(listing: AvxListing, bytes: number, x: Slot): Slot {
  const laneBytes = STORED[listing.dtype].bytes;
  const source = (byte: number): number => (Math.floor((byte % 16) / bytes) * laneBytes + (byte % bytes)) % 16;
  const picks = new Int32Array(Uint8Array.from({ length: 32 }, (_, byte) => source(byte)).buffer);
  const halves = listing.binary("vpshufb", x, listing.fixed(picks));
  const high = listing.binary("vperm2f128", halves, halves, { immediate: 1 });
  const halfBytes = (bytes * listing.lanes) / 2;
  const join = halfBytes === 2 ? "vpunpcklwd" : halfBytes === 4 ? "vunpcklps" : "vunpcklpd";
  return listing.binary(join, halves, high, { width: 16 });
}

/** Appends the packing of lanes. Floats are rounded to nearest, and integers keep their low bits. */
export function narrow(listing: AvxListing, stored: Stored, x: Slot): Slot {
  const { bytes } = STORED[stored];
  const outward = (mnemonic: Mnemonic, immediate?: number): Slot =>
    listing.compute([x], (code, target, [source]) => code.vector(mnemonic, source as number, 0, target, { immediate }));
  if (fillsLanes(listing, stored)) return x;
  if (stored === "float32") return listing.unary("vcvtpd2ps", x);
  if (stored === "float16") return outward("vcvtps2ph", 0);
  if (!listing.hasAvx512) return truncateByHalves(listing, bytes, x);
  return outward(`${listing.onInts("vpmov")}${LETTERS[bytes as 1 | 2 | 4]}` as Mnemonic);
}
