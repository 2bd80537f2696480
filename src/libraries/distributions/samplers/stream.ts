const rotate = (x: number, by: number): number => (x << by) | (x >>> (32 - by));

/** How many random words start a stream. */
export const SEED_WORDS = 4;

/**
 * As many random numbers as the draw of one element needs, by Blackman and Vigna's xoshiro128**. Each element starts
 * from words of its own, so no draw depends on how often another was rejected.
 */
export class ElementStream {
  private readonly state = new Int32Array(SEED_WORDS);

  /** Starts anew, from the words of an element. */
  restarted(words: Int32Array, element: number): this {
    const { state } = this;
    const at = element * SEED_WORDS;
    // The state must not be all zeros.
    state[0] = words[at] | 1;
    for (let i = 1; i < SEED_WORDS; i++) state[i] = words[at + i];
    return this;
  }

  /** Between 0 and 1, and neither of them. */
  uniform(): number {
    return (this.bits() * 2 ** 26 + this.bits() + 0.5) * 2 ** -52;
  }

  /** By Leva's ratio of uniforms, which seldom needs a logarithm. */
  normal(): number {
    for (;;) {
      const u = this.uniform();
      const v = 1.7156 * (this.uniform() - 0.5);
      const x = u - 0.449871;
      const y = Math.abs(v) + 0.386595;
      const q = x * x + y * (0.196 * y - 0.25472 * x);
      if (q < 0.27597 || (q <= 0.27846 && v * v <= -4 * u * u * Math.log(u))) return v / u;
    }
  }

  /** The top 26 bits of the next word, which V8 can return without a box. */
  private bits(): number {
    const { state } = this;
    const result = Math.imul(rotate(Math.imul(state[1], 5), 7), 9);
    const shifted = state[1] << 9;
    state[2] ^= state[0];
    state[3] ^= state[1];
    state[1] ^= state[2];
    state[0] ^= state[3];
    state[2] ^= shifted;
    state[3] = rotate(state[3], 11);
    return result >>> 6;
  }
}
