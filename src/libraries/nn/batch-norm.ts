import { checkFlag, checkInteger, checkNumber, checkOptions } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import { range, sizeOf } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import type { Expr } from "../../formulas/expr.js";
import { add, mul, sub } from "../../ops/binary.js";
import { ones, zeros, zerosLike } from "../../ops/creation.js";
import { noGrad } from "../../ops/gradients.js";
import { refuseMask } from "../../ops/masks.js";
import { mean, variance } from "../../ops/statistics.js";
import { reciprocal, rsqrt } from "../../ops/unary.js";
import { reshape, stopGradient } from "../../primitives/layout.js";
import { cast, mapper } from "../../primitives/map.js";
import { inFloats } from "./floats.js";
import { CONFIG } from "./members.js";
import { inputFor } from "./module.js";
import { NormLayer } from "./norm-layers.js";
import { normalize } from "./normalization.js";
import { type DtypeOption, layerDtype } from "./parameter.js";

/** The options of batch norm. */
export interface BatchNormOptions extends DtypeOption {
  eps?: number;
  /** How far each batch moves the running statistics: 0.1 by default, or `null` for a plain average. */
  momentum?: number | null;
  affine?: boolean;
  /** With `false`, evaluation too uses the statistics of the batch. */
  trackRunningStats?: boolean;
}

/** Moves the running statistics toward those of a batch. */
function track(layer: BatchNorm, x: Tensor): void {
  const { running_mean: center, running_var: spread, num_batches_tracked: count } = layer;
  if (!center || !spread || !count) return;
  const axes = range(x.ndim).toSpliced(1, 1);
  const newCenter = mean(x, axes);
  const newSpread = variance(x, axes, { ddof: 1 });
  const share = layer.momentum ?? reciprocal(cast(add(count, 1), x.dtype));
  center.set(add(center, mul(sub(newCenter, center), share)));
  spread.set(add(spread, mul(sub(newSpread, spread), share)));
  count.set(add(count, 1));
}

const standardized = /* @__PURE__ */ mapper("batch norm", (x: Expr, center: Expr, factor: Expr, bias: Expr) =>
  x.sub(center).mulAdd(factor, bias),
);

/**
 * Normalizes each channel over the batch, and in evaluation mode by running statistics. The buffers have PyTorch's
 * names.
 */
export abstract class BatchNorm extends NormLayer {
  running_mean: Tensor | null;
  running_var: Tensor | null;
  num_batches_tracked: Tensor | null;
  readonly eps: number;
  readonly momentum: number | null;
  /** @internal */
  declare readonly [CONFIG]: { readonly op: string; readonly ranks: readonly number[]; readonly channels: number };

  /** @internal */
  protected constructor(op: string, ranks: readonly number[], channels: number, options?: BatchNormOptions) {
    const {
      eps = 1e-5,
      momentum = 0.1,
      ...flags
    } = checkOptions(op, options, ["eps", "momentum", "affine", "trackRunningStats", "dtype"]);
    const dtype = layerDtype(op, flags.dtype);
    super([checkInteger(op, "channels", channels, 1)], checkFlag(op, "affine", flags.affine, true), true, dtype);
    const tracks = checkFlag(op, "trackRunningStats", flags.trackRunningStats, true);
    this.running_mean = tracks ? zeros([channels], { dtype }) : null;
    this.running_var = tracks ? ones([channels], { dtype }) : null;
    this.num_batches_tracked = tracks ? zeros([], { dtype: "int64" }) : null;
    this.eps = checkNumber(op, "eps", eps, 0);
    this.momentum = momentum === null ? null : checkNumber(op, "momentum", momentum, 0, 1);
    this[CONFIG] = { op, ranks, channels };
  }

  /** Normalizes [batch, channels, …]. */
  forward(input: TensorLike): Tensor {
    const { op, ranks, channels } = this[CONFIG];
    const { running_mean: center, running_var: spread, eps, training } = this;
    const given = refuseMask(op, center ? inputFor(op, input, center) : this.input(op, input));
    if (!ranks.includes(given.ndim) || given.shape[1] !== channels) {
      throw misuse(op)`expected ${ranks.join(" or ")} axes with ${channels} channels along axis 1, got ${given}`;
    }
    const [batch, , ...rest] = given.shape;
    return inFloats(op, [given, this.weight, this.bias], (x, weight, bias) => {
      if (!training && center && spread) {
        const shape = [channels, ...rest.map(() => 1)];
        const factor = rsqrt(add(spread, eps));
        const operands = [center, weight ? mul(factor, weight) : factor, bias ?? zerosLike(center)];
        return standardized([x, ...operands.map((z) => reshape(cast(z, x.dtype), shape))]);
      }
      if (batch * sizeOf(rest) < 2) {
        throw misuse(op)`training needs more than one value for each channel, got ${x}. Call eval() first.`;
      }
      if (training) noGrad(() => track(this, stopGradient(x)));
      return normalize(x, [batch, channels, sizeOf(rest)], weight, bias, { eps, centers: true, affinePer: "row" });
    });
  }
}

/** Batch norm of [batch, channels] or [batch, channels, length]. */
export class BatchNorm1d extends BatchNorm {
  constructor(channels: number, options?: BatchNormOptions) {
    super("BatchNorm1d", [2, 3], channels, options);
  }
}

/** Batch norm of [batch, channels, height, width]. */
export class BatchNorm2d extends BatchNorm {
  constructor(channels: number, options?: BatchNormOptions) {
    super("BatchNorm2d", [4], channels, options);
  }
}
