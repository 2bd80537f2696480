import type { Shape } from "../../core/shape.js";
import { allocateArray } from "../../core/storage.js";

const ONES = 0x01010101;

/** Four flags at a time, each as 0 or 1 in its byte, whatever else was written through `data`. */
const flagsIn = (word: number): number => ((((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word) >>> 7) & ONES;

/** The places of the bytes that are not 0. No branch depends on a single one, since it could not be predicted. */
function placesOfFlags(flags: Uint8Array): Int32Array {
  const aligned = flags.byteOffset % 4 === 0 ? flags : flags.slice();
  const words = new Int32Array(aligned.buffer, aligned.byteOffset, flags.length >> 2);
  let count = 0;
  for (let i = 0; i < words.length; i++) count += Math.imul(flagsIn(words[i]), ONES) >>> 24;
  for (let i = 4 * words.length; i < flags.length; i++) count += Math.sign(flags[i]);
  const places = allocateArray("int32", count) as Int32Array;
  let next = 0;
  let place = 0;
  // Each place is written, and stays only if its flag moves `next` on.
  for (; next + 4 <= count; place += 4) {
    const word = flagsIn(words[place >> 2]);
    if (word === 0) continue;
    places[next] = place;
    next += word & 1;
    places[next] = place + 1;
    next += (word >> 8) & 1;
    places[next] = place + 2;
    next += (word >> 16) & 1;
    places[next] = place + 3;
    next += word >> 24;
  }
  for (; next < count; place++) if (flags[place] !== 0) places[next++] = place;
  return places;
}

/** The indices of the row-major flags that are set: an array for each axis. */
export function nonzeroPlainly(flags: Uint8Array, shape: Shape): Int32Array[] {
  const places = placesOfFlags(flags);
  const indices = [places];
  // Each axis in turn, from the last, takes its remainders, and leaves the quotients in `places`.
  for (let axis = shape.length - 1; axis > 0; axis--) {
    const length = shape[axis];
    const own = allocateArray("int32", places.length) as Int32Array;
    for (let i = 0; i < own.length; i++) {
      const quotient = (places[i] / length) | 0;
      own[i] = places[i] - quotient * length;
      places[i] = quotient;
    }
    indices.splice(1, 0, own);
  }
  return indices;
}
