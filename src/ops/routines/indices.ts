// Places in a tensor, as flat indices or as coordinates.
import { strict } from "../../core/calls.js";
import { misuse, quote } from "../../core/errors.js";
import { checkShape, rowMajorSteps, type Shape, sizeOf } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { narrow } from "../../primitives/slices.js";
import { add, floorDiv, mod, mul } from "../binary.js";
import { stack } from "../joining.js";
import { reshapeMasked } from "../masks.js";
import { asIndices, asTensor, deviceAmong } from "../operands.js";
import { nonzero } from "../take.js";

/** The int32 coordinates of the valid elements that are not 0, with a row for each element. */
export const argwhere = /* @__PURE__ */ strict("argwhere", (x: TensorLike): Tensor => {
  const source = asTensor("argwhere", x);
  return source.ndim > 0 ? stack(nonzero(source), 1) : narrow(argwhere(reshapeMasked(source, [1])), 1, 0, 0);
});

/**
 * The int32 coordinates of flat, row-major indices: a tensor for each axis.
 * @example const [row, column] = pb.unravelIndex(x.argmax(), x.shape);
 */
export const unravelIndex = /* @__PURE__ */ strict(
  "unravelIndex",
  (indices: TensorLike, shape: Shape | number): Tensor[] => {
    const sizes = checkShape("unravelIndex", shape);
    const flat = asIndices(
      indices,
      { op: "unravelIndex", length: sizeOf(sizes), wraps: false },
      deviceAmong([indices]),
    );
    return rowMajorSteps(sizes).map((step, axis) => {
      const whole = step === 1 && axis > 0 ? flat : floorDiv(flat, step);
      return axis === 0 ? whole : mod(whole, sizes[axis]);
    });
  },
);

/** The flat, row-major int32 indices of coordinates, of which there is a tensor or a row for each axis. */
export const ravelMultiIndex = /* @__PURE__ */ strict(
  "ravelMultiIndex",
  (coordinates: Iterable<TensorLike>, shape: Shape | number): Tensor => {
    const op = "ravelMultiIndex";
    const sizes = checkShape(op, shape);
    const list = Symbol.iterator in Object(coordinates) ? [...coordinates] : [];
    if (list.length !== sizes.length || list.length === 0) {
      throw misuse(op)`expected coordinates for each axis of shape ${sizes}, got ${quote(coordinates)}`;
    }
    return list
      .map((indices, axis) => asIndices(indices, { op, length: sizes[axis], wraps: false }, deviceAmong(list)))
      .reduce((flat, indices, axis) => add(mul(flat, sizes[axis]), indices));
  },
);
