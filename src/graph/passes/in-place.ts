// Lets `with` and `scatterAdd` write into their operand where nothing reads that again, so that a chain of them takes
// time in proportion to what it writes.
import type { Storage } from "../../core/storage.js";
import { isWhole, storagesOf } from "../../core/view.js";
import { type Graph, type GraphCall, keptBy, type Value } from "../graph.js";

/** A lowered graph in which such an operand is made in the storage of the result. */
export function withUpdatesInPlace(graph: Graph): Graph {
  const isKept = keptBy(graph);
  const usedLater = new Set<Storage>();
  const successors = new Map<Storage, Storage>();
  const mayOverwrite = ({ primitive, inputs: [x, ...others] }: GraphCall): boolean => {
    if (primitive.kind !== "kernel" || !primitive.updatesFirstInput) return false;
    const { storage } = x;
    const isNeeded = isKept(storage) || usedLater.has(storage) || storagesOf(others).includes(storage);
    return !isNeeded && storage.device === "cpu" && x.dtype === storage.dtype && isWhole(x);
  };
  const moved = (value: Value): Value => ({ ...value, storage: successors.get(value.storage) ?? value.storage });
  const calls = graph.calls.toReversed().map((call) => {
    const overwrites = !call.isInPlace && mayOverwrite(call);
    if (overwrites) successors.set(call.inputs[0].storage, moved(call.outputs[0]).storage);
    for (const { storage } of [...call.inputs, ...call.outputs]) usedLater.add(storage);
    if (successors.size === 0) return call;
    const isInPlace = call.isInPlace || overwrites;
    return { ...call, inputs: call.inputs.map(moved), outputs: call.outputs.map(moved), isInPlace };
  });
  return successors.size > 0 ? graph.with({ calls: calls.reverse() }) : graph;
}
