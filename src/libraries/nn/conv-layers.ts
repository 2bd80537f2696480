// Convolution, as layers.
import { checkFlag, checkInteger, checkOptions } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import { sizeOf } from "../../core/shape.js";
import type { Leaf, Tensor, TensorLike } from "../../dispatch/tensor.js";
import {
  CONV_OPTIONS,
  type ConvOptions,
  type ConvTransposeOptions,
  conv1d,
  conv2d,
  conv3d,
  convolutionOf,
  convTranspose1d,
  convTranspose2d,
  TRANSPOSE_OPTIONS,
} from "./convolution.js";
import { CONFIG } from "./members.js";
import { inputFor, Module } from "./module.js";
import { type DtypeOption, layerDtype, uniformParameter } from "./parameter.js";
import { type PerAxis, perAxis } from "./windows.js";

const KINDS = {
  Conv1d: { rank: 1, apply: conv1d, options: CONV_OPTIONS },
  Conv2d: { rank: 2, apply: conv2d, options: CONV_OPTIONS },
  Conv3d: { rank: 3, apply: conv3d, options: CONV_OPTIONS },
  ConvTranspose1d: { rank: 1, apply: convTranspose1d as typeof conv1d, options: TRANSPOSE_OPTIONS },
  ConvTranspose2d: { rank: 2, apply: convTranspose2d as typeof conv2d, options: TRANSPOSE_OPTIONS },
} as const;

/** The options of a function, and those of its layer. */
export type LayerOptions<Options> = Options & DtypeOption & { bias?: boolean };

/** A layer with filters, and a bias unless `bias` is false. */
export abstract class ConvLayer extends Module {
  weight: Leaf;
  bias: Leaf | null;
  /** @internal */
  declare readonly [CONFIG]: { readonly op: keyof typeof KINDS; readonly options: ConvOptions };

  /** @internal */
  protected constructor(
    op: keyof typeof KINDS,
    inChannels: number,
    outChannels: number,
    kernelSize: PerAxis,
    given?: LayerOptions<ConvOptions & { outputPadding?: PerAxis }>,
  ) {
    super();
    const { rank, options: known } = KINDS[op];
    const { bias, dtype, ...options } = checkOptions(op, given, [...known, "bias", "dtype"]);
    const { size, groups } = convolutionOf(op, perAxis(op, "kernelSize", kernelSize, rank, 1), options);
    const channels = [checkInteger(op, "outChannels", outChannels, 1), checkInteger(op, "inChannels", inChannels, 1)];
    if (channels.some((count) => count % groups !== 0)) {
      throw misuse(op)`${inChannels} and ${outChannels} channels do not both divide into ${groups} groups`;
    }
    const [whole, divided] = known === TRANSPOSE_OPTIONS ? channels.reverse() : channels;
    const bound = ((divided / groups) * sizeOf(size)) ** -0.5;
    this.weight = uniformParameter([whole, divided / groups, ...size], bound, layerDtype(op, dtype));
    this.bias = checkFlag(op, "bias", bias, true) ? uniformParameter([outChannels], bound, dtype) : null;
    this[CONFIG] = { op, options };
  }

  /** Applies the filters. */
  forward(x: TensorLike): Tensor {
    const { op, options } = this[CONFIG];
    return KINDS[op].apply(inputFor(op, x, this.weight), this.weight, this.bias, options);
  }
}

/** `conv1d` as a layer. */
export class Conv1d extends ConvLayer {
  constructor(inChannels: number, outChannels: number, kernelSize: PerAxis, options?: LayerOptions<ConvOptions>) {
    super("Conv1d", inChannels, outChannels, kernelSize, options);
  }
}

/** `conv2d` as a layer. */
export class Conv2d extends ConvLayer {
  constructor(inChannels: number, outChannels: number, kernelSize: PerAxis, options?: LayerOptions<ConvOptions>) {
    super("Conv2d", inChannels, outChannels, kernelSize, options);
  }
}

/** `conv3d` as a layer. */
export class Conv3d extends ConvLayer {
  constructor(inChannels: number, outChannels: number, kernelSize: PerAxis, options?: LayerOptions<ConvOptions>) {
    super("Conv3d", inChannels, outChannels, kernelSize, options);
  }
}

/** `convTranspose1d` as a layer. */
export class ConvTranspose1d extends ConvLayer {
  constructor(
    inChannels: number,
    outChannels: number,
    kernelSize: PerAxis,
    options?: LayerOptions<ConvTransposeOptions>,
  ) {
    super("ConvTranspose1d", inChannels, outChannels, kernelSize, options);
  }
}

/** `convTranspose2d` as a layer. */
export class ConvTranspose2d extends ConvLayer {
  constructor(
    inChannels: number,
    outChannels: number,
    kernelSize: PerAxis,
    options?: LayerOptions<ConvTransposeOptions>,
  ) {
    super("ConvTranspose2d", inChannels, outChannels, kernelSize, options);
  }
}
