// What defines a kind of distribution, and the pieces that many such definitions share.
import type { DType } from "../../core/dtype.js";
import type { Shape } from "../../core/shape.js";
import type { Device } from "../../core/storage.js";
import type { Tensor } from "../../dispatch/tensor.js";
import type { Expr } from "../../formulas/expr.js";
import { elementwise } from "../../ops/elementwise.js";
import type { DrawOptions } from "../../ops/generator.js";

/** What a parameter must be. */
export interface Constraint {
  /** Ends the sentence "It must be …". */
  readonly demand: string;
  /** Given the parameter, and all of them. */
  holds(x: Tensor, all: readonly Tensor[]): Tensor;
}

/** What a sampler is asked for. */
export interface Request {
  /** That of the sample, the batch and the event together. */
  readonly shape: Shape;
  /** What the draws will be rounded to. */
  readonly resultDtype: DType;
  readonly options: DrawOptions & { readonly dtype: DType; readonly device: Device };
}

/**
 * The formulas of a kind of distribution. Each gets the parameters in order, as float32 or float64, and may give a
 * result that has yet to be broadcast to the batch.
 */
export interface Family {
  readonly name: string;
  readonly parameters: Readonly<Record<string, Constraint>>;
  /** How many of the last axes of each parameter belong to one distribution; none by default. */
  readonly ranks?: readonly number[];
  /** Whether an event is a vector as long as the first parameter. */
  readonly isMultivariate?: boolean;
  /** Whether its formulas subtract large terms, and so work in float64 where the device has that. */
  readonly cancels?: boolean;
  /** Work that is done once, from the parameters as given to those that the formulas get. */
  prepare?(...parameters: Tensor[]): Tensor[];
  /** The same distribution in the terms that `klDivergence` takes, for a family that has several spellings. */
  canonical?(...parameters: Tensor[]): Tensor[];
  draw(request: Request, ...parameters: Tensor[]): Tensor;
  logProb(x: Tensor, ...parameters: Tensor[]): Tensor;
  entropy(...parameters: Tensor[]): Tensor;
  mean(...parameters: Tensor[]): Tensor;
  variance(...parameters: Tensor[]): Tensor;
}

/** A function of floats that runs as one kernel. Its result is invalid where any operand is. */
export const formula = (
  name: string,
  real: (...operands: Expr[]) => Expr,
): ((...operands: (Tensor | number)[]) => Tensor) => elementwise({ name, domain: "inexact", real });

/** A constraint on each entry by itself. */
export function constraint(demand: string, test: (x: Expr) => Expr): Constraint {
  const holds = formula("constraint", test);
  return { demand, holds: (x) => holds(x) };
}

/** Whether a number is neither infinite nor NaN. */
export const isBounded = (x: Expr): Expr => x.abs().less(Infinity);

/** Any number but NaN and the infinities. */
export const FINITE = /* @__PURE__ */ constraint("finite", isBounded);
/** Such a number above 0. */
export const POSITIVE = /* @__PURE__ */ constraint("finite and above 0", (x) => x.greater(0).and(isBounded(x)));
/** Such a number from 0 up. */
export const NONNEGATIVE = /* @__PURE__ */ constraint("finite and from 0 up", (x) =>
  x.greaterEqual(0).and(isBounded(x)),
);

/** A log-density that is −∞ outside its support. There it is computed at `inner`, which keeps NaN out of gradients. */
export const onSupport = (x: Expr, isOutside: Expr, inner: Expr | number, density: (x: Expr) => Expr): Expr =>
  isOutside.select(-Infinity, density(isOutside.select(inner, x)));

/** Whether a number is below 0 or infinite. NaN is not, so that it spreads. */
export const isOffHalfLine = (x: Expr): Expr => x.less(0).or(x.equal(Infinity));

/** A weight times a logarithm, where 0 × −∞ is 0. */
export const timesLog = (weight: Expr, logarithm: Expr): Expr =>
  weight.mul(weight.equal(0).and(logarithm.equal(-Infinity)).select(0, logarithm));

/** −p ln p, from ln p. */
export const entropyTerm = /* @__PURE__ */ formula("entropy", (log) => timesLog(log.exp(), log).neg());

/** ln x, with a gradient of 0 rather than NaN where it is −∞ and unused. */
export const guardedLog = (x: Expr): Expr => onSupport(x, x.equal(0), 1, (y) => y.log());

/** The same for ln(1 − x). */
export const guardedLogComplement = (x: Expr): Expr => onSupport(x, x.equal(1), 0, (y) => y.neg().call("log1p"));

/** ln √(2π). */
export const LOG_ROOT_TWO_PI = 0.9189385332046728;
