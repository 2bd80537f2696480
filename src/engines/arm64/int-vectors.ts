// The operations on integer lanes, and the dot products of what is packed into them.
import type { IntValue, Slot } from "../native/listing.js";
import type { LaneOperator, LaneOperators } from "../native/selection.js";
import type { Mnemonic } from "./assembler.js";
import type { NeonListing } from "./listing.js";

/** An int in every integer lane. */
export function splatInt(listing: NeonListing, value: IntValue): Slot {
  if (typeof value === "number") return listing.integer(value);
  return listing.instruction([value], (code, target, x) => code.withLane("dup general", listing.laneBytes, target, x));
}

/** The operations from and to integer lanes. `arm64Target` tells which of them a machine may be given. */
export function intVectorOperators(listing: NeonListing) {
  const plain =
    (mnemonic: Mnemonic): LaneOperator =>
    (operands) =>
      listing.vector(mnemonic, operands);
  const shiftRight =
    (mnemonic: "sshr" | "ushr"): LaneOperator =>
    ([x], bits) =>
      bits === 0 ? listing.copy(x) : listing.shift(mnemonic, x, bits);
  const shiftRightBy =
    (mnemonic: "sshl" | "ushl"): LaneOperator =>
    ([x, counts]) =>
      listing.vector(mnemonic, [x, listing.vector("neg", [counts])]);
  const dot =
    (mnemonic: "sdot" | "usdot" | "bfdot"): LaneOperator =>
    (operands) =>
      listing.overwriting(operands, (code, target, a, b) => code.whole(mnemonic, target, a, b));
  const addPairs = (total: Slot, products: readonly Slot[]): Slot =>
    listing.vector("add", [total, listing.vector("addp", products)]);
  const dotByLongProducts: LaneOperator = ([total, ...factors]) => {
    const products = (["8b", "16b"] as const).map((half) => listing.vector("smull", factors, half));
    return addPairs(
      total,
      products.map((shorts) => listing.vector("saddlp", [shorts], "8h")),
    );
  };

  return {
    addInts: plain("add"),
    subInts: plain("sub"),
    mulInts: plain("mul"),
    mulWide: (operands) =>
      listing.vector(
        "umull",
        operands.map((x) => listing.vector("xtn", [x], "2s")),
        "2s",
      ),
    mulHigh: (operands) =>
      listing.vector(
        "uzp2",
        (["2s", "4s"] as const).map((half) => listing.vector("umull", operands, half)),
      ),
    minInts: plain("smin"),
    maxInts: plain("smax"),
    shiftLeft: ([x], bits) => listing.shift("shl", x, bits),
    shiftRight: shiftRight("sshr"),
    shiftRightUnsigned: shiftRight("ushr"),
    shiftLeftBy: plain("ushl"),
    shiftRightBy: shiftRightBy("sshl"),
    shiftRightUnsignedBy: shiftRightBy("ushl"),
    toFloats: plain("scvtf"),
    toInts: plain("fcvtzs"),
    firstInt: (operands) =>
      listing.computeInt(operands, (code, target, [x]) => code.withLane("smov", 4, target, x as number)),
    dotShorts: ([total, ...factors]) =>
      addPairs(
        total,
        (["4h", "8h"] as const).map((half) => listing.vector("smull", factors, half)),
      ),
    dotSignedBytes: dot("sdot"),
    dotSmallBytes: listing.target.has("dotSignedBytes", "float32") ? dot("sdot") : dotByLongProducts,
    dotUnsignedBytes: dot("usdot"),
    dotBfloat16: dot("bfdot"),
  } satisfies LaneOperators;
}
