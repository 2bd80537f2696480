// The first pass, after which a graph can be run but no longer replayed: views become mere layouts of operands.
import { sizeOf } from "../../core/shape.js";
import { NO_ARRAY, Storage } from "../../core/storage.js";
import { isWhole, storagesOf, wholeView } from "../../core/view.js";
import { copying } from "../../formulas/mapping.js";
import { mapPrimitive } from "../../primitives/map.js";
import { Graph, type GraphCall, overwrittenBy, type Value } from "../graph.js";

const another = ({ dtype, size, device }: Storage): Storage => new Storage(dtype, size, NO_ARRAY, device);

/** The graph without view calls, on storages that no other graph has. A constant lies in its real storage. */
function withoutViews(graph: Graph): Graph {
  const byValue = new Map<Value, Storage>([...graph.constants].map(([value, x]) => [value, x.storage]));
  const byStorage = new Map<Storage, Storage>();
  const place = (value: Value): void => {
    // Inputs that are only read need not lie together when the graph is run, as they did when it was traced.
    const shared = graph.overwritten.has(value.storage) ? byStorage.get(value.storage) : undefined;
    const storage = shared ?? another(value.storage);
    byValue.set(value, storage);
    byStorage.set(value.storage, storage);
  };
  const moved = (value: Value): Value => {
    const { dtype, shape, steps, offset } = value;
    return { storage: byValue.get(value) ?? (byStorage.get(value.storage) as Storage), dtype, shape, steps, offset };
  };
  graph.inputs.forEach(place);
  const calls: GraphCall[] = [];
  for (const call of graph.calls) {
    if (call.primitive.kind === "view") {
      for (const y of call.outputs) byValue.set(y, moved(call.inputs[0]).storage);
      continue;
    }
    if (!call.isInPlace) call.outputs.forEach(place);
    calls.push({ ...call, inputs: call.inputs.map(moved), outputs: call.outputs.map(moved) });
  }
  return new Graph(graph.inputs.map(moved), calls, graph.outputs.map(moved));
}

/** The graph with each output in a whole storage of its own, copied there as soon as its values are final. */
function withOwnOutputs(graph: Graph): Graph {
  const lastWriter = new Map<Storage, GraphCall>();
  const unclaimed = new Set<Storage>();
  for (const call of graph.calls) {
    for (const storage of [...storagesOf(call.outputs), ...overwrittenBy(call)]) lastWriter.set(storage, call);
    if (!call.isInPlace) for (const { storage } of call.outputs) unclaimed.add(storage);
  }
  const copiesAfter = new Map<GraphCall | undefined, GraphCall[]>();
  const outputs = graph.outputs.map((value) => {
    const { storage, shape, dtype } = value;
    if (isWhole(value) && unclaimed.delete(storage)) return value;
    const own = wholeView(new Storage(dtype, sizeOf(shape), NO_ARRAY, storage.device), shape);
    const copies = copiesAfter.get(lastWriter.get(storage)) ?? [];
    const flags = { isInPlace: false, isMuted: true, region: null };
    copies.push({ primitive: mapPrimitive, params: copying(dtype), inputs: [value], outputs: [own], ...flags });
    copiesAfter.set(lastWriter.get(storage), copies);
    return own;
  });
  const calls = graph.calls.flatMap((call) => [call, ...(copiesAfter.get(call) ?? [])]);
  return graph.with({ calls: [...(copiesAfter.get(undefined) ?? []), ...calls], outputs });
}

/** A graph of kernels alone, each of whose outputs is a whole storage that it makes. */
export const lower = (graph: Graph): Graph => withOwnOutputs(withoutViews(graph));
