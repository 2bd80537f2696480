// The optimizers. Their arithmetic and defaults are PyTorch's.
import { checkFlag, checkNumber } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import type { Expr } from "../../formulas/expr.js";
import { ElementwiseOptimizer } from "./elementwise.js";
import { type Method, type Settings, settingOf } from "./method.js";
import type { ParamsOrGroups } from "./optimizer.js";

/** Throws unless each setting is of its default's kind, and no number is negative or infinite. */
function checkKinds(op: string, defaults: Settings, settings: Settings): void {
  for (const name in defaults) {
    if (typeof settingOf(defaults, name) === "boolean") checkFlag(op, name, settingOf(settings, name) ?? null);
    else if (typeof settingOf(defaults, name) === "number")
      checkNumber(op, name, settingOf(settings, name), 0, Number.MAX_VALUE);
  }
}

/** The gradient that is followed: turned around for `maximize`, and with the parameter's decay. */
function slopeOf(settings: { maximize: boolean; weightDecay: number }, gradient: Expr, x: Expr, decay: Expr): Expr {
  const slope = settings.maximize ? gradient.neg() : gradient;
  return settings.weightDecay === 0 ? slope : slope.add(x.mul(decay));
}

/** The options of `SGD`. */
export interface SGDOptions {
  lr: number;
  momentum: number;
  dampening: number;
  weightDecay: number;
  nesterov: boolean;
  maximize: boolean;
}

const sgd: Method<SGDOptions> = {
  op: "SGD",
  defaults: { lr: 1e-3, momentum: 0, dampening: 0, weightDecay: 0, nesterov: false, maximize: false },
  check(settings) {
    checkKinds("SGD", sgd.defaults, settings);
    if (settings.nesterov && (settings.momentum === 0 || settings.dampening !== 0)) {
      throw misuse("SGD")`nesterov needs a momentum, and no dampening`;
    }
  },
  buffersOf: ({ momentum }) => (momentum === 0 ? [] : ["momentum_buffer"]),
  variantOf: (s) => `${s.momentum === 0} ${s.weightDecay === 0} ${s.nesterov} ${s.maximize}`,
  numbersFor: (s, step) => [s.lr, s.weightDecay, s.momentum, step === 1 ? 1 : 1 - s.dampening],
  update(settings, gradient, [x, velocity], [lr, decay, momentum, share]) {
    const slope = slopeOf(settings, gradient, x, decay);
    if (!velocity) return [x.sub(lr.mul(slope))];
    const next = velocity.mul(momentum).add(slope.mul(share));
    return [x.sub(lr.mul(settings.nesterov ? slope.add(next.mul(momentum)) : next)), next];
  },
};

/** Stochastic gradient descent, with momentum on request. */
export class SGD extends ElementwiseOptimizer<SGDOptions> {
  constructor(params: ParamsOrGroups<SGDOptions>, options?: Partial<SGDOptions>) {
    super(sgd, params, options);
  }
}

/** The options of `Adam` and `AdamW`. */
export interface AdamOptions {
  lr: number;
  betas: readonly number[];
  eps: number;
  weightDecay: number;
  amsgrad: boolean;
  maximize: boolean;
}

function adam(op: string, isDecoupled: boolean): Method<AdamOptions> {
  const defaults = {
    lr: 1e-3,
    betas: [0.9, 0.999],
    eps: 1e-8,
    weightDecay: isDecoupled ? 0.01 : 0,
    amsgrad: false,
    maximize: false,
  };
  return {
    op,
    defaults,
    check(settings) {
      checkKinds(op, defaults, settings);
      const { betas } = settings;
      const isBeta = (beta: unknown): boolean => typeof beta === "number" && beta >= 0 && beta < 1;
      if (Array.isArray(betas) && betas.length === 2 && betas.every(isBeta)) return;
      throw misuse(op)`betas must be two numbers from 0 up to but not including 1, got ${quote(betas)}`;
    },
    buffersOf: ({ amsgrad }) => ["exp_avg", "exp_avg_sq", ...(amsgrad ? ["max_exp_avg_sq"] : [])],
    variantOf: (s) => `${s.weightDecay === 0} ${s.amsgrad} ${s.maximize}`,
    numbersFor({ lr, betas: [first, second], eps, weightDecay }, step) {
      const correction = Math.sqrt(1 - second ** step);
      const decay = isDecoupled ? 1 - lr * weightDecay : weightDecay;
      return [(lr * correction) / (1 - first ** step), 1 - first, 1 - second, eps * correction, decay];
    },
    update(settings, gradient, [x, mean, square, largest], [rate, meanShare, squareShare, eps, decay]) {
      const slope = slopeOf(isDecoupled ? { ...settings, weightDecay: 0 } : settings, gradient, x, decay);
      const nextMean = mean.add(slope.sub(mean).mul(meanShare));
      const nextSquare = square.add(slope.square().sub(square).mul(squareShare));
      const scale = largest?.call("maximum", nextSquare) ?? nextSquare;
      const next = (isDecoupled ? x.mul(decay) : x).sub(rate.mul(nextMean).div(scale.sqrt().add(eps)));
      return [next, nextMean, nextSquare, ...(largest ? [scale] : [])];
    },
  };
}

/** Adam. Its weight decay is added to the gradient. */
export class Adam extends ElementwiseOptimizer<AdamOptions> {
  constructor(params: ParamsOrGroups<AdamOptions>, options?: Partial<AdamOptions>) {
    super(adam("Adam", false), params, options);
  }
}

/** Adam with a weight decay, 0.01 by default, that shrinks the parameters directly. */
export class AdamW extends ElementwiseOptimizer<AdamOptions> {
  constructor(params: ParamsOrGroups<AdamOptions>, options?: Partial<AdamOptions>) {
    super(adam("AdamW", true), params, options);
  }
}

/** The options of `RMSprop`. */
export interface RMSpropOptions {
  lr: number;
  alpha: number;
  eps: number;
  weightDecay: number;
  momentum: number;
  centered: boolean;
  maximize: boolean;
}

const rmsprop: Method<RMSpropOptions> = {
  op: "RMSprop",
  defaults: { lr: 0.01, alpha: 0.99, eps: 1e-8, weightDecay: 0, momentum: 0, centered: false, maximize: false },
  check: (settings) => checkKinds("RMSprop", rmsprop.defaults, settings),
  buffersOf: ({ centered, momentum }) => [
    "square_avg",
    ...(centered ? ["grad_avg"] : []),
    ...(momentum === 0 ? [] : ["momentum_buffer"]),
  ],
  variantOf: (s) => `${s.weightDecay === 0} ${s.momentum === 0} ${s.centered} ${s.maximize}`,
  numbersFor: (s) => [s.lr, 1 - s.alpha, s.eps, s.weightDecay, s.momentum],
  update(settings, gradient, [x, square, ...others], [lr, share, eps, decay, momentum]) {
    const slope = slopeOf(settings, gradient, x, decay);
    const average = (old: Expr, value: Expr): Expr => old.add(value.sub(old).mul(share));
    const nextSquare = average(square, slope.square());
    const mean = settings.centered ? [average(others[0], slope)] : [];
    const scaled = slope.div((mean[0] ? nextSquare.sub(mean[0].square()) : nextSquare).sqrt().add(eps));
    const velocity = settings.momentum === 0 ? [] : [others[mean.length].mul(momentum).add(scaled)];
    return [x.sub(lr.mul(velocity[0] ?? scaled)), nextSquare, ...mean, ...velocity];
  },
};

/** Gradient descent scaled by a running root mean square. */
export class RMSprop extends ElementwiseOptimizer<RMSpropOptions> {
  constructor(params: ParamsOrGroups<RMSpropOptions>, options?: Partial<RMSpropOptions>) {
    super(rmsprop, params, options);
  }
}
