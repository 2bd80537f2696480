// Families of primitives that share their batching rule.
import { apply } from "../dispatch/apply.js";
import type { KernelPrimitive } from "../dispatch/primitive.js";
import { type KernelName, kernelPrimitive, type ParamsOf, type UnbatchedRules } from "./define.js";
import { allBatched } from "./layout.js";

/** Defines a primitive that works along `params.axis` and treats all other axes alike. */
export function alongAxis<
  Name extends KernelName,
  Params extends ParamsOf<Name> & { readonly axis: number } = ParamsOf<Name> & { readonly axis: number },
>(name: Name, rules: UnbatchedRules<Params>): KernelPrimitive<Params> {
  const primitive: KernelPrimitive<Params> = kernelPrimitive<Name, Params>(name, {
    ...rules,
    batch: (inputs, params, isBatched, size) =>
      apply(primitive, allBatched(inputs, isBatched, size), { ...params, axis: params.axis + 1 }),
  });
  return primitive;
}

/** Defines a primitive whose operands are stacks with equal leading axes. */
export function overStacks<Name extends KernelName, Params extends ParamsOf<Name> = ParamsOf<Name>>(
  name: Name,
  rules: UnbatchedRules<Params>,
): KernelPrimitive<Params> {
  const primitive: KernelPrimitive<Params> = kernelPrimitive<Name, Params>(name, {
    ...rules,
    batch: (inputs, params, isBatched, size) => apply(primitive, allBatched(inputs, isBatched, size), params),
  });
  return primitive;
}
