// The primitives that reduce along axes, which stay with length 1.
import { context } from "../context.js";
import { type DType, isHalf, isInexact } from "../core/dtype.js";
import { broadcastShapes, range, type Shape, type Spec, sameShape } from "../core/shape.js";
import { wholeAxis } from "../core/slicing.js";
import { apply } from "../dispatch/apply.js";
import { isRecorded } from "../dispatch/no-grad.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import type { Value } from "../formulas/complex.js";
import type { Expr } from "../formulas/expr.js";
import { conversion, type Formula } from "../formulas/formula.js";
import { NO_SCALARS, reaches } from "../formulas/mapping.js";
import type { Reduction } from "../kernels/plain/reduce.js";
import { argReduceKernel, type ReduceParams, reduceKernel } from "../kernels/reduce.js";
import { kernelPrimitive } from "./define.js";
import { alongAxis } from "./families.js";
import { broadcast, reshape } from "./layout.js";
import { cast, formulaByDtypes, map, mapper } from "./map.js";
import { embed } from "./slices.js";

/** The dtype of a sum. A GPU has no int64. */
export function sumDtypeOf({ dtype, device }: Pick<Tensor, "dtype" | "device">): DType {
  if (isInexact(dtype)) return dtype;
  return device === "cpu" ? "int64" : "int32";
}

/** The shape with these axes at length 1. */
export const keptShape = (shape: Shape, axes: readonly number[]): number[] =>
  shape.map((length, axis) => (axes.includes(axis) ? 1 : length));

const sharedOut = mapper("share", (d: Expr, isTied: Expr, ties: Expr) =>
  isTied.select(d.cast(ties.dtype).div(ties).cast(d.dtype), 0),
);

/** `d` divided evenly among the entries of `x` that equal its maximum or minimum. */
function share(d: Tensor, x: Tensor, extreme: Tensor, axes: readonly number[]): Tensor {
  const [isTied] = map(reaches(x.dtype), [x, extreme]);
  // A 16-bit float cannot count far.
  return sharedOut([d, isTied, reduce("sum", cast(isTied, isHalf(x.dtype) ? "float32" : x.dtype), axes)]);
}

/** Sums, maxima and minima. Its rules know neither prologues nor products, which are for what no transform follows. */
const reducePrimitive: Primitive<ReduceParams> = /* @__PURE__ */ kernelPrimitive("reduce", {
  describe: ({ kind, prologue }) => (prologue ? `${kind} of ${prologue.formula.name}` : kind),
  infer(inputs, { kind, axes, prologue }) {
    const shape = prologue ? broadcastShapes(kind, inputs) : inputs[0].shape;
    const { dtype } = prologue?.formula.results[0] ?? inputs[0];
    const isExtreme = kind === "max" || kind === "min";
    return [
      { shape: keptShape(shape, axes), dtype: isExtreme ? dtype : sumDtypeOf({ dtype, device: inputs[0].device }) },
    ];
  },
  kernel: (inputs, [y], params) => reduceKernel(params, inputs, y),
  fusion: { kind: "prologue" },
  keep: ({ inputs, outputs, params }) => (params.kind === "sum" ? [] : [inputs[0], outputs[0]]),
  gradient: ([dy], { params: { kind, axes }, kept: [x, y], inputs }) => [
    kind === "sum" ? broadcast(dy as Tensor, (inputs[0] as Spec).shape) : share(dy as Tensor, x, y, axes),
  ],
  tangent: ([dx], { params: { kind, axes }, inputs: [x], outputs: [y] }) => [
    reduce("sum", kind === "sum" ? (dx as Tensor) : share(dx as Tensor, x, y, axes), axes),
  ],
  batch([x], { kind, axes }) {
    const shifted = axes.map((axis) => axis + 1);
    return [reduce(kind, x, shifted)];
  },
});

/** Reduces over ascending axes, which stay with length 1. Over nothing it gives `neutral`. */
export function reduce(kind: Reduction, x: Tensor, axes: readonly number[], neutral = 0): Tensor {
  if (!axes.some((axis) => x.shape[axis] === 0)) return apply(reducePrimitive, [x], { kind, axes })[0];
  // Padded, so that the result is still part of the graph.
  const shape = x.shape.map((length, axis) => (axes.includes(axis) ? length || 1 : length));
  return reduce(kind, embed(x, { shape, stretches: x.shape.map(wholeAxis), filler: neutral }), axes);
}

/** `reduce` of a formula's one output. Where no transform follows the inputs, that output is never stored. */
export function reduceFormula(
  kind: Reduction,
  formula: Formula,
  inputs: readonly Tensor[],
  axes: readonly number[],
  neutral = 0,
): Tensor {
  // `compile` joins the two by itself.
  if (context.tracer || inputs.some((x) => isRecorded(x) || x.size === 0)) {
    return reduce(kind, map(formula, inputs)[0], axes, neutral);
  }
  return apply(reducePrimitive, inputs, { kind, axes, prologue: { formula, scalars: NO_SCALARS } })[0];
}

/** `reduce` of a tensor's elements, once they are converted to a dtype. */
export function reduceAs(kind: Reduction, x: Tensor, dtype: DType, axes: readonly number[], neutral = 0): Tensor {
  if (x.dtype === dtype) return reduce(kind, x, axes, neutral);
  return reduceFormula(kind, conversion(x.dtype, dtype), [x], axes, neutral);
}

/** Makes a function that sums a formula of tensors along axes, which stay. */
export function formulaSum<Inputs extends Value[]>(
  name: string,
  define: (...inputs: Inputs) => Value,
): (inputs: readonly Tensor[], axes: readonly number[]) => Tensor {
  const formulaFor = formulaByDtypes(name, define);
  return (inputs, axes) => reduceFormula("sum", formulaFor(inputs), inputs, axes);
}

/** Undoes broadcasting: the sum of all that each element of `shape` was spread over. */
export function sumTo(x: Tensor, shape: Shape): Tensor {
  if (sameShape(x.shape, shape)) return x;
  const added = x.ndim - shape.length;
  const axes = range(x.ndim).filter((axis) => x.shape[axis] !== (axis < added ? 1 : shape[axis - added]));
  return reshape(axes.length > 0 ? reduce("sum", x, axes) : x, shape);
}

/** The index of the first largest or smallest entry along an axis, which stays with length 1. */
export const argReducePrimitive: Primitive<{ readonly kind: "max" | "min"; readonly axis: number }> =
  /* @__PURE__ */ alongAxis("argReduce", {
    describe: ({ kind }) => `arg${kind}`,
    infer: ([x], { axis }) => [{ shape: x.shape.with(axis, 1), dtype: "int32" }],
    kernel: ([x], [y], { kind, axis }) => argReduceKernel(kind, axis, x, y),
    isConstant: true,
  });
