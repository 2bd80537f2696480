// Nested arrays and plain objects of tensors, as transforms take and give them.
import { isPlainObject } from "../core/checks.js";
import { misuse } from "../core/errors.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";

/** A tree with each leaf replaced by `Leaf`. `TensorLike`, which nests without end, counts as one leaf. */
export type MapTree<T, Leaf> = unknown extends T
  ? MapBranches<T, Leaf>
  : [TensorLike] extends [T]
    ? Leaf | Extract<T, null | undefined>
    : MapBranches<T, Leaf>;

type MapBranches<T, Leaf> = T extends Tensor | number | ArrayBufferView
  ? Leaf
  : T extends object
    ? { -readonly [K in keyof T]: MapTree<T[K], Leaf> }
    : T;

const MOST_DEPTH = 100;

/** The same arrays and objects around other leaves. Whatever is neither an array nor a plain object is a leaf. */
export function mapLeaves(op: string, tree: unknown, change: (leaf: unknown) => unknown, depth = 0): unknown {
  if (depth > MOST_DEPTH) {
    throw misuse(op)`arrays and objects nest more than ${MOST_DEPTH} deep. Does one contain itself?`;
  }
  if (Array.isArray(tree)) return Array.from(tree, (branch) => mapLeaves(op, branch, change, depth + 1));
  if (!isPlainObject(tree)) return change(tree);
  return Object.fromEntries(
    Object.entries(tree).map(([key, branch]) => [key, mapLeaves(op, branch, change, depth + 1)]),
  );
}

/** A tree's tensors in order, and the way to put other values in their places. */
export interface Flattened {
  readonly tensors: Tensor[];
  readonly rebuild: (values: readonly unknown[]) => unknown;
}

/** Takes a tree apart. Leaves that are not tensors stay as they are. */
export function flattenTree(op: string, tree: unknown): Flattened {
  const tensors: Tensor[] = [];
  const hole: symbol = Symbol();
  const skeleton = mapLeaves(op, tree, (leaf) => (leaf instanceof Tensor && tensors.push(leaf) ? hole : leaf));
  return { tensors, rebuild: rebuilder(op, skeleton, hole) };
}

/** Made apart from `flattenTree`, so that keeping it keeps no tensor alive. */
function rebuilder(op: string, skeleton: unknown, hole: symbol): Flattened["rebuild"] {
  return (values) => {
    let next = 0;
    return mapLeaves(op, skeleton, (leaf) => (leaf === hole ? values[next++] : leaf));
  };
}

const isBranching = (tree: unknown): tree is Record<string, unknown> => Array.isArray(tree) || isPlainObject(tree);

/** What another tree has in the place of each tensor of this one. Throws `unlike()` if it differs anywhere else. */
export function leavesLike(tree: unknown, other: unknown, unlike: () => Error): unknown[] {
  if (tree instanceof Tensor) return [other];
  if (!isBranching(tree)) {
    if ((other ?? null) !== (tree ?? null)) throw unlike();
    return [];
  }
  const keys = Object.keys(tree);
  if (!isBranching(other) || Object.keys(other).length !== keys.length || !keys.every((key) => key in other))
    throw unlike();
  return keys.flatMap((key) => leavesLike(tree[key], other[key], unlike));
}
