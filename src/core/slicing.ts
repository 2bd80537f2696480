// Parts of views.
import { narrowView, relayout, type View } from "./view.js";

/** Evenly spaced entries along one axis. */
export interface Stretch {
  readonly start: number;
  readonly step: number;
  readonly length: number;
}

/** All of an axis. */
export const wholeAxis = (length: number): Stretch => ({ start: 0, step: 1, length });

/** The part of a view that has these stretches, one for each axis. */
export function sliceView(x: View, stretches: readonly Stretch[]): View {
  const shape = stretches.map(({ length }) => length);
  const start = stretches.reduce((sum, stretch, axis) => sum + stretch.start * x.steps[axis], x.offset);
  const steps = stretches.map(({ step, length }, axis) => (length > 1 ? step : 1) * x.steps[axis]);
  return relayout(x, shape, steps, shape.includes(0) ? x.offset : start);
}

/** Views that together hold what lies outside some stretches, whose steps are 1. */
export function marginsOf(whole: View, stretches: readonly Stretch[]): View[] {
  let inner = whole;
  return stretches.flatMap(({ start, length }, axis) => {
    const end = start + length;
    const margins = [narrowView(inner, axis, 0, start), narrowView(inner, axis, end, inner.shape[axis] - end)];
    inner = narrowView(inner, axis, start, length);
    return margins;
  });
}

/** How an axis is divided. */
export interface Partition {
  readonly axis: number;
  readonly lengths: readonly number[];
}

/** Views of the parts. */
export function partViews(whole: View, { axis, lengths }: Partition): View[] {
  let end = 0;
  return lengths.map((length) => {
    end += length;
    return narrowView(whole, axis, length > 0 ? end - length : 0, length);
  });
}
