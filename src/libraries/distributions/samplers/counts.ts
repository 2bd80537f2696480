// Poisson and binomial variates: by a search for small means, and by Hörmann's transformed rejection (1993) otherwise.
import type { ElementStream } from "./stream.js";

/** The least mean for which the rejection methods hold. */
const LEAST_REJECTION_MEAN = 10;
const STIRLING_FROM = 16;

/** ln of the Poisson probability of k. Its large terms cancel on paper, so it keeps its digits for any mean. */
function logPoisson(k: number, mean: number): number {
  if (k < STIRLING_FROM) {
    let factorial = 1;
    for (let i = 2; i <= k; i++) factorial *= i;
    return k * Math.log(mean) - mean - Math.log(factorial);
  }
  const r = 1 / (k * k);
  const stirlingError = (1 / 12 - (1 / 360 - (1 / 1260 - r / 1680) * r) * r) / k;
  return k - mean - k * Math.log1p((k - mean) / mean) - Math.log(2 * Math.PI * k) / 2 - stirlingError;
}

/** The count at a uniform quantile, where each probability is the one before times `scale / k + shift`. */
function searched(stream: ElementStream, first: number, scale: number, shift: number, most: number): number {
  let rest = stream.uniform() - first;
  let k = 0;
  for (let probability = first; rest > 0 && k < most && probability > 1e-18; rest -= probability) {
    k++;
    probability *= scale / k + shift;
  }
  return k;
}

/** A Poisson variate. */
export function poissonVariate(stream: ElementStream, mean: number): number {
  if (!(mean >= 0 && mean < Infinity)) return Number.NaN;
  if (mean < LEAST_REJECTION_MEAN) return searched(stream, Math.exp(-mean), mean, 0, Infinity);
  const b = 0.931 + 2.53 * Math.sqrt(mean);
  const a = -0.059 + 0.02483 * b;
  for (;;) {
    const u = stream.uniform() - 0.5;
    const v = stream.uniform();
    const margin = 0.5 - Math.abs(u);
    const k = Math.floor(((2 * a) / margin + b) * u + mean + 0.43);
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return k;
    const height = (v * (1.1239 + 1.1328 / (b - 3.4))) / (a / (margin * margin) + b);
    if (k >= 0 && Math.log(height) <= logPoisson(k, mean)) return k;
  }
}

/** The successes in `n` trials. `q` is 1 − p, with digits of its own where p is near 1. */
export function binomialVariate(stream: ElementStream, n: number, p: number, q: number): number {
  if (!(n >= 0 && n < Infinity && p >= 0 && q >= 0)) return Number.NaN;
  if (p > q) return n - binomialVariate(stream, n, q, p);
  if (n * p < LEAST_REJECTION_MEAN) return searched(stream, Math.exp(n * Math.log1p(-p)), ((n + 1) * p) / q, -p / q, n);
  const deviation = Math.sqrt(n * p * q);
  const b = 1.15 + 2.53 * deviation;
  const a = -0.0873 + 0.0248 * b + 0.01 * p;
  for (;;) {
    const u = stream.uniform() - 0.5;
    const v = stream.uniform();
    const margin = 0.5 - Math.abs(u);
    const k = Math.floor(((2 * a) / margin + b) * u + n * p + 0.5);
    if (k < 0 || k > n) continue;
    if (margin >= 0.07 && v <= 0.92 - 4.2 / b) return k;
    const height = (v * (2.83 + 5.1 / b) * deviation) / (a / (margin * margin) + b);
    const mode = Math.floor((n + 1) * p);
    // But for a constant, a binomial probability is the product of two Poisson ones.
    const successes = logPoisson(k, n * p) - logPoisson(mode, n * p);
    if (Math.log(height) <= successes + logPoisson(n - k, n * q) - logPoisson(n - mode, n * q)) return k;
  }
}
