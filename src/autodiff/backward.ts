// The pass that `backward` makes over the tape, and what it keeps or lets go.
import { context, withContext } from "../context.js";
import { isWhole } from "../core/view.js";
import { unrecorded } from "../dispatch/no-grad.js";
import type { Derivatives } from "../dispatch/primitive.js";
import type { TapeNode, Variable } from "../dispatch/tape.js";
import { type Tensor, tensorOf } from "../dispatch/tensor.js";
import { CountingOwner, expose } from "../memory/ownership.js";
import { Cotangents } from "./cotangents.js";
import { accumulateGradient, setGradient } from "./gradients.js";
import { ancestryOf, propagate, type Visit } from "./propagate.js";

function keepGradients({ outputs }: TapeNode, cotangents: Derivatives): void {
  for (let i = 0; i < outputs.length; i++) setGradient(outputs[i], cotangents[i]);
}

function release(node: TapeNode, cotangents: Derivatives): void {
  node.release();
  for (let i = 0; i < node.outputs.length; i++) {
    const [output, cotangent] = [node.outputs[i], cotangents[i]];
    if (output.retainsGradient) {
      if (cotangent) expose(cotangent.storage);
      setGradient(output, cotangent);
      continue;
    }
    if (output.gradient) setGradient(output, null);
    output.wasReleased = cotangent !== null || node.outputs.length === 1;
  }
}

const KEEPING: Visit = { after: keepGradients, isWanted: (variable) => !variable.isInternal };
const RELEASING: Visit = { after: release, isWanted: (variable) => variable.retainsGradient };

/**
 * Adds the gradients of a variable to its leaves. Unless `retainGraph` says otherwise, a pass that reaches a parameter
 * lets go of the graph's values. The leaves are written last, so that a pass that throws changes none.
 */
export function backwardFrom(root: Variable, seed: Tensor, retainGraph?: boolean): void {
  const ancestry = ancestryOf([root]);
  context.watcher?.walk(ancestry.nodes);
  const retains = retainGraph ?? ![...ancestry.leaves].some((leaf) => leaf.isParameter);
  // A graph that is kept shows the program its cotangents, as the gradients of intermediate results.
  const owner = retains ? null : new CountingOwner();
  const cotangents = new Cotangents(owner);
  cotangents.add(root, seed);
  unrecorded(() => {
    const terms = withContext({ owner }, () => {
      propagate(ancestry, cotangents, retains ? KEEPING : RELEASING);
      return cotangents.variables().map((leaf) => [leaf, cotangents.take(leaf) as Tensor] as const);
    });
    for (const [leaf, term] of terms) {
      accumulateGradient(leaf, tensorOf(term), owner !== null && term.storage.owner === owner && isWhole(term));
    }
    cotangents.finishWith(terms.map(([, term]) => term));
  });
}

/** Resets the gradient of every variable that the root was computed from, and its own. */
export function resetGraph(root: Variable): void {
  const { nodes, leaves } = ancestryOf([root]);
  for (const variable of [...leaves, ...nodes.flatMap((node) => node.outputs)]) setGradient(variable, null);
}
