// Replaces each call of a function that the file defines by the function's body.
import { misuse } from "../../core/errors.js";
import { MOST_NESTING } from "./format/decode.js";
import {
  type Attribute,
  type Declaration,
  type Graph,
  type LocalFunction,
  type ModelFile,
  type Node,
  withBodies,
} from "./graph.js";

/** A few functions that call each other many times could otherwise fill all memory. */
const MOST_INLINED_NODES = 2 ** 17;

/** The body of a function, in the names and with the attributes of one call. */
function instantiate(callee: LocalFunction, call: Node, prefix: string): Node[] {
  const given = new Map(callee.inputs.map((name, i) => [name, call.inputs[i] ?? ""]));
  const rename = (name: string): string => given.get(name) ?? (name && prefix + name);
  const declare = (value: Declaration): Declaration => ({ ...value, name: rename(value.name) });
  const graphOf = (graph: Graph): Graph => ({
    ...graph,
    nodes: graph.nodes.map(nodeOf),
    initializers: new Map(Array.from(graph.initializers, ([name, stored]) => [rename(name), stored])),
    inputs: graph.inputs.map(declare),
    outputs: graph.outputs.map(declare),
  });
  const nodeOf = (node: Node): Node => {
    const attributes = new Map<string, Attribute>();
    for (const [name, own] of withBodies(node, graphOf).attributes) {
      const attribute = own.reference
        ? (call.attributes.get(own.reference) ?? callee.defaults.get(own.reference))
        : own;
      if (attribute) attributes.set(name, attribute);
    }
    return { ...node, inputs: node.inputs.map(rename), outputs: node.outputs.map(rename), attributes };
  };
  const results = callee.outputs.map(
    (name, i): Node => ({
      operator: "Identity",
      name: call.name,
      opset: 13,
      inputs: [rename(name)],
      outputs: [call.outputs[i] ?? ""],
      attributes: new Map(),
    }),
  );
  return [...callee.nodes.map(nodeOf), ...results];
}

/** The graph with no calls left in it. */
export function inlined(op: string, { graph, functions }: ModelFile): Graph {
  let count = 0;
  const expand = (nodes: readonly Node[], depth: number): Node[] => {
    if (depth > MOST_NESTING)
      throw misuse(op)`its functions call themselves, or are nested more than ${MOST_NESTING} deep`;
    return nodes.flatMap((node) => {
      if (depth > 0 && ++count > MOST_INLINED_NODES) throw misuse(op)`its functions expand to too many nodes`;
      const callee = functions.get(node.operator);
      if (callee) return expand(instantiate(callee, node, `${node.operator}#${count++}/`), depth + 1);
      return withBodies(node, (body) => ({ ...body, nodes: expand(body.nodes, depth + 1) }));
    });
  };
  return functions.size === 0 ? graph : { ...graph, nodes: expand(graph.nodes, 0) };
}
