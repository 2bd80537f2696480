// An op with kernels of its own for the forward and the first backward pass. All else comes from its composite:
// tangents, batching, higher orders, other dtypes and devices. The composite is also what its kernels are tested with.
import { type DType, isLaneType } from "../core/dtype.js";
import { type Spec, sizeOf } from "../core/shape.js";
import type { View } from "../core/view.js";
import { apply } from "../dispatch/apply.js";
import { type Derivatives, distribute, type FusedPrimitive, type Fusion } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { currentEngine } from "../engines/select.js";
import type { BackwardParams, FusedOps } from "../primitives/catalog.js";
import { zerosFor } from "../primitives/constants.js";
import { pullBackThrough } from "./reverse.js";

/** What defines a fused op. */
export interface FusedRules<Params> {
  composite(inputs: readonly Tensor[], params: Params): Tensor;
  /** The result, and then what else the forward kernel leaves for the backward one. */
  infer(inputs: readonly Spec[], params: Params): readonly Spec[];
  forward(inputs: readonly View[], outputs: readonly View[], params: Params): void;
  /** Whether the kernels take a first input of this dtype. By default they take float32 and float64. */
  takes?(dtype: DType): boolean;
  readonly fusion?: Fusion<Params>;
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

/** The primitive that runs the backward kernel. Its inputs are the cotangent, and then what the forward one kept. */
function backwardPrimitive<Params>(name: string, rules: FusedRules<Params>): FusedPrimitive<BackwardParams<Params>> {
  const composite = ([dy, ...kept]: readonly Tensor[], { params, wanted }: BackwardParams<Params>): Tensor[] => {
    if (rules.gradientFromResult) return [rules.gradientFromResult(dy, kept[0])];
    const inputs = kept.slice(0, wanted.length);
    const gradients = pullBackThrough((watched) => [rules.composite(watched, params)], inputs, wanted, [dy]);
    return inputs.flatMap((x, i) => (wanted[i] ? (gradients[i] ?? zerosFor(x, x.device)) : []));
  };
  return {
    kind: "fused",
    name: `${name} gradient`,
    infer: (_, { wanted }) => wanted.filter((spec) => spec !== null),
    kernel([dy, ...kept], gradients, { params, wanted }) {
      const given = { dy, inputs: kept.slice(0, wanted.length), outputs: kept.slice(wanted.length) };
      rules.backward(given, distribute(wanted, gradients), params);
    },
    composite,
    derivative: {
      keep: ({ inputs }) => inputs,
      gradient: (cotangents, { kept, inputs, params }) =>
        pullBackThrough((watched) => composite(watched, params), kept, inputs, cotangents),
    },
  };
}

/** Defines the op. Its inputs are unmasked, and the first has the dtype of the result. */
export function fusedOp<Name extends keyof FusedOps, Params extends FusedOps[Name] = FusedOps[Name]>(
  name: Name,
  rules: FusedRules<Params>,
): (inputs: readonly Tensor[], params: Params) => Tensor {
  const { readsResult, gradientFromResult, takes = isLaneType } = rules;
  const backward = backwardPrimitive(name, rules);
  const forward: FusedPrimitive<Params> = {
    kind: "fused",
    name,
    infer: rules.infer,
    kernel: rules.forward,
    fusion: rules.fusion,
    composite(inputs, params) {
      // Where the composite stands in for this primitive it does so for the backward one too, which reads no extras.
      const extras = rules.infer(inputs, params).slice(1);
      return [rules.composite(inputs, params), ...extras.map((spec) => zerosFor(spec, inputs[0].device))];
    },
    derivative: {
      keep: ({ inputs, outputs: [result, ...extras] }) =>
        gradientFromResult ? [result, result] : [...inputs, ...(readsResult ? [result] : []), ...extras],
      gradient([dy], { kept, inputs, params }): Derivatives {
        const wanted = inputs.map((input) => input && { shape: input.shape, dtype: input.dtype });
        return dy ? distribute(wanted, apply(backward, [dy, ...kept], { params, wanted })) : [];
      },
    },
  };

  return (inputs, params) => {
    const [{ dtype, device }] = inputs;
    const isEmpty = inputs.some(({ shape }) => sizeOf(shape) === 0);
    // The js engine's plain loops beat its interpreted kernels.
    const hasKernel = takes(dtype) && !isEmpty && (device !== "cpu" || currentEngine().name !== "js");
    return hasKernel ? apply(forward, inputs, params)[0] : rules.composite(inputs, params);
  };
}
