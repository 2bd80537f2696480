// The norms, as layers.
import { checkFlag, checkInteger, checkNumber, checkOptions } from "../core/checks.js";
import { misuse } from "../core/errors.js";
import { checkShape, range, type Shape, sizeOf } from "../core/shape.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { add, mul, sub } from "../ops/binary.js";
import { ones, zeros } from "../ops/creation.js";
import { type Leaf, noGrad } from "../ops/gradients.js";
import { refuseMask } from "../ops/masks.js";
import { asTensor } from "../ops/operands.js";
import { mean, variance } from "../ops/statistics.js";
import { reciprocal, rsqrt } from "../ops/unary.js";
import { hold, reshape } from "../primitives/layout.js";
import { cast } from "../primitives/map.js";
import { inFloats } from "./floats.js";
import { inputFor, Module } from "./module.js";
import { affine, groupNorm, layerNorm, normalize, rmsNorm } from "./normalization.js";
import { parameter } from "./parameter.js";

/** A norm with a weight that starts at 1 and a bias that starts at 0, or without them. */
export abstract class NormLayer extends Module {
  weight: Leaf | null;
  bias: Leaf | null;

  protected constructor(shape: Shape, hasWeight: boolean, hasBias: boolean) {
    super();
    this.weight = hasWeight ? parameter(ones(shape)) : null;
    this.bias = hasWeight && hasBias ? parameter(zeros(shape)) : null;
  }

  protected input(op: string, x: TensorLike): Tensor {
    return this.weight ? inputFor(op, x, this.weight) : asTensor(op, x);
  }
}

/** `layerNorm` as a layer. */
export class LayerNorm extends NormLayer {
  readonly shape: Shape;
  readonly eps: number;

  constructor(shape: Shape | number, options?: { eps?: number; elementwiseAffine?: boolean; bias?: boolean }) {
    const {
      eps = 1e-5,
      elementwiseAffine,
      bias,
    } = checkOptions("LayerNorm", options, ["eps", "elementwiseAffine", "bias"]);
    super(
      checkShape("LayerNorm", shape),
      checkFlag("LayerNorm", "elementwiseAffine", elementwiseAffine, true),
      checkFlag("LayerNorm", "bias", bias, true),
    );
    this.shape = checkShape("LayerNorm", shape);
    this.eps = checkNumber("LayerNorm", "eps", eps, 0);
  }

  /** Normalizes the last axes. */
  forward(x: TensorLike): Tensor {
    return layerNorm(this.input("LayerNorm", x), this.shape, { weight: this.weight, bias: this.bias, eps: this.eps });
  }
}

/** `rmsNorm` as a layer. */
export class RMSNorm extends NormLayer {
  readonly shape: Shape;
  readonly eps: number | undefined;

  constructor(shape: Shape | number, options?: { eps?: number; elementwiseAffine?: boolean }) {
    const { eps, elementwiseAffine } = checkOptions("RMSNorm", options, ["eps", "elementwiseAffine"]);
    super(checkShape("RMSNorm", shape), checkFlag("RMSNorm", "elementwiseAffine", elementwiseAffine, true), false);
    this.shape = checkShape("RMSNorm", shape);
    this.eps = eps === undefined ? eps : checkNumber("RMSNorm", "eps", eps, 0);
  }

  /** Normalizes the last axes. */
  forward(x: TensorLike): Tensor {
    return rmsNorm(this.input("RMSNorm", x), this.shape, { weight: this.weight, eps: this.eps });
  }
}

/** `groupNorm` as a layer. */
export class GroupNorm extends NormLayer {
  readonly eps: number;

  constructor(
    readonly groups: number,
    channels: number,
    options?: { eps?: number; affine?: boolean },
  ) {
    const checked = checkOptions("GroupNorm", options, ["eps", "affine"]);
    super(
      [checkInteger("GroupNorm", "channels", channels, 1)],
      checkFlag("GroupNorm", "affine", checked.affine, true),
      true,
    );
    if (channels % checkInteger("GroupNorm", "groups", groups, 1) !== 0)
      throw misuse("GroupNorm")`${channels} channels do not divide into ${groups} groups`;
    this.eps = checkNumber("GroupNorm", "eps", checked.eps ?? 1e-5, 0);
  }

  /** Normalizes each group of channels. */
  forward(x: TensorLike): Tensor {
    return groupNorm(this.input("GroupNorm", x), this.groups, { weight: this.weight, bias: this.bias, eps: this.eps });
  }
}

/** The options of batch norm. */
export interface BatchNormOptions {
  eps?: number;
  /** How far each batch moves the running statistics: 0.1 by default, or `null` for a plain average. */
  momentum?: number | null;
  affine?: boolean;
  /** With `false`, evaluation too uses the statistics of the batch. */
  trackRunningStats?: boolean;
}

/** Normalizes each channel over the batch, and in evaluation mode by running statistics. The buffers have PyTorch's names. */
export abstract class BatchNorm extends NormLayer {
  running_mean: Tensor | null;
  running_var: Tensor | null;
  num_batches_tracked: Tensor | null;
  readonly eps: number;
  readonly momentum: number | null;
  readonly #accepts: { readonly op: string; readonly ranks: readonly number[]; readonly channels: number };

  protected constructor(op: string, ranks: readonly number[], channels: number, options?: BatchNormOptions) {
    const {
      eps = 1e-5,
      momentum = 0.1,
      ...flags
    } = checkOptions(op, options, ["eps", "momentum", "affine", "trackRunningStats"]);
    super([checkInteger(op, "channels", channels, 1)], checkFlag(op, "affine", flags.affine, true), true);
    const tracks = checkFlag(op, "trackRunningStats", flags.trackRunningStats, true);
    this.running_mean = tracks ? zeros([channels]) : null;
    this.running_var = tracks ? ones([channels]) : null;
    this.num_batches_tracked = tracks ? zeros([], { dtype: "int64" }) : null;
    this.eps = checkNumber(op, "eps", eps, 0);
    this.momentum = momentum === null ? null : checkNumber(op, "momentum", momentum, 0, 1);
    this.#accepts = { op, ranks, channels };
  }

  /** Normalizes [batch, channels, …]. */
  forward(input: TensorLike): Tensor {
    const { op, ranks, channels } = this.#accepts;
    const { running_mean: center, running_var: spread, eps, training } = this;
    const given = refuseMask(op, center ? inputFor(op, input, center) : this.input(op, input));
    if (!ranks.includes(given.ndim) || given.shape[1] !== channels)
      throw misuse(op)`expected ${ranks.join(" or ")} axes with ${channels} channels along axis 1, got ${given}`;
    const [batch, , ...rest] = given.shape;
    return inFloats(op, [given, this.weight, this.bias], (x, weight, bias) => {
      if (!training && center && spread) {
        const shape = [channels, ...rest.map(() => 1)];
        return affine(
          mul(sub(x, reshape(center, shape)), reshape(rsqrt(add(spread, eps)), shape)),
          weight,
          bias,
          shape,
        );
      }
      if (batch * sizeOf(rest) < 2)
        throw misuse(op)`training needs more than one value for each channel, got ${x}. Call eval() first.`;
      if (training) noGrad(() => this.#track(hold(x)));
      return normalize(x, [batch, channels, sizeOf(rest)], weight, bias, { eps, centers: true, affinePer: "row" });
    });
  }

  #track(x: Tensor): void {
    const { running_mean: center, running_var: spread, num_batches_tracked: count } = this;
    if (!center || !spread || !count) return;
    const axes = range(x.ndim).toSpliced(1, 1);
    const [newCenter, newSpread] = [mean(x, axes), variance(x, axes, { ddof: 1 })];
    const share = this.momentum ?? reciprocal(cast(add(count, 1), x.dtype));
    center.set(add(center, mul(sub(newCenter, center), share)));
    spread.set(add(spread, mul(sub(newSpread, spread), share)));
    count.set(add(count, 1));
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
