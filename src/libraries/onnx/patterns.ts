// Exporters write layer norm, GELU and attention as many small nodes. Here the last node of each such group becomes one
// that computes the whole with a fused op. The others stay, and run only if something else asks for their values.
import { sizeOf } from "../../core/shape.js";
import { DTYPE_OF, StoredTensor } from "./format/tensors.js";
import { type AttributeValue, type Graph, type Node, producersIn, withBodies } from "./graph.js";

/** The names and numbers that a match has found. */
type Found = Readonly<Record<string, string | number | undefined>>;

interface Search {
  producerOf(name: string): Node | undefined;
  /** The value of a constant that is one number. */
  numberOf(name: string): number | undefined;
}

/** Lists the ways in which a value fits. */
type Pattern = (name: string, found: Found, search: Search) => Found[];

const NO_BYTES = /* @__PURE__ */ new Uint8Array(0);

/** Any value, but the same one wherever the key recurs. */
const value =
  (key: string): Pattern =>
  (name, found) =>
    (found[key] ?? name) === name ? [{ ...found, [key]: name }] : [];

/** A constant number, which is kept under a key or must be as given. */
const constant =
  (wanted: string | number): Pattern =>
  (name, found, search) => {
    const number = search.numberOf(name);
    if (number === undefined) return [];
    if (typeof wanted === "string") return [{ ...found, [wanted]: number }];
    return number === wanted || (!Number.isInteger(2 * wanted) && Math.abs(number - wanted) <= 1e-6) ? [found] : [];
  };

const either =
  (...patterns: Pattern[]): Pattern =>
  (...args) =>
    patterns.flatMap((pattern) => pattern(...args));

const made =
  (operator: string, inputs: readonly Pattern[], holds?: (node: Node, search: Search) => boolean): Pattern =>
  (name, found, search) => {
    const node = search.producerOf(name);
    if (node?.operator !== operator || node.inputs.length < inputs.length || holds?.(node, search) === false) return [];
    return inputs.reduce((ways, input, i) => ways.flatMap((way) => input(node.inputs[i], way, search)), [found]);
  };

const commuting = (operator: string, a: Pattern, b: Pattern): Pattern =>
  either(made(operator, [a, b]), made(operator, [b, a]));
const times = (a: Pattern, b: Pattern): Pattern => commuting("Mul", a, b);
const plus = (a: Pattern, b: Pattern): Pattern => commuting("Add", a, b);
const over = (a: Pattern, b: Pattern): Pattern => made("Div", [a, b]);

const attributeOf = (node: Node, name: string): string => String(node.attributes.get(name)?.value ?? "");

const keepsAxes = (node: Node): boolean => attributeOf(node, "keepdims") !== "0";

const alongRows = (operator: string, x: Pattern): Pattern =>
  made(operator, [x], (node, search) => {
    const axes = node.inputs[1] ? String(search.numberOf(node.inputs[1])) : attributeOf(node, "axes");
    return axes === "-1" && keepsAxes(node);
  });

const rowMean = (x: Pattern): Pattern => alongRows("ReduceMean", x);

const castsToFloats = (node: Node): boolean => DTYPE_OF[Number(attributeOf(node, "to"))]?.includes("float") === true;

/** A value, or the same as other floats. A fused op keeps 32 bits or more from start to end. */
const recast = (x: Pattern): Pattern => either(made("Cast", [x], castsToFloats), x);

function normalized(x: Pattern): Pattern {
  const root = made("Sqrt", [
    plus(rowMean(either(made("Pow", [x, constant(2)]), made("Mul", [x, x]))), constant("epsilon")),
  ]);
  return either(over(x, root), times(x, either(made("Reciprocal", [root]), over(constant(1), root))));
}

function attention(): Pattern {
  const scaled = (x: Pattern, key: string): Pattern => either(made("Mul", [x, value(key)]), x);
  const product = made("MatMul", [scaled(value("q"), "qScale"), scaled(value("k"), "kScale")]);
  const scores = recast(either(over(product, value("divisor")), scaled(product, "scale")));
  const softmax = made("Softmax", [recast(either(plus(scores, value("mask")), scores))]);
  // Whether the axis is the last one is not known before the shapes are.
  const weights: Pattern = (name, found, search) => {
    const node = search.producerOf(name);
    const axis = node && Number(attributeOf(node, "axis") || (node.opset >= 13 ? -1 : 1));
    return value("weights")(name, { ...found, axis }, search).flatMap((way) => softmax(name, way, search));
  };
  const isBlind = either(
    made("IsNaN", [weights]),
    made("Equal", [alongRows("ReduceMax", value("mask")), constant(-Infinity)]),
  );
  const guarded = made("Where", [isBlind, constant(0), recast(weights)]);
  return made("MatMul", [recast(either(weights, guarded)), value("v")]);
}

/** A pattern, and the operator that replaces it with the keys of its inputs. Numbers that were found become attributes. */
type Rule = readonly [Pattern, operator: string, inputs: readonly string[]];

function rules(): Rule[] {
  const x = value("x");
  const half = constant(0.5);
  const gate = plus(
    made("Erf", [either(over(x, constant(Math.SQRT2)), times(x, constant(Math.SQRT1_2)))]),
    constant(1),
  );
  const total = made("ReduceSum", [made("Exp", [x]), constant("axis")], keepsAxes);
  const standardized = normalized(made("Sub", [x, rowMean(x)]));
  return [
    [either(times(times(x, gate), half), times(x, times(gate, half)), times(times(x, half), gate)), "Gelu", ["x"]],
    [plus(times(standardized, value("weight")), value("bias")), "LayerNormalization", ["x", "weight", "bias"]],
    [standardized, "LayerNormalization", ["x"]],
    [normalized(x), "RMSNormalization", ["x"]],
    [made("Sub", [x, made("Log", [total])]), "LogSoftmax", ["x"]],
    [attention(), "pullback.Attention", ["q", "k", "v", "mask", "qScale", "kScale", "scale", "divisor"]],
  ];
}

/** The graph with fused nodes. `isConstant` tells the initializers that no one can change. */
export function withPatternsJoined(graph: Graph, isConstant: (stored: StoredTensor) => boolean): Graph {
  const producers = producersIn(graph);
  const storedNumber = (name: string): number | undefined => {
    const node = producers.get(name);
    const stored = node?.operator === "Constant" ? node.attributes.get("value")?.value : graph.initializers.get(name);
    const isNumber = stored instanceof StoredTensor && stored.shape.length <= 1 && sizeOf(stored.shape) === 1;
    return isNumber && isConstant(stored) && !stored.dtype.startsWith("complex")
      ? stored.tensor.astype("float64").item()
      : undefined;
  };
  const numberOf = (name: string): number | undefined => {
    const node = producers.get(name);
    if (node?.operator !== "CastLike") return storedNumber(name);
    // Every float holds these two exactly.
    return [0, -Infinity].find((number) => number === storedNumber(node.inputs[0]));
  };
  const search = { producerOf: (name: string) => producers.get(name), numberOf };
  const all = rules();
  const joined = (node: Node): Node => {
    for (const [pattern, operator, keys] of all) {
      const [found] = pattern(node.outputs[0], {}, search);
      if (!found) continue;
      const attributes = new Map(
        Object.entries(found)
          .filter(([, number]) => typeof number === "number")
          .map(([key, number]) => [key, { value: number as AttributeValue, reference: "", rest: NO_BYTES }]),
      );
      return { ...node, operator, inputs: keys.map((key) => String(found[key] ?? "")), attributes };
    }
    return withBodies(node, (body) => withPatternsJoined(body, isConstant));
  };
  return { ...graph, nodes: graph.nodes.map(joined) };
}
