// The functions of integer lanes that take more than one instruction.
import type { IntVector } from "../../language/values.js";
import type { Site } from "../table/row.js";

type Division = [quotient: IntVector, remainder: IntVector];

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

/** Division toward zero of integers that have `bits` bits. Unless they are 64, the lanes must have more. */
export function divide(a: IntVector, b: IntVector, bits: number): Division {
  const isZero = b.equal(0);
  const zeroed = ([quotient, remainder]: Division): Division => [
    isZero.selectInts(0, quotient),
    isZero.selectInts(0, remainder),
  ];
  if (bits === 64) return zeroed(divideLongs(a, b));
  const [x, y] = [a.toFloats(bits), b.toFloats(bits)];
  const quotient = x.div(y).trunc();
  return zeroed([quotient.toInts(bits), quotient.negMulAdd(y, x).toInts(bits)]);
}

/** Division toward minus infinity, whose remainder has the sign of the divisor. */
export function divideDown(a: IntVector, b: IntVector, bits: number): Division {
  const [quotient, remainder] = divide(a, b, bits);
  const excess = remainder.equal(0).selectInts(0, remainder.xor(b).less(0).selectInts(-1, 0));
  return [quotient.add(excess), remainder.add(b.and(excess))];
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
