// Views in awkward layouts for testing kernels.
import { expect } from "vitest";
import type { DType, NumberArray } from "../../src/core/dtype.js";
import { range, rowMajorSteps, type Shape, sizeOf } from "../../src/core/shape.js";
import { allocateView, forEachPosition, relayout, type View } from "../../src/core/view.js";

/** How a view lies in its storage. */
export type Layout = "plain" | "transposed" | "padded" | "spread" | "reversed";
/** Every layout. */
export const LAYOUTS: readonly Layout[] = ["plain", "transposed", "padded", "spread", "reversed"];

let state = 1;

/** The next of a fixed sequence of numbers from 0 up to 1. */
export function random(): number {
  state = (state * 48271) % 2147483647;
  return state / 2147483647;
}

/** One of the choices. */
export const pick = <T>(choices: readonly T[]): T => choices[Math.floor(random() * choices.length)];

function eachPlace(view: View, visit: (place: number, index: number) => void): void {
  let index = 0;
  forEachPosition(view.shape, [view.steps], [view.offset], ([place]) => visit(place, index++));
}

/** A view of the values that `valueAt` gives in row-major order. All else in its storage is NaN. */
export function makeView(
  dtype: DType,
  shape: Shape,
  layout: Layout = "plain",
  valueAt: (index: number) => number = () => 2 * random() - 1,
): View {
  const last = shape.length - 1;
  const swap = (values: Shape): Shape =>
    layout === "transposed" && last > 0 ? values.with(last, values[last - 1]).with(last - 1, values[last]) : values;
  const room = swap(shape).map((size) => (layout === "padded" ? size + 1 : layout === "spread" ? 2 * size : size));
  const whole = allocateView(dtype, room);
  const factor = layout === "spread" ? 2 : layout === "reversed" ? -1 : 1;
  const steps = swap(rowMajorSteps(room)).map((step) => factor * step);
  const view = relayout(whole, shape, steps, layout === "reversed" ? Math.max(0, sizeOf(shape) - 1) : 0);
  const array = (whole.storage.array as NumberArray).fill(Number.NaN);
  eachPlace(view, (place, index) => {
    array[place] = valueAt(index);
  });
  return view;
}

/** A view for a kernel to write. */
export const makeOutput = (dtype: DType, shape: Shape, layout: Layout = "plain"): View =>
  makeView(dtype, shape, layout, () => Number.NaN);

/** The elements in row-major order. */
export function valuesOf(view: View): Float64Array {
  const values = new Float64Array(sizeOf(view.shape));
  eachPlace(view, (place, index) => {
    values[index] = view.storage.array[place] as number;
  });
  return values;
}

/** Checks the elements to the library's accuracy, and that nothing else in the storage was written. */
export function expectValues(view: View, expected: ArrayLike<number>, label: string): void {
  const actual = valuesOf(view);
  const wanted = Array.from(expected);
  const scale = wanted.reduce((most, value) => (Number.isFinite(value) ? Math.max(most, Math.abs(value)) : most), 1);
  const tolerance = scale * (view.dtype === "float64" ? 1e-12 : 1e-5);
  const agrees = (i: number): boolean =>
    Object.is(actual[i], wanted[i]) || Math.abs(actual[i] - wanted[i]) <= tolerance;
  const wrong = range(actual.length).find((i) => !agrees(i));
  expect(wrong === undefined ? null : `entry ${wrong} is ${actual[wrong]}, not ${wanted[wrong]}`, label).toBeNull();
  expect(actual.length, label).toBe(wanted.length);
  if (!view.dtype.startsWith("float")) return;
  const countNumbers = (values: NumberArray): number => (values as Float64Array).filter((x) => !Number.isNaN(x)).length;
  expect(countNumbers(view.storage.array as NumberArray), label).toBe(countNumbers(actual));
}
