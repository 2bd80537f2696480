// What the tape recorded of a traced function's results, and how the real results come to show the same.
import { ancestryOf, staleErrorOf } from "../autodiff/propagate.js";
import type { TensorError } from "../core/errors.js";
import type { Primitive } from "../dispatch/primitive.js";
import { TapeNode, Variable } from "../dispatch/tape.js";
import type { Tensor } from "../dispatch/tensor.js";
import { viewPrimitive } from "../primitives/define.js";
import { Uncompilable } from "./uncompilable.js";
import type { StateWatcher } from "./watcher.js";

/** The history of a result that no graph differentiates. Its parameter is what a backward pass throws, if anything. */
const releasedPrimitive: Primitive<TensorError | null> = /* @__PURE__ */ viewPrimitive("compiled function", {
  view: (x) => [x],
  gradient(_, { params }) {
    if (params) throw params;
    return [];
  },
  tangent: () => [],
  batch: (inputs) => inputs,
});

/** Gives a real result its variable, in a call that has these tensors. */
export type HistoryMaker = (y: Tensor, tensors: readonly Tensor[]) => Variable;

const newLeaf: HistoryMaker = (y) => new Variable(y);

function releasedHistory(
  staleError: TensorError | null,
  finders: readonly ((tensors: readonly Tensor[]) => Variable)[],
): HistoryMaker {
  return (y, tensors) => {
    const sources = finders.map((find) => find(tensors));
    return new TapeNode(releasedPrimitive, { inputs: [], outputs: [y], params: staleError }, sources).outputs[0];
  };
}

/** Follows the tape of a trace from its results back to where they came from. */
export class Histories {
  /** For each node: why a pass through it must fail, and whether it leads to a variable from outside. */
  private readonly facts = new Map<TapeNode, { staleError: TensorError | null; leadsOut: boolean }>();
  /** For the node of each result so far: the variables from outside that it leads to. */
  private readonly sources = new Map<TapeNode, readonly Variable[]>();

  constructor(private readonly watcher: StateWatcher) {}

  /** What stands for a result's history, or `null` if the graph can be differentiated for it. */
  substituteFor(variable: Variable): HistoryMaker | null {
    const { watcher } = this;
    if (watcher.isFromOutside(variable)) return null;
    if (variable.isParameter) throw new Uncompilable("it makes a parameter");
    if (!variable.node) return newLeaf;
    const { staleError, leadsOut } = this.factsOf(variable);
    if (leadsOut && !staleError) return null;
    return releasedHistory(
      staleError,
      this.sourcesOf(variable, variable.node).map((leaf) => watcher.finderOf(leaf)),
    );
  }

  /** Throws if a backward pass from one result could reach another that is a leaf, which no graph would tell. */
  checkLeaves(results: readonly Variable[]): void {
    const made = results.filter((variable) => !variable.node && !this.watcher.isFromOutside(variable));
    if (made.length === 0) return;
    const intact = results.filter((variable) => variable.node && !this.factsOf(variable).staleError);
    const { leaves } = ancestryOf(intact, this.watcher.firstTapeId);
    if (made.some((leaf) => leaves.has(leaf))) {
      throw new Uncompilable("it returns a tensor that it made with requiresGrad, and a result computed from that");
    }
  }

  private sourcesOf(variable: Variable, node: TapeNode): readonly Variable[] {
    const { sources, watcher } = this;
    const found = [...ancestryOf([variable], watcher.firstTapeId, sources).leaves].flatMap((leaf) =>
      watcher.isFromOutside(leaf) ? leaf : ((leaf.node && sources.get(leaf.node)) ?? []),
    );
    const distinct = [...new Set(found)];
    sources.set(node, distinct);
    return distinct;
  }

  private factsOf(variable: Variable): { staleError: TensorError | null; leadsOut: boolean } {
    const { facts, watcher } = this;
    if (!variable.node || watcher.isFromOutside(variable))
      return { staleError: null, leadsOut: watcher.isFromOutside(variable) };
    if (!facts.has(variable.node)) {
      // Earliest first, so that the facts of each node's inputs are known and nothing recurses.
      for (const node of ancestryOf([variable], watcher.firstTapeId, facts).nodes.toReversed()) {
        const inputs = node.inputs.flatMap((input) => (input ? this.factsOf(input) : []));
        const staleError = inputs.find((input) => input.staleError)?.staleError ?? staleErrorOf(node);
        facts.set(node, { staleError, leadsOut: inputs.some((input) => input.leadsOut) });
      }
    }
    return facts.get(variable.node) as { staleError: TensorError | null; leadsOut: boolean };
  }
}
