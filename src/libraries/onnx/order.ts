// Checks how the nodes of a graph depend on each other, and finds what must run for some outputs.
import { misuse, quote } from "../../core/errors.js";
import { type Graph, type Node, namesDefinedIn, namesUsedBy, producersIn, withBodies } from "./graph.js";

/** The graph with each node after those that it uses. Throws for a cycle, and for a name with no value or two. */
export function ordered(op: string, graph: Graph, isOuter: (name: string) => boolean = () => false): Graph {
  const defined = new Set<string>();
  for (const name of namesDefinedIn(graph)) {
    if (defined.has(name)) throw misuse(op)`the value ${quote(name)} is defined twice`;
    defined.add(name);
  }
  const isVisible = (name: string): boolean => defined.has(name) || isOuter(name);
  const used = [
    ...graph.nodes.flatMap(({ inputs }) => inputs.filter(Boolean)),
    ...graph.outputs.map(({ name }) => name),
  ];
  const missing = used.find((name) => !isVisible(name));
  if (missing !== undefined) throw misuse(op)`nothing gives a value to ${quote(missing)}`;

  const producers = producersIn(graph);
  const [entered, done] = [new Set<Node>(), new Set<Node>()];
  const pending = graph.nodes.toReversed();
  for (let node = pending.at(-1); node; node = pending.at(-1)) {
    if (entered.has(node)) {
      done.add(node);
      pending.pop();
      continue;
    }
    entered.add(node);
    for (const name of namesUsedBy(node)) {
      const producer = producers.get(name);
      if (!producer || done.has(producer)) continue;
      if (entered.has(producer)) throw misuse(op)`the graph has a cycle through ${quote(name)}`;
      pending.push(producer);
    }
  }
  return { ...graph, nodes: Array.from(done, (node) => withBodies(node, (body) => ordered(op, body, isVisible))) };
}

/** A node, and the values that nothing after it uses. */
export interface Step {
  readonly node: Node;
  readonly lastUses: readonly string[];
}

/** Steps in order, and all names that they use. */
export interface Schedule {
  readonly steps: readonly Step[];
  readonly needed: ReadonlySet<string>;
}

/** What some values of an ordered graph depend on. */
export function scheduleFor(graph: Graph, outputs: readonly string[]): Schedule {
  const needed = new Set(outputs);
  const steps: Step[] = [];
  for (const node of graph.nodes.toReversed()) {
    if (!node.outputs.some((name) => needed.has(name))) continue;
    const lastUses = namesUsedBy(node).filter((name) => !needed.has(name));
    for (const name of lastUses) needed.add(name);
    steps.push({ node, lastUses });
  }
  return { steps: steps.reverse(), needed };
}
