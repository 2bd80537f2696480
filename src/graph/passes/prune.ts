// Passes that remove work from a graph.
import type { Storage } from "../../core/storage.js";
import { storagesOf } from "../../core/view.js";
import { appendLayout, appendParams, type Key, KeyMap } from "../../dispatch/key.js";
import { Formula } from "../../formulas/formula.js";
import type { Mapping } from "../../formulas/mapping.js";
import { type Graph, type GraphCall, hasTrait, isPinned, keptBy, overwrittenBy, type Value } from "../graph.js";

/** An elementwise call with only some of its outputs. */
function narrowed(call: GraphCall<Mapping>, isWanted: (value: Value) => boolean): GraphCall<Mapping> {
  const { formula } = call.params;
  const values = formula.outputsOf(formula.expand(() => undefined)).filter((_, i) => isWanted(call.outputs[i]));
  const params = { ...call.params, formula: new Formula(formula.name, formula.inputs, values) };
  return { ...call, params, outputs: call.outputs.filter(isWanted) };
}

/** The graph with only the calls that have an effect, may throw, or lead to an output or to a write to an input. */
export function withoutDeadCalls(graph: Graph): Graph {
  const isKept = keptBy(graph);
  const read = new Set<Storage>(storagesOf(graph.outputs));
  const live: GraphCall[] = [];
  for (const call of graph.calls.toReversed()) {
    const { primitive, outputs, isInPlace } = call;
    const isWanted = ({ storage }: Value): boolean => read.has(storage) || (isInPlace && isKept(storage));
    if (!outputs.some(isWanted) && !isPinned(call)) continue;
    const narrows = primitive.kind !== "view" && primitive.fusion?.kind === "elementwise" && !outputs.every(isWanted);
    live.push(narrows ? narrowed(call as GraphCall<Mapping>, isWanted) : call);
    for (const { storage } of call.inputs) read.add(storage);
  }
  return graph.with({ calls: live.reverse() });
}

/** A lowered graph without the calls that repeat an earlier one of their region. */
export function withoutRepeats(graph: Graph): Graph {
  const isKept = keptBy(graph);
  const earlier = new KeyMap<GraphCall>();
  const twins = new Map<Storage, Storage>();
  const writes = new Map<Storage, number>();
  const calls = graph.calls.flatMap((given) => {
    const inputs = given.inputs.map((view) => ({ ...view, storage: twins.get(view.storage) ?? view.storage }));
    const call = { ...given, inputs };
    for (const storage of overwrittenBy(call)) writes.set(storage, 1 + (writes.get(storage) ?? 0));
    if (hasTrait("hasEffect", call) || call.outputs.some(({ storage }) => graph.overwritten.has(storage)))
      return [call];
    const key: Key = [call.primitive, call.region];
    appendParams(key, call.params);
    for (const view of inputs) {
      key.push(view.storage.id, writes.get(view.storage), view.offset);
      appendLayout(key, view);
    }
    const twin = earlier.get(key);
    if (!twin) earlier.set(key, call);
    if (!twin || call.outputs.some(({ storage }) => isKept(storage))) return [call];
    for (const [i, { storage }] of call.outputs.entries()) twins.set(storage, twin.outputs[i].storage);
    return [];
  });
  return graph.with({ calls });
}
