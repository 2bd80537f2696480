// What the primitives that hold graphs share.
import type { Spec } from "../../core/shape.js";
import type { Device } from "../../core/storage.js";
import type { View } from "../../core/view.js";
import type { Derivatives, GraphPrimitive } from "../../dispatch/primitive.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { onHost } from "../../engines/launch.js";
import type { GraphName } from "../../primitives/catalog.js";
import { zerosFor } from "../../primitives/constants.js";
import type { Graph } from "../graph.js";

/** The rules that differ from one to another. */
export interface ControlRules<Params>
  extends Pick<GraphPrimitive<Params>, "infer" | "linearize" | "derivative" | "pushForward" | "batch"> {
  graphsOf(params: Params): readonly Graph[];
  /** The places of the inputs that it writes to; by default, those that its graphs do. */
  overwrites?(params: Params): readonly number[];
  /** Launches kernels that do all the work, and returns false if there are none. */
  launch?(inputs: readonly View[], outputs: readonly View[], params: Params): boolean;
  /** Runs the graphs, on operands that have their values. */
  run(inputs: readonly View[], outputs: readonly View[], params: Params): void;
}

/** Defines such a primitive. It has the traits of its graphs. */
export function graphPrimitive<Params>(name: GraphName, rules: ControlRules<Params>): GraphPrimitive<Params> {
  const {
    graphsOf,
    run,
    launch,
    overwrites = (params) => graphsOf(params).flatMap((graph) => graph.overwrites),
    ...own
  } = rules;
  return {
    kind: "graph",
    name,
    ...own,
    overwrites,
    mayThrow: (params) => graphsOf(params).some((graph) => graph.mayThrow),
    hasEffect: (params) => graphsOf(params).some((graph) => graph.hasEffect),
    isRandom: (params) => graphsOf(params).some((graph) => graph.isRandom),
    kernel(inputs, outputs, params) {
      if (launch?.(inputs, outputs, params)) return;
      const written = [...outputs, ...overwrites(params).map((i) => inputs[i])];
      onHost(inputs, written, () => run(inputs, outputs, params));
    },
  };
}

/** The shape, dtype and device of a view. */
export const placedSpecOf = ({ shape, dtype, storage }: View): Spec & { readonly device: Device } => ({
  shape,
  dtype,
  device: storage.device,
});

/** The derivatives of the marked views, with zeros for those that are missing. */
export function chosenOrZeros(isChosen: readonly unknown[], derivatives: Derivatives, like: readonly View[]): Tensor[] {
  return like.flatMap((view, i) => (isChosen[i] ? (derivatives[i] ?? zerosFor(view, view.storage.device)) : []));
}

/** A list in consecutive parts of these lengths, and then the rest. */
export function inParts<T>(list: readonly T[], ...lengths: number[]): T[][] {
  const rest = [...list];
  return [...lengths.map((length) => rest.splice(0, length)), rest];
}
