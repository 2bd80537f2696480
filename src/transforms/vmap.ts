// Batching: each tensor hides a first axis from the function, and each primitive is applied once to all of it.
import { callSynchronously, checkFunction, checkOptions, isPlainObject } from "../core/checks.js";
import { misuse, quote } from "../core/errors.js";
import { checkAxis } from "../core/shape.js";
import { type Box, Level } from "../dispatch/level.js";
import type { Derivatives, Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { contiguous } from "../ops/copies.js";
import { rearranged } from "../ops/masks.js";
import { broadcast, moveAxis } from "../primitives/layout.js";
import { flattenTree } from "./tree.js";

class BatchLevel extends Level {
  constructor(private readonly size: number) {
    super();
  }

  lift(
    f: (entries: readonly Tensor[]) => Derivatives,
    inputs: readonly Tensor[],
    isBatched: readonly boolean[],
  ): Derivatives {
    const entries = inputs.map((x, i) => (isBatched[i] ? this.hide(x) : x));
    return this.run(() => f(entries).map((y) => y && this.reveal(y)));
  }

  hide(x: Tensor): Tensor {
    return this.wrap({ inner: x }, { shape: x.shape.slice(1), dtype: x.dtype });
  }

  reveal(x: Tensor): Tensor {
    return this.boxOf(x)?.inner ?? broadcast(x, [this.size, ...x.shape]);
  }

  apply<Params>(primitive: Primitive<Params>, boxed: readonly Tensor[], params: Params): readonly Tensor[] {
    if (primitive.kind === "fused") return primitive.composite(boxed, params);
    const isBatched = boxed.map((x) => this.boxOf(x) !== null);
    const inputs = boxed.map((x) => this.innerOf(x));
    return primitive.batch(inputs, params, isBatched, this.size, this).map((y) => this.hide(y));
  }

  override peel(_: Box, op: string): Tensor {
    throw misuse(op)`a tensor under vmap stands for a whole batch, so its values cannot be read, kept or written
      elsewhere. Return it instead.`;
  }
}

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
 * @example const perExample = pb.vmap(pb.grad(loss), { inAxes: [null, 0, 0] })(weights, xs, ys);
 */
export function vmap<Args extends unknown[] = Tensor[], Result = Tensor>(
  f: (...args: Args) => Result,
  options?: { inAxes?: MappedAxes; outAxes?: MappedAxes },
): (...args: Args) => Result {
  checkFunction("vmap", f);
  const { inAxes = 0, outAxes = 0 } = checkOptions("vmap", options, ["inAxes", "outAxes"]);
  return (...args) => {
    const { tensors, rebuild } = flattenTree("vmap", args);
    const axes = axesFor("inAxes", args, inAxes).map((axis, i) =>
      axis === null ? null : checkAxis("vmap", axis, tensors[i]),
    );
    const sizes = new Set(axes.flatMap((axis, i) => (axis === null ? [] : [tensors[i].shape[axis]])));
    if (sizes.size !== 1) throw misuse("vmap")`the mapped axes of ${tensors} must have one size, got ${[...sizes]}`;
    const level = new BatchLevel([...sizes][0]);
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
