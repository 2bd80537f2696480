// The arithmetic of transform lengths.

/** The sizes of butterfly, in the order in which a transform uses them. Each is used for as long as it divides. */
const RADICES = [8, 4, 2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43];

/** The longest lines that one kernel transforms whole. A vector's worth of them stays in a core's own cache. */
export const LONGEST_DIRECT = 2048;

/** The radix of each pass over a line of this length, or `null` if the length has too large a prime factor. */
export function radicesOf(length: number): number[] | null {
  const radices: number[] = [];
  let rest = length;
  for (const radix of RADICES) for (; rest % radix === 0; rest /= radix) radices.push(radix);
  return rest === 1 ? radices : null;
}

/** The largest divisor of a length up to its square root that one kernel can transform. */
export function directDivisorOf(length: number): number {
  let divisor = Math.min(Math.floor(Math.sqrt(length)), LONGEST_DIRECT);
  while (length % divisor !== 0) divisor--;
  return divisor;
}

/** The first length from `least` up that is quick to transform: an even one whose factors are 2, 3 and 5. */
export function quickLengthFrom(least: number): number {
  let best = Infinity;
  for (let fives = 1; fives < least; fives *= 5) {
    for (let odd = fives; odd < least; odd *= 3) {
      let length = 2 * odd;
      while (length < least) length *= 2;
      best = Math.min(best, length);
    }
  }
  return best;
}
