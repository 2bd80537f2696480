// x to the power y is 2 to the power y log₂ x. An error in that product is one in the result, hundreds of times over, so
// it is carried as a short leading part, whose products are exact, and a rest. Powers that floats can hold are exact.
import type { Vector } from "../../language/values.js";
import { byPrecision, clamp, factorial, leadingHalf, polynomial, series } from "./arithmetic.js";
import { LN2_HIGH, LN2_LOW } from "./exponential.js";
import { splitNearOne } from "./logarithm.js";

type Pair = [high: Vector, low: Vector];

/** 2 / (3 ln 2) in two parts, the first of 12 bits. */
const SCALE_HIGH = 3940 / 4096;
const SCALE_LOW = -1.1736857402439509e-4;

/** A sum as a pair, where `large` is exact and no smaller than `small`. */
function pairOf(large: Vector, small: Vector): Pair {
  const high = leadingHalf(large.add(small));
  return [high, small.sub(high.sub(large))];
}

/** log₂ x for a positive finite x. With s = (m − 1) / (m + 1), ln m is ⅔ s (3 + s² + 3s⁴/5 + …). */
function logarithmPair(x: Vector): Pair {
  const [n, m] = splitNearOne(x);
  const [above, inverse] = [m.sub(1), x.constant(1).div(m.add(1))];
  const s = above.mul(inverse);
  const sHigh = leadingHalf(s);
  const [sumHigh, sumLow] = pairOf(x.constant(1), m);
  const sLow = sHigh.negMulAdd(sumLow, sHigh.negMulAdd(sumHigh, above)).mul(inverse);

  const square = s.mul(s);
  const higherTerms = polynomial(
    square,
    series(byPrecision(x, 5, 11), (i) => 3 / (2 * i + 5)),
  ).mul(square.mul(square));
  const tail = sLow.mulAdd(sHigh.add(s), higherTerms);
  const squareHigh = sHigh.mul(sHigh);
  const factorHigh = leadingHalf(squareHigh.add(tail).add(3));
  const factorLow = tail.sub(factorHigh.sub(3).sub(squareHigh));
  const [productHigh, productLow] = pairOf(sHigh.mul(factorHigh), sLow.mulAdd(factorHigh, factorLow.mul(s)));

  const scaledHigh = productHigh.mul(SCALE_HIGH);
  const scaledLow = productHigh.mulAdd(SCALE_LOW, productLow.mul(SCALE_HIGH + SCALE_LOW));
  const high = leadingHalf(scaledHigh.add(scaledLow).add(n));
  return [high, scaledLow.sub(high.sub(n).sub(scaledHigh))];
}

/** 2 to the power of a pair. */
function twoToThe([high, low]: Pair): Vector {
  const limit = byPrecision(high, 160, 1100);
  const n = clamp(high.add(low), -limit, limit).round();
  const fraction = high.sub(n);
  const fractionHigh = leadingHalf(fraction.add(low));
  const rHigh = fractionHigh.mul(LN2_HIGH);
  const rLow = fraction.sub(fractionHigh).add(low).mulAdd(Math.LN2, fractionHigh.mul(LN2_LOW));
  const r = rHigh.add(rLow);
  const tail = polynomial(
    r,
    series(byPrecision(r, 7, 13), (i) => 1 / factorial(i + 2)),
  ).mulAdd(r.mul(r), rLow);
  const sum = rHigh.add(1);
  const mantissa = sum.add(rHigh.sub(sum.sub(1)).add(tail));
  return n.abs().equal(limit).select(1, mantissa).scaleByPowerOfTwo(n);
}

/** C's `pow`. */
export function pow(base: Vector, exponent: Vector): Vector {
  const x = base.abs();
  // Beyond this, any base but 1 overflows or vanishes.
  const most = byPrecision(x, 2 ** 36, 2 ** 70);
  const y = clamp(exponent, -most, most);
  const [logHigh, logLow] = logarithmPair(x);
  const yHigh = leadingHalf(y);
  const ordinary = twoToThe([yHigh.mul(logHigh), y.sub(yHigh).mulAdd(logHigh, y.mul(logLow))]);
  const atEnds = y.less(0).select(x.equal(0).select(Infinity, 0), x);
  const size = x.equal(0).or(x.equal(Infinity)).select(atEnds, ordinary);

  const isWhole = y.floor().equal(y);
  const half = y.mul(0.5);
  const signed = isWhole.and(half.floor().notEqual(half)).select(size.copySign(base), size);
  const isUndefined = base.less(0).and(x.less(Infinity)).and(isWhole.not()).or(x.isNaN()).or(y.isNaN());
  return y.equal(0).or(base.equal(1)).select(1, isUndefined.select(Number.NaN, signed));
}
