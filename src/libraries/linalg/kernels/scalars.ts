// Single complex numbers, for the parts of an algorithm that lie between its loops.

/** A real number has an `im` of 0. */
export interface Scalar {
  readonly re: number;
  readonly im: number;
}

/** re + i im. */
export const scalar = (re: number, im = 0): Scalar => ({ re, im });
/** a + b. */
export const plus = (a: Scalar, b: Scalar): Scalar => scalar(a.re + b.re, a.im + b.im);
/** a − b. */
export const minus = (a: Scalar, b: Scalar): Scalar => scalar(a.re - b.re, a.im - b.im);
/** The complex conjugate. */
export const conjugate = (a: Scalar): Scalar => scalar(a.re, -a.im);
/** A real multiple. */
export const scaled = (a: Scalar, factor: number): Scalar => scalar(a.re * factor, a.im * factor);

/** Real numbers stay real, even infinite ones. */
export const times = (a: Scalar, b: Scalar): Scalar =>
  a.im === 0 && b.im === 0 ? scalar(a.re * b.re) : scalar(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);

/** √(a² + b²). `Math.hypot` is several times slower, and is needed only where a square is out of range. */
export function lengthOf(a: number, b: number): number {
  if (b === 0) return Math.abs(a);
  const square = a * a + b * b;
  return square > 1e-280 && square < 1e280 ? Math.sqrt(square) : Math.hypot(a, b);
}

/** The absolute value. */
export const sizeOfScalar = ({ re, im }: Scalar): number => lengthOf(re, im);

/** a / b, with no square that could overflow. */
export function over(a: Scalar, b: Scalar): Scalar {
  if (b.im === 0) return scalar(a.re / b.re, a.im / b.re);
  const size = sizeOfScalar(b);
  const turned = times(a, scalar(b.re / size, -b.im / size));
  return scalar(turned.re / size, turned.im / size);
}

/** The square root whose real part is from 0 up. */
export function rootOf(a: Scalar): Scalar {
  const larger = Math.sqrt((sizeOfScalar(a) + Math.abs(a.re)) / 2);
  const smaller = larger === 0 ? 0 : Math.abs(a.im) / (2 * larger);
  const sign = a.im < 0 ? -1 : 1;
  return a.re < 0 ? scalar(smaller, sign * larger) : scalar(larger, sign * smaller);
}

/** x × 2ᵉ, also where 2ᵉ itself is out of range. */
export function timesPowerOfTwo(x: number, e: number): number {
  if (e === 0 || x === 0) return x;
  const third = Math.trunc(e / 3);
  return x * 2 ** third * 2 ** third * 2 ** (e - 2 * third);
}
