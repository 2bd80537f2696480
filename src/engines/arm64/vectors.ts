// The operations on float lanes and on masks. A mask is a vector whose lanes are all ones or all zeros.
import type { Slot } from "../native/listing.js";
import type { LaneOperator, LaneOperators } from "../native/selection.js";
import { type Mnemonic, XZR } from "./assembler.js";
import { narrow, widen } from "./conversions.js";
import { type Emit, type NeonListing, V31 } from "./listing.js";

/** Appends `a × b`, or adds that to a `term` or takes it away. A factor that repeats one value is not spread first. */
function product(listing: NeonListing, mnemonic: "fmul" | "fmla" | "fmls", [a, b, term]: readonly Slot[]): Slot {
  const [other, factor] = listing.origins.has(a) ? [b, a] : [a, b];
  const origin = listing.origins.get(factor);
  const factors = [other, origin?.vector ?? factor];
  const emit: Emit = (code, target, x, y) => {
    if (origin) code.byElement(mnemonic, listing.arrangement, target, x, y, origin.lane);
    else code.vector(mnemonic, listing.arrangement, target, x, y);
  };
  return term ? listing.overwriting([term, ...factors], emit) : listing.instruction(factors, emit);
}

/** Combines the lanes in pairs until each holds the result of all. */
function acrossLanes(listing: NeonListing, mnemonic: Mnemonic, x: Slot): Slot {
  const pairs = listing.vector(mnemonic, [x, x]);
  return listing.isDouble ? pairs : listing.vector(mnemonic, [pairs, pairs]);
}

const select = (listing: NeonListing, operands: readonly Slot[]): Slot =>
  listing.overwriting(operands, (code, target, a, b) => code.whole("bsl", target, a, b));

/** The operations that give or take masks, and those on bits. */
export function maskOperators(listing: NeonListing) {
  const swapped =
    (mnemonic: Mnemonic): LaneOperator =>
    ([a, b]) =>
      listing.vector(mnemonic, [b, a]);
  return {
    equal: swapped("fcmeq"),
    notEqual: (operands) => listing.whole("not", listing.vector("fcmeq", operands)),
    less: swapped("fcmgt"),
    lessEqual: swapped("fcmge"),
    equalInts: swapped("cmeq"),
    lessInts: swapped("cmgt"),
    and: ([a, b]) => listing.whole("and", a, b),
    or: ([a, b]) => listing.whole("orr", a, b),
    xor: ([a, b]) => listing.whole("eor", a, b),
    not: ([x]) => listing.whole("not", x),
    select: (operands) => select(listing, operands),
    anyLane: (operands) =>
      listing.computeInt(operands, (code, target, [mask]) => {
        code.vector("addv", "4s", V31, mask as number);
        code.withLane("smov", 4, target, V31);
        code.compareNumber(target, 0);
        code.conditional("csinc", target, XZR, XZR, "equal");
      }),
    maskBits([mask]) {
      const weights = listing.words((place) => (listing.isDouble ? [1, 0, 2, 0][place] : 1 << place));
      const sum = listing.vector("addv", [listing.whole("and", mask, weights)], "4s");
      return listing.computeInt([sum], (code, target, [x]) => code.withLane("smov", 4, target, x as number));
    },
  } satisfies LaneOperators;
}

/** The operations from vectors to vectors. */
export function vectorOperators(listing: NeonListing) {
  const [fractionBits, bias] = listing.isDouble ? [52, 1023] : [23, 127];
  const plain =
    (mnemonic: Mnemonic): LaneOperator =>
    (operands) =>
      listing.vector(mnemonic, operands);
  const twoToThe = (ints: Slot): Slot =>
    listing.shift("shl", listing.vector("add", [ints, listing.integer(bias)]), fractionBits);
  /** The bits of `b` where the constant has ones, and else those of `a`. */
  const insert = (a: Slot, b: Slot, constant: number): Slot =>
    listing.overwriting([a, b, listing.constant(constant)], (code, target, x, mask) =>
      code.whole("bit", target, x, mask),
    );

  return {
    add: plain("fadd"),
    sub: plain("fsub"),
    div: plain("fdiv"),
    mul: (operands) => product(listing, "fmul", operands),
    mulAdd: (operands) => product(listing, "fmla", operands),
    negMulAdd: (operands) => product(listing, "fmls", operands),
    // NEON's own minimum and maximum treat NaN and zeros otherwise.
    min: ([a, b]) => select(listing, [listing.vector("fcmgt", [b, a]), a, b]),
    max: ([a, b]) => select(listing, [listing.vector("fcmgt", [a, b]), a, b]),
    neg: plain("fneg"),
    abs: plain("fabs"),
    sqrt: plain("fsqrt"),
    round: plain("frintn"),
    floor: plain("frintm"),
    ceil: plain("frintp"),
    trunc: plain("frintz"),
    copySign: ([size, sign]) => insert(size, sign, -0),
    scaleByPowerOfTwo([x, n]) {
      // Two factors, of about half the power each, reach the subnormal numbers and infinity.
      const whole = listing.vector("fcvtzs", [n]);
      const half = listing.shift("sshr", whole, 1);
      const rest = listing.vector("sub", [whole, half]);
      return listing.vector("fmul", [listing.vector("fmul", [x, twoToThe(half)]), twoToThe(rest)]);
    },
    powerOfTwo: ([n]) => twoToThe(listing.vector("fcvtzs", [n])),
    exponent([x]) {
      const biased = listing.shift("ushr", x, fractionBits);
      return listing.vector("scvtf", [listing.vector("sub", [biased, listing.integer(bias)])]);
    },
    mantissa: ([x]) => insert(x, listing.constant(1), Infinity),
    sumLanes: ([x]) => acrossLanes(listing, "faddp", x),
    minLanes: ([x]) => acrossLanes(listing, "fminp", x),
    maxLanes: ([x]) => acrossLanes(listing, "fmaxp", x),
    roundToFloat32: ([x]) => widen(listing, "float32", narrow(listing, "float32", x)),
    roundToFloat16: ([x]) => widen(listing, "float16", narrow(listing, "float16", x)),
  } satisfies LaneOperators;
}
