// From the bytes of a file to its graph.
import { misuse, quote, reasonOf, TensorError } from "../../../core/errors.js";
import type { Attribute, AttributeValue, Declaration, Graph, LocalFunction, ModelFile, Node } from "../graph.js";
import { ATTRIBUTE, AXIS, FUNCTION, GRAPH, MODEL, NODE, OPSET, SHAPE, TENSOR_TYPE, TYPE, VALUE } from "./fields.js";
import { Message } from "./message.js";
import { StoredTensor } from "./tensors.js";

/** How deep bodies and functions may lie inside each other. */
export const MOST_NESTING = 32;
const MOST_FIELDS = 2 ** 22;

const ownAsEmpty = (domain: string): string => (domain === "ai.onnx" ? "" : domain);

const operatorName = (domain: string, name: string, overload: string): string =>
  [ownAsEmpty(domain), name, overload].filter(Boolean).join(".");

const versionsOf = (opsets: readonly Message[]): Map<string, number> =>
  new Map(opsets.map((opset) => [ownAsEmpty(opset.text(OPSET.domain)), opset.integer(OPSET.version)]));

function decodeDeclaration(message: Message): Declaration {
  const type = message.message(VALUE.type)?.message(TYPE.tensor);
  const sizeOf = (axis: Message): number | string => {
    const size = Number(axis.integers(AXIS.size).at(-1) ?? -1);
    return size >= 0 ? size : axis.text(AXIS.name) || "?";
  };
  return {
    name: message.text(VALUE.name),
    type: type?.integer(TENSOR_TYPE.elements) ?? 0,
    shape: type?.message(TENSOR_TYPE.shape)?.messages(SHAPE.axes).map(sizeOf) ?? null,
    metadata: message.entries(VALUE.metadata),
  };
}

/** Decodes what lies at one depth of nesting, and lists the tensors that it meets. */
class Decoder {
  constructor(
    private readonly op: string,
    private readonly versions: ReadonlyMap<string, number>,
    private readonly tensors: StoredTensor[],
    private readonly depth = 0,
  ) {
    if (depth > MOST_NESTING) throw misuse(op)`its graphs are nested more than ${MOST_NESTING} deep`;
  }

  graph(message: Message): Graph {
    if (message.byteStrings(GRAPH.sparseInitializers).length > 0) {
      throw misuse(this.op)`sparse initializers are not supported`;
    }
    const initializers = new Map<string, StoredTensor>();
    for (const stored of message.messages(GRAPH.initializers).map((tensor) => this.tensor(tensor))) {
      if (initializers.has(stored.name)) throw misuse(this.op)`two initializers are named ${quote(stored.name)}`;
      initializers.set(stored.name, stored);
    }
    return {
      nodes: message.messages(GRAPH.nodes).map((node) => this.node(node)),
      initializers,
      inputs: message.messages(GRAPH.inputs).map(decodeDeclaration),
      outputs: message.messages(GRAPH.outputs).map(decodeDeclaration),
      innerValues: message.messages(GRAPH.innerValues).map(decodeDeclaration),
      metadata: message.entries(GRAPH.metadata),
      rest: message.without(GRAPH.nodes, GRAPH.initializers),
    };
  }

  localFunction(message: Message): LocalFunction {
    return {
      inputs: message.texts(FUNCTION.inputs),
      outputs: message.texts(FUNCTION.outputs),
      defaults: this.attributes(message.messages(FUNCTION.defaults)),
      nodes: message.messages(FUNCTION.nodes).map((node) => this.node(node)),
    };
  }

  private tensor(message: Message): StoredTensor {
    const stored = new StoredTensor(this.op, message);
    this.tensors.push(stored);
    return stored;
  }

  private node(message: Message): Node {
    const domain = ownAsEmpty(message.text(NODE.domain));
    const operator = operatorName(domain, message.text(NODE.operator), message.text(NODE.overload));
    if (!operator) throw new Error("a node has no operator");
    const opset = this.versions.get(domain);
    if (opset === undefined && !domain) throw new Error("it names no opset");
    return {
      operator,
      name: message.text(NODE.name),
      opset: opset ?? 1,
      inputs: message.texts(NODE.inputs),
      outputs: message.texts(NODE.outputs),
      attributes: this.attributes(message.messages(NODE.attributes)),
      rest: message.without(NODE.attributes),
    };
  }

  private attributes(messages: readonly Message[]): Map<string, Attribute> {
    const attributeOf = (message: Message): Attribute => ({
      value: this.attributeValue(message),
      reference: message.text(ATTRIBUTE.reference),
      rest: message.without(ATTRIBUTE.tensor, ATTRIBUTE.graph),
    });
    return new Map(messages.map((message) => [message.text(ATTRIBUTE.name), attributeOf(message)]));
  }

  private attributeValue(message: Message): AttributeValue | null {
    const floats = (field: number): number[] => Array.from(new Float32Array(message.fixedWidth(field, 4).buffer));
    const [tensor, graph] = [message.message(ATTRIBUTE.tensor), message.message(ATTRIBUTE.graph)];
    if (tensor) return this.tensor(tensor);
    if (graph) return new Decoder(this.op, this.versions, this.tensors, this.depth + 1).graph(graph);
    const byKind: Record<number, (() => AttributeValue) | undefined> = {
      1: () => floats(ATTRIBUTE.float).at(-1) ?? 0,
      2: () => message.integers(ATTRIBUTE.integer).at(-1) ?? 0n,
      3: () => message.text(ATTRIBUTE.text),
      6: () => floats(ATTRIBUTE.floats),
      7: () => message.integers(ATTRIBUTE.integers),
      8: () => message.texts(ATTRIBUTE.texts),
    };
    return byKind[message.integer(ATTRIBUTE.kind)]?.() ?? null;
  }
}

/** The model, and all its tensors. Those that lie in other files are still to be filled. */
export function decodeModel(op: string, bytes: Uint8Array): [ModelFile, StoredTensor[]] {
  try {
    const message = new Message(bytes, { fields: MOST_FIELDS });
    const graph = message.message(MODEL.graph);
    if (!graph) throw new Error("it has no graph");
    const tensors: StoredTensor[] = [];
    const versions = versionsOf(message.messages(MODEL.opsets));
    const functions = message.messages(MODEL.functions).map((body): [string, LocalFunction] => {
      const own = new Map([...versions, ...versionsOf(body.messages(FUNCTION.opsets))]);
      const name = operatorName(body.text(FUNCTION.domain), body.text(FUNCTION.name), body.text(FUNCTION.overload));
      return [name, new Decoder(op, own, tensors).localFunction(body)];
    });
    const file = {
      graph: new Decoder(op, versions, tensors).graph(graph),
      functions: new Map(functions),
      rest: message.without(MODEL.graph),
    };
    return [file, tensors];
  } catch (error) {
    if (error instanceof TensorError) throw error;
    throw misuse(op)`the file is truncated, or is no ONNX model: ${reasonOf(error)}`;
  }
}
