// The operations that move lanes.
import { SHUFFLES, type Shuffle, sourceLane } from "../../language/shuffles.js";
import type { Slot } from "../native/listing.js";
import type { LaneOperator } from "../native/selection.js";
import type { AvxListing } from "./listing.js";

/** For each 32-bit word, the word that it comes from when lanes come from `source`. */
function wordIndices(listing: AvxListing, source: (lane: number) => number): Slot {
  const words = listing.isDouble ? 2 : 1;
  return listing.words((word) => words * source(Math.floor(word / words)) + (word % words));
}

/** Appends a permutation that is known. */
export function shuffle(listing: AvxListing, x: Slot, sources: readonly number[]): Slot {
  return listing.binary(
    "vpermps",
    wordIndices(listing, (lane) => sources[lane]),
    x,
  );
}

type Shuffles = Record<Shuffle | "permute", LaneOperator>;

function onAvx512(listing: AvxListing): Shuffles {
  const pick =
    (op: Shuffle): LaneOperator =>
    ([a, b], group) => {
      const indices = wordIndices(listing, (lane) => sourceLane(op, lane, listing.lanes, group));
      return listing.overwriting("vpermi2ps", [indices, a, b]);
    };
  return {
    ...(Object.fromEntries(SHUFFLES.map((op) => [op, pick(op)])) as Record<Shuffle, LaneOperator>),
    permute: ([x, indices]) => listing.binary(listing.onFloats("vperm"), indices, x),
  };
}

function onAvx2(listing: AvxListing): Shuffles {
  const { isDouble } = listing;
  const words = isDouble ? 2 : 1;
  const swapMiddle = (x: Slot): Slot => listing.unary("vpermpd number", x, { immediate: 0xd8 });
  const zip =
    (stem: "vunpckl" | "vunpckh"): LaneOperator =>
    ([a, b]) =>
      listing.binary(listing.onFloats(stem), swapMiddle(a), swapMiddle(b));
  const unzip =
    (side: number): LaneOperator =>
    ([a, b]) =>
      swapMiddle(listing.binary("vshufps", a, b, { immediate: (isDouble ? [0x44, 0xee] : [0x88, 0xdd])[side] }));
  const weave =
    (side: number): LaneOperator =>
    ([a, b], group) => {
      if (group * words === 4) return listing.binary("vperm2f128", a, b, { immediate: side ? 0x31 : 0x20 });
      if (group * words === 2) return listing.binary(side ? "vunpckhpd" : "vunpcklpd", a, b);
      const pair = side ? [listing.unary("vmovshdup", a), b] : [a, listing.unary("vmovsldup", b)];
      return listing.binary("vblendps", pair[0], pair[1], { immediate: 0xaa });
    };
  const inWords = (indices: Slot): Slot => {
    const firstWords = listing.unary("vmovsldup", listing.binary("vpaddd", indices, indices));
    return listing.binary(
      "vorps",
      firstWords,
      listing.words((place) => place & 1),
    );
  };
  return {
    zipLow: zip("vunpckl"),
    zipHigh: zip("vunpckh"),
    unzipEven: unzip(0),
    unzipOdd: unzip(1),
    weaveEven: weave(0),
    weaveOdd: weave(1),
    permute: ([x, indices]) => listing.binary("vpermps", isDouble ? inWords(indices) : indices, x),
  };
}

/** The operations that pick lanes out of two vectors, or by indices out of one. */
export const shuffleOperators = (listing: AvxListing): Shuffles => (listing.hasAvx512 ? onAvx512 : onAvx2)(listing);
