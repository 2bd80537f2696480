// The backward walk that `backward`, `vjp` and `compile` share. It uses no recursion, so graphs may be of any depth.
import { context, withContext } from "../context.js";
import { misuse } from "../core/errors.js";
import { type Derivatives, nameOf } from "../dispatch/primitive.js";
import type { TapeNode, Variable } from "../dispatch/tape.js";
import { alias, type Tensor } from "../dispatch/tensor.js";
import { type CountingOwner, expose } from "../memory/ownership.js";
import { plus } from "../primitives/arithmetic.js";
import { cast } from "../primitives/map.js";
import { sumTo } from "../primitives/reduce.js";

/** The part of a graph that leads to some variables. */
export interface Ancestry {
  /** Each after every node that uses its outputs. */
  readonly nodes: readonly TapeNode[];
  /** Where the walk ended. */
  readonly leaves: ReadonlySet<Variable>;
}

/** Finds what the roots were computed from. Variables older than `since` count as leaves. */
export function ancestryOf(roots: readonly Variable[], since = 0): Ancestry {
  const ancestry = { nodes: [] as TapeNode[], leaves: new Set<Variable>() };
  const [visitor, pending] = [{}, [...roots]];
  for (let variable = pending.pop(); variable; variable = pending.pop()) {
    const { node } = variable;
    if (!node || variable.id < since) ancestry.leaves.add(variable);
    else if (node.visitor !== visitor) {
      node.visitor = visitor;
      ancestry.nodes.push(node);
      for (const input of node.inputs) if (input) pending.push(input);
    }
  }
  ancestry.nodes.sort((a, b) => b.id - a.id);
  return ancestry;
}

/** Throws unless a node still has the values that its gradient needs, or can compute them again. */
function checkIntact(node: TapeNode): void {
  if (node.absence === "released") {
    throw misuse("backward")`an earlier pass reached a parameter, and so let go of what ${nameOf(node)} had saved.
      To keep the graph, make that call backward(null, { retainGraph: true }).`;
  }
  if (!node.absence && node.currentVersions() !== node.versions) {
    throw misuse("backward")`a value that ${nameOf(node)} saved (one of ${node.kept}) has been changed in place since.
      Change a clone(), or call backward() first.`;
  }
}

/** What a walk does besides passing gradients on. */
export interface Visit {
  /** Called with the complete cotangents of a node's outputs, after its rule has run. */
  after?(node: TapeNode, cotangents: readonly (Tensor | null)[]): void;
  /** Owns what the pass allocates, which each waiting cotangent holds. */
  readonly owner?: CountingOwner | null;
}

/** Passes cotangents back through the nodes. `cotangents` starts with the seeds, and ends with those of the leaves. */
export function propagate({ nodes }: Ancestry, cotangents: Map<Variable, Tensor>, { after, owner }: Visit = {}): void {
  for (const node of nodes) checkIntact(node);
  for (const node of nodes) {
    const given = node.outputs.map((output) => cotangents.get(output) ?? null);
    for (const output of node.outputs) cotangents.delete(output);
    const gradients = given.some(Boolean) ? applyRule(node, given) : [];
    for (let i = 0; i < gradients.length; i++) {
      const input = node.inputs[i];
      const gradient = gradients[i];
      if (input && gradient) addCotangent(cotangents, input, cast(sumTo(gradient, input.shape), input.dtype), owner);
    }
    after?.(node, given);
    for (const cotangent of given) if (cotangent) owner?.hold(cotangent.storage, -1);
    owner?.sweep();
  }
}

function applyRule(node: TapeNode, cotangents: Derivatives): Derivatives {
  if (typeof node.absence === "function") withContext({ owner: null }, node.absence);
  // A mask that was assigned since is for later ops only.
  if (node.kept.some((x) => x.invalid)) node.kept = node.kept.map((x) => alias(x, null));
  const { derivative } = node.primitive;
  const rule = (): Derivatives => derivative?.gradient(cotangents, node) ?? [];
  if (!derivative?.isForeign) return context.observer ? withContext({ gradientOf: node }, rule) : rule();
  for (const cotangent of cotangents) if (cotangent) expose(cotangent.storage);
  return withContext({ gradientOf: node, owner: null }, rule);
}

/** Adds a term to the cotangent of a variable. */
export function addCotangent(
  cotangents: Map<Variable, Tensor>,
  variable: Variable,
  term: Tensor,
  owner?: CountingOwner | null,
): void {
  const old = cotangents.get(variable);
  const sum = old ? plus(old, term) : term;
  cotangents.set(variable, sum);
  owner?.hold(sum.storage, 1);
  if (old) owner?.hold(old.storage, -1);
}
