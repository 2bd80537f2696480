// Padded dims, as masks on tensors.
import { isInexact } from "../../core/dtype.js";
import { apply } from "../../dispatch/apply.js";
import { mayBeDifferentiated } from "../../dispatch/no-grad.js";
import type { Primitive } from "../../dispatch/primitive.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { masked, unionOf } from "../../ops/masks.js";
import { viewPrimitive } from "../../primitives/define.js";
import { allBatched } from "../../primitives/layout.js";
import { iota } from "../../primitives/sequences.js";
import type { Dim } from "./dim.js";
import { aligned, NamedTensor } from "./named-tensor.js";

/** True for the padding of a tensor with these dims; `null` if it has none. */
function paddingOf(dims: readonly Dim[]): Tensor | null {
  const masks = dims.map((dim) => {
    if (!dim.lengths) return null;
    const { rawTensor, dims: own } = dim.lengths as NamedTensor;
    const isAbsent = own.map(({ name }) => !dims.some((other) => other.name === name));
    // Without a dim that the lengths vary over, a place counts if it does for any entry of that dim.
    const longest = isAbsent.includes(true)
      ? rawTensor.max(own.flatMap((_, axis) => (isAbsent[axis] ? [axis] : [])))
      : rawTensor;
    const lengths = new NamedTensor(
      longest,
      own.filter((_, axis) => !isAbsent[axis]),
    );
    return aligned(new NamedTensor(iota(dim.size, longest.device), [dim]), dims).greaterEqual(aligned(lengths, dims));
  });
  return unionOf(
    masks,
    dims.map(({ size }) => size),
  );
}

/** The array of a named tensor, with its padding masked. */
export function withoutPadding({ rawTensor, dims }: NamedTensor): Tensor {
  const padding = paddingOf(dims);
  return padding ? rawTensor.withMask(padding) : rawTensor;
}

/**
 * Passes its first input on. A NaN in the gradient is dropped where the second holds: it is 0 times a slope at garbage.
 */
const guardPrimitive: Primitive<null> = /* @__PURE__ */ viewPrimitive("padding", {
  view: (x) => [x],
  keep: ({ inputs }) => [inputs[1]],
  gradient: ([dy], { kept: [padding] }) => [(dy as Tensor).maskedFill((dy as Tensor).isnan().logicalAnd(padding), 0)],
  tangent: ([dx]) => [dx],
  batch: (inputs, params, isBatched, size) => apply(guardPrimitive, allBatched(inputs, isBatched, size), params),
});

/** An operand of an elementwise op whose result has these dims. Padding that is used on purpose keeps its gradient. */
export function guardPadding(x: Tensor, dims: readonly Dim[]): Tensor {
  const padding = mayBeDifferentiated(x) && isInexact(x.dtype) && paddingOf(dims);
  if (!padding) return x;
  const whole = x.broadcastTo(padding.shape);
  return masked(apply(guardPrimitive, [whole, padding], null)[0], whole.invalid);
}
