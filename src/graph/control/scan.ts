// A loop with a fixed number of passes. Its inputs are the carry, the sequences that it goes along, and constants.
import { pushForwardThrough } from "../../autodiff/forward.js";
import { misuse } from "../../core/errors.js";
import { relayout, type View } from "../../core/view.js";
import { apply } from "../../dispatch/apply.js";
import { type Derivatives, distribute, type GraphPrimitive, type Saved } from "../../dispatch/primitive.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { loopKernel } from "../../kernels/loop.js";
import { total } from "../../primitives/arithmetic.js";
import { allBatched, moveAxis } from "../../primitives/layout.js";
import { copy, fill } from "../../primitives/map.js";
import { executableOf } from "../executable.js";
import type { Graph } from "../graph.js";
import { type Linearized, linearize } from "../linearize.js";
import { scalarize } from "../passes/scalarize.js";
import { replay } from "../replay.js";
import { varyingOutputs } from "../split.js";
import { rowMajorLike } from "../trace.js";
import { traceBody, varyingInputs } from "./body.js";
import { Carry, refuseWrittenCarry } from "./carry.js";
import { chosenOrZeros, graphPrimitive, inParts, placedSpecOf } from "./define.js";

/** How many passes a scan makes, and in which direction. */
export interface Passes {
  readonly length: number;
  readonly reverse: boolean;
}

/** What the primitive holds. */
export interface ScanParams extends Passes {
  /** From the carry, an entry of each sequence and the constants, to the next carry and an entry of each result. */
  readonly body: Graph;
  readonly carried: number;
  readonly sequences: number;
  /** Set if `body` is its forward graph. */
  readonly linear?: Linearized;
}

const entryOf = (sequence: View, t: number): View =>
  relayout(sequence, sequence.shape.slice(1), sequence.steps.slice(1), sequence.offset + t * sequence.steps[0]);

function runPasses(inputs: readonly View[], outputs: readonly View[], params: ScanParams): void {
  const { body, carried, sequences, length, reverse } = params;
  const executable = executableOf(body, undefined, carried + sequences);
  const [initial, xs, constants] = inParts(inputs, carried, sequences);
  const ys = outputs.slice(carried);
  const carry = new Carry(initial);
  for (let pass = 0; pass < length; pass++) {
    const entry = (sequence: View): View => entryOf(sequence, reverse ? length - 1 - pass : pass);
    executable.run([...carry.current, ...xs.map(entry), ...constants], [...carry.next, ...ys.map(entry)]);
    carry.advance();
  }
  carry.finish(outputs);
}

/** Fewer passes do not repay building a kernel. */
const LEAST_KERNEL_PASSES = 8;

function launchAsOneKernel(inputs: readonly View[], outputs: readonly View[], params: ScanParams): boolean {
  const { body, carried, length, reverse } = params;
  const mapping = length >= LEAST_KERNEL_PASSES && body.derive("scalarize", () => scalarize(body));
  if (!mapping) return false;
  const [initial, sequences, constants] = inParts(inputs, carried, params.sequences);
  const [final, results] = inParts(outputs, carried);
  loopKernel(mapping, { initial, sequences, constants, final, results }, length, reverse);
  return true;
}

/** The outputs that get a cotangent in some pass: those that are given one, and the carries that lead to them. */
function seededOutputs(linear: Linearized, carried: number, cotangents: Derivatives): boolean[] {
  let isSeeded = linear.varies.map((_, i) => cotangents[i] !== null);
  for (;;) {
    const { gives } = linear.backward(isSeeded);
    const next = isSeeded.map((already, i) => already || (i < carried && gives[i]));
    if (next.every((flag, i) => flag === isSeeded[i])) return isSeeded;
    isSeeded = next;
  }
}

/** Another scan, in the other direction. It carries the carry's cotangents, and the sums of the constants' gradients. */
function scanGradient(cotangents: Derivatives, { kept, params, inputs }: Saved<ScanParams>): Derivatives {
  const { body, carried, sequences, length, reverse } = params;
  const linear = params.linear as Linearized;
  if (linear.residuals.some(({ from, index }) => from === "inputs" && body.overwrites.includes(index))) {
    throw misuse("backward")`the body of a scan writes to a value that its gradient needs. Carry it, and use with().`;
  }
  const isSeeded = seededOutputs(linear, carried, cotangents);
  const [, givesEntry, givesSum] = inParts(linear.backward(isSeeded).gives.slice(0, inputs.length), carried, sequences);
  const [carryLike, entriesLike, constantsLike] = inParts(body.inputs, carried, sequences);
  const isSequence = linear.residuals.map(({ from, index }) => from === "outputs" || index < carried + sequences);
  const stacked = kept.filter((_, i) => isSequence[i]);
  const dys = cotangents.slice(carried, isSeeded.length);
  const dcarry = chosenOrZeros(isSeeded, cotangents, carryLike);
  const initial = [...dcarry, ...chosenOrZeros(givesSum, [], constantsLike)];
  const step = (carry: Tensor[], entries: Tensor[]): Tensor[] => {
    const [given, sums] = inParts(carry, dcarry.length);
    const [saved, dy] = inParts(entries, stacked.length);
    const residuals = distribute(isSequence, saved).map((entry, i) => entry ?? kept[i]);
    const seeds = [...distribute(isSeeded.slice(0, carried), given), ...distribute(dys, dy)];
    const [ofCarry, ofEntries, ofConstants] = inParts(linear.pullBack(residuals, seeds), carried, sequences);
    const terms = chosenOrZeros(givesSum, ofConstants, constantsLike);
    return [
      ...chosenOrZeros(isSeeded, ofCarry, carryLike),
      ...sums.map((sum, i) => total([terms[i], sum]) as Tensor),
      ...chosenOrZeros(givesEntry, ofEntries, entriesLike),
    ];
  };
  const outputs = scanTensors(step, initial, [...stacked, ...dys.filter((dy) => dy !== null)], {
    length,
    reverse: !reverse,
  });
  const [ofCarry, sums, ofSequences] = inParts(outputs, dcarry.length, initial.length - dcarry.length);
  return [
    ...distribute(isSeeded.slice(0, carried), ofCarry),
    ...distribute(givesEntry, ofSequences),
    ...distribute(givesSum, sums),
  ];
}

function scanTangents(inputs: readonly Tensor[], tangents: Derivatives, params: ScanParams): [Tensor[], Derivatives] {
  const { body, carried, sequences } = params;
  const varies = varyingInputs(body, carried, tangents, "forward");
  refuseWrittenCarry(body, carried, varies);
  const hasTangent = varyingOutputs(body, varies, "forward").map((flag, i) => (i < carried ? varies[i] : flag));
  const [initial, xs, constants] = inParts(inputs, carried, sequences);
  const [, dxs, dconstants] = inParts(tangents, carried, sequences);
  const dinitial = chosenOrZeros(varies, tangents, initial);
  const step = (carry: Tensor[], entries: Tensor[]): Tensor[] => {
    const [dcarry, dentries] = [carry.splice(carried), entries.splice(sequences)];
    const seeds = [...distribute(varies.slice(0, carried), dcarry), ...distribute(dxs, dentries), ...dconstants];
    const [outputs, found] = pushForwardThrough(
      (all) => replay(body, all),
      [...carry, ...entries, ...constants],
      seeds,
    );
    const [dnext, dys] = inParts(chosenOrZeros(hasTangent, found, outputs), dinitial.length);
    return [...outputs.slice(0, carried), ...dnext, ...outputs.slice(carried), ...dys];
  };
  const all = scanTensors(step, [...initial, ...dinitial], [...xs, ...dxs.filter((dx) => dx !== null)], params);
  const [final, dfinal, ys, dys] = inParts(all, carried, dinitial.length, body.outputs.length - carried);
  return [[...final, ...ys], distribute(hasTangent, [...dfinal, ...dys])];
}

const stackedSpecs = ({ body, carried, length }: ScanParams): ReturnType<typeof placedSpecOf>[] =>
  body.outputs.map((y, i) => ({ ...placedSpecOf(y), shape: i < carried ? y.shape : [length, ...y.shape] }));

const scanPrimitive: GraphPrimitive<ScanParams> = /* @__PURE__ */ graphPrimitive<ScanParams>("scan", {
  graphsOf: ({ body }) => [body],
  overwrites: ({ body, carried }) => body.overwrites.filter((i) => i >= carried),
  infer: (_, params) => stackedSpecs(params),
  launch: launchAsOneKernel,
  run: runPasses,
  linearize(params, wanted) {
    const { body, carried } = params;
    const varies = varyingInputs(body, carried, wanted, "reverse");
    refuseWrittenCarry(body, carried, varies);
    const linear = linearize(body, varies, carried);
    return { params: { ...params, body: linear.forward, linear }, varies: linear.varies, needs: linear.needs };
  },
  derivative: { keep: (application) => application.params.linear?.keep(application) ?? [], gradient: scanGradient },
  pushForward: scanTangents,
  batch(inputs, params, isBatched, size, vmap) {
    const { body, carried, sequences } = params;
    const [initial, xs, constants] = inParts(inputs, carried, sequences);
    const isEntryBatched = isBatched.map((flag, i) => flag || i < carried);
    const outputs = scanTensors(
      (carry, entries) => vmap.lift((all) => replay(body, all), [...carry, ...entries, ...constants], isEntryBatched),
      allBatched(initial, isBatched, size),
      xs.map((x, i) => (isBatched[carried + i] ? moveAxis(x, 0, 1) : x)),
      params,
    );
    return outputs.map((y, i) => (i < carried ? y : moveAxis(y, 0, 1)));
  },
});

/** The last carry, and then the stacked results. `step` gives the next carry, which is like the last, and a result. */
export function scanTensors(
  step: (carry: Tensor[], entries: Tensor[]) => readonly Tensor[],
  initial: readonly Tensor[],
  xs: readonly Tensor[],
  { length, reverse }: Passes,
): readonly Tensor[] {
  const changing = [...initial.map((x) => rowMajorLike(x)), ...xs.map((x) => rowMajorLike(x, x.shape.slice(1)))];
  const { graph: body, captured } = traceBody(changing, (all) =>
    step(all.slice(0, initial.length), all.slice(initial.length)),
  );
  const params = { body, carried: initial.length, sequences: xs.length, length, reverse };
  if (length > 0) return apply(scanPrimitive, [...initial, ...xs, ...captured], params);
  return stackedSpecs(params).map((spec, i) => (i < initial.length ? copy(initial[i]) : fill(spec, 0, spec.device)));
}
