// What both modes of differentiation do with arguments and results.
import { checkFunction } from "../core/checks.js";
import { isInexact } from "../core/dtype.js";
import { misuse, quote } from "../core/errors.js";
import { sameShape } from "../core/shape.js";
import { isContiguous } from "../core/view.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import { filledWith, masked } from "../ops/masks.js";
import { asDtype, asTensor } from "../ops/operands.js";
import { replaceWhere } from "../primitives/arithmetic.js";
import { copy, fill } from "../primitives/map.js";
import { type Flattened, flattenTree, mapLeaves } from "./tree.js";

/** Any function, as the type that a transform is generic over. */
export type AnyFunction = (...args: never[]) => unknown;

const isData = (leaf: unknown): boolean => typeof leaf === "number" || ArrayBuffer.isView(leaf);

/** The tensors of arguments to differentiate by. A number becomes a tensor. */
export function flattenPrimals(op: string, f: unknown, primals: unknown): Flattened {
  checkFunction(op, f);
  const flat = flattenTree(
    op,
    mapLeaves(op, primals, (leaf) => (isData(leaf) ? asTensor(op, leaf as TensorLike) : leaf)),
  );
  if (flat.tensors.length === 0) throw misuse(op)`there is no tensor to differentiate by in ${quote(primals)}`;
  const discrete = flat.tensors.find((x) => !isInexact(x.dtype));
  if (discrete) throw misuse(op)`cannot differentiate by ${discrete}. Use astype("float32") first.`;
  return flat;
}

/** A tangent or cotangent for each tensor of a tree, from a tree of the same form. Those of invalid entries are 0. */
export function seedsFor(op: string, tree: unknown, given: unknown): Tensor[] {
  if (tree instanceof Tensor) {
    const seed = filledWith(asDtype(op, given as TensorLike, tree.dtype, tree.device), 0);
    if (!sameShape(seed.shape, tree.shape)) {
      throw misuse(op)`a direction for ${tree} must have its shape, got shape ${seed.shape}`;
    }
    return [tree.invalid ? replaceWhere(seed, tree.invalid, 0) : seed];
  }
  if (flattenTree(op, tree).tensors.length === 0) return [];
  const keys = Object.keys(tree as object);
  const others = typeof given === "object" && given !== null && !(given instanceof Tensor) ? Object.keys(given) : null;
  if (others?.length !== keys.length || !keys.every((key) => others.includes(key))) {
    throw misuse(op)`the directions ${quote(given)} must have the form of ${quote(tree)}`;
  }
  return keys.flatMap((key) =>
    seedsFor(op, (tree as Record<string, unknown>)[key], (given as Record<string, unknown>)[key]),
  );
}

/**
 * Derivatives as a transform returns them: zeros for `null`, and each in row-major memory that is not a seed's or
 * another's.
 */
export function finished(
  derivatives: readonly (Tensor | null)[],
  owners: readonly Tensor[],
  seeds: readonly Tensor[],
): Tensor[] {
  const taken = new Set(seeds.map((seed) => seed.storage));
  return derivatives.map((derivative, i) => {
    if (!derivative) return fill(owners[i], 0, owners[i].device);
    const isOwn = isContiguous(derivative) && !taken.has(derivative.storage);
    taken.add(derivative.storage);
    return isOwn ? masked(derivative, null) : copy(derivative);
  });
}
