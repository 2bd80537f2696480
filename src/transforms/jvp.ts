import { ForwardLevel } from "../autodiff/forward.js";
import { strict } from "../core/calls.js";
import { callSynchronously } from "../core/checks.js";
import { misuse, quote } from "../core/errors.js";
import type { Tensor } from "../dispatch/tensor.js";
import { masked } from "../ops/masks.js";
import { replaceWhere } from "../primitives/arithmetic.js";
import { finished, flattenPrimals, seedsFor } from "./differentiate.js";
import { flattenTree, type MapTree } from "./tree.js";

/**
 * The result of `f` at `primals`, and its derivative in the direction of `tangents`.
 * @example const [y, dy] = pb.jvp((x) => x.sin(), [x], [pb.onesLike(x)]);
 */
export const jvp = /* @__PURE__ */ strict(
  "jvp",
  <Args extends unknown[] | [], Result>(
    f: (...args: MapTree<Args, Tensor> & unknown[]) => Result,
    primals: Args,
    tangents: MapTree<Args, Tensor | number>,
  ): [Result, Result] => {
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
      const tangent = level.tangentOf(y);
      return tangent && y.invalid ? replaceWhere(tangent, y.invalid, 0) : tangent;
    });
    return [results.rebuild(values) as Result, results.rebuild(finished(derivatives, values, seeds)) as Result];
  },
);
