// Helpers for tests that use the public API.
import * as pb from "pullback";

/** The native engine for this kind of processor. */
export const NATIVE = process.arch === "arm64" ? "arm64" : "x64";

/** The engines that this machine has, fastest first. Where nothing may be skipped, it must have them all. */
export const ENGINES = ([NATIVE, "wasm", "js"] as const).filter((engine) => {
  try {
    pb.configure({ engine });
    return true;
  } catch (error) {
    if (process.env.PULLBACK_SKIP_NOTHING || process.env.CI) throw error;
    process.stderr.write(`Skipping an engine. ${(error as Error).message}\n`);
    return false;
  }
});
pb.configure({ engine: ENGINES[0] });

/** A seeded source of choices that does not touch the library's own random state. */
export class Dice {
  private state: number;

  constructor(seed: number) {
    this.state = Math.imul(seed + 1, 0x9e3779b1);
  }

  /** From 0 up to 1. */
  next(): number {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let x = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    x ^= x + Math.imul(x ^ (x >>> 7), x | 61);
    return ((x ^ (x >>> 14)) >>> 0) / 2 ** 32;
  }

  /** A whole number from `low` to `high`, both included. */
  int(low: number, high: number): number {
    return low + Math.floor(this.next() * (high - low + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.int(0, choices.length - 1)];
  }

  chance(p: number): boolean {
    return this.next() < p;
  }
}

/** The real numbers of a tensor as doubles. */
export const numbersOf = (x: pb.Tensor): Float64Array =>
  x.getData({ dtype: x.dtype.startsWith("complex") ? "complex128" : "float64" });

/** Throws unless shapes and masks are equal and valid entries are within `tolerance × (floor + |expected|)`. */
export function assertClose(
  actual: pb.Tensor,
  expected: pb.Tensor,
  tolerance: number,
  what = "the result",
  floor = 1,
): void {
  if (`${actual.shape}` !== `${expected.shape}`)
    throw new Error(`${what} has shape [${actual.shape}], not [${expected.shape}]`);
  const maskOf = (x: pb.Tensor) => (x.mask?.any().item() ? `${x.mask.data}` : null);
  if (maskOf(actual) !== maskOf(expected)) throw new Error(`${what} has another mask`);
  const [got, wanted] = [actual, expected].map((x) => numbersOf(x.mask ? x.filled(0) : x));
  for (let i = 0; i < wanted.length; i++) {
    const isClose = Number.isFinite(wanted[i])
      ? Math.abs(got[i] - wanted[i]) <= tolerance * (floor + Math.abs(wanted[i]))
      : Object.is(got[i], wanted[i]);
    if (!isClose)
      throw new Error(`${what} has ${got[i]} at ${i} of ${actual.dtype}[${actual.shape}], not ${wanted[i]}`);
  }
}

/** The same values as a view whose axes are reversed in memory, with gaps, and backward. */
export function scrambled(x: pb.Tensor): pb.Tensor {
  if (x.ndim === 0) return pb.stack([x, x]).get(1);
  return pb.stack([x.T.flip(), x.T.flip()], -1).get("...", 1).flip().T;
}
