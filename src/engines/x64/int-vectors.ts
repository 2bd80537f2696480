// The operations on integer lanes, and the dot products of what is packed into them.
import { RAX } from "./assembler.js";
import { computeInt, type IntValue, inSlot } from "./integers.js";
import { type Listing, moveVector, onStack, type Piece, type Slot, STACK } from "./listing.js";
import type { Mnemonic } from "./mnemonics.js";
import type { VectorOperator, VectorOperators } from "./vectors.js";

/** An int in every integer lane. */
export function splatInt(listing: Listing, value: IntValue): Slot {
  return listing.compute([inSlot(listing, value)], (code, target, [source]) => {
    code.vector("vmovq", target, 0, source, { width: 16 });
    code.vector(listing.isDouble ? "vbroadcastsd" : "vbroadcastss", target, 0, target);
  });
}

/** An instruction that adds to its first operand. Where that is a variable which it assigns, nothing is moved. */
function accumulating(listing: Listing, mnemonic: Mnemonic, operands: readonly Slot[]): Slot {
  const emit: Piece["emit"] = (code, target, [total, a, b]) => {
    if (target === total || (target !== a && target !== b)) {
      moveVector(code, target, total);
      code.vector(mnemonic, target, a as number, b, { touches: listing.vectorBytes });
      return;
    }
    // The target holds a factor, so the total lends its register.
    moveVector(code, onStack(STACK.buffer), total);
    code.vector(mnemonic, total as number, a as number, b);
    moveVector(code, target, total);
    moveVector(code, total, onStack(STACK.buffer));
  };
  return listing.compute(operands, emit, { mayBeMemory: 4 });
}

/** The operations from and to integer lanes. `x64Target` tells which of them a machine may be given. */
export function intVectorOperators(listing: Listing): VectorOperators {
  const { isDouble } = listing;
  const hasVnni = listing.target.has("dotUnsignedBytes", "float32");
  const binary =
    (mnemonic: Mnemonic, commutes = false): VectorOperator =>
    ([a, b]) =>
      listing.binary(mnemonic, a, b, {}, commutes);
  const shift =
    (mnemonic: Mnemonic): VectorOperator =>
    ([x], immediate) =>
      listing.unary(mnemonic, x, { immediate });
  const dot =
    (mnemonic: Mnemonic): VectorOperator =>
    (operands) =>
      accumulating(listing, mnemonic, operands);
  const dotShorts: VectorOperator = ([total, a, b]) =>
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
      computeInt(listing, operands, (code, target, [x]) => {
        code.vector("vmovd store", x as number, 0, RAX, { width: 16 });
        code.general("movsxd", target, RAX);
      }),
    dotShorts: hasVnni ? dot("vpdpwssd") : dotShorts,
    dotUnsignedBytes: dot("vpdpbusd"),
    dotSmallBytes: hasVnni
      ? dot("vpdpbusd")
      : ([total, a, b]) => dotShorts([total, listing.binary("vpmaddubsw", a, b), listing.words(() => 0x10001)], 0),
    dotBfloat16: dot("vdpbf16ps"),
  };
}
