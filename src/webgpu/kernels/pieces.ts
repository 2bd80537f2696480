// The primitives that only put tensors in their places.
import { type Partition, partViews, sliceView } from "../../core/slicing.js";
import type { Call } from "../../dispatch/primitive.js";
import type { Kernels } from "../../primitives/catalog.js";
import type { Recorder } from "../recorder.js";
import { copy, fill } from "./map.js";

/** Up to this many parts are joined by one kernel. */
const MOST_JOINED = 4;

/** The kernel of `concatenate`. */
export function concatenate(gpu: Recorder, { inputs, outputs: [y], params }: Call<Partition>): void {
  const { axis, lengths } = params;
  if (inputs.length > MOST_JOINED) {
    for (const [i, part] of partViews(y, params).entries()) copy(gpu, inputs[i], part);
    return;
  }
  gpu.forEach(y.shape, (shader, indices) => {
    const choices = inputs.map((x, i) => {
      const length = shader.int(lengths[i]);
      const copying = shader.set(y, indices, shader.at(x, indices.with(axis, "along")));
      return `if (along < ${length}) { ${copying} return; } along -= ${length};`;
    });
    return `var along = ${indices[axis]}; ${choices.join("\n")}`;
  });
}

/** The kernel of `mosaic`. */
export function mosaic(gpu: Recorder, { inputs, outputs: [y], params }: Call<Kernels["mosaic"]>): void {
  for (const [i, place] of params.places.entries()) copy(gpu, inputs[i], sliceView(y, place));
}

/** The kernel of `embed`. */
export function embed(gpu: Recorder, { inputs: [x], outputs: [y], params }: Call<Kernels["embed"]>): void {
  fill(gpu, y, params.filler ?? 0);
  copy(gpu, x, sliceView(y, params.stretches));
}
