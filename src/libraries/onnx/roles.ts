// Which initializers are parameters, which are buffers, and which are constants of the graph.
import { isInexact } from "../../core/dtype.js";
import { sizeOf } from "../../core/shape.js";
import type { StoredTensor } from "./format/tensors.js";
import { type Graph, graphsIn, type Node } from "./graph.js";
import { OPERATORS } from "./operators/table.js";

/** Where PyTorch's exporter lists the parameters, says what an initializer was, and what it computed one from. */
const SIGNATURE_KEY = "pkg.torch.export.ExportedProgram.graph_signature";
const KIND_KEY = "pkg.torch.export.graph_signature.InputSpec.kind";
const SOURCES_KEY = "pkg.onnxscript.optimizer.folded_from";

/**
 * Exporters store a number from the model's code, such as an epsilon, under a name that they make up. A path through
 * modules, such as "blocks.0.gamma_1", is the model's own.
 */
const isMadeUpName = (name: string): boolean =>
  /(^|[_/:])\d+$|constant|scalar_tensor|_default$/i.test(name) && !/^\w+(\.\w+)+$/.test(name);

/** The names that shapes, axes and the like are computed from, without the model's inputs. */
function namesReadOnHost(nodes: readonly Node[], initializers: Iterable<string>): Set<string> {
  const foldable = new Set(["", ...initializers]);
  for (const { operator, inputs, outputs } of nodes) {
    const { isOfShapes, isVolatile } = OPERATORS[operator];
    if (!isOfShapes && (isVolatile || !inputs.every((name) => foldable.has(name)))) continue;
    for (const name of outputs) foldable.add(name);
  }
  const read = new Set<string>();
  for (const { operator, inputs, outputs } of nodes.toReversed()) {
    const { isOfShapes, reads } = OPERATORS[operator];
    const isRead = !isOfShapes && outputs.some((name) => read.has(name));
    for (const [i, name] of inputs.entries()) {
      if (name && foldable.has(name) && (isRead || reads?.includes(i))) read.add(name);
    }
  }
  return read;
}

/** The names that statistics and scales go by. Exporters pass those that are equal through an Identity. */
function namesFixed(nodes: readonly Node[]): Set<string> {
  const fixed = new Set<string>();
  for (const { operator, inputs, outputs } of nodes.toReversed()) {
    const passesOn = ["Identity", "Cast", "Mul"].includes(operator) && fixed.has(outputs[0]);
    for (const [i, name] of inputs.entries()) if (passesOn || OPERATORS[operator].isFixed?.(i)) fixed.add(name);
  }
  return fixed;
}

const quotedIn = (text: string): string[] => Array.from(text.matchAll(/'([^']*)'/g), ([, name]) => name);

/** The names that the exporter computed from no parameter: masks, slopes, the scale of attention. */
function namesFolded({ metadata, innerValues }: Graph): Set<string> {
  const lines = metadata.get(SIGNATURE_KEY)?.split("\n") ?? [];
  const parameters = new Set(lines.filter((line) => line.includes(": PARAMETER ")).flatMap(quotedIn));
  // Where it folds batch norm, the exporter adds a bias that it names after the weight.
  const isTrained = (source: string): boolean => parameters.has(source.replace(/_bias$/, "")) || parameters.has(source);
  const folded = innerValues.filter((value) => {
    const sources = quotedIn(value.metadata.get(SOURCES_KEY) ?? "");
    return parameters.size > 0 && sources.length > 0 && !sources.some(isTrained);
  });
  return new Set(folded.map(({ name }) => name));
}

/** The role of each initializer of an ordered graph that is not a constant. */
export function rolesIn(graph: Graph): Map<StoredTensor, "parameter" | "buffer"> {
  const graphs = graphsIn(graph);
  const nodes = graphs.flatMap((each) => each.nodes);
  const initializers = graphs.flatMap((each) => [...each.initializers]);
  const names = initializers.map(([name]) => name);
  const read = namesReadOnHost(nodes, names);
  const [fixed, folded] = [namesFixed(nodes), namesFolded(graph)];
  const kinds = new Map(graph.innerValues.map(({ name, metadata }) => [name, metadata.get(KIND_KEY)]));
  const roles = new Map<StoredTensor, "parameter" | "buffer">();
  for (const [name, stored] of initializers) {
    if (read.has(name) || stored.narrowBytes) continue;
    const kind = kinds.get(name);
    const isMadeUp = folded.has(name) || (stored.shape.length === 0 && isMadeUpName(name));
    const isWeight = kind ? kind === "PARAMETER" : !isMadeUp;
    if (isWeight && isInexact(stored.dtype) && !fixed.has(name)) roles.set(stored, "parameter");
    else if (kind || fixed.has(name) || sizeOf(stored.shape) > 1) roles.set(stored, "buffer");
  }
  return roles;
}
