import { BatchLevel, type Randomness } from "../autodiff/batching.js";
import { callSynchronously, checkChoice, checkFunction, checkOptions, isPlainObject } from "../core/checks.js";
import { misuse, quote } from "../core/errors.js";
import { checkAxis } from "../core/shape.js";
import type { Tensor } from "../dispatch/tensor.js";
import { contiguous } from "../ops/copies.js";
import { rearranged } from "../ops/masks.js";
import { moveAxis } from "../primitives/layout.js";
import { flattenTree } from "./tree.js";

/** The axis to map over: a number, `null` for none, or an array or object that gives one for each part of a tree. */
export type MappedAxes = number | null | readonly MappedAxes[] | { readonly [key: string]: MappedAxes };

/** The axis of each tensor of a tree, in order. */
function axesFor(option: string, tree: unknown, axes: MappedAxes | undefined): (number | null)[] {
  if (axes === null || typeof axes === "number") return flattenTree("vmap", tree).tensors.map(() => axes);
  const keys = Array.isArray(tree) || isPlainObject(tree) ? Object.keys(tree) : null;
  if (typeof axes !== "object" || keys?.length !== Object.keys(axes).length) {
    throw misuse("vmap")`${option} ${quote(axes)} does not match ${quote(tree)}`;
  }
  return keys.flatMap((key) =>
    axesFor(option, (tree as Record<string, unknown>)[key], (axes as Record<string, MappedAxes>)[key]),
  );
}

/**
 * A function that does what `f` does for each entry along an axis of its arguments, in one pass over all of them.
 * `randomness` says whether the entries share each random draw, or each get a `"different"` one.
 * @example const perExample = pb.vmap(pb.grad(loss), { inAxes: [null, 0, 0] })(weights, xs, ys);
 */
export function vmap<Args extends unknown[] = Tensor[], Result = Tensor>(
  f: (...args: Args) => Result,
  options?: { inAxes?: MappedAxes; outAxes?: MappedAxes; randomness?: Randomness },
): (...args: Args) => Result {
  checkFunction("vmap", f);
  const { inAxes = 0, outAxes = 0, randomness } = checkOptions("vmap", options, ["inAxes", "outAxes", "randomness"]);
  if (randomness !== undefined) checkChoice("vmap", "randomness", randomness, ["same", "different"]);
  return (...args) => {
    const { tensors, rebuild } = flattenTree("vmap", args);
    const axes = axesFor("inAxes", args, inAxes).map((axis, i) =>
      axis === null ? null : checkAxis("vmap", axis, tensors[i]),
    );
    const sizes = new Set(axes.flatMap((axis, i) => (axis === null ? [] : [tensors[i].shape[axis]])));
    if (sizes.size !== 1) throw misuse("vmap")`the mapped axes of ${tensors} must have one size, got ${[...sizes]}`;
    const level = new BatchLevel([...sizes][0], randomness);
    const boxed = axes.map((axis, i) =>
      axis === null ? tensors[i] : rearranged(tensors[i], (x) => level.hide(moveAxis(x, axis, 0))),
    );
    const result = level.run(() => callSynchronously("vmap", () => f(...(rebuild(boxed) as Args))));
    const results = flattenTree("vmap", result);
    const outputs = axesFor("outAxes", result, outAxes).map((axis, i) => {
      const y = results.tensors[i];
      if (axis === null && level.boxOf(y)) {
        throw misuse("vmap")`outAxes is null for ${y}, which depends on the mapped axis`;
      }
      if (axis === null) return y;
      const place = checkAxis("vmap", axis, y, y.ndim + 1);
      return contiguous(rearranged(y, (x) => moveAxis(level.reveal(x), 0, place)));
    });
    return results.rebuild(outputs) as Result;
  };
}
