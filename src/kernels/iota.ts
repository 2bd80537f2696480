// Vectors whose values follow from their places.
import { isComplex } from "../core/dtype.js";
import type { View } from "../core/view.js";
import { kernelFor } from "../engines/kernel-cache.js";
import { launch, onHost, temporary } from "../engines/launch.js";
import type { Formula } from "../formulas/formula.js";
import { copying, type Mapping } from "../formulas/mapping.js";
import type { KernelBuilder } from "../language/builder.js";
import { storedAs } from "../language/ir.js";
import { stageFormula } from "./emit-formula.js";
import { mapKernel } from "./map.js";
import { repaysKernel } from "./stream/choice.js";
import { sweep } from "./stream/sweep.js";
import { vectorFormOf } from "./vector-form.js";

const BLOCK_ELEMENTS = 16_384;

function buildIota(k: KernelBuilder, formula: Formula): void {
  const first = k.block().mul(BLOCK_ELEMENTS);
  const output = k.output("output", storedAs(formula.results[0].dtype)).at(first);
  const emit = stageFormula(k, formula);
  sweep(k, k.int("length").sub(first).min(BLOCK_ELEMENTS), 1, (span) =>
    span.store(output, emit(() => span.indices(first))[0][0]),
  );
}

/** Fills a vector with the int32 places 0, 1, 2, …, or with what a mapping makes of those. */
export function iotaKernel(output: View, mapping?: Mapping): void {
  const [length] = output.shape;
  if (repaysKernel(length) && !isComplex(output.dtype)) {
    const { formula, scalars } = mapping ?? copying("int32");
    const { id, laneType, cost } = vectorFormOf(formula);
    const kernel = kernelFor("iota", laneType, `${id}`, (k) => buildIota(k, formula));
    launch(kernel, Math.ceil(length / BLOCK_ELEMENTS), (1 + cost) * length, { output, length, scalars });
  } else if (mapping) {
    const places = temporary("int32", output.shape);
    iotaKernel(places);
    mapKernel(mapping, [places], [output]);
  } else {
    onHost([], [output], () => {
      const array = output.storage.array as Int32Array;
      for (let i = 0; i < length; i++) array[output.offset + i] = i;
    });
  }
}
