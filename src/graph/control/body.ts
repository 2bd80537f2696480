// The body of a loop: traced once, with the work that is the same in every pass done before the loop.
import type { View } from "../../core/view.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { Environment } from "../environment.js";
import { type Graph, type GraphCall, isPinned, type Value } from "../graph.js";
import { intern } from "../intern.js";
import { partOf, varyingOutputs } from "../split.js";
import { type Closure, traceClosure } from "../trace.js";

/** A body without its invariant calls, whose inputs end with what it `borrows` from those and from the closure. */
interface Hoisted {
  readonly invariant: readonly GraphCall[];
  readonly graph: Graph;
  readonly borrows: readonly Value[];
}

function hoist(graph: Graph, changing: number): Hoisted {
  const isSteady = (value: Value): boolean => !graph.overwritten.has(value.storage);
  const steady = new Set(graph.inputs.slice(changing).filter(isSteady));
  const invariant = new Set<GraphCall>();
  for (const call of graph.calls) {
    const { primitive, inputs, outputs } = call;
    // A constant costs nothing once it is fused, and a view may be there only for its rules.
    const isFree = primitive.kind === "view" ? primitive.name === "written" : inputs.length === 0 && primitive.fusion;
    if (isFree || isPinned(call) || !inputs.every((x) => steady.has(x)) || !outputs.every(isSteady)) continue;
    invariant.add(call);
    for (const y of outputs) steady.add(y);
  }
  const own = graph.inputs.slice(0, changing);
  const { calls, borrowed } = partOf(graph, (call) => !invariant.has(call), graph.outputs);
  const borrows = borrowed.filter((value) => !own.includes(value));
  const hasWork = [...invariant].some(({ primitive }) => primitive.kind !== "view");
  return {
    invariant: hasWork ? [...invariant] : [],
    graph: graph.with({ inputs: [...own, ...borrows], calls }),
    borrows,
  };
}

/** The graph of a loop's body, and the tensors that it takes after those that change from pass to pass. */
export function traceBody(changing: readonly View[], body: (inputs: Tensor[]) => readonly Tensor[]): Closure {
  const traced = traceClosure(changing, body);
  const whole = intern(traced.graph);
  const { invariant, graph, borrows } = whole.derive(`hoist ${changing.length}`, () => hoist(whole, changing.length));
  const environment = new Environment(traced.captured.map((x, i) => [whole.inputs[changing.length + i], x]));
  for (const call of invariant) environment.replay(call);
  return { graph, captured: borrows.map((value) => environment.tensorOf(value)) };
}

/** Which inputs of a body come to have a derivative in some pass, as its first `carried` outputs become inputs. */
export function varyingInputs(
  body: Graph,
  carried: number,
  given: readonly unknown[],
  mode: "forward" | "reverse",
): boolean[] {
  let varies = given.map(Boolean);
  for (;;) {
    const outputs = varyingOutputs(body, varies, mode);
    const next = varies.map((already, i) => already || (i < carried && outputs[i]));
    if (next.every((flag, i) => flag === varies[i])) return varies;
    varies = next;
  }
}
