// Attention reads shared keys where they lie, but many models first repeat them for each head, which copies the cache.
import { sameShape } from "../../core/shape.js";
import type { Storage } from "../../core/storage.js";
import { broadcastView, isWhole, reshapeView } from "../../core/view.js";
import { conversion } from "../../formulas/formula.js";
import type { Mapping } from "../../formulas/mapping.js";
import { mapPrimitive } from "../../primitives/map.js";
import { type Graph, type GraphCall, overwrittenBy, type Value } from "../graph.js";

/** Attention on the originals of its keys and values, with its heads split as theirs are; `null` if it cannot be. */
function onOriginals(call: GraphCall, originals: ReadonlyMap<Storage, Value>): GraphCall | null {
  const [q, k, v, ...others] = call.inputs;
  const [keys, values] = [k, v].map((x) => {
    const original = originals.get(x.storage);
    return original && isWhole(x) && sameShape(original.shape.slice(-2), x.shape.slice(-2)) ? original : null;
  });
  const heads = keys?.shape.slice(0, -2);
  if (!keys || !values || !heads || !sameShape(heads, values.shape.slice(0, -2))) return null;
  // The key of a draw is no stack of matrices.
  const split = (x: Value): Value | null => (x.shape.length < 2 ? x : reshapeView(x, [...heads, ...x.shape.slice(-2)]));
  const [inputs, outputs] = [[split(q), keys, values, ...others.map(split)], call.outputs.map(split)];
  return inputs.includes(null) ? null : { ...call, inputs: inputs as Value[], outputs: outputs as Value[] };
}

/** A lowered graph in which attention reads no copy of keys and values that have not changed since. */
export function withSharedHeads(graph: Graph): Graph {
  const originals = new Map<Storage, Value>();
  const calls = graph.calls.map((call) => {
    const { primitive, params, inputs, outputs } = call;
    for (const written of overwrittenBy(call)) {
      for (const [copy, { storage }] of originals) if (written === copy || written === storage) originals.delete(copy);
    }
    if (primitive === mapPrimitive && !call.isInPlace) {
      const [{ storage, dtype, shape }] = outputs;
      if ((params as Mapping).formula === conversion(dtype, dtype))
        originals.set(storage, broadcastView(inputs[0], shape));
    }
    return (primitive.name === "attention" && onOriginals(call, originals)) || call;
  });
  return graph.with({ calls });
}
