// From a graph and its present weights to the bytes of a file.
import { type Graph, isGraph, type ModelFile, type Node } from "../graph.js";
import { ATTRIBUTE, GRAPH, MODEL, NODE, TENSOR } from "./fields.js";
import { integerField, nestedField, type Pieces, textField } from "./message.js";
import { type External, StoredTensor } from "./tensors.js";

/** Gives the bytes of a tensor, or where in another file they will be. */
export type Placement = (stored: StoredTensor) => Uint8Array | External;

function encodeTensor(stored: StoredTensor, place: Placement): Pieces {
  const values = place(stored);
  if (values instanceof Uint8Array) return [stored.rest, ...nestedField(TENSOR.bytes, [values])];
  const where = Object.entries({ ...values, length: stored.byteLength }).flatMap(([key, value]) =>
    nestedField(TENSOR.external, [...textField(1, key), ...textField(2, String(value))]),
  );
  return [stored.rest, ...where, ...integerField(TENSOR.isExternal, 1)];
}

function encodeNode(node: Node, place: Placement): Pieces {
  const attributes = [...node.attributes.values()].flatMap(({ value, rest }) =>
    nestedField(NODE.attributes, [
      rest,
      ...(value instanceof StoredTensor ? nestedField(ATTRIBUTE.tensor, encodeTensor(value, place)) : []),
      ...(isGraph(value) ? nestedField(ATTRIBUTE.graph, encodeGraph(value, place)) : []),
    ]),
  );
  return node.rest ? [node.rest, ...attributes] : attributes;
}

const encodeGraph = ({ nodes, initializers, rest }: Graph, place: Placement): Pieces => [
  rest,
  ...nodes.flatMap((node) => nestedField(GRAPH.nodes, encodeNode(node, place))),
  ...[...initializers.values()].flatMap((stored) => nestedField(GRAPH.initializers, encodeTensor(stored, place))),
];

/** The whole file. */
export const encodeModel = ({ graph, rest }: ModelFile, place: Placement): Pieces => [
  rest,
  ...nestedField(MODEL.graph, encodeGraph(graph, place)),
];
