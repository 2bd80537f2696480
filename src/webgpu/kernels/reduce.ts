// Reductions as a tree. In each pass a thread folds a few terms, so all threads are busy and sums do not drift.
import { broadcastShapes, range, sizeOf } from "../../core/shape.js";
import { broadcastSteps, coalesce, relayout, type View } from "../../core/view.js";
import type { Call } from "../../dispatch/primitive.js";
import { copying, NO_SCALARS, reaches } from "../../formulas/mapping.js";
import type { ReduceParams } from "../../kernels/reduce.js";
import { callOf } from "../functions.js";
import type { Gpu } from "../gpu.js";
import { Shader, typeOf } from "../shader.js";
import { converted, emitFormula } from "./map.js";

const TERMS_EACH = 64;
const FOLDS = { sum: "add", prod: "mul", max: "maximum", min: "minimum" } as const;

/** With `ofPositions`, the terms are the positions at which the bool prologue holds. */
export function reduce(
  gpu: Gpu,
  { kind, axes, prologue }: ReduceParams,
  inputs: readonly View[],
  output: View,
  ofPositions = false,
): void {
  const mapping = prologue ?? copying(inputs[0].dtype);
  const shape = broadcastShapes(kind, inputs);
  const steps = inputs.map((view) => broadcastSteps(view, shape));
  const [kept, folded] = [range(shape.length).filter((axis) => !axes.includes(axis)), axes].map((own) =>
    coalesce(
      own.map((axis) => shape[axis]),
      steps.map((all) => own.map((axis) => all[axis])),
    ),
  );
  const results = sizeOf(kept.shape);
  const terms = sizeOf(folded.shape);
  const parts = Math.ceil(terms / TERMS_EACH);

  const pass = (target: View): void => {
    const shader = new Shader();
    const dtype = output.dtype === "bool" ? "int32" : output.dtype;
    const [outer, unravelResult] = shader.unravel("result", kept.shape, "i");
    const [inner, unravelTerm] = shader.unravel("term", folded.shape, "j");
    const fetch = (i: number): string =>
      shader.at(relayout(inputs[i], [], [...kept.steps[i], ...folded.steps[i]]), [...outer, ...inner]);
    const [statements, [value]] = emitFormula(shader, mapping, fetch);
    const term = ofPositions
      ? `select(0x7fffffff, term, ${value})`
      : converted(value, mapping.formula.results[0].dtype, dtype);
    // Neighbouring threads should read neighbours: other terms of one result if the last axis is reduced.
    const across = axes.includes(shape.length - 1);
    const count = { parts: shader.int(parts), results: shader.int(results) };
    const body = `let result = ${across ? `id / ${count.parts}` : `id % ${count.results}`};
  let part = ${across ? `id % ${count.parts}` : `id / ${count.results}`};
  ${unravelResult}
  var total: ${typeOf(dtype)};
  for (var term = part; term < ${shader.int(terms)}; term += ${count.parts}) {
    ${unravelTerm} ${statements}
    total = select(${callOf(FOLDS[kind], typeOf(dtype), ["total", term])}, ${term}, term == part);
  }
  ${shader.store(target, `${shader.int(target.offset)} + result * ${count.parts} + part`, converted("total", dtype, target.dtype))}`;
    gpu.forEach(shader, results * parts, body);
  };

  if (parts === 1) pass(output);
  else {
    gpu.withTemporary(output.dtype, [results, parts], (partials) => {
      pass(partials);
      reduce(gpu, { kind, axes: [1] }, [partials], output);
    });
  }
}

/** The kernel of `argmax` and `argmin`: the extreme, and then the first position that has it. */
export function argReduce(
  gpu: Gpu,
  { inputs: [x], outputs: [y], params: { kind, axis } }: Call<{ kind: "max" | "min"; axis: number }>,
): void {
  gpu.withTemporary(x.dtype, y.shape, (extreme) => {
    reduce(gpu, { kind, axes: [axis] }, [x], extreme);
    reduce(
      gpu,
      { kind: "min", axes: [axis], prologue: { formula: reaches(x.dtype), scalars: NO_SCALARS } },
      [x, extreme],
      y,
      true,
    );
  });
}
