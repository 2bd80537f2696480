import type { NumberArray } from "../../core/dtype.js";
import { sizeOf } from "../../core/shape.js";
import type { View } from "../../core/view.js";

/** The rotations of the even and of the odd groups of four rounds. */
export const THREEFRY_ROTATIONS = [13, 15, 26, 6, 17, 29, 16, 24] as const;
/** What the two words of the key are combined with to make the third. */
export const THREEFRY_PARITY = 0x1bd11bda;

const rotate = (x: number, by: number): number => (x << by) | (x >>> (32 - by));

/** Threefry-2x32 with 20 rounds (Salmon and others, 2011): two random words for a key and a counter. */
export function threefry(key0: number, key1: number, counter0: number, counter1: number, words: Int32Array): void {
  let a = (counter0 + key0) | 0;
  let b = (counter1 + key1) | 0;
  let first = key1;
  let second = key0 ^ key1 ^ THREEFRY_PARITY;
  let third = key0;
  for (let group = 1; group <= 5; group++) {
    const isOdd = (group & 1) === 1;
    a = (a + b) | 0;
    b = rotate(b, isOdd ? 13 : 17) ^ a;
    a = (a + b) | 0;
    b = rotate(b, isOdd ? 15 : 29) ^ a;
    a = (a + b) | 0;
    b = rotate(b, isOdd ? 26 : 16) ^ a;
    a = (a + b) | 0;
    b = rotate(b, isOdd ? 6 : 24) ^ a;
    a = (a + first) | 0;
    b = (b + second + group) | 0;
    const used = first;
    first = second;
    second = third;
    third = used;
  }
  words[0] = a;
  words[1] = b;
}

const words = /* @__PURE__ */ new Int32Array(2);

/** Fills an int32, float32 or float64 array. Counter `i` gives elements `2i` and `2i + 1`, or element `i` of float64. */
export function fillRandomly(key0: number, key1: number, array: NumberArray): void {
  for (let i = 0; i < array.length; i++) {
    if (array instanceof Float64Array) {
      threefry(key0, key1, i, 0, words);
      array[i] = (words[0] >>> 5) * 2 ** -27 + (words[1] >>> 6) * 2 ** -53;
      continue;
    }
    if ((i & 1) === 0) threefry(key0, key1, i >> 1, 0, words);
    array[i] = array instanceof Int32Array ? words[i & 1] : (words[i & 1] >>> 8) * 2 ** -24;
  }
}

/** Fills a row-major view now. */
export function randomPlainly(key: View, { storage, offset, shape }: View): void {
  const [keys, array] = [key.storage.array, storage.array] as NumberArray[];
  const size = sizeOf(shape);
  fillRandomly(
    keys[key.offset],
    keys[key.offset + 1],
    size === array.length ? array : array.subarray(offset, offset + size),
  );
}
