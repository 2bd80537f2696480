import { strict } from "../core/calls.js";
import { checkInteger } from "../core/checks.js";
import { misuse, quote } from "../core/errors.js";
import { checkAxis, checkSize, sameShape } from "../core/shape.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { cut, join } from "../primitives/partition.js";
import { fullMaskOf, masked, reshapeMasked } from "./masks.js";
import { asTensor, promoted } from "./operands.js";

/** Returns the list if it is an array that is not empty. */
export function checkList(op: string, list: readonly TensorLike[]): readonly TensorLike[] {
  if (Array.isArray(list) && list.length > 0) return list;
  throw misuse(op)`expected an array of at least one tensor, got ${quote(list)}`;
}

function joinMasked(parts: readonly Tensor[], axis: number): Tensor {
  return masked(join(parts, axis), parts.some((x) => x.invalid) ? join(parts.map(fullMaskOf), axis) : null);
}

/** Joins tensors along an axis that they have. */
export const concatenate = /* @__PURE__ */ strict(
  "concatenate",
  (list: readonly TensorLike[], axis?: number): Tensor => {
    const parts = promoted("concatenate", checkList("concatenate", list));
    const along = checkAxis("concatenate", axis === undefined ? 0 : axis, parts[0]);
    const sizes = parts[0].shape;
    const misfit = parts.find(({ shape }) => {
      for (let i = 0; i < sizes.length; i++) if (i !== along && shape[i] !== sizes[i]) return true;
      return shape.length !== sizes.length;
    });
    if (misfit) throw misuse("concatenate")`${parts[0]} and ${misfit} must have equal shapes but along axis ${along}`;
    return joinMasked(parts, along);
  },
);

/** Joins tensors of one shape along a new axis. */
export const stack = /* @__PURE__ */ strict("stack", (list: readonly TensorLike[], axis?: number): Tensor => {
  const parts = promoted("stack", checkList("stack", list));
  const [first] = parts;
  const misfit = parts.find(({ shape }) => !sameShape(shape, first.shape));
  if (misfit) throw misuse("stack")`${first} and ${misfit} must have equal shapes`;
  const along = checkAxis("stack", axis === undefined ? 0 : axis, first, first.ndim + 1);
  checkSize("stack", [parts.length, ...first.shape]);
  // The new axis splits the one after it, so that the parts need no view each.
  const shape = [...first.shape, 1];
  const pieces = along < first.ndim ? parts : parts.map((x) => reshapeMasked(x, shape));
  return reshapeMasked(joinMasked(pieces, along), first.shape.toSpliced(along, 0, parts.length));
});

type Tuple<N extends number, Made extends Tensor[] = []> = Made["length"] extends N
  ? Made
  : Made["length"] extends 16
    ? Tensor[]
    : Tuple<N, [...Made, Tensor]>;

/** What `split` gives: a tuple where the number of parts is known. */
export type Parts<By extends number | readonly number[]> = By extends number
  ? number extends By
    ? Tensor[]
    : Tuple<By>
  : [Tensor, ...TensorForEach<Exclude<By, number>>];
type TensorForEach<List extends readonly number[]> = { -readonly [K in keyof List]: Tensor };

/**
 * Views of a number of equal parts along an axis, or of the parts between cut points.
 * @example const [q, k, v] = x.split(3, -1);
 */
export const split = /* @__PURE__ */ strict(
  "split",
  <const By extends number | readonly number[]>(x: TensorLike, by: By, axis: number): Parts<By> => {
    const source = asTensor("split", x);
    if (axis === undefined) throw misuse("split")`the axis is required, as in x.split(${by}, -1)`;
    const along = checkAxis("split", axis, source);
    const length = source.shape[along];
    let lengths: number[];
    if (Array.isArray(by)) {
      const place = (point: number): number => Math.min(Math.max(point < 0 ? point + length : point, 0), length);
      const points = [0, ...Array.from(by, (point) => place(checkInteger("split", "a cut point", point))), length];
      lengths = points.slice(1).map((point, i) => point - points[i]);
      if (lengths.some((size) => size < 0)) throw misuse("split")`the cut points must ascend, got ${by}`;
    } else {
      const count = checkInteger("split", "the number of parts", by, 1);
      if (length % count !== 0 || count > Math.max(length, 2 ** 16)) {
        throw misuse("split")`axis ${axis} of ${source} does not divide into ${count} equal parts`;
      }
      lengths = Array(count).fill(length / count);
    }
    const masks = source.invalid && cut(source.invalid, along, lengths);
    return cut(source, along, lengths).map((part, i) => masked(part, masks?.[i] ?? null)) as Parts<By>;
  },
);
