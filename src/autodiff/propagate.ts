// The backward walk that `backward`, `vjp` and `compile` share. It uses no recursion, so graphs may be of any depth.
import { context, withContext } from "../context.js";
import { misuse, type TensorError } from "../core/errors.js";
import { type Derivatives, nameOf } from "../dispatch/primitive.js";
import type { TapeNode, Variable } from "../dispatch/tape.js";
import { alias, type Tensor } from "../dispatch/tensor.js";
import { expose } from "../memory/ownership.js";
import { reshapePrimitive } from "../primitives/layout.js";
import { cast } from "../primitives/map.js";
import { sumTo } from "../primitives/reduce.js";
import type { Cotangents } from "./cotangents.js";

/** The part of a graph that leads to some variables. */
export interface Ancestry {
  /** Each after every node that uses its outputs. */
  readonly nodes: readonly TapeNode[];
  /** Where the walk ended. */
  readonly leaves: ReadonlySet<Variable>;
}

/** Finds what the roots were computed from. Variables older than `since`, or made by a `known` node, count as leaves. */
export function ancestryOf(roots: readonly Variable[], since = 0, known?: ReadonlyMap<TapeNode, unknown>): Ancestry {
  const ancestry = { nodes: [] as TapeNode[], leaves: new Set<Variable>() };
  const [visitor, pending] = [{}, [...roots]];
  for (let variable = pending.pop(); variable; variable = pending.pop()) {
    const { node } = variable;
    if (!node || variable.id < since || known?.has(node)) ancestry.leaves.add(variable);
    else if (node.visitor !== visitor) {
      node.visitor = visitor;
      ancestry.nodes.push(node);
      for (const input of node.inputs) if (input) pending.push(input);
    }
  }
  ancestry.nodes.sort((a, b) => b.id - a.id);
  return ancestry;
}

/** Why a node no longer has the values that its gradient needs; `null` if it has, or can compute them again. */
export function staleErrorOf(node: TapeNode): TensorError | null {
  if (node.isReleased) {
    return misuse("backward")`an earlier pass reached a parameter, and so let go of what ${nameOf(node)} had saved.
      To keep the graph, make that call backward(null, { retainGraph: true }).`;
  }
  if (node.currentVersions() === node.versions) return null;
  return misuse("backward")`a value that ${nameOf(node)} saved (one of ${node.kept}) has been changed in place since.
    Change a clone(), or call backward() first.`;
}

/** Readies the values that a node kept. */
function recall(node: TapeNode): void {
  const staleError = staleErrorOf(node);
  if (staleError) throw staleError;
  node.restore?.();
  // A mask that was assigned since is for later ops only.
  if (node.kept.some((x) => x.invalid)) node.kept = node.kept.map((x) => alias(x, null));
}

function applyRule(node: TapeNode, cotangents: Derivatives): Derivatives {
  const { derivative } = node.primitive;
  const rule = (): Derivatives => derivative?.gradient(cotangents, node) ?? [];
  if (!derivative?.isForeign) return context.observer ? withContext({ gradientOf: node }, rule) : rule();
  for (const cotangent of cotangents) if (cotangent) expose(cotangent.storage);
  return withContext({ gradientOf: node, owner: null }, rule);
}

/** What a walk does besides passing gradients on. */
export interface Visit {
  /** Given the whole cotangents of each node that the pass reaches, once its rule has run. */
  after?(node: TapeNode, totals: Derivatives): void;
  /** Whether `after` needs the cotangent of a variable. If not, that may never be formed. */
  isWanted?(variable: Variable): boolean;
}

/**
 * Passes cotangents back through the nodes. `cotangents` starts with the seeds, and ends with those of the leaves.
 */
export function propagate(
  { nodes }: Ancestry,
  cotangents: Cotangents,
  { after, isWanted = () => false }: Visit = {},
): void {
  for (const node of nodes) {
    const { inputs, outputs } = node;
    const hasPassedReads =
      node.primitive === reshapePrimitive &&
      !isWanted(outputs[0]) &&
      cotangents.passReads(outputs[0], inputs[0] as Variable);
    const given = outputs.map((output) => cotangents.take(output));
    if (!given.some(Boolean)) {
      if (hasPassedReads) after?.(node, given);
      continue;
    }
    recall(node);
    const sumOfReads = node.primitive.derivative?.sumOfReads;
    if (sumOfReads && inputs[0]) {
      cotangents.addRead(inputs[0], sumOfReads, inputs[0], {
        cotangent: given[0] as Tensor,
        params: node.params,
        kept: node.kept,
      });
    }
    const gradients = sumOfReads ? [] : applyRule(node, given);
    for (let i = 0; i < inputs.length; i++) {
      const input = inputs[i];
      const gradient = gradients[i];
      if (input && gradient) cotangents.add(input, cast(sumTo(gradient, input.shape), input.dtype));
    }
    const hasTotals = node.primitive.kind === "graph";
    after?.(node, hasTotals ? given.map((cotangent, i) => gradients[inputs.length + i] ?? cotangent) : given);
    cotangents.finishWith(given);
  }
}
