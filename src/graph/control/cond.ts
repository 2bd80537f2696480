// A choice between two graphs. Its first input, a 0-d bool, decides; both graphs take all the others.

import { pushForwardThrough } from "../../autodiff/forward.js";
import { isInexact } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { apply } from "../../dispatch/apply.js";
import { type Derivatives, distribute, type GraphPrimitive } from "../../dispatch/primitive.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { chooseWhere, not } from "../../primitives/arithmetic.js";
import { stopGradient } from "../../primitives/layout.js";
import { executableOf } from "../executable.js";
import type { Graph } from "../graph.js";
import { intern } from "../intern.js";
import { type Linearized, linearize } from "../linearize.js";
import { replay } from "../replay.js";
import { reachedByGradients, varyingOutputs } from "../split.js";
import { rowMajorLike, traceClosure, traceGraph } from "../trace.js";
import { chosenOrZeros, graphPrimitive, inParts, placedSpecOf } from "./define.js";

interface CondParams {
  /** The one for true, then the one for false. */
  readonly branches: readonly Graph[];
  /** Set if the branches are their forward graphs, each with zeros for the residuals of the other. */
  readonly linears?: readonly Linearized[];
}

const either = ([a, b]: readonly (readonly boolean[])[]): boolean[] => a.map((flag, i) => flag || b[i]);

/** How many outputs a forward graph has beyond those of its source. */
const extrasOf = ({ forward, varies }: Linearized): number => forward.outputs.length - varies.length;

function paddedBranches(linears: readonly Linearized[]): Graph[] {
  const count = linears[0].varies.length;
  return linears.map((linear) =>
    traceGraph(linear.forward.inputs, (inputs) => {
      const [outputs, extras] = inParts(replay(linear.forward, inputs), count);
      const zerosFor = ({ forward }: Linearized): Tensor[] =>
        chosenOrZeros(forward.outputs, [], forward.outputs.slice(count));
      return [...outputs, ...linears.flatMap((other) => (other === linear ? extras : zerosFor(other)))];
    }),
  );
}

/** Runs both branches, and takes the results of one. No gradient, not even NaN, comes from the other. */
function runBoth(branches: readonly Graph[], [holds, ...inputs]: readonly Tensor[]): Tensor[] {
  if (branches.some((branch) => branch.overwrites.length > 0)) {
    throw misuse("cond")`under vmap and on a GPU both branches run, so neither may write to a tensor from outside`;
  }
  const [ifTrue, ifFalse] = branches.map((branch, side) => {
    const reached = reachedByGradients(branch);
    const isIdle = side === 0 ? not(holds) : holds;
    const own = inputs.map((x, i) =>
      isInexact(x.dtype) && reached.has(branch.inputs[i]) ? chooseWhere(isIdle, stopGradient(x), x) : x,
    );
    return replay(branch, own, isIdle);
  });
  return ifTrue.map((y, i) => chooseWhere(holds, y, ifFalse[i]));
}

const condPrimitive: GraphPrimitive<CondParams> = /* @__PURE__ */ graphPrimitive<CondParams>("cond", {
  graphsOf: ({ branches }) => branches,
  overwrites: ({ branches }) => branches.flatMap((branch) => branch.overwrites.map((i) => i + 1)),
  infer: (_, { branches }) => branches[0].outputs.map(placedSpecOf),
  run([holds, ...inputs], outputs, { branches }) {
    executableOf(branches[holds.storage.array[holds.offset] ? 0 : 1]).run(inputs, outputs);
  },
  linearize({ branches }, [, ...wanted]) {
    const linears = branches.map((branch) => linearize(branch, wanted));
    const padded = linears[0].forward.derive(`beside ${linears[1].forward.id}`, () => paddedBranches(linears));
    const [varies, needs] = [linears.map((own) => own.varies), linears.map((own) => own.needs)].map(either);
    return { params: { branches: padded, linears }, varies, needs: [false, ...needs] };
  },
  derivative: {
    keep({ inputs: [holds, ...inputs], outputs: all, params: { linears = [] } }) {
      const [outputs, ...extras] = inParts(all, linears[0].varies.length, extrasOf(linears[0]));
      return [holds, ...linears.flatMap((own, side) => own.keep({ inputs, outputs: [...outputs, ...extras[side]] }))];
    },
    gradient(cotangents, { kept: [holds, ...kept], params: { linears = [] } }) {
      const { inputs } = linears[0].forward;
      const gives = either(linears.map((own) => own.backward(cotangents).gives)).slice(0, inputs.length);
      const residuals = inParts(kept, linears[0].residuals.length);
      const branches = linears.map(
        (own, side) => () => chosenOrZeros(gives, own.pullBack(residuals[side], cotangents), inputs),
      );
      return [null, ...distribute(gives, condTensors(holds, branches))];
    },
  },
  pushForward([holds, ...inputs], [, ...tangents], { branches }): [Tensor[], Derivatives] {
    const hasTangent = either(branches.map((branch) => varyingOutputs(branch, tangents.map(Boolean), "forward")));
    const pushed = branches.map((branch) => () => {
      const [outputs, found] = pushForwardThrough((all) => replay(branch, all), inputs, tangents);
      return [...outputs, ...chosenOrZeros(hasTangent, found, outputs)];
    });
    const [outputs, found] = inParts(condTensors(holds, pushed), hasTangent.length);
    return [outputs, distribute(hasTangent, found)];
  },
  batch(inputs, { branches }, isBatched, _, vmap) {
    if (isBatched[0]) return vmap.lift((entries) => runBoth(branches, entries), inputs, isBatched);
    const lifted = branches.map(
      (branch) => () => vmap.lift(([, ...entries]) => replay(branch, entries), inputs, isBatched),
    );
    return condTensors(inputs[0], lifted);
  },
});

/** What the first function gives if the 0-d bool holds, else what the second does. The two give like tensors. */
export function condTensors(holds: Tensor, functions: readonly (() => readonly Tensor[])[]): readonly Tensor[] {
  const closures = functions.map((f) => traceClosure([], f));
  const captured = [
    ...new Map(closures.flatMap((closure) => closure.captured.map((x) => [x.id, x] as const))).values(),
  ];
  const branches = closures.map(({ graph, captured: own }) => {
    const values = new Map(own.map((x, i) => [x.id, graph.inputs[i]]));
    return intern(graph.with({ inputs: captured.map((x) => values.get(x.id) ?? rowMajorLike(x)) }));
  });
  // A GPU cannot be asked for the bool without waiting.
  const inputs = [holds, ...captured];
  return holds.device === "cpu" ? apply(condPrimitive, inputs, { branches }) : runBoth(branches, inputs);
}
