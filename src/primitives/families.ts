// Rules that whole families of primitives share.
import { apply } from "../dispatch/apply.js";
import type { Primitive } from "../dispatch/primitive.js";
import { allBatched } from "./layout.js";

/** Completes a primitive that works along `params.axis` and treats all other axes alike. */
export function alongAxis<Params extends { readonly axis: number }>(rules: Primitive<Params>): Primitive<Params> {
  const primitive: Primitive<Params> = {
    ...rules,
    batch: (inputs, params, isBatched, size) =>
      apply(primitive, allBatched(inputs, isBatched, size), { ...params, axis: params.axis + 1 }),
  };
  return primitive;
}

/** Completes a primitive whose operands are stacks with equal leading axes. */
export function overStacks<Params>(rules: Primitive<Params>): Primitive<Params> {
  const primitive: Primitive<Params> = {
    ...rules,
    batch: (inputs, params, isBatched, size) => apply(primitive, allBatched(inputs, isBatched, size), params),
  };
  return primitive;
}
