// Comparisons and choices. On AVX2 and AVX-512 alike, a mask is a vector whose lanes are all ones or all zeros.
import type { Slot } from "../native/listing.js";
import type { LaneOperators } from "../native/selection.js";
import { RAX } from "./assembler.js";
import type { AvxListing, Fragment } from "./listing.js";
import type { Mnemonic } from "./mnemonics.js";

const K1 = 1;
/** What `vcmpps` and `vcmppd` can test. */
const PREDICATES = { equal: 0, less: 1, lessEqual: 2, notEqual: 4 } as const;
/** The truth table of `a ? b : c`, for `vpternlogd`. */
const CHOICE = 0xca;

/** The operations that give or take masks. */
export function maskOperators(listing: AvxListing) {
  const { hasAvx512 } = listing;
  const compare = (mnemonic: Mnemonic, [a, b]: readonly Slot[], immediate?: number): Slot => {
    if (!hasAvx512) return listing.binary(mnemonic, a, b, { immediate });
    const emit: Fragment["emit"] = (code, target, [first, second]) => {
      code.vector(mnemonic, K1, first as number, second, { immediate });
      code.vector(listing.onInts("vpmovm2"), target, 0, K1);
    };
    return listing.compute([a, b], emit, { mayBeMemory: 2 });
  };
  const blend: Fragment["emit"] = (code, target, [mask, a, b]) =>
    code.vector("vblendvps", target, b as number, a, { immediate: (mask as number) << 4 });
  const anyLane: Fragment["emit"] = (code, target, [mask]) => {
    if (hasAvx512) {
      code.vector("vpmovd2m", K1, 0, mask);
      code.vector("kortestw", K1, 0, K1);
    } else code.vector("vtestps", mask as number, 0, mask);
    code.general("setne", 0, RAX, 0);
    code.general("movzx byte", target, RAX, 0);
  };
  const maskBits: Fragment["emit"] = (code, target, [mask]) => {
    if (hasAvx512) {
      code.vector(listing.isDouble ? "vpmovq2m" : "vpmovd2m", K1, 0, mask);
      code.vector("kmovw store", target, 0, K1);
    } else code.vector(listing.onFloats("vmovmsk"), target, 0, mask);
  };
  const onFloats = listing.onFloats("vcmp");
  return {
    equal: (operands) => compare(onFloats, operands, PREDICATES.equal),
    less: (operands) => compare(onFloats, operands, PREDICATES.less),
    lessEqual: (operands) => compare(onFloats, operands, PREDICATES.lessEqual),
    notEqual: (operands) => compare(onFloats, operands, PREDICATES.notEqual),
    equalInts: (operands) => compare(listing.onInts("vpcmpeq"), operands),
    lessInts: ([a, b]) => compare(listing.onInts("vpcmpgt"), [b, a]),
    select: (operands) =>
      hasAvx512
        ? listing.overwriting("vpternlogd", operands, CHOICE)
        : listing.compute(operands, blend, { mayBeMemory: 2 }),
    anyLane: (operands) => listing.computeInt(operands, anyLane),
    maskBits: (operands) => listing.computeInt(operands, maskBits),
  } satisfies LaneOperators;
}
