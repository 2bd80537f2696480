// Copies between the rows of an image and local memory, in which the padding is written out.
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, IntLike, Pointer } from "../../language/values.js";
import { times } from "../matmul/matrix-pointer.js";
import { sweep } from "../stream/sweep.js";
import { loadAcross, strideAcross } from "./window.js";

/** Of `count` entries from `start` on that are `step` apart, the first and the end of those from 0 up to `length`. */
export function insideOf(start: Int, step: IntLike, count: Int, length: Int): [first: Int, end: Int] {
  const reaching = (distance: Int): Int => (step === 1 ? distance : distance.add(step).sub(1).div(step)).min(count);
  return [reaching(start.mul(-1).max(0)), reaching(length.sub(start).max(0))];
}

/** Fills local memory from `start` up to `end`, and on to the end of the last vector. */
export function fillLocal(k: KernelBuilder, to: Pointer, start: IntLike, end: Int, filler = 0): void {
  k.for(start, end, k.lanes, (i) => to.at(i).store(filler));
}

/** Copies `count` pixels that are the stride across apart to local memory. The filler completes the last vector. */
export function copyRun(k: KernelBuilder, stride: number, from: Pointer, to: Pointer, count: Int, filler = 0): void {
  k.eachVector(count, (i, used) => {
    const pixels = loadAcross(k, stride, from.at(times(i, strideAcross(k, stride))), used);
    to.at(i).store(used && filler !== 0 ? k.firstLanes(used).select(pixels, filler) : pixels);
  });
}

/** Where the image begins in its padded form. */
const cornerOf = (k: KernelBuilder, pitch: Int): Int => k.int("before", 0).mul(pitch).add(k.int("before", 1));

/** Writes one channel with its padding to local memory, which has a vector to spare. */
export function padChannel(k: KernelBuilder, channel: Pointer, padded: Pointer, pitch: Int, filler: number): void {
  fillLocal(k, padded, 0, k.int("paddedHeight").mul(pitch), filler);
  const interior = padded.at(cornerOf(k, pitch));
  k.for(0, k.int("height"), 1, (row) =>
    copyRun(k, 1, channel.at(row.mul(k.int("width"))), interior.at(row.mul(pitch)), k.int("width"), filler),
  );
}

/** Writes one channel from its padded form, with a bias added if there is one. */
export function cropChannel(k: KernelBuilder, padded: Pointer, pitch: Int, channel: Pointer, bias?: Pointer): void {
  const interior = padded.at(cornerOf(k, pitch));
  const term = bias?.loadSplat();
  k.for(0, k.int("height"), 1, (row) => {
    const [from, to] = [interior.at(row.mul(pitch)), channel.at(row.mul(k.int("width")))];
    sweep(k, k.int("width"), 1, (span) => span.store(to, term?.add(span.load(from)) ?? span.load(from)));
  });
}
