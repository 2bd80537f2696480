// Random numbers on vectors: the very ones that `randomPlainly` gives.
import { sizeOf } from "../core/shape.js";
import type { View } from "../core/view.js";
import { kernelFor } from "../engines/kernel-cache.js";
import { launch, onHost } from "../engines/launch.js";
import type { KernelBuilder } from "../language/builder.js";
import type { Int } from "../language/values.js";
import { randomPlainly } from "./plain/random.js";
import { repaysKernel } from "./stream/choice.js";
import { sweep, waysFor } from "./stream/sweep.js";
import { threefryLanes } from "./threefry.js";

const BLOCK_WORDS = 8192;
/** The instructions for a vector of counters. */
const THREEFRY_COST = 120;

/** The block's first word or element, and how many it has. */
function blockOf(k: KernelBuilder, size: number): [first: Int, count: Int] {
  const first = k.block().mul(size);
  return [first, k.int("size").sub(first).min(size)];
}

/** Writes int32 words, or float32 made of them. For float64, it writes the two words of each element in its place. */
function buildWords(k: KernelBuilder, dtype: View["dtype"]): void {
  const elementWords = dtype === "float64" ? 2 : 1;
  const [first, count] = blockOf(k, BLOCK_WORDS / elementWords);
  const output = k.output("output", dtype === "float32" ? "float32" : dtype === "int32" ? "int32" : "int64").at(first);
  const words = dtype === "float64" ? output.as("int32") : output;
  const [key0, key1] = [0, 1].map((i) => k.input("key", "int32").at(i).loadIntsSplat());
  const firstCounter = dtype === "float64" ? first : first.shiftRight(1);
  const wordCount = count.mul(elementWords);
  sweep(k, wordCount.add(1).shiftRight(1), waysFor(k.target, THREEFRY_COST), (span) => {
    const counter = span.start.add(span.ahead);
    const [a, b] = threefryLanes(key0, key1, counter.add(firstCounter).toInts().add(k.laneIndices()));
    for (const [half, bits] of (k.lanes > 1 ? a.zip(b) : [a, b]).entries()) {
      const place = counter.mul(2).add(half * k.lanes);
      const value =
        dtype === "float32"
          ? bits
              .shiftRightUnsigned(8)
              .toFloats()
              .mul(2 ** -24)
          : bits;
      // With an odd count of words, even a whole vector of counters gives one too many.
      const isWhole = half === 0 && !span.count;
      words.at(place).store(value, isWhole ? undefined : wordCount.sub(place).max(0).min(k.lanes));
    }
  });
}

/** Turns each pair of words into the float64 that has 27 bits of the first and then 26 of the second. */
function buildDoubles(k: KernelBuilder): void {
  const [first, count] = blockOf(k, BLOCK_WORDS);
  const output = k.update("output").at(first);
  sweep(k, count, 2, (span) => {
    const words = span.load(output).asInts();
    const [high, low] = [words.field(5, 27), words.field(38, 26)].map((bits) => bits.toFloats(32));
    span.store(output, high.mulAdd(2 ** -27, low.mul(2 ** -53)));
  });
}

/** Fills a row-major view with random bits as int32, or with float32 or float64 from 0 up to 1. */
export function randomKernel(key: View, output: View): void {
  const { dtype } = output;
  const size = sizeOf(output.shape);
  if (!repaysKernel(size)) {
    onHost([key], [output], () => randomPlainly(key, output));
    return;
  }
  const words = dtype === "float64" ? 2 * size : size;
  const kernel = kernelFor("random", "float32", dtype, (k) => buildWords(k, dtype));
  launch(kernel, Math.ceil(words / BLOCK_WORDS), (THREEFRY_COST / 2) * words, { key, output, size });
  if (dtype !== "float64") return;
  launch(kernelFor("random", dtype, "", buildDoubles), Math.ceil(size / BLOCK_WORDS), 8 * size, { output, size });
}
