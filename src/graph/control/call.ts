// The primitive that runs a compiled function's graph. Its rules give other graphs, so transforms keep it compiled.
import { pushForwardThrough } from "../../autodiff/forward.js";
import type { View } from "../../core/view.js";
import { apply } from "../../dispatch/apply.js";
import { distribute, type GraphPrimitive } from "../../dispatch/primitive.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { Arena } from "../../memory/arena.js";
import { type Executable, executableOf, type Stopwatch } from "../executable.js";
import type { Graph } from "../graph.js";
import { inferenceFor } from "../inference.native.js";
import { type Linearized, linearize } from "../linearize.js";
import { replay } from "../replay.js";
import { rowMajorLike, traceGraph } from "../trace.js";
import { graphPrimitive, placedSpecOf } from "./define.js";

/** What all graphs of one compiled function share, and what their runs tell it. */
export class Workspace {
  readonly arena = new Arena();
  stopwatch: Stopwatch | undefined;
  /** How many of the first inputs of the latest call were arguments, as opposed to captured. */
  argumentCount = 0;
  /** What ran last. */
  latest: Executable | null = null;
  /** The outputs of a run that threw. Those that were made before the throw have their values. */
  unfinished: readonly View[] | null = null;
}

interface CallParams {
  readonly graph: Graph;
  readonly workspace: Workspace;
  /** Set if `graph` is its forward graph. */
  readonly linear?: Linearized;
}

const marks = (flags: readonly unknown[]): string => flags.map((flag) => (flag ? 1 : 0)).join("");

const callPrimitive: GraphPrimitive<CallParams> = /* @__PURE__ */ graphPrimitive<CallParams>("compiled function", {
  graphsOf: ({ graph }) => [graph],
  overwrites: ({ graph }) => graph.overwrites,
  infer: (_, { graph }) => graph.derive("specs", () => graph.outputs.map(placedSpecOf)),
  run(inputs, outputs, { graph, workspace }) {
    const { arena, argumentCount } = workspace;
    const [executable, operands] = inferenceFor(graph, inputs, arena) ?? [
      executableOf(graph, arena, argumentCount),
      inputs,
    ];
    workspace.latest = executable;
    try {
      executable.run(operands, outputs, workspace.stopwatch);
    } catch (error) {
      workspace.unfinished = outputs;
      throw error;
    }
  },
  linearize({ graph, workspace }, wanted) {
    const linear = linearize(graph, wanted);
    return { params: { graph: linear.forward, workspace, linear }, varies: linear.varies, needs: linear.needs };
  },
  derivative: {
    keep: (application) => application.params.linear?.keep(application) ?? [],
    gradient: (cotangents, { kept, params: { linear, workspace } }) =>
      linear?.pullBack(kept, cotangents, (graph, inputs) => callGraph(graph, inputs, workspace)) ?? [],
  },
  pushForward(inputs, tangents, { graph, workspace }) {
    const given = tangents.filter((tangent) => tangent !== null);
    const { pushed, hasTangent } = graph.derive(`jvp ${marks(tangents)}`, () => {
      let hasTangent: boolean[] = [];
      const pushed = traceGraph([...graph.inputs, ...given.map((x) => rowMajorLike(x))], (standIns) => {
        const seeds = distribute(tangents, standIns.splice(inputs.length));
        const [outputs, found] = pushForwardThrough((primals) => replay(graph, primals), standIns, seeds);
        hasTangent = found.map(Boolean);
        return [...outputs, ...found.filter((tangent) => tangent !== null)];
      });
      return { pushed, hasTangent };
    });
    const outputs = callGraph(pushed, [...inputs, ...given], workspace);
    return [outputs, distribute(hasTangent, outputs.splice(hasTangent.length))];
  },
  batch(inputs, { graph, workspace }, isBatched, size, vmap) {
    const batched = graph.derive(`vmap ${size} ${vmap.randomness} ${marks(isBatched)}`, () =>
      traceGraph(
        graph.inputs.map((value, i) => (isBatched[i] ? rowMajorLike(inputs[i]) : value)),
        (standIns) => vmap.lift((entries) => replay(graph, entries), standIns, isBatched),
      ),
    );
    return callGraph(batched, inputs, workspace);
  },
});

/** The outputs of a graph, each in new memory, computed by its fused kernels. */
export const callGraph = (graph: Graph, inputs: readonly Tensor[], workspace: Workspace): Tensor[] => [
  ...apply(callPrimitive, inputs, { graph, workspace }),
];
