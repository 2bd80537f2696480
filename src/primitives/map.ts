// The primitive behind everything elementwise. Its rules are derived from its formula.

import { context } from "../context.js";
import { type DType, isLaneType, type NumberArray } from "../core/dtype.js";
import { broadcastShapes, type Shape, type Spec, sizeOf } from "../core/shape.js";
import { allocateArray, type Device } from "../core/storage.js";
import { apply } from "../dispatch/apply.js";
import { fromArray } from "../dispatch/devices.js";
import type { Derivatives, KernelPrimitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import type { Value } from "../formulas/complex.js";
import { type Derivative, forwardDerivative, reverseDerivative, type Source } from "../formulas/derivative.js";
import { conversion, defineFormula, type Formula } from "../formulas/formula.js";
import { fillingWith, type Mapping, NO_SCALARS } from "../formulas/mapping.js";
import { mapKernel } from "../kernels/map.js";
import { kernelPrimitive } from "./define.js";

/** A formula to compute. Without inputs, it needs to be told where and how many times. */
export interface MapParams extends Mapping {
  readonly shape?: Shape;
  readonly device?: Device;
}

function evaluateDerivative(
  { formula, sources, answers }: Derivative,
  scalars: readonly number[],
  seeds: Derivatives,
  fetch: (source: Source) => Tensor,
): Derivatives {
  const results = formula ? map(formula, sources.map(fetch), scalars) : [];
  return answers.map((answer) => answer && (answer.from === "seed" ? seeds : results)[answer.index]);
}

/** Computes a formula for each element of its inputs, which broadcast. */
export const mapPrimitive: KernelPrimitive<MapParams> = /* @__PURE__ */ kernelPrimitive("map", {
  describe: ({ formula }) => formula.name,
  infer(inputs, params) {
    const shape = params.shape ?? broadcastShapes(params.formula.name, inputs);
    return params.formula.results.map(({ dtype }) => ({ shape, dtype }));
  },
  device: ({ device }) => device,
  kernel: (inputs, outputs, params) => mapKernel(params, inputs, outputs),
  fusion: { kind: "elementwise" },
  keep({ inputs, outputs, params }, needs) {
    const kept: Tensor[] = [];
    for (const { from, index } of reverseDerivative(params.formula, needs).sources) {
      if (from !== "seed") kept.push((from === "input" ? inputs : outputs)[index]);
    }
    return kept;
  },
  gradient(cotangents, { params, kept, inputs, outputs }) {
    let next = 0;
    const derivative = reverseDerivative(params.formula, inputs);
    const zeros = (index: number): Tensor => fill(outputs[index], 0, (cotangents.find(Boolean) as Tensor).device);
    return evaluateDerivative(derivative, params.scalars, cotangents, ({ from, index }) =>
      from === "seed" ? (cotangents[index] ?? zeros(index)) : kept[next++],
    );
  },
  tangent(tangents, { inputs, outputs, params }) {
    const derivative = forwardDerivative(params.formula, tangents);
    const fetch = ({ from, index }: Source): Tensor =>
      ({ seed: tangents, input: inputs, output: outputs })[from][index] as Tensor;
    return evaluateDerivative(derivative, params.scalars, tangents, fetch);
  },
  batch(inputs, params, isBatched, _, vmap) {
    const shapes = inputs.map(({ shape }, i) => ({ shape: shape.slice(Number(isBatched[i])) }));
    const rank = broadcastShapes(params.formula.name, shapes).length;
    const aligned = inputs.map((x, i) => (isBatched[i] ? vmap.withEntryRank(x, rank) : x));
    return apply(mapPrimitive, aligned, params);
  },
});

/** The outputs of a formula. */
export const map = (formula: Formula, inputs: readonly Tensor[], scalars = NO_SCALARS): readonly Tensor[] =>
  apply(mapPrimitive, inputs, { formula, scalars });

/** Gives a formula with one output for some tensors. It is defined once for each list of dtypes. */
export function formulaByDtypes<Inputs extends Value[]>(
  name: string,
  define: (...inputs: Inputs) => Value,
): (inputs: readonly Tensor[]) => Formula {
  const formulas = new Map<string, Formula>();
  return (inputs) => {
    const dtypes = inputs.map((x) => x.dtype);
    const key = dtypes.join();
    let formula = formulas.get(key);
    if (!formula) {
      formula = defineFormula(name, dtypes, (...values: Inputs) => [define(...values)]);
      formulas.set(key, formula);
    }
    return formula;
  };
}

/** Makes a function of tensors and bare numbers from a formula. */
export function mapper<Inputs extends Value[]>(
  name: string,
  define: (...inputs: Inputs) => Value,
): (inputs: readonly Tensor[], scalars?: readonly number[]) => Tensor {
  const formulaFor = formulaByDtypes(name, define);
  return (inputs, scalars) => map(formulaFor(inputs), inputs, scalars)[0];
}

/** A new row-major tensor with the same values, in the same dtype or another. */
export const copy = (x: Tensor, dtype = x.dtype): Tensor => map(conversion(x.dtype, dtype), [x])[0];

/** The tensor itself if it has the dtype, else a converted copy. */
export const cast = (x: Tensor, dtype: DType): Tensor => (x.dtype === dtype ? x : copy(x, dtype));

/** A new tensor with one value everywhere. */
export function fill({ shape, dtype }: Spec, value: number, device: Device): Tensor {
  const size = sizeOf(shape);
  // Applying a primitive takes far longer than filling so few.
  if (size <= 32 && isLaneType(dtype) && device === "cpu" && context.tracer === null && context.observer === null) {
    const array = allocateArray(dtype, size) as NumberArray;
    for (let i = 0; i < size; i++) array[i] = value;
    return fromArray(array, dtype, shape);
  }
  const { formula, scalars } = fillingWith(value, dtype);
  return apply(mapPrimitive, [], { formula, scalars, shape, device })[0];
}
