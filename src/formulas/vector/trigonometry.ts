// The circular functions and their inverses. The first need float64 lanes, in which to take off whole turns.
import type { IntVector, Vector } from "../../language/values.js";
import type { Site } from "../table/row.js";
import { byPrecision, factorial, maximum, minimum, polynomial, series } from "./arithmetic.js";

/** Products of two numbers of this many bits are exact. */
const DIGIT_BITS = 26;
/** Enough digits of 2/π to leave the fraction of any double's product with it accurate. */
const DIGITS = 42;
const PRECISION = BigInt(DIGIT_BITS * (DIGITS + 2));

/** π/2 in fixed point, by Machin's formula. */
function quarterTurn(): bigint {
  const arctanOfInverse = (x: bigint): bigint => {
    let sum = 0n;
    for (let power = (1n << PRECISION) / x, odd = 1n; power !== 0n; power /= -x * x, odd += 2n) sum += power / odd;
    return sum;
  };
  return 8n * arctanOfInverse(5n) - 2n * arctanOfInverse(239n);
}

/** The digit of a fixed-point number at a place after the point, counted from 1. */
const digitOf = (value: bigint, place: number): number =>
  Number(BigInt.asUintN(DIGIT_BITS, value >> (PRECISION - BigInt(DIGIT_BITS * place))));

/** x in quarter turns, modulo 4. Each digit of 2/π times each half of x is exact, and so is dropping whole turns. */
function quartersOfHuge(x: Vector, quarter: bigint): Vector {
  const inverse = (1n << (2n * PRECISION)) / quarter;
  const turns = x.mul(2 ** -(DIGIT_BITS + 2));
  const spread = turns.mul(2 ** 27 + 1);
  const high = spread.sub(spread.sub(turns));
  let [halves, sum] = [[high, turns.sub(high)], x.constant(0)];
  for (let place = 1; place <= DIGITS; place++) {
    for (const half of halves) {
      const term = half.mul(digitOf(inverse, place));
      sum = sum.add(term.sub(term.round()));
    }
    halves = halves.map((half) => half.mul(2 ** -DIGIT_BITS));
  }
  return sum.mul(4);
}

const SINE_SERIES = series(9, (n) => (-1) ** n / factorial(2 * n + 1));
const COSINE_SERIES = series(9, (n) => (-1) ** n / factorial(2 * n));

/**
 * The sine and the cosine. Float32 gets the whole series too, so that it rounds as in the plain loops, and `randn` draws
 * the same numbers on every engine.
 */
export function sinAndCos(x: Vector, { k }: Site): [sin: Vector, cos: Vector] {
  const quarter = quarterTurn();
  const part = (place: number): number => digitOf(quarter / 2n, place) * 2 ** (1 - DIGIT_BITS * place);
  const n = x
    .mul(2 / Math.PI)
    .round()
    .variable();
  const reduced = [part(1), part(2), part(3) + part(4)].reduce((rest, piece) => n.negMulAdd(piece, rest), x);
  const r = n.equal(0).select(x, reduced).variable();
  const isHuge = x.abs().greater(2 ** DIGIT_BITS);
  k.if(isHuge.any(), () => {
    const quarters = quartersOfHuge(x, quarter);
    n.set(isHuge.select(quarters.round(), n));
    r.set(isHuge.select(quarters.sub(n).mul(Math.PI / 2), r));
  });
  const square = r.mul(r);
  const sin = polynomial(square, SINE_SERIES).mul(r);
  const cos = polynomial(square, COSINE_SERIES);
  // The low bits of this sum count quarter turns.
  const quadrant = n.add(1.5 * 2 ** 52).asInts();
  const isEven = quadrant.and(1).equal(0);
  const signed = (size: Vector, turns: IntVector): Vector => size.asInts().xor(turns.and(2).shiftLeft(62)).asFloats();
  return [signed(isEven.select(sin, cos), quadrant), signed(isEven.select(cos, sin), quadrant.add(1))];
}

/** The angle of the point (x, y). */
export function arctan2(y: Vector, x: Vector): Vector {
  const smaller = minimum(x.abs(), y.abs());
  const larger = maximum(x.abs(), y.abs());
  const slope = larger.equal(0).select(0, smaller.equal(larger).select(1, smaller.div(larger)));
  const isSteep = slope.greater(Math.SQRT2 - 1);
  const t = isSteep.select(slope.sub(1).div(slope.add(1)), slope);
  const coefficients = series(byPrecision(x, 9, 20), (n) => (-1) ** n / (2 * n + 1));
  const inOctant = polynomial(t.mul(t), coefficients).mulAdd(t, isSteep.select(Math.PI / 4, 0));
  const inQuadrant = y
    .abs()
    .greater(x.abs())
    .select(x.constant(Math.PI / 2).sub(inOctant), inOctant);
  return x.constant(1).copySign(x).less(0).select(x.constant(Math.PI).sub(inQuadrant), inQuadrant).copySign(y);
}

/** √(1 − x²), accurate near ±1. */
export const otherLeg = (x: Vector): Vector => x.constant(1).sub(x).mul(x.add(1)).sqrt();
