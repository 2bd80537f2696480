import { checkFlag, checkInteger, checkNumber, checkOptions } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import { sizeOf } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { add, mul, sub } from "../../ops/binary.js";
import { ones, zeros } from "../../ops/creation.js";
import { noGrad } from "../../ops/gradients.js";
import { refuseMask, reshapeMasked } from "../../ops/masks.js";
import { mean, variance } from "../../ops/statistics.js";
import { rsqrt } from "../../ops/unary.js";
import { reshape, stopGradient } from "../../primitives/layout.js";
import { inFloats } from "./floats.js";
import { inputFor } from "./module.js";
import { NormLayer } from "./norm-layers.js";
import { affine, groupNorm } from "./normalization.js";
import { type DtypeOption, layerDtype } from "./parameter.js";

/** The options of `InstanceNorm2d`. */
export interface InstanceNormOptions extends DtypeOption {
  eps?: number;
  /** How far each batch moves the running statistics: 0.1 by default. */
  momentum?: number;
  /** Whether there is a weight and a bias; false by default. */
  affine?: boolean;
  /** Whether evaluation uses running statistics instead of each image's own; false by default. */
  trackRunningStats?: boolean;
}

const OP = "InstanceNorm2d";

/** Normalizes each channel of each image by itself. The buffers have PyTorch's names. */
export class InstanceNorm2d extends NormLayer {
  running_mean: Tensor | null;
  running_var: Tensor | null;
  /** Stays 0, as in PyTorch, whose state dicts have the key. */
  num_batches_tracked: Tensor | null;
  readonly eps: number;
  readonly momentum: number;

  constructor(
    readonly channels: number,
    options?: InstanceNormOptions,
  ) {
    const given = checkOptions(OP, options, ["eps", "momentum", "affine", "trackRunningStats", "dtype"]);
    const dtype = layerDtype(OP, given.dtype);
    super([checkInteger(OP, "channels", channels, 1)], checkFlag(OP, "affine", given.affine), true, dtype);
    const tracks = checkFlag(OP, "trackRunningStats", given.trackRunningStats);
    this.running_mean = tracks ? zeros([channels], { dtype }) : null;
    this.running_var = tracks ? ones([channels], { dtype }) : null;
    this.num_batches_tracked = tracks ? zeros([], { dtype: "int64" }) : null;
    this.eps = checkNumber(OP, "eps", given.eps ?? 1e-5, 0);
    this.momentum = checkNumber(OP, "momentum", given.momentum ?? 0.1, 0, 1);
  }

  /** Normalizes [batch, channels, height, width], or that without the batch. */
  forward(input: TensorLike): Tensor {
    const { running_mean: center, running_var: spread, channels, eps } = this;
    const given = center ? refuseMask(OP, inputFor(OP, input, center)) : this.input(OP, input);
    if (given.ndim > 4 || given.shape.at(-3) !== channels) {
      throw misuse(OP)`expected [batch, ${channels}, height, width], or that without the batch, got ${given}`;
    }
    const layout = [sizeOf(given.shape.slice(0, -3)), channels, sizeOf(given.shape.slice(-2))];
    const normalized = inFloats(OP, [reshapeMasked(given, layout), this.weight, this.bias], (x, weight, bias) => {
      const column = [channels, 1];
      if (center && spread && !this.training) {
        const scale = reshape(rsqrt(add(spread, eps)), column);
        return affine(mul(sub(x, reshape(center, column)), scale), weight, bias, column);
      }
      if (layout[2] < 2) throw misuse(OP)`an image needs more than one pixel, got ${given}`;
      if (center && spread) {
        const follow = (running: Tensor, ofImages: Tensor): void =>
          void running.set(add(running, mul(sub(mean(ofImages, 0), running), this.momentum)));
        noGrad(() => {
          follow(center, mean(stopGradient(x), 2));
          follow(spread, variance(stopGradient(x), 2, { ddof: 1 }));
        });
      }
      return groupNorm(x, channels, { weight, bias, eps });
    });
    return reshapeMasked(normalized, given.shape);
  }
}
