// Windows that slide along an axis, and their products with one vector.

import type { Spec } from "../core/shape.js";
import { wholeAxis } from "../core/slicing.js";
import { relayout, transposeView, type View } from "../core/view.js";
import { apply } from "../dispatch/apply.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { fewTapsKernel, hasFewTaps } from "../kernels/few-taps.js";
import { matmulKernel } from "../kernels/matmul/matmul.js";
import { total } from "./arithmetic.js";
import { viewPrimitive } from "./define.js";
import { overStacks } from "./families.js";
import { moveAxis, onFirst, reshape, swapLast } from "./layout.js";
import { product } from "./matmul.js";
import { reduce } from "./reduce.js";
import { embed, narrow } from "./slices.js";

interface Sliding {
  readonly axis: number;
  readonly size: number;
}

function windowsOf(x: View, { axis, size }: Sliding): View {
  return relayout(x, [...x.shape.with(axis, x.shape[axis] - size + 1), size], [...x.steps, x.steps[axis]]);
}

/** Zeros before and after the last axis. */
export function padLast(x: Tensor, before: number, after: number): Tensor {
  if (before + after === 0) return x;
  const length = x.shape[x.ndim - 1];
  const stretches = x.shape.map(wholeAxis).with(-1, { start: before, step: 1, length });
  return embed(x, { shape: x.shape.with(-1, before + length + after), stretches });
}

/** Adds the entries of windows where they overlap: rows that are read back one entry shorter shift by one each. */
function overlapAdd(windows: Tensor, axis: number): Tensor {
  const last = windows.ndim - 1;
  const lined = moveAxis(windows, axis, last - 1);
  const rows = lined.shape[last - 1] > lined.shape[last] ? swapLast(lined) : lined;
  const [others, count, length] = [rows.shape.slice(0, -2), rows.shape[last - 1], rows.shape[last]];
  const flat = reshape(padLast(rows, 0, count), [...others, count * (length + count)]);
  const span = length + count - 1;
  const shifted = reshape(narrow(flat, last - 1, 0, count * span), [...others, count, span]);
  return moveAxis(reshape(reduce("sum", shifted, [last - 1]), [...others, span]), last - 1, axis);
}

const windowsPrimitive: Primitive<Sliding> = /* @__PURE__ */ viewPrimitive<Sliding>("windows", {
  view: (x, sliding) => [windowsOf(x, sliding)],
  gradient: ([dy], { params }) => [overlapAdd(dy as Tensor, params.axis)],
  tangent: /* @__PURE__ */ onFirst(slide),
  batch: ([x], { axis, size }) => [slide(x, { axis: axis + 1, size })],
});

/** A view of each run of `size` entries along an axis, as a new last axis. There is at least one, of one entry. */
export function slide(x: Tensor, sliding: Sliding): Tensor {
  return apply(windowsPrimitive, [x], sliding)[0];
}

const shapeOfSums = (x: Spec, weights: Spec): number[] =>
  x.shape.with(-1, (x.shape.at(-1) as number) - (weights.shape.at(-1) as number) + 1);

const asRow = (x: View): View => relayout(x, x.shape.toSpliced(-1, 0, 1), x.steps.toSpliced(-1, 0, 0));

/** A product with sliding windows, as a primitive so that its gradient never holds all the windows. */
const correlatePrimitive: Primitive<null> = /* @__PURE__ */ overStacks("correlate", {
  infer: ([x, weights]) => [{ shape: shapeOfSums(x, weights), dtype: x.dtype }],
  kernel([x, weights], [y]) {
    const axis = x.shape.length - 1;
    if (hasFewTaps(weights, y)) fewTapsKernel(x, weights, y);
    else matmulKernel(asRow(weights), transposeView(windowsOf(x, { axis, size: weights.shape[axis] })), [asRow(y)]);
  },
  composite([x, weights]) {
    const windows = slide(x, { axis: x.ndim - 1, size: weights.shape[x.ndim - 1] });
    return [reshape(product(windows, reshape(weights, [...weights.shape, 1])), shapeOfSums(x, weights))];
  },
  keep: ({ inputs }) => inputs,
  gradient([cotangent], { kept: [x, weights], inputs }) {
    const [dy, size] = [cotangent as Tensor, weights.shape[x.ndim - 1]];
    const reversed = narrow(weights, x.ndim - 1, size - 1, size, -1);
    return [inputs[0] && slidingSums(padLast(dy, size - 1, size - 1), reversed), inputs[1] && slidingSums(x, dy)];
  },
  tangent: ([dx, dw], { inputs: [x, weights] }) => [total([dx && slidingSums(dx, weights), dw && slidingSums(x, dw)])],
});

/** The weighted sum of each window along the last axis. The operands have equal leading axes, and suit `product`. */
export const slidingSums = (x: Tensor, weights: Tensor): Tensor => apply(correlatePrimitive, [x, weights], null)[0];
