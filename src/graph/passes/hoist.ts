// Takes the work that packed convolutions do on their weights out of a graph, so that it need not be done in each run.

import type { Storage } from "../../core/storage.js";
import { storagesOf, wholeView } from "../../core/view.js";
import { packedConvolution, packing } from "../../primitives/channels-last.js";
import { mapPrimitive } from "../../primitives/map.js";
import { Graph, type GraphCall, type Value } from "../graph.js";
import { lower } from "./lower.js";

/** A graph in two parts, which have no storage in common. */
export interface Hoisted {
  /** It takes the graph's inputs at `sources`. */
  readonly preparation: Graph;
  readonly sources: readonly number[];
  /** It takes all of the graph's inputs, and then the outputs of the preparation. */
  readonly rest: Graph;
}

/** The elementwise calls and packings that make weights, biases and scales from inputs which the graph only reads. */
function callsOnWeights({ inputs, calls, outputs, overwritten }: Graph): GraphCall[] {
  const steady = new Set(storagesOf(inputs).filter((storage) => !overwritten.has(storage)));
  const returned = new Set(storagesOf(outputs));
  const candidates = calls.filter(({ primitive, isInPlace, ...call }) => {
    const made = storagesOf(call.outputs);
    const isSteady =
      (primitive === packing || (primitive === mapPrimitive && !isInPlace)) &&
      call.inputs.every(({ storage }) => steady.has(storage)) &&
      !made.some((storage) => returned.has(storage) || overwritten.has(storage));
    if (isSteady) for (const storage of made) steady.add(storage);
    return isSteady;
  });
  const wanted = new Set<Storage>();
  for (const call of calls.filter(({ primitive }) => primitive === packedConvolution)) {
    const [, weight, ...others] = storagesOf(call.inputs);
    for (const storage of [weight, ...others.filter(({ size }) => size <= call.outputs[0].shape[1])])
      wanted.add(storage);
  }
  const needed = candidates.toReversed().filter((call) => {
    const isWanted = call.outputs.some(({ storage }) => wanted.has(storage));
    if (isWanted) for (const { storage } of call.inputs) wanted.add(storage);
    return isWanted;
  });
  return needed.reverse();
}

/** Splits an optimized graph. */
export function hoistWeights(graph: Graph): Hoisted {
  const early = new Set(callsOnWeights(graph));
  const late = graph.calls.filter((call) => !early.has(call));
  const [readEarly, readLate] = [[...early], late].map(
    (calls) => new Set(storagesOf(calls.flatMap((call) => call.inputs))),
  );
  const sources = graph.inputs.flatMap(({ storage }, i) => (readEarly.has(storage) ? i : []));
  const passed = storagesOf([...early].flatMap(({ outputs }) => outputs))
    .filter((storage) => readLate.has(storage))
    .map((storage): Value => wholeView(storage, [storage.size]));
  return {
    preparation: lower(
      new Graph(
        sources.map((i) => graph.inputs[i]),
        [...early],
        passed,
      ),
    ),
    sources,
    rest: graph.with({ inputs: [...graph.inputs, ...passed], calls: late }),
  };
}
