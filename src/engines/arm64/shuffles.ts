// The operations that move lanes.
import type { Slot } from "../native/listing.js";
import type { LaneOperator, LaneOperators } from "../native/selection.js";
import type { Mnemonic } from "./assembler.js";
import type { NeonListing } from "./listing.js";

/** A word with the number 1 in each of its bytes, and one with 0, 1, 2 and 3. */
const [ONES, COUNTING] = [0x01010101, 0x03020100];

/** For each byte, the number of the byte that it comes from when each lane comes from `source`. */
function byteIndices(listing: NeonListing, source: (lane: number) => number): Slot {
  const words = listing.laneBytes / 4;
  return listing.words((place) => COUNTING + 4 * ONES * (words * source(Math.floor(place / words)) + (place % words)));
}

/** Appends a permutation that is known. */
export function shuffle(listing: NeonListing, x: Slot, sources: readonly number[]): Slot {
  if (sources.every((source) => source === sources[0])) return listing.splat(x, sources[0]);
  const indices = byteIndices(listing, (lane) => sources[lane]);
  return listing.whole("tbl", x, indices);
}

/** The operations that pick lanes out of two vectors, or by indices out of one. */
export function shuffleOperators(listing: NeonListing) {
  const plain =
    (mnemonic: Mnemonic): LaneOperator =>
    (operands) =>
      listing.vector(mnemonic, operands);
  const weave =
    (mnemonic: "trn1" | "trn2"): LaneOperator =>
    (operands, group) =>
      listing.vector(mnemonic, operands, group * listing.laneBytes === 4 ? "4s" : "2d");
  const inEachWord = (word: number): Slot => listing.words(() => word);
  return {
    zipLow: plain("zip1"),
    zipHigh: plain("zip2"),
    unzipEven: plain("uzp1"),
    unzipOdd: plain("uzp2"),
    weaveEven: weave("trn1"),
    weaveOdd: weave("trn2"),
    permute([x, indices]) {
      const words = listing.isDouble ? listing.vector("trn1", [indices, indices], "4s") : indices;
      const lanes = listing.whole("and", words, inEachWord(listing.lanes - 1));
      const firstBytes = listing.vector("mul", [lanes, inEachWord(listing.laneBytes * ONES)], "4s");
      const withinLane = byteIndices(listing, () => 0);
      return listing.whole("tbl", x, listing.whole("orr", firstBytes, withinLane));
    },
  } satisfies LaneOperators;
}
