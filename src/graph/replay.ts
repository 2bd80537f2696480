// Making a graph's calls again, on tensors that may be under any transform.

import { misuse } from "../core/errors.js";
import { storagesOf } from "../core/view.js";
import type { Tensor } from "../dispatch/tensor.js";
import { replaceWhere } from "../primitives/arithmetic.js";
import type { Kernels } from "../primitives/catalog.js";
import { Environment } from "./environment.js";
import type { Graph, GraphCall, Value } from "./graph.js";

/** The error for a write to a tensor that has turned out to have a derivative. */
export const falsifiedHistory = (x: Value): Error =>
  misuse("set")`${x} has a history, which a write would falsify. Use with(), or detach() first.`;

/** The calls in runs that each belong to one region. */
function byRegion(calls: readonly GraphCall[]): GraphCall[][] {
  const runs: GraphCall[][] = [];
  for (const [i, call] of calls.entries()) {
    if (i > 0 && calls[i - 1].region === call.region) runs[runs.length - 1].push(call);
    else runs.push([call]);
  }
  return runs;
}

/** For the primitives that check their one input: a value that passes. */
const PASSING_VALUES: Readonly<Record<string, number | undefined>> = { checkIndices: 0, check: 1 } satisfies {
  [Name in keyof Kernels]?: number;
};

/**
 * The outputs of a graph for these inputs. What was checkpointed is checkpointed again. `isIdle` is a 0-d bool that
 * holds if the outputs will be dropped, as for a branch that an entry of a batch does not take. Its checks then pass.
 */
export function replay(graph: Graph, inputs: readonly Tensor[], isIdle?: Tensor): Tensor[] {
  const environment = new Environment(graph.constants);
  for (const [i, value] of graph.inputs.entries()) environment.set(value, inputs[i]);
  // An input may be a parameter, which is written although it has a gradient.
  const leaves = new Set(storagesOf(graph.inputs));
  const isFalsified = (target: Value): boolean =>
    !leaves.has(target.storage) && environment.tensorOf(target).box !== null;
  for (const calls of byRegion(graph.calls)) {
    const run = (): void => {
      for (const call of calls) {
        if (call.isInPlace && call.outputs.some(isFalsified)) throw falsifiedHistory(call.outputs[0]);
        const passing = PASSING_VALUES[call.primitive.name];
        if (!isIdle || passing === undefined) environment.replay(call);
        else environment.replay(call, [replaceWhere(environment.tensorOf(call.inputs[0]), isIdle, passing)]);
      }
    };
    if (calls[0].region) calls[0].region.rematerialized(run);
    else run();
  }
  return graph.outputs.map((value) => environment.tensorOf(value));
}
