import { withContext } from "../context.js";
import { isWhole } from "../core/view.js";
import { unrecorded } from "../dispatch/no-grad.js";
import type { TapeNode, Variable } from "../dispatch/tape.js";
import { type Tensor, tensorOf } from "../dispatch/tensor.js";
import { CountingOwner } from "../memory/ownership.js";
import { accumulateGradient, setGradient } from "./gradients.js";
import { ancestryOf, propagate } from "./propagate.js";

function release(node: TapeNode): void {
  node.letGo("released");
  for (const output of node.outputs) if (output.gradient) setGradient(output, null);
}

function keepGradients({ outputs }: TapeNode, cotangents: readonly (Tensor | null)[]): void {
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
  // A graph that is kept shows the program its cotangents, as the gradients of intermediate results.
  const owner = retains ? null : new CountingOwner();
  unrecorded(() => {
    withContext({ owner }, () => propagate(ancestry, cotangents, { after: retains ? keepGradients : release, owner }));
    for (const [leaf, term] of cotangents) {
      accumulateGradient(leaf, tensorOf(term), owner !== null && term.storage.owner === owner && isWhole(term));
      owner?.hold(term.storage, -1);
    }
    owner?.sweep();
  });
}

/** Resets the gradient of every variable that the root was computed from, and its own. */
export function resetGraph(root: Variable): void {
  const { nodes, leaves } = ancestryOf([root]);
  for (const variable of [...leaves, ...nodes.flatMap((node) => node.outputs)]) setGradient(variable, null);
}
