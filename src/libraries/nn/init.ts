// PyTorch's ways to fill a weight.
import { strict } from "../../core/calls.js";
import { checkChoice, checkNumber, checkOptions } from "../../core/checks.js";
import { type DType, isComplex, isInexact } from "../../core/dtype.js";
import { misuse, quote } from "../../core/errors.js";
import { type Shape, sizeOf } from "../../core/shape.js";
import type { Device } from "../../core/storage.js";
import { Tensor } from "../../dispatch/tensor.js";
import { array } from "../../ops/creation.js";
import type { DrawOptions } from "../../ops/generator.js";
import { noGrad } from "../../ops/gradients.js";
import "../../ops/methods.js";
import { workingDtype } from "../../ops/operands.js";
import { rand, randn } from "../../ops/random.js";
import { erfinv, ndtr } from "../../ops/special.js";
import { where } from "../../ops/where.js";
import { qr } from "../linalg/decompositions.js";
import { isSkipped } from "./parameter.js";

const GAINS = { linear: 1, conv1d: 1, conv2d: 1, conv3d: 1, sigmoid: 1, tanh: 5 / 3, relu: Math.SQRT2, selu: 0.75 };

/** So many standard deviations out, doubles no longer resolve the distribution function. */
const FARTHEST = 7;

/** The options of He's initialization. Names may be spelled as here or as in PyTorch. */
export interface KaimingOptions extends DrawOptions {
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

/** The options of the draws for a tensor. */
type Draw = DrawOptions & { dtype: DType; device: Device };

/** Fills a tensor with random values, which are computed in at least 32 bits. */
function drawInto<T extends Tensor>(op: string, x: T, { generator }: DrawOptions, values: (how: Draw) => Tensor): T {
  return overwrite(op, x, () => {
    if (!isInexact(x.dtype) || isComplex(x.dtype)) throw misuse(op)`it fills real floats, not ${x}`;
    return values({ dtype: workingDtype(x.dtype), device: x.device, generator });
  });
}

function uniformInto<T extends Tensor>(op: string, x: T, options: { a: number; b: number } & DrawOptions): T {
  const width = checkNumber(op, "b", options.b, options.a) - options.a;
  return drawInto(op, x, options, (how) => rand(x.shape, how).mul(width).add(options.a));
}

const normalInto = <T extends Tensor>(op: string, x: T, options: { mean: number; std: number } & DrawOptions): T =>
  drawInto(op, x, options, (how) => randn(x.shape, how).mul(options.std).add(options.mean));

/** The generator and the other options, all of which are numbers, with their defaults. */
function withDefaults<T extends Record<string, number>>(
  op: string,
  options: (Partial<T> & DrawOptions) | undefined,
  defaults: T,
): T & DrawOptions {
  const given = checkOptions<Partial<T> & DrawOptions>(op, options, [...Object.keys(defaults), "generator"]);
  const entries = Object.entries(defaults).map(([name, fallback]) => [
    name,
    checkNumber(op, name, given[name] ?? fallback, name === "std" ? 0 : -Infinity),
  ]);
  return { ...Object.fromEntries(entries), generator: given.generator };
}

/** How many inputs each output of a weight [outputs, inputs, …] has, and how many outputs each input. */
function fansOf(op: string, x: Tensor): [fanIn: number, fanOut: number] {
  if (!(x instanceof Tensor) || x.ndim < 2) throw misuse(op)`expected a weight of two or more axes, got ${quote(x)}`;
  const field = sizeOf(x.shape.slice(2));
  return [x.shape[1] * field, x.shape[0] * field];
}

/** Fills a tensor from a distribution about 0 that has a given standard deviation. */
type Centered = <T extends Tensor>(op: string, x: T, std: number, options: DrawOptions) => T;

const centeredUniform: Centered = (op, x, std, { generator }) =>
  uniformInto(op, x, { a: -Math.sqrt(3) * std, b: Math.sqrt(3) * std, generator });
const centeredNormal: Centered = (op, x, std, { generator }) => normalInto(op, x, { mean: 0, std, generator });

const xavier =
  (op: string, fill: Centered) =>
  <T extends Tensor>(x: T, options?: { gain?: number } & DrawOptions): T => {
    const [fanIn, fanOut] = fansOf(op, x);
    const given = withDefaults(op, options, { gain: 1 });
    return fill(op, x, Math.abs(given.gain) * Math.sqrt(2 / (fanIn + fanOut)), given);
  };

const kaiming =
  (op: string, fill: Centered) =>
  <T extends Tensor>(x: T, options?: KaimingOptions): T => {
    const given = checkOptions(op, options, ["a", "mode", "nonlinearity", "generator"]);
    const { a = 0, mode = "fanIn", nonlinearity = "leakyRelu" } = given;
    const leaky = Math.sqrt(2 / (1 + checkNumber(op, "a", a) ** 2));
    const gains = { ...GAINS, leakyRelu: leaky, leaky_relu: leaky };
    checkChoice(op, "nonlinearity", nonlinearity, Object.keys(gains));
    const isFanIn = /in$/i.test(checkChoice(op, "mode", mode, ["fanIn", "fanOut", "fan_in", "fan_out"]));
    return fill(op, x, gains[nonlinearity] / Math.sqrt(fansOf(op, x)[isFanIn ? 0 : 1]), given);
  };

/** Standard normal numbers from `low` to `high`, by inverting the distribution function. */
function truncatedNormal(shape: Shape, low: number, high: number, { generator }: DrawOptions): Tensor {
  const [from, to] = ndtr(array([low, high])).toArray<number[]>();
  const shares = rand(shape, { dtype: "float64", generator });
  return erfinv(shares.mul(2 * (to - from)).add(2 * from - 1)).mul(Math.SQRT2);
}

/** A matrix drawn uniformly from those whose rows, or columns if there are fewer of them, are orthonormal. */
function orthonormal(rows: number, columns: number, how: Draw): Tensor {
  if (rows < columns) return orthonormal(columns, rows, how).T;
  const [q, r] = qr(randn([rows, columns], { ...how, device: "cpu" }));
  // Without the signs of R, the factorization would favour some directions.
  return where(r.diagonal().less(0), q.neg(), q);
}

/**
 * Functions that fill a tensor in place, unrecorded, and return it. Those that draw take the option `generator`.
 * @example model.apply((layer) => layer instanceof nn.Linear && nn.init.normal(layer.weight, { std: 0.02 }));
 */
export const init = {
  /** Zeros. */
  zeros: /* @__PURE__ */ strict("init.zeros", <T extends Tensor>(x: T): T => overwrite("init.zeros", x, () => 0)),
  /** Ones. */
  ones: /* @__PURE__ */ strict("init.ones", <T extends Tensor>(x: T): T => overwrite("init.ones", x, () => 1)),
  /** One number everywhere. */
  constant: /* @__PURE__ */ strict(
    "init.constant",
    <T extends Tensor>(x: T, value: number): T =>
      overwrite("init.constant", x, () => checkNumber("init.constant", "the value", value)),
  ),
  /** Uniform from `a` to `b`, which are 0 and 1 by default. */
  uniform: <T extends Tensor>(x: T, options?: { a?: number; b?: number } & DrawOptions): T =>
    uniformInto("init.uniform", x, withDefaults("init.uniform", options, { a: 0, b: 1 })),
  /** Normal, with mean 0 and standard deviation 1 by default. */
  normal: <T extends Tensor>(x: T, options?: { mean?: number; std?: number } & DrawOptions): T =>
    normalInto("init.normal", x, withDefaults("init.normal", options, { mean: 0, std: 1 })),
  /** Normal, but only from `a` to `b`, which are −2 and 2 by default whatever `std` is. */
  truncNormal<T extends Tensor>(
    x: T,
    options?: { mean?: number; std?: number; a?: number; b?: number } & DrawOptions,
  ): T {
    const op = "init.truncNormal";
    const { mean, std, a, b, generator } = withDefaults(op, options, { mean: 0, std: 1, a: -2, b: 2 });
    const [low, high] = [(a - mean) / std, (b - mean) / std];
    if (!(low < high && low < FARTHEST && high > -FARTHEST)) {
      throw misuse(op)`a normal distribution of mean ${mean} and std ${std} has next to nothing from ${a} to ${b}`;
    }
    return drawInto(op, x, { generator }, (how) =>
      truncatedNormal(x.shape, low, high, how).mul(std).add(mean).clip(a, b).astype(how.dtype).to(how.device),
    );
  },
  /** Glorot's: uniform, with variance 2 gain² / (fan in + fan out). */
  xavierUniform: /* @__PURE__ */ xavier("init.xavierUniform", centeredUniform),
  /** Glorot's: normal, with variance 2 gain² / (fan in + fan out). */
  xavierNormal: /* @__PURE__ */ xavier("init.xavierNormal", centeredNormal),
  /** He's: uniform, with variance 2 / fan in by default. */
  kaimingUniform: /* @__PURE__ */ kaiming("init.kaimingUniform", centeredUniform),
  /** He's: normal, with variance 2 / fan in by default. */
  kaimingNormal: /* @__PURE__ */ kaiming("init.kaimingNormal", centeredNormal),
  /** A random orthogonal matrix times `gain`. The axes after the first count as one. */
  orthogonal<T extends Tensor>(x: T, options?: { gain?: number } & DrawOptions): T {
    const given = withDefaults("init.orthogonal", options, { gain: 1 });
    const [columns] = fansOf("init.orthogonal", x);
    return drawInto("init.orthogonal", x, given, (how) =>
      orthonormal(x.shape[0], columns, how).mul(given.gain).reshape(x.shape).to(how.device),
    );
  },
};
