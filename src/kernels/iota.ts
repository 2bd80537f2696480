import type { View } from "../core/view.js";
import { kernelFor } from "../engines/kernel-cache.js";
import { launch, onHost } from "../engines/launch.js";
import type { KernelBuilder } from "../language/builder.js";
import { repaysKernel } from "./stream/choice.js";
import { sweep } from "./stream/sweep.js";

const BLOCK_ELEMENTS = 16_384;

function buildIota(k: KernelBuilder): void {
  const first = k.block().mul(BLOCK_ELEMENTS);
  const output = k.output("output", "int32").at(first);
  sweep(k, k.int("length").sub(first).min(BLOCK_ELEMENTS), 1, ({ start, count }) =>
    output.at(start).store(start.add(first).toInts().add(k.laneIndices()), count),
  );
}

/** Fills an int32 vector with 0, 1, 2, …. */
export function iotaKernel(output: View): void {
  const [length] = output.shape;
  if (repaysKernel(length)) {
    launch(kernelFor("iota", "float32", "", buildIota), Math.ceil(length / BLOCK_ELEMENTS), 2 * length, {
      output,
      length,
    });
    return;
  }
  onHost([], [output], () => {
    const array = output.storage.array as Int32Array;
    for (let i = 0; i < length; i++) array[output.offset + i] = i;
  });
}
