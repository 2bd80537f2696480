// Pooling along any number of axes, in terms of the kernels' two.
import { fusedOp } from "../../autodiff/fused.js";
import { misuse } from "../../core/errors.js";
import { range, type Shape, sizeOf } from "../../core/shape.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { keepsWinners, type Pooling, poolingGradientKernel, poolingKernel } from "../../kernels/windows/pooling.js";
import { isPadded, paddedShape, placesOf, spanOf, type Window } from "../../kernels/windows/window.js";
import { div, maximum } from "../../ops/binary.js";
import { argmax } from "../../ops/reductions.js";
import { mean } from "../../ops/statistics.js";
import { gather } from "../../primitives/indexing.js";
import { reshape } from "../../primitives/layout.js";
import { fill } from "../../primitives/map.js";
import { reduce } from "../../primitives/reduce.js";
import { areaTaps, resampled } from "./resampling.js";
import { checkFits, padded, unfolded, windowAlong } from "./windows.js";

/** One channel of ones, of the size of the input. */
const onesLikeChannel = ({ shape, dtype, device }: Tensor): Tensor =>
  fill({ shape: [1, 1, ...shape.slice(2)], dtype }, 1, device);

/** Which tap of `unfolded` has the largest entry of each window. The padding is −∞ too, but never wins a tie. */
export function winningTaps(x: Tensor, taps: Tensor, window: Window): Tensor {
  const winners = argmax(taps, 2, { keepdims: true });
  if (!isPadded(window)) return winners;
  return maximum(winners, argmax(unfolded(onesLikeChannel(x), window), 2, { keepdims: true }));
}

const poolImages = /* @__PURE__ */ fusedOp("pooling", {
  composite([x], pooling) {
    const isMax = pooling.kind === "max";
    const taps = unfolded(x, pooling, isMax ? -Infinity : 0);
    const y = isMax ? gather(taps, winningTaps(x, taps, pooling), 2) : reduce("sum", taps, [2]);
    return reshape(y, [...x.shape.slice(0, 2), ...placesOf(x.shape, pooling)]);
  },
  infer([{ shape, dtype }], pooling) {
    const y = { shape: [...shape.slice(0, 2), ...placesOf(shape, pooling)], dtype };
    return keepsWinners(pooling) ? [y, y] : [y];
  },
  forward: ([x], [y, winners], pooling) => poolingKernel(pooling, x, y, winners),
  backward: ({ dy, inputs: [x], outputs: [winners] }, [dx], pooling) =>
    dx && poolingGradientKernel(pooling, dy, x, winners, dx),
});

/** The largest entry of each window of floats, or their sum. */
export function pooled(op: string, kind: Pooling["kind"], x: Tensor, window: Window): Tensor {
  checkFits(op, x, window);
  const [batch, channels, first, ...rest] = x.shape;
  const places = placesOf(x.shape, window);
  const along = (z: Tensor, shape: Shape, axes: readonly (number | null)[]): Tensor =>
    reshape(poolImages([reshape(z, shape)], { ...windowAlong(window, axes), kind }), [batch, channels, ...places]);
  if (rest.length === 0) return along(x, [batch, channels, 1, first], [null, 0]);
  if (rest.length === 1) return poolImages([x], { ...window, kind });
  const laterAxes = windowAlong(window, range(places.length).slice(1));
  const slices = pooled(op, kind, reshape(x, [batch, channels * first, ...rest]), laterAxes);
  return along(slices, [batch, channels, first, sizeOf(places.slice(1))], [0, null]);
}

/** The window of ceil mode: with more padding at the end, for a last place that starts before the present padding. */
export function withOverhang(shape: Shape, window: Window): Window {
  const lengths = paddedShape(shape, window).slice(2);
  const after = spanOf(window).map((span, i) => {
    const start = Math.ceil((lengths[i] - span) / window.stride[i]) * window.stride[i];
    return window.after[i] + (start < lengths[i] - window.after[i] ? start + span - lengths[i] : 0);
  });
  return { ...window, after };
}

/** The mean of each window of floats. What hangs over in ceil mode never counts in the divisor. */
export function averagePooled(
  op: string,
  x: Tensor,
  window: Window,
  { ceilMode, countsPadding }: { ceilMode: boolean; countsPadding: boolean },
): Tensor {
  const whole = ceilMode ? withOverhang(x.shape, window) : window;
  const sums = pooled(op, "sum", x, whole);
  const overhang = {
    ...window,
    before: window.before.map(() => 0),
    after: whole.after.map((width, i) => width - window.after[i]),
  };
  if (!isPadded(countsPadding ? overhang : whole)) return div(sums, sizeOf(window.size));
  return div(sums, pooled(op, "sum", padded(onesLikeChannel(x), window, Number(countsPadding)), overhang));
}

/** Means over windows that are chosen to give these lengths after the channels. */
export function adaptivelyAveraged(op: string, x: Tensor, lengths: readonly number[]): Tensor {
  const given = x.shape.slice(2);
  if (sizeOf(given) === 0) throw misuse(op)`${x} has no entries to average`;
  const axes = lengths.map((_, i) => 2 + i);
  if (sizeOf(lengths) === 1) return mean(x, axes, { keepdims: true });
  const size = given.map((length, i) => length / lengths[i]);
  if (!size.every(Number.isInteger)) {
    return axes.reduce((y, axis, i) => resampled(y, axis, areaTaps(given[i], lengths[i])), x);
  }
  const [ones, zeros] = [1, 0].map((value) => size.map(() => value));
  return div(pooled(op, "sum", x, { size, stride: size, dilation: ones, before: zeros, after: zeros }), sizeOf(size));
}
