// PyTorch's ways to fill a weight.
import { checkChoice, checkNumber, checkOptions } from "../../core/checks.js";
import { type DType, isComplex, isInexact } from "../../core/dtype.js";
import { misuse, quote } from "../../core/errors.js";
import { type Shape, sizeOf } from "../../core/shape.js";
import { Tensor } from "../../dispatch/tensor.js";
import { array } from "../../ops/creation.js";
import { noGrad } from "../../ops/gradients.js";
import "../../ops/methods.js";
import { workingDtype } from "../../ops/operands.js";
import { rand, randn } from "../../ops/random.js";
import { where } from "../../ops/selection.js";
import { erfinv, ndtr } from "../../ops/special.js";
import { qr } from "../linalg/decompositions.js";
import { isSkipped } from "./parameter.js";

const GAINS = { linear: 1, conv1d: 1, conv2d: 1, conv3d: 1, sigmoid: 1, tanh: 5 / 3, relu: Math.SQRT2, selu: 0.75 };

/** So many standard deviations out, doubles no longer resolve the distribution function. */
const FARTHEST = 7;

/** The options of He's initialization. Names may be spelled as here or as in PyTorch. */
export interface KaimingOptions {
  /** The slope of the leaky ReLU that follows the layer: 0 by default. */
  a?: number;
  /** Whether the forward pass keeps its variance, which is the default, or the backward pass. */
  mode?: "fanIn" | "fanOut" | "fan_in" | "fan_out";
  nonlinearity?: keyof typeof GAINS | "leakyRelu" | "leaky_relu";
}

function overwrite<T extends Tensor>(op: string, x: T, values: () => Tensor | number): T {
  if (!(x instanceof Tensor)) throw misuse(op)`expected a tensor to fill, got ${quote(x)}`;
  if (!isSkipped(x)) noGrad(() => x.set(values()));
  return x;
}

/** Fills a tensor with random values, which are computed in at least 32 bits. */
function drawInto<T extends Tensor>(op: string, x: T, values: (like: Pick<T, "device" | "dtype">) => Tensor): T {
  return overwrite(op, x, () => {
    if (!isInexact(x.dtype) || isComplex(x.dtype)) throw misuse(op)`it fills real floats, not ${x}`;
    return values({ dtype: workingDtype(x.dtype), device: x.device });
  });
}

const uniformInto = <T extends Tensor>(op: string, x: T, low: number, high: number): T =>
  drawInto(op, x, (like) =>
    rand(x.shape, like)
      .mul(high - low)
      .add(low),
  );

const normalInto = <T extends Tensor>(op: string, x: T, mean: number, std: number): T =>
  drawInto(op, x, (like) => randn(x.shape, like).mul(std).add(mean));

/** The options, all of which are numbers, with their defaults. */
function numbers<T extends Record<string, number>>(op: string, options: Partial<T> | undefined, defaults: T): T {
  const given = checkOptions<Partial<T>>(op, options, Object.keys(defaults));
  const entries = Object.entries(defaults).map(([name, fallback]) => [
    name,
    checkNumber(op, name, given[name] ?? fallback, name === "std" ? 0 : -Infinity),
  ]);
  return Object.fromEntries(entries);
}

/** How many inputs each output of a weight [outputs, inputs, …] has, and how many outputs each input. */
function fansOf(op: string, x: Tensor): [fanIn: number, fanOut: number] {
  if (!(x instanceof Tensor) || x.ndim < 2) throw misuse(op)`expected a weight of two or more axes, got ${quote(x)}`;
  const field = sizeOf(x.shape.slice(2));
  return [x.shape[1] * field, x.shape[0] * field];
}

function xavierStd(op: string, x: Tensor, options?: { gain?: number }): number {
  const [fanIn, fanOut] = fansOf(op, x);
  return numbers(op, options, { gain: 1 }).gain * Math.sqrt(2 / (fanIn + fanOut));
}

function kaimingStd(op: string, x: Tensor, options?: KaimingOptions): number {
  const {
    a = 0,
    mode = "fanIn",
    nonlinearity = "leakyRelu",
  } = checkOptions(op, options, ["a", "mode", "nonlinearity"]);
  const leaky = Math.sqrt(2 / (1 + checkNumber(op, "a", a) ** 2));
  const gains = { ...GAINS, leakyRelu: leaky, leaky_relu: leaky };
  checkChoice(op, "nonlinearity", nonlinearity, Object.keys(gains));
  const isFanIn = /in$/i.test(checkChoice(op, "mode", mode, ["fanIn", "fanOut", "fan_in", "fan_out"]));
  return gains[nonlinearity] / Math.sqrt(fansOf(op, x)[isFanIn ? 0 : 1]);
}

/** The uniform distribution about 0 that has this standard deviation. */
const centeredInto = <T extends Tensor>(op: string, x: T, std: number): T =>
  uniformInto(op, x, -Math.sqrt(3) * std, Math.sqrt(3) * std);

/** Standard normal numbers from `low` to `high`, by inverting the distribution function. */
function truncatedNormal(shape: Shape, low: number, high: number): Tensor {
  const [from, to] = ndtr(array([low, high])).toArray<number[]>();
  return erfinv(
    rand(shape, { dtype: "float64" })
      .mul(2 * (to - from))
      .add(2 * from - 1),
  ).mul(Math.SQRT2);
}

/** A matrix drawn uniformly from those whose rows, or columns if there are fewer of them, are orthonormal. */
function orthonormal(rows: number, columns: number, dtype: DType): Tensor {
  if (rows < columns) return orthonormal(columns, rows, dtype).T;
  const [q, r] = qr(randn([rows, columns], { dtype }));
  // Without the signs of R, the factorization would favour some directions.
  return where(r.diagonal().less(0), q.neg(), q);
}

/**
 * Functions that fill a tensor in place, unrecorded, and return it.
 * @example model.apply((layer) => layer instanceof nn.Linear && nn.init.normal(layer.weight, { std: 0.02 }));
 */
export const init = {
  /** Zeros. */
  zeros: <T extends Tensor>(x: T): T => overwrite("init.zeros", x, () => 0),
  /** Ones. */
  ones: <T extends Tensor>(x: T): T => overwrite("init.ones", x, () => 1),
  /** One number everywhere. */
  constant: <T extends Tensor>(x: T, value: number): T =>
    overwrite("init.constant", x, () => checkNumber("init.constant", "the value", value)),
  /** Uniform from `a` to `b`, which are 0 and 1 by default. */
  uniform<T extends Tensor>(x: T, options?: { a?: number; b?: number }): T {
    const { a, b } = numbers("init.uniform", options, { a: 0, b: 1 });
    return uniformInto("init.uniform", x, a, checkNumber("init.uniform", "b", b, a));
  },
  /** Normal, with mean 0 and standard deviation 1 by default. */
  normal<T extends Tensor>(x: T, options?: { mean?: number; std?: number }): T {
    const { mean, std } = numbers("init.normal", options, { mean: 0, std: 1 });
    return normalInto("init.normal", x, mean, std);
  },
  /** Normal, but only from `a` to `b`, which are −2 and 2 by default whatever `std` is. */
  truncNormal<T extends Tensor>(x: T, options?: { mean?: number; std?: number; a?: number; b?: number }): T {
    const op = "init.truncNormal";
    const { mean, std, a, b } = numbers(op, options, { mean: 0, std: 1, a: -2, b: 2 });
    const [low, high] = [(a - mean) / std, (b - mean) / std];
    if (!(low < high && low < FARTHEST && high > -FARTHEST)) {
      throw misuse(op)`a normal distribution of mean ${mean} and std ${std} has next to nothing from ${a} to ${b}`;
    }
    return drawInto(op, x, ({ dtype, device }) =>
      truncatedNormal(x.shape, low, high).mul(std).add(mean).clip(a, b).astype(dtype).to(device),
    );
  },
  /** Glorot's: uniform, with variance 2 gain² / (fan in + fan out). */
  xavierUniform: <T extends Tensor>(x: T, options?: { gain?: number }): T =>
    centeredInto("init.xavierUniform", x, xavierStd("init.xavierUniform", x, options)),
  /** Glorot's: normal, with variance 2 gain² / (fan in + fan out). */
  xavierNormal: <T extends Tensor>(x: T, options?: { gain?: number }): T =>
    normalInto("init.xavierNormal", x, 0, xavierStd("init.xavierNormal", x, options)),
  /** He's: uniform, with variance 2 / fan in by default. */
  kaimingUniform: <T extends Tensor>(x: T, options?: KaimingOptions): T =>
    centeredInto("init.kaimingUniform", x, kaimingStd("init.kaimingUniform", x, options)),
  /** He's: normal, with variance 2 / fan in by default. */
  kaimingNormal: <T extends Tensor>(x: T, options?: KaimingOptions): T =>
    normalInto("init.kaimingNormal", x, 0, kaimingStd("init.kaimingNormal", x, options)),
  /** A random orthogonal matrix times `gain`. The axes after the first count as one. */
  orthogonal<T extends Tensor>(x: T, options?: { gain?: number }): T {
    const { gain } = numbers("init.orthogonal", options, { gain: 1 });
    const [columns] = fansOf("init.orthogonal", x);
    return drawInto("init.orthogonal", x, ({ dtype, device }) =>
      orthonormal(x.shape[0], columns, dtype).mul(gain).reshape(x.shape).to(device),
    );
  },
};
