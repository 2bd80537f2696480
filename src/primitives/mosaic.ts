// Joining pieces along several axes at once, so that no element is copied twice.
import type { Shape } from "../core/shape.js";
import { type Stretch, sliceView, wholeAxis } from "../core/slicing.js";
import { apply } from "../dispatch/apply.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { copyKernel } from "../kernels/map.js";
import { zerosFor } from "./constants.js";
import { kernelPrimitive } from "./define.js";
import { allBatched } from "./layout.js";
import { copy } from "./map.js";
import { slice } from "./slices.js";

/** Where each piece goes. Together they cover the shape once. */
export interface Mosaic {
  readonly shape: Shape;
  readonly places: readonly (readonly Stretch[])[];
}

const mosaicPrimitive: Primitive<Mosaic> = /* @__PURE__ */ kernelPrimitive("mosaic", {
  infer: ([{ dtype }], { shape }) => [{ shape, dtype }],
  kernel(pieces, [y], { places }) {
    for (const [i, place] of places.entries()) copyKernel(pieces[i], sliceView(y, place));
  },
  gradient: ([dy], { params }) => params.places.map((place) => slice(dy as Tensor, place)),
  tangent: (tangents, { inputs, params }) =>
    apply(
      mosaicPrimitive,
      inputs.map((x, i) => tangents[i] ?? zerosFor(x, x.device)),
      params,
    ),
  batch: (inputs, { shape, places }, isBatched, size) =>
    apply(mosaicPrimitive, allBatched(inputs, isBatched, size), {
      shape: [size, ...shape],
      places: places.map((place) => [wholeAxis(size), ...place]),
    }),
});

/** Each axis multiplies the pieces. */
const MOST_AXES_AT_ONCE = 3;

/** A new tensor: what joining the pieces that `piecesAlong` gives would make of `x`, for each of some axes in turn. */
export function joinAlongAxes(
  x: Tensor,
  axes: readonly number[],
  piecesAlong: (x: Tensor, axis: number) => Tensor[],
): Tensor {
  if (axes.length === 0) return copy(x);
  const shape = [...x.shape];
  let parts = [{ piece: x, place: shape.map(wholeAxis) }];
  for (const axis of axes.slice(0, MOST_AXES_AT_ONCE)) {
    parts = parts.flatMap((part) => {
      shape[axis] = 0;
      return piecesAlong(part.piece, axis).map((piece) => {
        const place = part.place.with(axis, { start: shape[axis], step: 1, length: piece.shape[axis] });
        shape[axis] += piece.shape[axis];
        return { piece, place };
      });
    });
  }
  const [y] = apply(
    mosaicPrimitive,
    parts.map(({ piece }) => piece),
    { shape, places: parts.map(({ place }) => place) },
  );
  return axes.length > MOST_AXES_AT_ONCE ? joinAlongAxes(y, axes.slice(MOST_AXES_AT_ONCE), piecesAlong) : y;
}
