import { context } from "../../../context.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { DTYPE_OF } from "../format/tensors.js";
import type { Declaration } from "../graph.js";
import { type NodeCall, type Operators, type Value, withTraits } from "../operator.js";

/** Exporters write a `while` as a loop with an enormous most of passes. */
const MOST_SCANNED_PASSES = 4096;

/** Whether a value can be read now, to decide in JavaScript what runs next. */
const isAtHand = (node: NodeCall, x?: Tensor): boolean =>
  !x || node.around.isKnown(x) || (!context.tracer && !x.box && x.device === "cpu");

const placedAll = (node: NodeCall, values: readonly Value[]): Tensor[] =>
  values.map((x) => node.around.placed(x) as Tensor);

function branch(node: NodeCall, condition: Tensor): readonly Value[] {
  const [ifTrue, ifFalse] = ["then_branch", "else_branch"].map((name) => () => node.around.run(node.graph(name), []));
  if (isAtHand(node, condition)) return node.scalar(0) ? ifTrue() : ifFalse();
  return pb.cond(
    condition.reshape([]),
    () => placedAll(node, ifTrue()),
    () => placedAll(node, ifFalse()),
  );
}

/** What the steps gave for one output. After no step, only the file can tell its shape. */
function stacked(node: NodeCall, entries: readonly Value[], { type, shape }: Declaration): Tensor {
  if (entries.length > 0) return pb.stack(placedAll(node, entries));
  const sizes = (shape ?? []).map((size) => (typeof size === "number" ? size : 0));
  const { around } = node;
  return pb.zeros([0, ...sizes], { dtype: around.dtypeFor(DTYPE_OF[type] ?? "float32"), device: around.device });
}

/**
 * The rest of a loop whose end depends on values that cannot be read. With a known most of passes it makes them all and
 * ignores those after the end, which keeps it differentiable.
 */
function tracedLoop(node: NodeCall, first: number, goesOn: Tensor, carried: readonly Value[], most?: Tensor): Tensor[] {
  const { around } = node;
  const body = node.graph("body");
  if (body.outputs.length > 1 + carried.length) {
    throw node.fail`the length of its scan outputs depends on values, so it runs only eagerly, on the CPU`;
  }
  type State = [count: Tensor, goesOn: Tensor, ...carried: Tensor[]];
  const count = around.known(() => pb.tensor(first, { dtype: "int64" }));
  const initial = placedAll(node, [count, goesOn, ...carried]) as State;
  const pass = (state: State): State => {
    const [next, ...rest] = placedAll(node, around.run(body, state));
    return [state[0].add(1), node.inputs[1] ? next.reshape(goesOn.shape) : state[1], ...rest];
  };
  const [limit] = most ? placedAll(node, [most]) : [];
  const isLive = ([i, holds]: State): Tensor => (limit ? holds.logicalAnd(i.less(limit)) : holds).reshape([]);
  const length = most && around.isKnown(most) ? node.scalar(0) - first : Infinity;
  if (length > MOST_SCANNED_PASSES) return pb.whileLoop(isLive, pass, initial).slice(2);
  const passOrKeep = (state: State): [State, null] => [
    pb.cond(
      isLive(state),
      () => pass(state),
      () => state,
    ),
    null,
  ];
  return pb.scan(passOrKeep, initial, null, { length })[0].slice(2);
}

function loop(node: NodeCall, most: Tensor | undefined, condition: Tensor | undefined, ...initial: Tensor[]): Value[] {
  const { around } = node;
  const body = node.graph("body");
  const declared = body.outputs.slice(1 + initial.length);
  const collected = declared.map((): Value[] => []);
  let carried: Value[] = initial;
  let goesOn = condition ?? around.known(() => pb.tensor(true));
  if (!isAtHand(node, most)) return tracedLoop(node, 0, goesOn, carried, most);
  for (let i = 0, count = node.scalar(0, Infinity); i < count; i++) {
    if (condition && !isAtHand(node, goesOn)) return tracedLoop(node, i, goesOn, carried, most);
    if (condition && !around.numbersIn(goesOn)[0]) break;
    const [next, ...results] = around.run(body, [
      around.known(() => pb.tensor(i, { dtype: "int64" })),
      goesOn,
      ...carried,
    ]);
    [goesOn, carried] = [condition ? (next as Tensor) : goesOn, results.slice(0, initial.length)];
    for (const [j, entries] of collected.entries()) entries.push(results[initial.length + j]);
  }
  return [...carried, ...collected.map((entries, j) => stacked(node, entries, declared[j]))];
}

function scan(node: NodeCall, ...inputs: Tensor[]): Value[] {
  if (node.opset < 9) throw node.fail`opset ${node.opset} is not supported`;
  const body = node.graph("body");
  const states = inputs.length - node.number("num_scan_inputs");
  const setting = (name: string, i: number): number => node.list(name)?.[i] ?? 0;
  const directed = (steps: Tensor, name: string, i: number): Tensor => (setting(name, i) ? steps.flip(0) : steps);
  const sequences = inputs
    .slice(states)
    .map((x, i) => directed(x.moveaxis(setting("scan_input_axes", i), 0), "scan_input_directions", i));
  const step = (carried: Tensor[], entries: Tensor[]): [Tensor[], Tensor[]] => {
    const results = placedAll(node, node.around.run(body, [...carried, ...entries]));
    return [results.slice(0, states), results.slice(states)];
  };
  const [last, outputs] = pb.scan(step, inputs.slice(0, states), sequences);
  return [
    ...last,
    ...outputs.map((y, i) => directed(y, "scan_output_directions", i).moveaxis(0, setting("scan_output_axes", i))),
  ];
}

/** Branches and loops. Their bodies may use any value, so they are never folded as a whole. */
export const CONTROL: Operators = {
  If: withTraits({ isVolatile: true, reads: [0] }, branch),
  Loop: withTraits({ isVolatile: true, reads: [0, 1] }, loop),
  Scan: withTraits({ isVolatile: true }, scan),
};
