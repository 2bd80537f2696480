// The primitive that gives the result of an `Op` its arguments as its history.
import { context } from "../../context.js";
import { misuse } from "../../core/errors.js";
import type { View } from "../../core/view.js";
import { apply } from "../../dispatch/apply.js";
import { type Derivatives, distribute, type Primitive } from "../../dispatch/primitive.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { replay } from "../../graph/replay.js";
import { rowMajorLike, traceClosure } from "../../graph/trace.js";
import { viewPrimitive } from "../../primitives/define.js";
import { allBatched } from "../../primitives/layout.js";

interface Attachment {
  readonly name: string;
  /** From the cotangent of the result, and the inputs that follow the result, to the gradient of each argument. */
  readonly pull: (cotangent: Tensor, others: readonly Tensor[]) => Derivatives;
  /** Set while `pull` is the program's own `backward`, which has its own references to what it needs. */
  readonly open?: { readonly result: View; readonly argumentCount: number };
}

/** Traces a `backward`, whose references will be of no use once the trace around it has ended. */
function close(params: Attachment): [Attachment, readonly Tensor[]] {
  const { name, pull, open } = params;
  if (!open) return [params, []];
  try {
    let gives: boolean[] = [];
    const { graph, captured } = traceClosure([open.result], ([cotangent]) => {
      const gradients = pull(cotangent, []);
      gives = gradients.map(Boolean);
      return gradients.filter((gradient) => gradient !== null);
    });
    const replayed: Attachment["pull"] = (cotangent, others) =>
      distribute(gives, replay(graph, [cotangent, ...others.slice(open.argumentCount)]));
    return [{ name, pull: replayed }, captured];
  } catch (error) {
    const failing = (): never => {
      throw error;
    };
    return [{ name, pull: failing }, []];
  }
}

const attachPrimitive: Primitive<Attachment> = /* @__PURE__ */ viewPrimitive<Attachment>("op", {
  describe: ({ name }) => name,
  isForeign: true,
  view: (result) => [result],
  close,
  keep: ({ inputs }) => inputs.slice(1),
  gradient: ([cotangent], { params, kept }) => [null, ...params.pull(cotangent as Tensor, kept)],
  tangent(_, { params }) {
    throw misuse("jvp")`${params.name} has a backward pass of its own, and no forward derivative`;
  },
  batch(inputs, { name, pull, open }, isBatched, size, vmap) {
    const [result] = allBatched(inputs.slice(0, 1), isBatched, size);
    const batchedPull: Attachment["pull"] = (cotangent, others) =>
      vmap.lift(([entry, ...rest]) => pull(entry, rest), [cotangent, ...others], isBatched.with(0, true));
    const params = { name, pull: batchedPull, open: open && { ...open, result: rowMajorLike(result) } };
    return apply(attachPrimitive, inputs.with(0, result), params);
  },
});

/** A result whose gradient goes to the arguments by way of `pull`. */
export function attach(
  name: string,
  result: Tensor,
  args: readonly Tensor[],
  pull: (cotangent: Tensor) => Derivatives,
): Tensor {
  const open = { result: rowMajorLike(result), argumentCount: args.length };
  // What `pull` refers to may belong to a transform that will have ended when the trace does.
  const [params, extras] = context.tracer && context.level ? close({ name, pull, open }) : [{ name, pull, open }, []];
  return apply(attachPrimitive, [result, ...args, ...extras], params)[0];
}
