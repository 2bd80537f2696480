// The functions of integer lanes that take more than one instruction.
import type { IntVector } from "../../language/values.js";
import type { Site } from "../table/row.js";

type Division = [quotient: IntVector, remainder: IntVector];
/** Toward zero, or toward minus infinity, where the remainder has the sign of the divisor. */
type Rounding = "trunc" | "floor";

/** A double has too few digits for the quotient, so two estimates that fall just short close in on it. */
function divideLongs(a: IntVector, b: IntVector): Division {
  const inverse = a.emitter.constant(1 - 2 ** -50).div(b.toFloats());
  const estimate = (rest: IntVector, bits: number): IntVector => rest.toFloats().mul(inverse).toInts(bits);
  const first = estimate(a, 64);
  const quotient = first.add(estimate(a.sub(first.mul(b)), 32));
  // Flipping the top bit compares sizes without a sign, as that of the least integer needs.
  const size = (x: IntVector): IntVector => x.abs().xor(1n << 63n);
  const isExact = size(a.sub(quotient.mul(b))).less(size(b));
  const exact = isExact.selectInts(quotient, quotient.add(a.xor(b).less(0).selectInts(-1, 1)));
  return [exact, a.sub(exact.mul(b))];
}

/** Divides integers whose quotient, as a float, lies on the right side of every whole number. */
function divideAsFloats(a: IntVector, b: IntVector, bits: number, rounding: Rounding): Division {
  const [x, y] = [a.toFloats(bits), b.toFloats(bits)];
  const quotient = x.div(y)[rounding]();
  return [quotient.toInts(bits), quotient.negMulAdd(y, x).toInts(bits)];
}

function roundedDown([quotient, remainder]: Division, b: IntVector): Division {
  const excess = remainder.notEqual(0).and(remainder.xor(b).less(0)).selectInts(-1, 0);
  return [quotient.add(excess), remainder.add(b.and(excess))];
}

/** Both results are 0 for a divisor of 0. Unless the integers have 64 bits, the lanes must have more than they. */
export function divide(a: IntVector, b: IntVector, { k, bits }: Site, rounding: Rounding): Division {
  let results = divideAsFloats(a, b, Math.min(bits, 32), rounding);
  if (bits === 64) {
    results = [results[0].variable(), results[1].variable()];
    const isLarge = a
      .add(2 ** 31)
      .or(b.add(2 ** 31))
      .shiftRightUnsigned(32)
      .greater(0);
    k.if(isLarge.any(), () => {
      const exact = rounding === "floor" ? roundedDown(divideLongs(a, b), b) : divideLongs(a, b);
      for (const [i, result] of results.entries()) result.set(exact[i]);
    });
  }
  const isDefined = b.notEqual(0);
  return [isDefined.selectInts(results[0], 0), isDefined.selectInts(results[1], 0)];
}

/** A power by squaring. A negative exponent gives the power rounded toward zero. */
export function pow(base: IntVector, exponent: IntVector, { k }: Site): IntVector {
  const vanishes = exponent.less(0).and(base.abs().notEqual(1));
  const power = vanishes.selectInts(0, 1).variable();
  const square = base.variable();
  const left = exponent.less(0).selectInts(exponent.and(1), exponent).variable();
  const busy = k.counter(1);
  k.while(busy.notEqual(0), () => {
    power.set(left.and(1).equal(0).selectInts(power, power.mul(square)));
    square.set(square.mul(square));
    left.set(left.shiftRightUnsigned(1));
    busy.set(left.greater(0).bits());
  });
  return power;
}

/** 0 for a count that is negative or too large. */
export function shiftLeft(x: IntVector, count: IntVector, { k }: Site): IntVector {
  return count
    .and(-k.laneBits)
    .equal(0)
    .selectInts(x.shiftLeft(count.and(k.laneBits - 1)), 0);
}

/** Only the sign is left by a count that is negative or too large. */
export function shiftRight(x: IntVector, count: IntVector, { k }: Site): IntVector {
  return x.shiftRight(
    count
      .and(-k.laneBits)
      .equal(0)
      .selectInts(count, k.laneBits - 1),
  );
}
