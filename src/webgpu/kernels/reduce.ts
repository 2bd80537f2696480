// Reductions as a tree. Each member of a team folds a few terms, so all threads are busy and sums do not drift.
import { broadcastShapes, range, sizeOf } from "../../core/shape.js";
import { broadcastSteps, coalesce, relayout, type View } from "../../core/view.js";
import type { Call } from "../../dispatch/primitive.js";
import { copying, NO_SCALARS, reaches } from "../../formulas/mapping.js";
import type { ReduceParams } from "../../kernels/reduce.js";
import type { Kernels } from "../../primitives/catalog.js";
import type { Recorder } from "../recorder.js";
import { emitFormula } from "../wgsl/formula.js";
import { callOf } from "../wgsl/functions.js";
import { type Combine, inTeams, mostMembers, powerOfTwoFor } from "../wgsl/team.js";
import { accumulatorOf, converted, typeOf } from "../wgsl/types.js";

/** About how many threads keep a large GPU busy. */
export const BUSY_THREADS = 2 ** 16;
/** A thread folds at least and at most about this many terms. */
const [LEAST_TERMS, MOST_TERMS] = [4, 32];
const FOLDS = { sum: "add", prod: "mul", max: "maximum", min: "minimum" } as const;

/** How many threads share the terms of each result, and in how many parts those are summed, each by a team. */
export function divisionOf(results: number, terms: number, isSpread: boolean): { members: number; parts: number } {
  // Where there are threads enough, neighbours should still read neighbours.
  const wanted = Math.max(BUSY_THREADS / results, terms / MOST_TERMS, isSpread ? 1 : 32);
  const members = powerOfTwoFor(Math.min(wanted, terms / LEAST_TERMS), mostMembers(isSpread));
  return { members, parts: Math.ceil(terms / (members * MOST_TERMS)) };
}

/** With `ofPositions`, the terms are the positions at which the bool prologue holds. The output is row-major. */
export function reduce(
  gpu: Recorder,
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
  const [results, terms] = [sizeOf(kept.shape), sizeOf(folded.shape)];
  if (results === 0) return;
  const isSpread = results > 1 && !folded.steps.some((own) => Math.abs(own[own.length - 1]) === 1);
  const { members, parts } = divisionOf(results, terms, isSpread);
  const dtype = accumulatorOf(output.dtype);
  const type = typeOf(dtype);
  const target = parts > 1 ? gpu.temporary(dtype, [parts, results]) : output;
  const combine: Combine = (a, b) => callOf(FOLDS[kind], type, [a, b]);

  inTeams(gpu, { units: parts * results, members, isSpread }, (shader, fold) => {
    const [[part, ...outer], unravelUnit] = shader.unravel("unit", [parts, ...kept.shape], "i");
    const [inner, unravelTerm] = shader.unravel("term", folded.shape, "j");
    const fetch = (i: number): string =>
      shader.at(relayout(inputs[i], [], [...kept.steps[i], ...folded.steps[i]]), [...outer, ...inner]);
    const [statements, [value]] = emitFormula(shader, mapping, fetch);
    const result = ofPositions
      ? `select(0x7fffffff, term, ${value})`
      : converted(value, mapping.formula.results[0].dtype, dtype);
    const termAt = shader.define(
      "term",
      `(${[...outer, "term"].map((name) => `${name}: i32`)}) -> ${type} { ${unravelTerm} ${statements} return ${result}; }`,
    );
    const start = kind === "sum" ? "0" : kind === "prod" ? "1" : `${termAt}(${outer}, 0)`;
    const place = `${shader.int(target.offset)} + unit`;
    return `${unravelUnit}
      var total: ${type} = ${start};
      for (var term = ${part} * ${members} + member; term < ${shader.int(terms)}; term += ${shader.int(parts * members)}) {
        total = ${combine("total", `${termAt}(${outer}, term)`)};
      }
      total = ${fold("total", combine, type)};
      if (isLive && member == 0) { ${shader.store(target, place, converted("total", dtype, target.dtype))} }`;
  });
  if (parts > 1) reduce(gpu, { kind, axes: [0] }, [target], output);
}

/** The kernel of `argmax` and `argmin`: the extreme, and then the first position that has it. */
export function argReduce(
  gpu: Recorder,
  { inputs: [x], outputs: [y], params: { kind, axis } }: Call<Kernels["argReduce"]>,
): void {
  const extreme = gpu.temporary(x.dtype, y.shape);
  reduce(gpu, { kind, axes: [axis] }, [x], extreme);
  const prologue = { formula: reaches(x.dtype), scalars: NO_SCALARS };
  reduce(gpu, { kind: "min", axes: [axis], prologue }, [x, extreme], y, true);
}
