// The exponential, and the functions that are made from it. All are within a few units in the last place.
import type { Vector } from "../../language/values.js";
import { byPrecision, clamp, factorial, polynomial, series } from "./arithmetic.js";

/** ln 2 in two parts. The first is so short that its product with an exponent is exact. */
export const LN2_HIGH = 355 / 512;
/** The rest of ln 2. */
export const LN2_LOW = -2.1219444005469057e-4;

/** (eʳ − 1 − r) / r² for |r| up to ln 2 / 2: Chebyshev's interpolant for float32, and Taylor's series. */
const SINGLE_CURVE = [0.5, 0.166665769, 0.0416665545, 0.00836319488, 0.00139262034];
const DOUBLE_CURVE = series(12, (n) => 1 / factorial(n + 2));

/** eʳ − 1 for |r| up to ln 2 / 2. */
function smallExpm1(r: Vector): Vector {
  const square = r.mul(r);
  // Even and odd terms apart make two short chains of results, which the processor overlaps.
  const curve = byPrecision(r, SINGLE_CURVE, DOUBLE_CURVE);
  const [even, odd] = [0, 1].map((parity) =>
    polynomial(
      square,
      curve.filter((_, power) => power % 2 === parity),
    ),
  );
  return odd.mulAdd(r, even).mulAdd(square, r);
}

/** Writes eˣ as 2ⁿ (1 + rest). */
function splitExp(x: Vector): [n: Vector, rest: Vector] {
  const n = x.mul(Math.LOG2E).round();
  return [n, smallExpm1(n.negMulAdd(LN2_LOW, n.negMulAdd(LN2_HIGH, x)))];
}

function expWithinRange(x: Vector): Vector {
  const [n, rest] = splitExp(x);
  return rest.add(1).scaleByPowerOfTwo(n);
}

/** eˣ. */
export const exp = (x: Vector): Vector => expWithinRange(clamp(x, byPrecision(x, -105, -750), byPrecision(x, 90, 710)));

/** 2ˣ, which is exact for whole x. */
export function exp2(x: Vector): Vector {
  const within = clamp(x, byPrecision(x, -152, -1080), byPrecision(x, 129, 1025));
  const n = within.round();
  return smallExpm1(within.sub(n).mul(Math.LN2)).add(1).scaleByPowerOfTwo(n);
}

/** eˣ for x up to 0. It gives 0 for what is nearly subnormal, since some processors take 100 cycles over those. */
export function expOfNonPositive(x: Vector): Vector {
  const least = byPrecision(x, -80, -690);
  const [n, rest] = splitExp(x.constant(least).max(x));
  const power = n.powerOfTwo();
  return x.less(least).select(0, rest.mulAdd(power, power));
}

function halfExpm1(x: Vector): Vector {
  const [n, rest] = splitExp(x);
  const halfPower = n.sub(1).powerOfTwo();
  return halfPower.mulAdd(rest, halfPower.sub(0.5));
}

/** eˣ − 1. */
export const expm1 = (x: Vector): Vector =>
  halfExpm1(clamp(x, -40, byPrecision(x, 89, 710)))
    .mul(2)
    .copySign(x);

/** The hyperbolic tangent. */
export function tanh(x: Vector): Vector {
  const half = halfExpm1(x.constant(40).min(x.add(x).abs()));
  return half.div(half.add(1)).copySign(x);
}

/** 1 / (1 + e⁻ˣ). */
export const sigmoid = (x: Vector): Vector => x.constant(1).div(exp(x.neg()).add(1));

/** The hyperbolic cosine. It squares a root, which overflows no sooner than the result does. */
export function cosh(x: Vector): Vector {
  const root = exp(x.abs().mul(0.5));
  return root.mul(0.5).mulAdd(root, x.constant(0.5).div(root.mul(root)));
}

/** The hyperbolic sine. */
export function sinh(x: Vector): Vector {
  const [size, rise] = [x.abs(), expm1(x.abs())];
  return size
    .less(20)
    .select(rise.add(rise.div(rise.add(1))).mul(0.5), cosh(x))
    .copySign(x);
}

/**
 * erf(x) / x as a ratio of polynomials in x², fitted by reweighted least squares up to where float32 rounds erf to 1.
 */
export const ERF_NUMERATOR = [1.12837915, 0.190407709, 0.0527488915, 0.00376567175, 0.000284884215, 2.05008082e-6];
/** The divisor of that ratio. */
export const ERF_DENOMINATOR = [1.0, 0.502077179, 0.114109629, 0.0149693255, 0.00116254931, 3.80917266e-5];
/** Where the fit ends. */
export const ERF_SINGLE_LIMIT = 3.92;
/** erf(x) / x in x², for x below 3/4. */
const ERF_SERIES = series(14, (n) => ((2 / Math.sqrt(Math.PI)) * (-1) ** n) / factorial(n) / (2 * n + 1));
/** Chebyshev's interpolant of erfc(x) exp(x²) in (x − 3) / (x + 3), for x from 3/4 to 6. */
const ERFC_CURVE = [
  0.17900115118138996, -0.3262335600430372, 0.24560380171233082, -0.15011593650077903, 0.07166583719798529,
  -0.02439249931851949, 0.004269136332652281, 0.0007077464332511219, -0.0005970619506816525, 4.525540503900707e-5,
  6.405672214977811e-5, -1.2861481494536412e-5, -7.980858290572093e-6, 2.1230872891171544e-6, 1.2706974580382269e-6,
  -2.820623117371891e-7, -2.7237534767679194e-7, -4.6682728949508245e-8,
];

/** The error function. */
export function erf(x: Vector): Vector {
  const limit = byPrecision(x, ERF_SINGLE_LIMIT, 6);
  const size = x.constant(limit).min(x.abs());
  const square = size.mul(size);
  if (x.dtype === "float32") {
    const ratio = polynomial(square, ERF_NUMERATOR).mul(size).div(polynomial(square, ERF_DENOMINATOR));
    return size.equal(limit).select(1, x.constant(1).min(ratio)).copySign(x);
  }
  const tail = polynomial(size.sub(3).div(size.add(3)), ERFC_CURVE).negMulAdd(expWithinRange(square.neg()), 1);
  return size.less(0.75).select(polynomial(square, ERF_SERIES).mul(size), tail).copySign(x);
}
