// An op with kernels of its own for the forward and the first backward pass. All else comes from its composite:
// tangents, batching, higher orders, other dtypes and devices. The composite is also what its kernels are tested with.
import { isInexact, isLaneType } from "../core/dtype.js";
import { type Spec, sizeOf } from "../core/shape.js";
import type { View } from "../core/view.js";
import { apply } from "../dispatch/apply.js";
import { isWatched } from "../dispatch/modes.js";
import type { Derivatives, Primitive } from "../dispatch/primitive.js";
import { distribute } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { currentEngine } from "../engines/select.js";
import { ReverseLevel } from "./reverse.js";

/** What defines a fused op. */
export interface Fusion<Params> {
  readonly name: string;
  composite(inputs: readonly Tensor[], params: Params): Tensor;
  /** The result, and then what else the forward kernel leaves for the backward one. */
  infer(inputs: readonly Spec[], params: Params): readonly Spec[];
  forward(inputs: readonly View[], outputs: readonly View[], params: Params): void;
  /** Whether `backward` reads the result. If not, its `outputs` start with what comes after. */
  readonly readsResult?: boolean;
  /** For an op of one input whose gradient follows from its result: the input is then not kept. */
  gradientFromResult?(dy: Tensor, y: Tensor): Tensor;
  /** Writes the gradient of each input that needs one; the others' are `null`. */
  backward(
    given: { dy: View; inputs: readonly View[]; outputs: readonly View[] },
    gradients: readonly (View | null)[],
    params: Params,
  ): void;
}

/** The parameters of the primitive that runs a backward kernel. */
export interface BackwardParams<Params> {
  readonly params: Params;
  /** The shape and dtype of each input that needs a gradient. */
  readonly wanted: readonly (Spec | null)[];
}

const keyOf = (params: unknown): string => Object.values(params ?? {}).join(" ");

/** Makes the op. Its inputs are unmasked, and the first has the dtype of the result. */
export function fusedOp<Params>(fusion: Fusion<Params>): (inputs: readonly Tensor[], params: Params) => Tensor {
  const { name, readsResult, gradientFromResult } = fusion;
  const backward: Primitive<BackwardParams<Params>> = {
    name: `${name} gradient`,
    infer: (_, { wanted }) => wanted.filter((spec) => spec !== null),
    variant: ({ params, wanted }) => `${keyOf(params)} ${wanted.map(Boolean)}`,
    kernel([dy, ...kept], gradients, { params, wanted }) {
      const given = { dy, inputs: kept.slice(0, wanted.length), outputs: kept.slice(wanted.length) };
      fusion.backward(given, distribute(wanted, gradients), params);
    },
  };

  const throughComposite = (dy: Tensor, inputs: readonly Tensor[], params: Params): Derivatives => {
    const level = new ReverseLevel();
    const watched = inputs.map((x) => (isInexact(x.dtype) ? level.watch(x) : x));
    return level.pullBack([level.run(() => fusion.composite(watched, params))], [dy], watched);
  };

  const forward: Primitive<Params> = {
    name,
    infer: fusion.infer,
    kernel: fusion.forward,
    variant: keyOf,
    composite: (inputs, params) => [fusion.composite(inputs, params)],
    keep: ({ inputs, outputs: [result, ...extras] }) =>
      gradientFromResult ? [result, result] : [...inputs, ...(readsResult ? [result] : []), ...extras],
    gradient([cotangent], { kept, inputs, params }) {
      const dy = cotangent as Tensor;
      if (isWatched(dy) || kept.some(isWatched)) {
        return gradientFromResult
          ? [gradientFromResult(dy, kept[0])]
          : throughComposite(dy, kept.slice(0, inputs.length), params);
      }
      const wanted = inputs.map((input) => input && { shape: input.shape, dtype: input.dtype });
      return distribute(wanted, apply(backward, [dy, ...kept], { params, wanted }));
    },
  };

  return (inputs, params) => {
    const [{ dtype, device }] = inputs;
    const isEmpty = inputs.some(({ shape }) => sizeOf(shape) === 0);
    // The js engine's plain loops beat its interpreted kernels.
    const hasKernel = isLaneType(dtype) && !isEmpty && (device !== "cpu" || currentEngine().name !== "js");
    return hasKernel ? apply(forward, inputs, params)[0] : fusion.composite(inputs, params);
  };
}
