// Reverse mode over a graph: a forward graph that also gives what the backward pass will read, and backward graphs.
import { ReverseLevel } from "../autodiff/reverse.js";
import { TensorError } from "../core/errors.js";
import { type Application, type Derivatives, distribute } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import type { Graph, Value } from "./graph.js";
import { withoutDeadCalls } from "./passes/prune.js";
import { replay } from "./replay.js";
import { partOf } from "./split.js";
import { rowMajorLike, traceGraph } from "./trace.js";

/** Where a value that the backward pass reads is found, among the operands of the forward graph. */
export interface Residual {
  readonly from: "inputs" | "outputs";
  readonly index: number;
}

/** A graph from the residuals and the cotangents that are there, to the derivatives that it `gives`. */
export interface Backward {
  readonly graph: Graph;
  /** For each input its gradient, and then for each output its whole cotangent, if other outputs add to that. */
  readonly gives: readonly boolean[];
}

/** The forward and backward pass in one graph, whose inputs end with a seed for each output. */
interface Joint {
  readonly graph: Graph;
  /** The values of the forward pass, in an order that does not depend on the seeds. */
  readonly forwardValues: readonly Value[];
  readonly forwardCalls: number;
  readonly varies: readonly boolean[];
  readonly gives: readonly boolean[];
  readonly failure: TensorError | null;
}

/** An output without a cotangent is left out, not given zeros: zero times an infinite slope would be NaN. */
function traceJoint(source: Graph, needs: readonly boolean[], isSeeded: readonly boolean[]): Joint {
  const count = source.inputs.length;
  let [forwardCalls, varies, gives, failure] = [0, [] as boolean[], [] as boolean[], null as TensorError | null];
  const graph = traceGraph([...source.inputs, ...source.outputs.map((y) => rowMajorLike(y))], (standIns, trace) => {
    const level = new ReverseLevel();
    const watched = standIns.slice(0, count).map((x, i) => (needs[i] ? level.watch(x) : x));
    const boxed = level.run(() => replay(source, watched));
    const results = boxed.map((y) => level.innerOf(y));
    const seeds = standIns.slice(count).map((seed, i) => (isSeeded[i] ? seed : null));
    for (const y of results) trace.valueOf(y);
    [forwardCalls, varies] = [trace.calls.length, boxed.map((y) => level.boxOf(y) !== null)];
    try {
      const found = level.pullBack(boxed, seeds, [...watched, ...boxed]);
      const derivatives = found.map((x, i) => (i >= count && x === seeds[i - count] ? null : x));
      gives = derivatives.map(Boolean);
      return [...results, ...derivatives.filter((x) => x !== null)];
    } catch (error) {
      if (!(error instanceof TensorError)) throw error;
      failure = error;
      return results;
    }
  });
  const made = graph.calls.slice(0, forwardCalls).flatMap(({ outputs, isInPlace }) => (isInPlace ? [] : outputs));
  return { graph, forwardValues: [...graph.inputs.slice(0, count), ...made], forwardCalls, varies, gives, failure };
}

/** A graph, split for the gradients of some inputs. */
export class Linearized {
  readonly forward: Graph;
  readonly residuals: readonly Residual[];
  /** Which outputs have a derivative, and which inputs get a gradient. */
  readonly varies: readonly boolean[];
  readonly needs: readonly boolean[];
  /** Why there can be no backward pass. It is thrown only if one is asked for. */
  private readonly failure: TensorError | null;
  /** The place of each residual among the `forwardValues` of any joint graph. */
  private readonly places: readonly number[];
  private readonly backwards = new Map<string, Backward>();

  /** The first `carried` inputs and outputs change from one run to the next, so they cannot serve as residuals. */
  constructor(
    private readonly source: Graph,
    private readonly wanted: readonly boolean[],
    carried: number,
  ) {
    const joint = traceJoint(
      source,
      wanted,
      source.outputs.map(() => true),
    );
    const { graph, forwardValues, forwardCalls, varies, gives, failure } = joint;
    const read = new Set(failure ? [] : this.backwardPart(joint).borrowed);
    this.places = forwardValues.flatMap((value, place) => (read.has(value) ? place : []));
    const operands = { inputs: graph.inputs.slice(0, wanted.length), outputs: graph.outputs.slice(0, varies.length) };
    const ownOutputs = [...operands.outputs];
    this.residuals = this.places.map((place): Residual => {
      if (place >= carried && place < wanted.length) return { from: "inputs", index: place };
      const index = ownOutputs.indexOf(forwardValues[place], carried);
      return { from: "outputs", index: index < 0 ? operands.outputs.push(forwardValues[place]) - 1 : index };
    });
    this.forward = graph.with({ ...operands, calls: graph.calls.slice(0, forwardCalls) });
    [this.varies, this.needs, this.failure] = [varies, failure ? wanted : gives.slice(0, wanted.length), failure];
    if (!failure) this.backwards.set(varies.join(), this.backwardOf(joint, varies));
  }

  /** The residuals of a run of the forward graph. */
  keep(operands: Omit<Application<unknown>, "params">): Tensor[] {
    return this.residuals.map(({ from, index }) => operands[from][index]);
  }

  /** The backward pass for cotangents of the marked outputs. */
  backward(hasCotangent: readonly unknown[]): Backward {
    if (this.failure) throw this.failure;
    const isSeeded = this.varies.map((varies, i) => varies && Boolean(hasCotangent[i]));
    const key = isSeeded.join();
    const known = this.backwards.get(key) ?? this.backwardOf(traceJoint(this.source, this.wanted, isSeeded), isSeeded);
    this.backwards.set(key, known);
    return known;
  }

  /** What `Backward.gives` lists, from residuals and cotangents. `run` gives the outputs of a graph. */
  pullBack(
    kept: readonly Tensor[],
    cotangents: Derivatives,
    run = (graph: Graph, inputs: Tensor[]): Tensor[] => replay(graph, inputs),
  ): Derivatives {
    const { graph, gives } = this.backward(cotangents);
    const seeds = cotangents.flatMap((cotangent, i) => (cotangent && this.varies[i] ? cotangent : []));
    return distribute(gives, run(graph, [...kept, ...seeds]));
  }

  private backwardPart({ graph, forwardCalls, varies }: Joint): ReturnType<typeof partOf> {
    const outputs = graph.outputs.slice(varies.length);
    const { calls } = withoutDeadCalls(graph.with({ calls: graph.calls.slice(forwardCalls), outputs }));
    const chosen = new Set(calls);
    const whole = graph.with({ calls: [...graph.calls.slice(0, forwardCalls), ...calls] });
    return partOf(whole, (call) => chosen.has(call), outputs);
  }

  private backwardOf(joint: Joint, isSeeded: readonly boolean[]): Backward {
    const { graph, forwardValues, gives, failure } = joint;
    if (failure) throw failure;
    const seeds = graph.inputs.slice(this.wanted.length).filter((_, i) => isSeeded[i]);
    const inputs = [...this.places.map((place) => forwardValues[place]), ...seeds];
    const { calls } = this.backwardPart(joint);
    return { graph: graph.with({ inputs, calls, outputs: graph.outputs.slice(isSeeded.length) }), gives };
  }
}

/** A graph's linearization, made once for each choice of inputs. */
export const linearize = (graph: Graph, needs: readonly boolean[], carried = 0): Linearized =>
  graph.derive(`linearize ${carried} ${needs.map(Number).join("")}`, () => new Linearized(graph, needs, carried));
