// A loop that runs while the first value of its carry, a 0-d bool, holds. Its other inputs are constants.

import { pushForwardThrough } from "../../autodiff/forward.js";
import { misuse } from "../../core/errors.js";
import { apply } from "../../dispatch/apply.js";
import { distribute, type GraphPrimitive } from "../../dispatch/primitive.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { chooseWhere, not } from "../../primitives/arithmetic.js";
import { allBatched, reshape } from "../../primitives/layout.js";
import { reduce } from "../../primitives/reduce.js";
import { executableOf } from "../executable.js";
import type { Graph } from "../graph.js";
import { replay } from "../replay.js";
import { rowMajorLike } from "../trace.js";
import { traceBody, varyingInputs } from "./body.js";
import { Carry, refuseWrittenCarry } from "./carry.js";
import { chosenOrZeros, graphPrimitive, inParts, placedSpecOf } from "./define.js";

interface WhileParams {
  /** From the carry and the constants to the next carry. */
  readonly body: Graph;
}

const anyOf = (flags: Tensor): Tensor => reshape(reduce("max", flags, [0]), []);

const whilePrimitive: GraphPrimitive<WhileParams> = /* @__PURE__ */ graphPrimitive<WhileParams>("whileLoop", {
  graphsOf: ({ body }) => [body],
  overwrites: ({ body }) => body.overwrites.filter((i) => i >= body.outputs.length),
  infer: (_, { body }) => body.outputs.map(placedSpecOf),
  run(inputs, outputs, { body }) {
    const executable = executableOf(body, undefined, outputs.length);
    const [initial, constants] = inParts(inputs, outputs.length);
    const carry = new Carry(initial);
    for (; carry.current[0].storage.array[0]; carry.advance())
      executable.run([...carry.current, ...constants], carry.next);
    carry.finish(outputs);
  },
  linearize(params, wanted) {
    const carried = params.body.outputs.length;
    return { params, varies: varyingInputs(params.body, carried, wanted, "reverse").slice(0, carried), needs: wanted };
  },
  derivative: {
    gradient() {
      throw misuse("whileLoop")`it keeps nothing of its passes, so it has no gradient. Use scan with a fixed length,
        jvp, or detach() what goes in.`;
    },
  },
  pushForward(inputs, tangents, { body }) {
    const carried = body.outputs.length;
    const varies = varyingInputs(body, carried, tangents, "forward").slice(0, carried);
    refuseWrittenCarry(body, carried, varies);
    const [initial, constants] = inParts(inputs, carried);
    const step = (carry: Tensor[]): Tensor[] => {
      const seeds = [...distribute(varies, carry.splice(carried)), ...tangents.slice(carried)];
      const [next, found] = pushForwardThrough((all) => replay(body, all), [...carry, ...constants], seeds);
      return [...next, ...chosenOrZeros(varies, found, next)];
    };
    const [final, dfinal] = inParts(
      whileTensors(step, [...initial, ...chosenOrZeros(varies, tangents, initial)]),
      carried,
    );
    return [final, distribute(varies, dfinal)];
  },
  // The loop goes on while any entry does, and those that have finished keep their values.
  batch(inputs, { body }, isBatched, size, vmap) {
    const carried = body.outputs.length;
    const [initial, constants] = inParts(inputs, carried);
    const isEntryBatched = isBatched.map((flag, i) => flag || i < carried);
    const passOrKeep = (all: readonly Tensor[]): Tensor[] =>
      replay(body, all, not(all[0])).map((next, i) => chooseWhere(all[0], next, all[i]));
    const withAny = (carry: Tensor[]): Tensor[] => [anyOf(carry[0]), ...carry];
    const step = ([, ...carry]: Tensor[]): Tensor[] =>
      withAny(vmap.lift(passOrKeep, [...carry, ...constants], isEntryBatched));
    return whileTensors(step, withAny(allBatched(initial, isBatched, size))).slice(1);
  },
});

/** The first carry whose first value does not hold. `step` gives the next carry, which is like the last. */
export function whileTensors(
  step: (carry: Tensor[]) => readonly Tensor[],
  initial: readonly Tensor[],
): readonly Tensor[] {
  const { graph: body, captured } = traceBody(
    initial.map((x) => rowMajorLike(x)),
    step,
  );
  return apply(whilePrimitive, [...initial, ...captured], { body });
}
