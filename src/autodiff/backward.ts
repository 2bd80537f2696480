import type { Storage } from "../core/storage.js";
import { isWhole } from "../core/view.js";
import type { GraphNode, Variable } from "../dispatch/graph.js";
import { unrecorded } from "../dispatch/modes.js";
import { type Tensor, tensorOf } from "../dispatch/tensor.js";
import { accumulateGradient, setGradient } from "./gradients.js";
import { ancestryOf, propagate } from "./propagate.js";
import { Scraps } from "./scraps.js";
import { noteReleased } from "./unseen.js";

function release(node: GraphNode): void {
  noteReleased(node.kept);
  node.letGo("released");
  for (const output of node.outputs) if (output.gradient) setGradient(output, null);
}

function keepGradients({ outputs }: GraphNode, cotangents: readonly (Tensor | null)[]): void {
  for (let i = 0; i < outputs.length; i++) setGradient(outputs[i], cotangents[i]);
}

/**
 * Adds the gradients of a variable to its leaves. Unless `retainGraph` says otherwise, a pass that reaches a parameter
 * lets go of the graph's values. The leaves are written last, so that a pass that throws changes none.
 */
export function backwardFrom(root: Variable, seed: Tensor, retainGraph?: boolean): void {
  const ancestry = ancestryOf([root]);
  const retains = retainGraph ?? ![...ancestry.leaves].some((leaf) => leaf.isParameter);
  const cotangents = new Map([[root, seed]]);
  unrecorded(() => {
    const scraps = new Scraps();
    if (retains) propagate(ancestry, cotangents, { after: keepGradients });
    else scraps.collect(() => propagate(ancestry, cotangents, { after: release, scraps }));
    const taken = new Set<Storage>();
    for (const [leaf, term] of cotangents) {
      const { storage } = term;
      const mayTake = scraps.owns(storage) && isWhole(term) && !taken.has(storage);
      if (accumulateGradient(leaf, tensorOf(term), mayTake)) taken.add(storage);
      else scraps.replace(term, null);
    }
    scraps.sweep();
  });
}

/** Resets the gradient of every variable that the root was computed from, and its own. */
export function resetGraph(root: Variable): void {
  const { nodes, leaves } = ancestryOf([root]);
  for (const variable of [...leaves, ...nodes.flatMap((node) => node.outputs)]) setGradient(variable, null);
}
