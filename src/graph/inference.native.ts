// Runs a convolutional net on weights that were packed in an earlier run. Only a storage's version tells that it has
// changed, so a net with a weight that can change unseen runs as any other graph does.
import { NO_ARRAY, Storage } from "../core/storage.js";
import { type View, wholeView } from "../core/view.js";
import { appendLayout, type Key, sameKey } from "../dispatch/key.js";
import { currentEngine } from "../engines/select.js";
import { Formula } from "../formulas/formula.js";
import { Arena, placeStorages } from "../memory/arena.js";
import { Executable } from "./executable.js";
import type { Graph } from "./graph.js";
import { withChannelsLast } from "./passes/channels-last.js";
import { hoistWeights } from "./passes/hoist.js";
import { optimize } from "./passes/index.js";

/** The outputs of a preparation, for the inputs that it was last given. */
class PackedWeights {
  private readonly executable: Executable;
  private readonly outputs: readonly View[];
  private madeFrom: Key | null = null;

  constructor(preparation: Graph) {
    this.executable = new Executable(preparation, new Arena());
    this.outputs = preparation.outputs.map(({ dtype, shape: [size] }) =>
      wholeView(new Storage(dtype, size, NO_ARRAY), [size]),
    );
    // They are placed as the values of a program are, since only an engine knows where a cache line starts.
    const { offsets, bytes } = placeStorages([this.outputs.map(({ storage }) => storage)]);
    currentEngine().prepare({ steps: [], arena: offsets, arenaBytes: bytes }, 1);
  }

  from(weights: readonly View[]): readonly View[] {
    const state: Key = [];
    for (const view of weights) {
      state.push(view.storage.id, view.storage.version, view.offset);
      appendLayout(state, view);
    }
    if (!this.madeFrom || !sameKey(state, this.madeFrom)) {
      this.madeFrom = null;
      this.executable.run(weights, this.outputs);
      this.madeFrom = state;
    }
    return this.outputs;
  }
}

/** The traces of one model for many shapes share its packed weights, which last as long as one of them does. */
const shared = /* @__PURE__ */ new Map<string, WeakRef<PackedWeights>>();

function packedWeightsFor(preparation: Graph, weights: readonly View[]): PackedWeights {
  const numbers = new Map<Storage, number>();
  const calls = preparation.calls.map(({ params, inputs, outputs }) => [params, inputs, outputs]);
  const parts = [weights.map(({ storage }) => storage.id), preparation.inputs, calls, preparation.outputs];
  const key = JSON.stringify(parts, (_, value) => {
    if (value instanceof Storage) return [numbers.get(value) ?? numbers.set(value, numbers.size).size - 1, value.size];
    // JSON would not tell NaN from infinity, nor 0 from −0.
    return value instanceof Formula ? value.key : typeof value === "number" ? `${value} ${1 / value > 0}` : value;
  });
  for (const [other, reference] of shared) if (!reference.deref()) shared.delete(other);
  const packed = shared.get(key)?.deref() ?? new PackedWeights(preparation);
  shared.set(key, new WeakRef(packed));
  return packed;
}

/** A graph whose convolutions take packed weights. */
interface Inference {
  readonly executable: Executable;
  readonly preparation: Graph;
  readonly sources: readonly number[];
  packed?: PackedWeights;
}

function inferenceOf(graph: Graph, arena: Arena): Inference | null {
  if (!graph.calls.some(({ primitive }) => primitive.name === "convolution")) return null;
  const optimized = optimize(graph);
  const rearranged = withChannelsLast(optimized);
  if (rearranged === optimized) return null;
  const { rest, preparation, sources } = hoistWeights(rearranged);
  return { executable: new Executable(rest, arena), preparation, sources };
}

/** What runs a graph on packed weights, and all the inputs that it takes; `null` if nothing can. */
export function inferenceFor(graph: Graph, inputs: readonly View[], arena: Arena): [Executable, View[]] | null {
  // An engine with memory of its own would copy the packed weights in each run.
  const inference = currentEngine().target.isNative && graph.derive("inference", () => inferenceOf(graph, arena));
  if (!inference) return null;
  const weights = inference.sources.map((i) => inputs[i]);
  if (weights.some(({ storage }) => storage.hasUntrackedWrites || !storage.isReadable)) return null;
  inference.packed ??= packedWeightsFor(inference.preparation, weights);
  return [inference.executable, [...inputs, ...inference.packed.from(weights)]];
}
