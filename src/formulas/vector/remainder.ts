// Remainders of floats, which are exact however large the quotient is.
import type { Vector } from "../../language/values.js";
import type { Site } from "../table/row.js";
import { byPrecision, decompose, leadingHalf } from "./arithmetic.js";

/** The bits of quotient that one step of long division can take. */
const stepBits = (x: Vector): number => byPrecision(x, 11, 25);

/** One such step, for positive numbers. Both products are exact, and so are both differences. */
function takeOff(rest: Vector, divisor: Vector): Vector {
  const quotient = rest.div(divisor).floor();
  const high = leadingHalf(divisor);
  const left = quotient.negMulAdd(divisor.sub(high), quotient.negMulAdd(high, rest));
  return left.less(0).select(left.add(divisor), left);
}

/** The remainder with the sign of the dividend. */
export function fmod(a: Vector, b: Vector, { k }: Site): Vector {
  const [rest, divisor] = [a.abs().variable(), b.abs()];
  // Where the divisor is 0 or the dividend infinite, this is NaN.
  const reach = divisor.mul(2 ** stepBits(a)).add(divisor.equal(0).select(Number.NaN, rest.sub(rest)));
  const far = rest.greater(reach).bits().variable();
  k.while(far.notEqual(0), () => {
    const gap = decompose(rest)[1]
      .sub(decompose(divisor)[1])
      .sub(stepBits(a) - 1);
    const half = gap.mul(0.5).floor();
    const multiple = divisor.scaleByPowerOfTwo(half).scaleByPowerOfTwo(gap.sub(half));
    rest.set(rest.greater(reach).select(takeOff(rest, multiple), rest));
    far.set(rest.greater(reach).bits());
  });
  return rest.less(divisor).select(rest, takeOff(rest, divisor)).copySign(a);
}

/** The remainder with the sign of the divisor. */
export function mod(a: Vector, b: Vector, site: Site): Vector {
  const rest = fmod(a, b, site);
  const isAcross = rest.less(0).xor(b.less(0)).and(rest.notEqual(0));
  return isAcross.select(rest.add(b), rest).copySign(b);
}

/** The quotient that goes with `mod`. */
export function floorDiv(a: Vector, b: Vector, site: Site): Vector {
  const rest = fmod(a, b, site);
  const isAcross = rest.less(0).xor(b.less(0)).and(rest.notEqual(0));
  return b.equal(0).select(a, a.sub(rest)).div(b).round().sub(isAcross.select(1, 0));
}
