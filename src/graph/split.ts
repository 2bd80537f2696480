// Taking a graph apart, and following what depends on what.
import { isInexact } from "../core/dtype.js";
import type { Graph, GraphCall, Value } from "./graph.js";

/** Some calls of a graph, and the values that they take from its inputs and its other calls. */
export interface Part {
  readonly calls: readonly GraphCall[];
  readonly borrowed: readonly Value[];
}

/** The chosen calls, with what they and the `outputs` read. They make their own views, so none is borrowed. */
export function partOf(graph: Graph, isChosen: (call: GraphCall) => boolean, outputs: readonly Value[]): Part {
  const missing = new Set(outputs);
  const calls: GraphCall[] = [];
  for (const call of graph.calls.toReversed()) {
    if (!isChosen(call) && !(call.primitive.kind === "view" && call.outputs.some((y) => missing.has(y)))) continue;
    calls.push(call);
    for (const y of call.outputs) call.isInPlace ? missing.add(y) : missing.delete(y);
    for (const x of call.inputs) missing.add(x);
  }
  return { calls: calls.reverse(), borrowed: [...missing].filter((value) => !graph.constants.has(value)) };
}

/** Which outputs have a derivative if the marked inputs have one. Reverse mode does not pass a muted call. */
export function varyingOutputs(graph: Graph, varies: readonly boolean[], mode: "forward" | "reverse"): boolean[] {
  const varying = new Set(graph.inputs.filter((_, i) => varies[i]));
  for (const { primitive, inputs, outputs, isInPlace, isMuted } of graph.calls) {
    if (isInPlace || !primitive.derivative || (isMuted && mode === "reverse")) continue;
    if (inputs.some((x) => varying.has(x))) for (const y of outputs) if (isInexact(y.dtype)) varying.add(y);
  }
  return graph.outputs.map((y) => varying.has(y));
}

/** The values that a backward pass from the outputs can come to. */
export function reachedByGradients({ calls, outputs }: Graph): Set<Value> {
  const reached = new Set(outputs);
  for (const call of calls.toReversed()) {
    if (call.isInPlace || call.isMuted || !call.primitive.derivative) continue;
    if (call.outputs.some((y) => reached.has(y))) for (const x of call.inputs) reached.add(x);
  }
  return reached;
}
