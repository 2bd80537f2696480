/** Pullback: NumPy's arrays and PyTorch's automatic differentiation. */
import "./ops/methods.js";

export { type Compiled, compile } from "./compile/compile.js";
export type { Profile } from "./compile/profile.js";
export { type DType, getDefaultDtype, setDefaultDtype, type TypedArray } from "./core/dtype.js";
export { TensorError } from "./core/errors.js";
export type { Axes, Shape } from "./core/shape.js";
export type { Device } from "./core/storage.js";
export { type CreationOptions, type DataOptions, type Leaf, Tensor, type TensorLike } from "./dispatch/tensor.js";
export type { EngineName } from "./engines/engine.js";
export { configure, type Info, info } from "./engines/select.js";
export { complex } from "./ops/binary.js";
export { allclose, arrayEqual, type Tolerances } from "./ops/closeness.js";
export {
  array,
  full,
  fullLike,
  ones,
  onesLike,
  tensor,
  zeros,
  zerosLike,
} from "./ops/creation.js";
export type { DiagonalOptions } from "./ops/diagonals.js";
export { einsum } from "./ops/einsum.js";
export type { BinaryOp, UnaryOp } from "./ops/elementwise.js";
export { expr } from "./ops/expr.js";
export type { NanToNumOptions } from "./ops/floats.js";
export { type DrawOptions, Generator, getRngState, manualSeed, setRngState } from "./ops/generator.js";
export { noGrad } from "./ops/gradients.js";
export { toDot, toMermaid } from "./ops/graph-text.js";
export * from "./ops/index.js";
export type { Index } from "./ops/index-plan.js";
export { concatenate, stack } from "./ops/joining.js";
export type { NormOptions } from "./ops/norm.js";
export type { PadOptions } from "./ops/pad.js";
export { type RandomOptions, rand, randint, randn, randperm } from "./ops/random.js";
export { arange, type EyeOptions, eye, type LinspaceOptions, linspace } from "./ops/ranges.js";
export type { ReduceOptions, ReductionOp, SearchOp } from "./ops/reductions.js";
export { meshgrid } from "./ops/repeating.js";
export type { RoundOptions } from "./ops/rounding.js";
export * from "./ops/routines/index.js";
export { bernoulli, type ChoiceOptions, choice, multinomial } from "./ops/sampling.js";
export { cummax, cummin, logcumsumexp } from "./ops/scans.js";
export { type SearchOptions, searchsorted } from "./ops/searching.js";
export type { SortOptions } from "./ops/sorting.js";
export type { VarianceOptions } from "./ops/statistics.js";
export { where } from "./ops/where.js";
export { detectAnomaly } from "./transforms/anomaly.js";
export { checkpoint } from "./transforms/checkpoint.js";
export { type GradOptions, grad, valueAndGrad, vjp } from "./transforms/grad.js";
export { gradcheck } from "./transforms/gradcheck.js";
export { hessian, jacobian } from "./transforms/jacobian.js";
export { jvp } from "./transforms/jvp.js";
export { cond, type ScanOptions, scan, whileLoop } from "./transforms/loops.js";
export { vmap } from "./transforms/vmap.js";
export { useWebGpu } from "./webgpu/use.js";
