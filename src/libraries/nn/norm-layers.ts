// The norms that keep no statistics, as layers.
import { checkFlag, checkInteger, checkNumber, checkOptions } from "../../core/checks.js";
import type { DType } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { checkShape, type Shape } from "../../core/shape.js";
import type { Leaf, Tensor, TensorLike } from "../../dispatch/tensor.js";
import { ones, zeros } from "../../ops/creation.js";
import { asTensor } from "../../ops/operands.js";
import { inputFor, Module } from "./module.js";
import { groupNorm, layerNorm, rmsNorm } from "./normalization.js";
import { type DtypeOption, initialParameter, layerDtype } from "./parameter.js";

/** A norm with a weight that starts at 1 and a bias that starts at 0, or without them. */
export abstract class NormLayer extends Module {
  weight: Leaf | null;
  bias: Leaf | null;

  /** @internal */
  protected constructor(shape: Shape, hasWeight: boolean, hasBias: boolean, dtype: DType) {
    super();
    this.weight = hasWeight ? initialParameter(shape, dtype, ones) : null;
    this.bias = hasWeight && hasBias ? initialParameter(shape, dtype, zeros) : null;
  }

  /** The input in the dtype of the weight, if there is one. */
  protected input(op: string, x: TensorLike): Tensor {
    return this.weight ? inputFor(op, x, this.weight) : asTensor(op, x);
  }
}

/** `layerNorm` as a layer. */
export class LayerNorm extends NormLayer {
  readonly shape: Shape;
  readonly eps: number;

  constructor(
    shape: Shape | number,
    options?: { eps?: number; elementwiseAffine?: boolean; bias?: boolean } & DtypeOption,
  ) {
    const {
      eps = 1e-5,
      elementwiseAffine,
      bias,
      dtype,
    } = checkOptions("LayerNorm", options, ["eps", "elementwiseAffine", "bias", "dtype"]);
    super(
      checkShape("LayerNorm", shape),
      checkFlag("LayerNorm", "elementwiseAffine", elementwiseAffine, true),
      checkFlag("LayerNorm", "bias", bias, true),
      layerDtype("LayerNorm", dtype),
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

  constructor(shape: Shape | number, options?: { eps?: number; elementwiseAffine?: boolean } & DtypeOption) {
    const { eps, elementwiseAffine, dtype } = checkOptions("RMSNorm", options, ["eps", "elementwiseAffine", "dtype"]);
    super(
      checkShape("RMSNorm", shape),
      checkFlag("RMSNorm", "elementwiseAffine", elementwiseAffine, true),
      false,
      layerDtype("RMSNorm", dtype),
    );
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
    options?: { eps?: number; affine?: boolean } & DtypeOption,
  ) {
    const checked = checkOptions("GroupNorm", options, ["eps", "affine", "dtype"]);
    super(
      [checkInteger("GroupNorm", "channels", channels, 1)],
      checkFlag("GroupNorm", "affine", checked.affine, true),
      true,
      layerDtype("GroupNorm", checked.dtype),
    );
    if (channels % checkInteger("GroupNorm", "groups", groups, 1) !== 0) {
      throw misuse("GroupNorm")`${channels} channels do not divide into ${groups} groups`;
    }
    this.eps = checkNumber("GroupNorm", "eps", checked.eps ?? 1e-5, 0);
  }

  /** Normalizes each group of channels. */
  forward(x: TensorLike): Tensor {
    return groupNorm(this.input("GroupNorm", x), this.groups, { weight: this.weight, bias: this.bias, eps: this.eps });
  }
}
