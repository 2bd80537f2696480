// Between lanes and packed elements, which lie at the start of a vector as they do in memory.
import { STORED, type Stored } from "../../language/ir.js";
import type { Slot } from "../native/listing.js";
import type { Size } from "./assembler.js";
import { FULL, HALF, type NeonListing } from "./listing.js";
import type { CONVERSIONS } from "./mnemonics.js";

/** An instruction doubles or halves the size of elements. These are the smaller sizes of the steps, from the least. */
const stepsOf = ({ laneBytes }: NeonListing, stored: Stored): Size[] =>
  ([1, 2, 4] as const).filter((size) => size >= STORED[stored].bytes && size < laneBytes);

const convert = (listing: NeonListing, mnemonic: keyof typeof CONVERSIONS, size: Size, x: Slot): Slot =>
  listing.instruction([x], (code, target, a) => code.convert(mnemonic, FULL[(2 * size) as Size], target, a));

/** Appends the spreading of packed elements over the lanes. */
export function widen(listing: NeonListing, stored: Stored, packed: Slot): Slot {
  const { kind } = STORED[stored];
  const step = (x: Slot, size: Size): Slot =>
    kind === "float"
      ? convert(listing, "fcvtl", size, x)
      : listing.shift(kind === "signed" ? "sshll" : "ushll", x, 0, HALF[size]);
  return stepsOf(listing, stored).reduce(step, packed);
}

/** Appends the packing of lanes. Floats are rounded to nearest, and integers keep their low bits. */
export function narrow(listing: NeonListing, stored: Stored, lanes: Slot): Slot {
  const { kind, bytes } = STORED[stored];
  // Of two roundings the first is to odd, which leaves the second as if it were the only one.
  const step = (x: Slot, size: Size): Slot =>
    kind === "float"
      ? convert(listing, size === bytes ? "fcvtn" : "fcvtxn", size, x)
      : listing.vector("xtn", [x], HALF[size]);
  return stepsOf(listing, stored).reduceRight(step, lanes);
}
