// Forward mode: each tensor carries its tangent along.

import { callSynchronously } from "../core/checks.js";
import { isInexact } from "../core/dtype.js";
import { misuse, quote } from "../core/errors.js";
import { apply } from "../dispatch/apply.js";
import { type Box, Level } from "../dispatch/level.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { masked } from "../ops/masks.js";
import { replaceWhere } from "../primitives/arithmetic.js";
import { finished, flattenPrimals, seedsFor } from "./differentiate.js";
import { flattenTree, type MapTree } from "./tree.js";

interface ForwardBox extends Box {
  readonly tangent: Tensor;
}

class ForwardLevel extends Level<ForwardBox> {
  pair(x: Tensor, tangent: Tensor): Tensor {
    return masked(this.wrap({ inner: masked(x, null), tangent }), x.invalid);
  }

  apply<Params>(primitive: Primitive<Params>, boxed: readonly Tensor[], params: Params): readonly Tensor[] {
    if (primitive.kind === "fused") return primitive.composite(boxed, params);
    const inputs = boxed.map((x) => this.innerOf(x));
    const outputs = apply(primitive, inputs, params);
    if (!outputs.some((y) => isInexact(y.dtype))) return outputs;
    const given = boxed.map((x) => this.boxOf(x)?.tangent ?? null);
    const tangents = primitive.derivative?.tangent(given, { inputs, outputs, params }) ?? [];
    return outputs.map((inner, i) => (tangents[i] ? this.wrap({ inner, tangent: tangents[i] }) : inner));
  }
}

/**
 * The result of `f` at `primals`, and its derivative in the direction of `tangents`.
 * @example const [y, dy] = pb.jvp((x) => x.sin(), [x], [pb.onesLike(x)]);
 */
export function jvp<Args extends unknown[] | [], Result>(
  f: (...args: MapTree<Args, Tensor> & unknown[]) => Result,
  primals: Args,
  tangents: MapTree<Args, Tensor | number>,
): [Result, Result] {
  if (!Array.isArray(primals)) throw misuse("jvp")`primals must be an array of the arguments, got ${quote(primals)}`;
  const { tensors, rebuild } = flattenPrimals("jvp", f, primals);
  const level = new ForwardLevel();
  const seeds = seedsFor("jvp", rebuild(tensors), tangents);
  const args = rebuild(tensors.map((x, i) => level.pair(x, seeds[i]))) as Parameters<typeof f>;
  const results = flattenTree(
    "jvp",
    level.run(() => callSynchronously("jvp", () => f(...args))),
  );
  const values = results.tensors.map((y) => masked(level.innerOf(y), y.invalid));
  const derivatives = results.tensors.map((y) => {
    const tangent = level.boxOf(y)?.tangent ?? null;
    return tangent && y.invalid ? replaceWhere(tangent, y.invalid, 0) : tangent;
  });
  return [results.rebuild(values) as Result, results.rebuild(finished(derivatives, values, seeds)) as Result];
}
