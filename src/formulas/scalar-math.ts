// Functions of plain numbers that JavaScript lacks, or defines otherwise than C and NumPy do.

/** The error function, to within a few units in the last place. */
export function erf(x: number): number {
  if (!(Math.abs(x) < 6)) return Math.sign(x);
  // Every term of this series has the sign of x, so nothing cancels.
  let [term, sum] = [x, x];
  for (let odd = 3; Math.abs(term) > 1e-17 * Math.abs(sum); odd += 2) {
    term *= (2 * x * x) / odd;
    sum += term;
  }
  return Math.max(-1, Math.min(1, (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum));
}

/** The remainder with the sign of the divisor. */
export function mod(a: number, b: number): number {
  const rest = a % b;
  if (rest === 0) return b < 0 ? -0 : 0;
  return rest < 0 !== b < 0 ? rest + b : rest;
}

/** The quotient that goes with `mod`. Flooring `a / b` would differ where that rounds up to a whole number. */
export function floorDiv(a: number, b: number): number {
  if (b === 0) return a / b;
  const rest = a % b;
  return Math.round((a - rest) / b) - (rest !== 0 && rest < 0 !== b < 0 ? 1 : 0);
}

/** C's `pow`, for which 1 to any power is 1. */
export function pow(base: number, exponent: number): number {
  return base === 1 || (base === -1 && Math.abs(exponent) === Infinity) ? 1 : base ** exponent;
}

/** log(exp(a) + exp(b)) without overflow. */
export function logaddexp(a: number, b: number): number {
  return a === b ? a + Math.LN2 : Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b)));
}

/** `mod` for int64; 0 for a divisor of 0. */
export const bigMod = (a: bigint, b: bigint): bigint => (b === 0n ? 0n : ((a % b) + b) % b);

/** A power modulo 2^64. A negative exponent gives the power rounded toward zero. */
export function bigPow(base: bigint, exponent: bigint): bigint {
  if (exponent < 0n) return base * base === 1n ? bigPow(base, -exponent) : 0n;
  let [power, square] = [1n, base];
  for (let left = exponent; left > 0n; left >>= 1n) {
    if (left & 1n) power = BigInt.asIntN(64, power * square);
    square = BigInt.asIntN(64, square * square);
  }
  return power;
}
