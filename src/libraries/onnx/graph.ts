// A model in memory. Each `rest` holds the encoded fields that saving writes back as they were.
import type { StoredTensor } from "./format/tensors.js";

/** What an attribute holds. */
export type AttributeValue =
  number | bigint | string | readonly number[] | readonly bigint[] | readonly string[] | StoredTensor | Graph;

/** A constant argument of a node. */
export interface Attribute {
  /** `null` for a kind that no operator here reads. */
  readonly value: AttributeValue | null;
  /** In the body of a function: the caller's attribute that it stands for. */
  readonly reference: string;
  readonly rest: Uint8Array;
}

/** One use of an operator. An empty name is an optional input or output that is left out. */
export interface Node {
  /** With its domain in front, unless that is ONNX's own. */
  readonly operator: string;
  readonly name: string;
  /** The version of the operator's domain. */
  readonly opset: number;
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly attributes: ReadonlyMap<string, Attribute>;
  readonly rest?: Uint8Array;
}

/** What the file says of a value. */
export interface Declaration {
  readonly name: string;
  /** ONNX's number for the type of the elements; 0 if it is not given, or the value is no tensor. */
  readonly type: number;
  readonly shape: readonly (number | string)[] | null;
  readonly metadata: ReadonlyMap<string, string>;
}

/** The whole computation, or the body of a branch or a loop. A body also sees the values of the graphs around it. */
export interface Graph {
  readonly nodes: readonly Node[];
  readonly initializers: ReadonlyMap<string, StoredTensor>;
  readonly inputs: readonly Declaration[];
  readonly outputs: readonly Declaration[];
  readonly innerValues: readonly Declaration[];
  readonly metadata: ReadonlyMap<string, string>;
  readonly rest: Uint8Array;
}

/** An operator that the file itself defines. */
export interface LocalFunction {
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly defaults: ReadonlyMap<string, Attribute>;
  readonly nodes: readonly Node[];
}

/** A whole file. */
export interface ModelFile {
  readonly graph: Graph;
  readonly functions: ReadonlyMap<string, LocalFunction>;
  readonly rest: Uint8Array;
}

/** Whether an attribute holds a graph. */
export const isGraph = (value: AttributeValue | null | undefined): value is Graph =>
  typeof value === "object" && value !== null && "nodes" in value;

/** The branches or the body of a node. */
const bodiesOf = (node: Node): Graph[] => Array.from(node.attributes.values(), ({ value }) => value).filter(isGraph);

/** A graph, and all bodies inside it. */
export const graphsIn = (graph: Graph): Graph[] => [graph, ...graph.nodes.flatMap(bodiesOf).flatMap(graphsIn)];

/** The same node with each of its bodies replaced. */
export function withBodies(node: Node, replace: (body: Graph) => Graph): Node {
  const attributes = new Map(node.attributes);
  for (const [name, attribute] of attributes) {
    if (isGraph(attribute.value)) attributes.set(name, { ...attribute, value: replace(attribute.value) });
  }
  return { ...node, attributes };
}

/** The node that computes each value of a graph. */
export const producersIn = ({ nodes }: Graph): Map<string, Node> =>
  new Map(nodes.flatMap((node) => node.outputs.filter(Boolean).map((name) => [name, node] as const)));

/** The names that a graph gives values to. */
export const namesDefinedIn = (graph: Graph): string[] => [
  ...new Set([...graph.inputs.map(({ name }) => name), ...graph.initializers.keys()]),
  ...graph.nodes.flatMap(({ outputs }) => outputs.filter(Boolean)),
];

const captures = /* @__PURE__ */ new WeakMap<Graph, string[]>();

/** The names that a body takes from the graphs around it. */
function capturedBy(graph: Graph): string[] {
  let names = captures.get(graph);
  if (!names) {
    const own = new Set(namesDefinedIn(graph));
    const used = new Set([...graph.nodes.flatMap(namesUsedBy), ...graph.outputs.map(({ name }) => name)]);
    names = [...used].filter((name) => !own.has(name));
    captures.set(graph, names);
  }
  return names;
}

/** The inputs of a node, and what its bodies capture. */
export const namesUsedBy = (node: Node): string[] => [
  ...node.inputs.filter(Boolean),
  ...bodiesOf(node).flatMap(capturedBy),
];
