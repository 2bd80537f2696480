// A loop outside `compile` is traced each time it is reached. Finding its graph among recent ones finds all that was
// derived from that too: its kernels and its gradients.
import { DTYPES } from "../core/dtype.js";
import { appendLayout, appendParams, type Key, KeyMap } from "../dispatch/key.js";
import type { Graph, Value } from "./graph.js";

const MOST_BYTES = 2 ** 26;
/** About what a call takes on the heap, and how many graphs and arenas come to hang on one that is known. */
const [CALL_BYTES, DERIVED_COUNT] = [2048, 4];

const known = /* @__PURE__ */ new KeyMap<Graph>();
let knownBytes = 0;

function keyOf({ inputs, calls, outputs }: Graph): Key {
  const numbers = new Map<object | null, number>();
  const numberOf = (thing: object | null): number => numbers.get(thing) ?? numbers.set(thing, numbers.size).size - 1;
  const key: Key = [inputs.length, calls.length];
  const append = (value: Value): void => {
    if (!numbers.has(value)) {
      appendLayout(key, value);
      key.push(value.offset, numberOf(value.storage), value.storage.size, value.storage.device);
    }
    key.push(numberOf(value));
  };
  inputs.forEach(append);
  for (const call of calls) {
    key.push(call.primitive, call.isInPlace, call.isMuted, call.region && numberOf(call.region), call.inputs.length);
    appendParams(key, call.params);
    call.inputs.forEach(append);
    call.outputs.forEach(append);
  }
  outputs.forEach(append);
  return key;
}

function bytesOf({ calls }: Graph): number {
  let bytes = CALL_BYTES * calls.length;
  for (const { primitive, outputs } of calls) {
    if (primitive.kind !== "view")
      for (const { storage } of outputs) bytes += storage.size * DTYPES[storage.dtype].itemsize;
  }
  return DERIVED_COUNT * bytes;
}

/** A recent graph that is equal to this one, which has no constants, or else this one. */
export function intern(graph: Graph): Graph {
  const key = keyOf(graph);
  const twin = known.get(key);
  if (twin) return twin;
  const bytes = bytesOf(graph);
  if (bytes > MOST_BYTES) return graph;
  if (knownBytes + bytes > MOST_BYTES) {
    known.clear();
    knownBytes = 0;
  }
  knownBytes += bytes;
  known.set(key, graph);
  return graph;
}
