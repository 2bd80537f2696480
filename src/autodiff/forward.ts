// Forward mode: each tensor carries its tangent along.

import { isInexact } from "../core/dtype.js";
import { apply } from "../dispatch/apply.js";
import { type Box, Level } from "../dispatch/level.js";
import type { Derivatives, Primitive } from "../dispatch/primitive.js";
import { alias, type Tensor } from "../dispatch/tensor.js";
import { broadcast } from "../primitives/layout.js";

interface ForwardBox extends Box {
  readonly tangent: Tensor;
}

/** One use of `jvp`. */
export class ForwardLevel extends Level<ForwardBox> {
  /** A stand-in for a tensor that carries a tangent, if there is one. */
  pair(x: Tensor, tangent: Tensor | null | undefined): Tensor {
    return tangent ? alias(this.wrap({ inner: alias(x, null), tangent }), x.invalid) : x;
  }

  /** The tangent that a tensor carries. */
  tangentOf(x: Tensor): Tensor | null {
    return this.boxOf(x)?.tangent ?? null;
  }

  apply<Params>(primitive: Primitive<Params>, boxed: readonly Tensor[], params: Params): readonly Tensor[] {
    if (primitive.kind === "fused") return primitive.composite(boxed, params);
    const inputs = boxed.map((x) => this.innerOf(x));
    const given = boxed.map((x) => this.tangentOf(x));
    if (primitive.kind === "graph") {
      const [outputs, tangents] = primitive.pushForward(inputs, given, params);
      return outputs.map((y, i) => this.pair(y, tangents[i]));
    }
    const outputs = apply(primitive, inputs, params);
    if (!outputs.some((y) => isInexact(y.dtype))) return outputs;
    const tangents = primitive.derivative?.tangent(given, { inputs, outputs, params }) ?? [];
    return outputs.map((y, i) => this.pair(y, tangents[i] && broadcast(tangents[i], y.shape)));
  }
}

/** What `f` makes of the inputs, and the tangents of that. */
export function pushForwardThrough(
  f: (inputs: readonly Tensor[]) => readonly Tensor[],
  inputs: readonly Tensor[],
  tangents: Derivatives,
): [outputs: Tensor[], tangents: Derivatives] {
  const level = new ForwardLevel();
  const results = level.run(() => f(inputs.map((x, i) => level.pair(x, tangents[i]))));
  return [results.map((y) => level.innerOf(y)), results.map((y) => level.tangentOf(y))];
}
