// Gamma variates, and how they move with their concentration.
import type { ElementStream } from "./stream.js";

/** The logarithm of a variate with rate 1, by Marsaglia and Tsang's method. */
export function logGammaVariate(stream: ElementStream, concentration: number): number {
  if (!(concentration > 0 && concentration < Infinity)) return Number.NaN;
  const d = (concentration < 1 ? concentration + 1 : concentration) - 1 / 3;
  const c = 1 / Math.sqrt(9 * d);
  for (;;) {
    const z = stream.normal();
    const w = c * z;
    if (w <= -1) continue;
    const u = stream.uniform();
    // (1 + w)³ − 1, written so that a large d multiplies no rounding of 1.
    const growth = w * (3 + w * (3 + w));
    if (u < 1 - 0.0331 * z * z * z * z || Math.log(u) < (z * z) / 2 + d * (3 * Math.log1p(w) - growth)) {
      const logarithm = Math.log(d * (1 + w) * (1 + w) * (1 + w));
      return concentration < 1 ? logarithm + Math.log(stream.uniform()) / concentration : logarithm;
    }
  }
}

/** From here on the expansion around the normal distribution is good to eight digits, and the sums grow long. */
const LEAST_NEARLY_NORMAL = 2000;
const MOST_TERMS = 2000;

/** By the series of the lower tail, Σ xⁿ / (a + 1)…(a + n), and its derivative. */
function slopeBySeries(a: number, x: number, lead: number): number {
  let [term, harmonic, total] = [1, 0, lead];
  for (let n = 1; n < MOST_TERMS && term * (1 + harmonic) > 1e-17; n++) {
    term *= x / (a + n);
    harmonic += 1 / (a + n);
    total += term * (lead - harmonic);
  }
  return -total / a;
}

/** By Legendre's continued fraction for the upper tail. Lentz's method carries the derivative of each logarithm. */
function slopeByFraction(a: number, x: number, lead: number): number {
  let denominator = x + 1 - a;
  let [c, d] = [Infinity, 1 / denominator];
  let [cSlope, dSlope] = [0, d];
  let [fraction, slope] = [d, d];
  for (let n = 1; n < MOST_TERMS; n++) {
    const numerator = n * (a - n);
    denominator += 2;
    const nextD = 1 / (denominator + numerator * d);
    const nextC = denominator + numerator / c;
    dSlope = (1 - d * (n + numerator * dSlope)) * nextD;
    cSlope = ((n - numerator * cSlope) / c - 1) / nextC;
    c = nextC;
    d = nextD;
    fraction *= c * d;
    slope += cSlope + dSlope;
    if (Math.abs(c * d - 1) + Math.abs(cSlope + dSlope) < 1e-15) break;
  }
  return fraction * (lead + slope);
}

/**
 * The derivative of a variate's logarithm by its concentration `a`, with its quantile held fixed (Figurnov and others,
 * 2018). `digamma` is that of a + 1.
 */
export function logGammaSlope(a: number, logarithm: number, digamma: number): number {
  const x = Math.exp(logarithm);
  if (a >= LEAST_NEARLY_NORMAL) {
    // The derivative of Cornish and Fisher's expansion, in terms of the relative distance from the mean.
    const r = (x - a) / a;
    return (1 + r / 2 - (r * r - 1 / a) / 6 + (r * (r * r + 1 / a)) / 12) / x;
  }
  const lead = logarithm - digamma;
  return x < a + 1 ? slopeBySeries(a, x, lead) : slopeByFraction(a, x, lead + 1 / a);
}
