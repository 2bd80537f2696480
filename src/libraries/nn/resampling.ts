// Resampling along one axis: each place of the result is a weighted sum of a few entries, its taps.
import { isLaneType } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { range } from "../../core/shape.js";
import { allocateView } from "../../core/view.js";
import { apply } from "../../dispatch/apply.js";
import { fromArray } from "../../dispatch/devices.js";
import type { Primitive } from "../../dispatch/primitive.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { resampleKernel, type TapTables } from "../../kernels/resample.js";
import { repaysKernel } from "../../kernels/stream/choice.js";
import { mul } from "../../ops/binary.js";
import { sum } from "../../ops/reductions.js";
import { where } from "../../ops/where.js";
import { alongAxis } from "../../primitives/families.js";
import { takeChecked } from "../../primitives/indexing.js";

/** An entry along the axis, and its weight. */
export type Tap = readonly [index: number, weight: number];

/** The entries at indices that are in range. */
export const picked = (x: Tensor, axis: number, indices: readonly number[]): Tensor =>
  takeChecked(x, fromArray(Int32Array.from(indices), "int32", [indices.length], x.device), axis);

/** A sparse matrix: the taps of each place. */
class Resampling implements TapTables {
  readonly indices;
  readonly weights;
  readonly counts;
  private readonly taps: readonly (readonly Tap[])[];
  private adjoint?: Resampling;

  constructor(
    taps: readonly (readonly Tap[])[],
    private readonly length: number,
    dtype: Tensor["dtype"],
  ) {
    this.taps = taps.map((own) => own.filter(([, weight]) => weight !== 0));
    const most = this.taps.reduce((count, own) => Math.max(count, own.length), 1);
    this.indices = allocateView("int32", [most, taps.length]);
    this.weights = allocateView(dtype, [most, taps.length]);
    this.counts = allocateView("int32", [taps.length]);
    for (const [place, own] of this.taps.entries()) {
      this.counts.storage.array[place] = own.length;
      for (let t = 0; t < most; t++) {
        this.indices.storage.array[t * taps.length + place] = own[t]?.[0] ?? 0;
        this.weights.storage.array[t * taps.length + place] = own[t]?.[1] ?? 0;
      }
    }
  }

  /** The resampling that takes gradients back. */
  get transposed(): Resampling {
    if (this.adjoint) return this.adjoint;
    const taps = range(this.length).map((): Tap[] => []);
    for (const [place, own] of this.taps.entries())
      for (const [index, weight] of own) taps[index].push([place, weight]);
    this.adjoint = new Resampling(taps, this.taps.length, this.weights.dtype);
    this.adjoint.adjoint = this;
    return this.adjoint;
  }
}

interface Params {
  readonly axis: number;
  readonly resampling: Resampling;
}

function composite([x]: readonly Tensor[], { axis, resampling }: Params): Tensor[] {
  const { shape } = resampling.indices;
  const lined = [...shape, ...x.shape.slice(axis + 1).map(() => 1)];
  const weights = fromArray(resampling.weights.storage.array, x.dtype, lined, x.device);
  const entries = takeChecked(x, fromArray(resampling.indices.storage.array, "int32", shape, x.device), axis);
  return [sum(mul(where(weights, entries, 0), weights), axis)];
}

const resamplePrimitive: Primitive<Params> = /* @__PURE__ */ alongAxis<"resample", Params>("resample", {
  infer: ([{ shape, dtype }], { axis, resampling }) => [{ shape: shape.with(axis, resampling.counts.shape[0]), dtype }],
  kernel: ([x], [y], { axis, resampling }) => resampleKernel(axis, resampling, x, y),
  composite,
  gradient: ([dy], { params: { axis, resampling } }) =>
    apply(resamplePrimitive, [dy as Tensor], { axis, resampling: resampling.transposed }),
  tangent: ([dx], { params }) => apply(resamplePrimitive, [dx as Tensor], params),
});

/** A weighted sum of entries for each list of taps, whose indices are in range. `x` is float32 or float64. */
export function resampled(x: Tensor, axis: number, taps: readonly (readonly Tap[])[]): Tensor {
  const length = x.shape[axis];
  // The kernel reads wherever the taps point.
  if (!taps.every((own) => own.every(([index]) => Number.isInteger(index) && index >= 0 && index < length))) {
    throw misuse("resample")`a place lies outside axis ${axis} of ${x}`;
  }
  const params = { axis, resampling: new Resampling(taps, length, x.dtype) };
  return (
    isLaneType(x.dtype) && x.size > 0 && repaysKernel(x.size)
      ? apply(resamplePrimitive, [x], params)
      : composite([x], params)
  )[0];
}

/** The taps for the means of `to` stretches of an axis of length `from`. They overlap where that does not divide. */
export const areaTaps = (from: number, to: number): Tap[][] =>
  range(to).map((i) => {
    const first = Math.floor((i * from) / to);
    const count = Math.ceil(((i + 1) * from) / to) - first;
    return range(count).map((j) => [first + j, 1 / count]);
  });

/** Keys' cubic convolution kernel, whose slope at a distance of 1 is `a`. */
export function cubicWeight(distance: number, a: number): number {
  const d = Math.abs(distance);
  if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? (((d - 5) * d + 8) * d - 4) * a : 0;
}

/** The kernel of linear interpolation. */
export const linearWeight = (distance: number): number => Math.max(1 - Math.abs(distance), 0);
