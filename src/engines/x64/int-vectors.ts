// The operations on integer lanes, and the dot products of what is packed into them.
import type { IntValue, Slot } from "../native/listing.js";
import type { LaneOperator, LaneOperators } from "../native/selection.js";
import { RAX } from "./assembler.js";
import type { AvxListing } from "./listing.js";
import type { Mnemonic } from "./mnemonics.js";

/** An int in every integer lane. */
export function splatInt(listing: AvxListing, value: IntValue): Slot {
  return listing.compute([listing.inSlot(value)], (code, target, [source]) => {
    code.vector("vmovq", target, 0, source, { width: 16 });
    code.vector(listing.isDouble ? "vbroadcastsd" : "vbroadcastss", target, 0, target);
  });
}

/** The operations from and to integer lanes. `x64Target` tells which of them a machine may be given. */
export function intVectorOperators(listing: AvxListing) {
  const { isDouble } = listing;
  const hasVnni = listing.target.has("dotUnsignedBytes", "float32");
  const binary =
    (mnemonic: Mnemonic, commutes = false): LaneOperator =>
    ([a, b]) =>
      listing.binary(mnemonic, a, b, {}, commutes);
  const shift =
    (mnemonic: Mnemonic): LaneOperator =>
    ([x], immediate) =>
      listing.unary(mnemonic, x, { immediate });
  const dot =
    (mnemonic: Mnemonic): LaneOperator =>
    (operands) =>
      listing.overwriting(mnemonic, operands);
  const dotShorts: LaneOperator = ([total, a, b]) =>
    listing.binary("vpaddd", total, listing.binary("vpmaddwd", a, b, {}, true), {}, true);

  return {
    addInts: binary(listing.onInts("vpadd"), true),
    subInts: binary(listing.onInts("vpsub")),
    mulInts: binary(listing.onInts("vpmull"), true),
    mulWide: binary("vpmuludq", true),
    mulHigh([a, b]) {
      const even = listing.binary("vpmuludq", a, b, {}, true);
      const odd = listing.binary("vpmuludq", listing.unary("vmovshdup", a), listing.unary("vmovshdup", b));
      const highHalves = listing.binary(
        "vandps",
        odd,
        listing.words((place) => -(place & 1)),
      );
      return listing.binary("vorps", highHalves, listing.unary("vpsrlq", even, { immediate: 32 }));
    },
    minInts: binary(listing.onInts("vpmins"), true),
    maxInts: binary(listing.onInts("vpmaxs"), true),
    shiftLeft: shift(listing.onInts("vpsll")),
    shiftRight: shift(listing.onInts("vpsra")),
    shiftRightUnsigned: shift(listing.onInts("vpsrl")),
    shiftLeftBy: binary(listing.onInts("vpsllv")),
    shiftRightBy: binary(listing.onInts("vpsrav")),
    shiftRightUnsignedBy: binary(listing.onInts("vpsrlv")),
    toFloats: ([x]) => listing.unary(isDouble ? "vcvtqq2pd" : "vcvtdq2ps", x),
    toInts: ([x]) => listing.unary(isDouble ? "vcvttpd2qq" : "vcvttps2dq", x),
    firstInt: (operands) =>
      listing.computeInt(operands, (code, target, [x]) => {
        code.vector("vmovd store", x as number, 0, RAX, { width: 16 });
        code.general("movsxd", target, RAX);
      }),
    dotShorts: hasVnni ? dot("vpdpwssd") : dotShorts,
    dotUnsignedBytes: dot("vpdpbusd"),
    dotSmallBytes: dot("vpdpbusd"),
    dotSignedBytes() {
      throw new Error("x64 has no dot product of signed bytes");
    },
    dotBfloat16: dot("vdpbf16ps"),
  } satisfies LaneOperators;
}
