import { context } from "../../../context.js";
import { range, sameShape } from "../../../core/shape.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { DTYPE_OF } from "../format/tensors.js";
import type { Declaration } from "../graph.js";
import { type NodeCall, type Operators, type Value, withTraits } from "../operator.js";

/** Whether a value can be read now, to decide in JavaScript what runs next. */
export const isAtHand = (node: NodeCall, x?: Tensor): boolean =>
  !x || node.around.isKnown(x) || (!context.tracer && !x.box && x.device === "cpu");

const placedAll = (node: NodeCall, values: readonly Value[]): Tensor[] =>
  values.map((x) => node.around.placed(x) as Tensor);

function branch(node: NodeCall, condition: Tensor): Value[] {
  const run = (name: string): Value[] => node.around.run(node.graph(name), []);
  if (isAtHand(node, condition)) return run(node.scalar(0) ? "then_branch" : "else_branch");
  const [ifTrue, ifFalse] = ["then_branch", "else_branch"].map((name) => placedAll(node, run(name)));
  if (ifTrue.some((y, i) => !sameShape(y.shape, ifFalse[i].shape))) throw node.fail`its branches differ in shape`;
  return ifTrue.map((y, i) => pb.where(condition.reshape([]), y, ifFalse[i]));
}

/** What the steps gave for one output. After no step, only the file can tell its shape. */
function stacked(node: NodeCall, entries: readonly Value[], { type, shape }: Declaration, axis = 0): Tensor {
  if (entries.length > 0) return pb.stack(placedAll(node, entries), axis);
  const sizes = (shape ?? []).map((size) => (typeof size === "number" ? size : 0));
  const { around } = node;
  return pb
    .zeros([0, ...sizes], { dtype: around.dtypeFor(DTYPE_OF[type] ?? "float32"), device: around.device })
    .moveaxis(0, axis);
}

function loop(node: NodeCall, _: Tensor, condition: Tensor | undefined, ...initial: Tensor[]): Value[] {
  const { around } = node;
  const body = node.graph("body");
  const most = node.scalar(0, Infinity);
  const declared = body.outputs.slice(1 + initial.length);
  const collected = declared.map((): Value[] => []);
  let carried: Value[] = initial;
  let goesOn = condition ?? around.known(() => pb.tensor(true));
  for (let i = 0; i < most && (!condition || around.numbersIn(goesOn)[0]); i++) {
    const [next, ...results] = around.run(body, [
      around.known(() => pb.tensor(i, { dtype: "int64" })),
      goesOn,
      ...carried,
    ]);
    [goesOn, carried] = [next as Tensor, results.slice(0, initial.length)];
    for (const [j, entries] of collected.entries()) entries.push(results[initial.length + j]);
  }
  return [...carried, ...collected.map((entries, j) => stacked(node, entries, declared[j]))];
}

function scan(node: NodeCall, ...inputs: Tensor[]): Value[] {
  if (node.opset < 9) throw node.fail`opset ${node.opset} is not supported`;
  const body = node.graph("body");
  const states = inputs.length - node.number("num_scan_inputs");
  const setting = (name: string, i: number): number => node.list(name)?.[i] ?? 0;
  const sequences = inputs.slice(states).map((x, i) => {
    const steps = x.moveaxis(setting("scan_input_axes", i), 0);
    return [...(setting("scan_input_directions", i) ? steps.flip(0) : steps)];
  });
  let carried: Value[] = inputs.slice(0, states);
  const steps = range(sequences[0].length).map((i) => {
    const results = node.around.run(body, [...carried, ...sequences.map((entries) => entries[i])]);
    carried = results.slice(0, states);
    return results.slice(states);
  });
  const outputs = body.outputs.slice(states).map((declared, j) => {
    const entries = steps.map((results) => results[j]);
    return stacked(
      node,
      setting("scan_output_directions", j) ? entries.reverse() : entries,
      declared,
      setting("scan_output_axes", j),
    );
  });
  return [...carried, ...outputs];
}

/** Branches and loops. Their bodies may use any value, so they are never folded as a whole. */
export const CONTROL: Operators = {
  If: withTraits({ isVolatile: true, reads: [0] }, branch),
  Loop: withTraits({ isVolatile: true, reads: [0, 1] }, loop),
  Scan: withTraits({ isVolatile: true }, scan),
};
