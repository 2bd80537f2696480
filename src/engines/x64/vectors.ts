// The operations on float lanes, for AVX2 and AVX-512.
import type { Place } from "../native/assembly.js";
import type { Slot } from "../native/listing.js";
import type { LaneOperator, LaneOperators } from "../native/selection.js";
import type { Assembler } from "./assembler.js";
import { narrow, widen } from "./conversions.js";
import type { AvxListing } from "./listing.js";
import type { Mnemonic } from "./mnemonics.js";

/** Which operands of a fused multiply-add are the factors and the term. */
type Order = 132 | 213 | 231;

/** `a × b + c` from whichever of the three forms overwrites an operand that is already in the target. */
function emitFused(code: Assembler, form: (order: Order) => Mnemonic, target: number, sources: readonly Place[]): void {
  const [a, b, c] = sources;
  const [inRegister, other] = typeof a === "number" ? [a, b] : [b as number, a];
  if (target === c || (target !== a && target !== b && typeof other === "number")) {
    code.moveVector(target, c);
    code.vector(form(231), target, inRegister, other);
    return;
  }
  if (target !== a && target !== b) code.moveVector(target, other);
  const factor = target === a ? b : target === b ? a : inRegister;
  if (typeof factor === "number") code.vector(form(213), target, factor, c);
  else code.vector(form(132), target, c as number, factor);
}

/** An int in every float lane. */
export function fromInt(listing: AvxListing, value: Slot): Slot {
  return listing.compute([value], (code, target, [source]) => {
    code.vector("vmovq", target, 0, source, { width: 16 });
    code.vector("vbroadcastss", target, 0, target);
    code.vector(listing.onFloats("vcvtdq2"), target, 0, target);
  });
}

/** The operations from floats to floats. */
export function vectorOperators(listing: AvxListing) {
  const { isDouble, hasAvx512 } = listing;
  const [fractionBits, bias] = isDouble ? [52, 1023] : [23, 127];
  /** From here up to its double, the low bits of a float count whole numbers. */
  const unit = 2 ** fractionBits;
  const operator =
    (mnemonic: Mnemonic, commutes = false) =>
    (a: Slot, b: Slot | number): Slot =>
      listing.binary(mnemonic, a, typeof b === "number" ? listing.constant(b) : b, {}, commutes);
  const [add, mul] = (["vadd", "vmul"] as const).map((stem) => operator(listing.onFloats(stem), true));
  const [sub, div, min, max] = (["vsub", "vdiv", "vmin", "vmax"] as const).map((stem) =>
    operator(listing.onFloats(stem)),
  );
  const [and, or, xor] = (["vandps", "vorps", "vxorps"] as const).map((mnemonic) => operator(mnemonic, true));
  const without = (bits: number, x: Slot): Slot => listing.binary("vandnps", listing.constant(bits), x);
  const shift = (stem: "vpsll" | "vpsrl", x: Slot, immediate: number): Slot =>
    listing.unary(listing.onInts(stem), x, { immediate });
  const fused =
    (stem: "vfmadd" | "vfnmadd"): LaneOperator =>
    (operands) => {
      const form = (order: Order): Mnemonic => listing.onFloats(`${stem}${order}` as const);
      return listing.compute(operands, (code, target, sources) => emitFused(code, form, target, sources), {
        mayBeMemory: 7,
      });
    };
  const rounding =
    (mode: number): LaneOperator =>
    ([x]) =>
      listing.unary(listing.onFloats("vround"), x, { immediate: 8 + mode });
  const roundTo =
    (stored: "float32" | "float16"): LaneOperator =>
    ([x]) =>
      listing.compute([narrow(listing, stored, x)], (code, target, [packed]) =>
        widen(code, listing, stored, target, packed),
      );
  const acrossLanes =
    (combine: (a: Slot, b: Slot) => Slot): LaneOperator =>
    ([first]) => {
      let x = first;
      for (const immediate of hasAvx512 ? [0x4e, 0xb1] : [1]) {
        x = combine(x, listing.binary(hasAvx512 ? "vshuff32x4" : "vperm2f128", x, x, { immediate }));
      }
      for (const immediate of isDouble ? [0x4e] : [0x4e, 0xb1]) {
        x = combine(x, listing.unary("vpermilps", x, { immediate }));
      }
      return x;
    };

  return {
    add: ([a, b]) => add(a, b),
    mul: ([a, b]) => mul(a, b),
    sub: ([a, b]) => sub(a, b),
    div: ([a, b]) => div(a, b),
    min: ([a, b]) => min(a, b),
    max: ([a, b]) => max(a, b),
    and: ([a, b]) => and(a, b),
    or: ([a, b]) => or(a, b),
    xor: ([a, b]) => xor(a, b),
    not: ([x]) =>
      xor(
        x,
        listing.words(() => -1),
      ),
    mulAdd: fused("vfmadd"),
    negMulAdd: fused("vfnmadd"),
    neg: ([x]) => xor(x, -0),
    abs: ([x]) => without(-0, x),
    copySign: ([size, sign]) => or(without(-0, size), and(sign, -0)),
    sqrt: ([x]) => listing.unary(listing.onFloats("vsqrt"), x),
    round: rounding(0),
    floor: rounding(1),
    ceil: rounding(2),
    trunc: rounding(3),
    roundToFloat32: roundTo("float32"),
    roundToFloat16: roundTo("float16"),
    scaleByPowerOfTwo([x, n]) {
      if (hasAvx512) return listing.binary(listing.onFloats("vscalef"), x, n);
      // Two factors, of about half the power each, reach the subnormal numbers and infinity.
      const whole = add(n, unit + 2 * bias);
      const half = shift("vpsrl", whole, 1);
      const rest = listing.binary(listing.onInts("vpsub"), whole, half);
      return mul(mul(x, shift("vpsll", half, fractionBits)), shift("vpsll", rest, fractionBits));
    },
    powerOfTwo: ([n]) => shift("vpsll", add(n, unit + bias), fractionBits),
    exponent: ([x]) => sub(or(shift("vpsrl", x, fractionBits), unit), unit + bias),
    mantissa: ([x]) => or(without(Infinity, x), 1),
    sumLanes: acrossLanes(add),
    minLanes: acrossLanes(min),
    maxLanes: acrossLanes(max),
  } satisfies LaneOperators;
}
