// What all distributions share: checks, dtypes, shapes and masks. The mathematics is in their families.

import { checkFlag, checkOptions } from "../../core/checks.js";
import { type DType, getDefaultDtype, isInexact, promote } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { broadcastShapes, checkShape, type Shape, sameShape } from "../../core/shape.js";
import type { Device } from "../../core/storage.js";
import { Tensor, type TensorLike } from "../../dispatch/tensor.js";
import type { DrawOptions } from "../../ops/generator.js";
import { noGrad } from "../../ops/gradients.js";
import { filledWith, masked, refuseMask, stopGradientWhere, unionOf } from "../../ops/masks.js";
import { computingDtype } from "../../ops/promotion.js";
import { checkEverywhere } from "../../primitives/effects.js";
import "../../ops/methods.js";
import { asDtype, asTensor, converted, deviceAmong, refuseComplex } from "../../ops/operands.js";
import { stopGradient } from "../../primitives/layout.js";
import type { Family } from "./family.js";

/** The options of every distribution. */
export interface DistributionOptions {
  /** With `false`, parameters are not checked, and bad ones give NaN or nonsense. */
  validateArgs?: boolean;
}

/** Whether an operand has a dtype of its own. Bare numbers and nested arrays follow the others. */
const isTyped = (x: TensorLike): boolean => x instanceof Tensor || ArrayBuffer.isView(x);

/** The float dtype that some dtypes promote to, if any is a float. */
export function floatAmong(dtypes: readonly (DType | null)[]): DType | null {
  const floats = dtypes.filter((dtype): dtype is DType => dtype !== null && isInexact(dtype));
  return floats.length > 0 ? floats.reduce(promote) : null;
}

/** The dtype with the most digits that a device has. */
export const widestOn = (device: Device): DType => (device === "cpu" ? "float64" : "float32");

/** A result in its own memory, with its whole shape and final dtype. */
export const finished = (x: Tensor, shape: Shape, dtype: DType): Tensor =>
  sameShape(x.shape, shape) ? converted(x, dtype) : converted(x, dtype).broadcastTo(shape).clone();

/** A batch of distributions of one kind. Parameters broadcast, and gradients reach those that are tensors. */
export abstract class Distribution {
  /** How many distributions there are. */
  readonly batchShape: Shape;
  /** The shape of one draw from one of them. */
  readonly eventShape: Shape;
  /** @internal */
  readonly family: Family;
  /** That of the parameters, or `null` if they are all bare numbers or integers. @internal */
  readonly floatDtype: DType | null;
  /** @internal */
  readonly device: Device;
  /** @internal */
  private readonly stored: readonly (Tensor | number)[];

  /** @internal */
  protected constructor(family: Family, given: readonly TensorLike[], options?: DistributionOptions) {
    const { name: op, ranks = [] } = family;
    const validates = checkFlag(op, "validateArgs", checkOptions(op, options, ["validateArgs"]).validateArgs, true);
    const parameters = Object.entries(family.parameters);
    this.family = family;
    this.device = deviceAmong(given);
    const tensors = given.map((x, i) => {
      if (x === undefined || x === null) throw misuse(op)`the parameter ${parameters[i][0]} is missing`;
      const own = refuseComplex(op, isTyped(x) ? asTensor(op, x) : asDtype(op, x, widestOn(this.device), this.device));
      if (!ranks[i]) return own;
      if (own.ndim >= ranks[i] && own.shape.at(-1) !== 0) return refuseMask(op, own);
      throw misuse(op)`${parameters[i][0]} must be a ${ranks[i] === 1 ? "vector" : "matrix"} that is not empty, or a
        stack of them, got ${own}`;
    });
    this.floatDtype = floatAmong(tensors.map((x, i) => (isTyped(given[i]) ? x.dtype : null)));
    this.batchShape = broadcastShapes(
      op,
      tensors.map(({ shape }, i) => ({ shape: shape.slice(0, shape.length - (ranks[i] ?? 0)) })),
    );
    this.eventShape = family.isMultivariate ? tensors[0].shape.slice(-1) : [];
    for (const [i, [name, { demand, holds }]] of validates ? parameters.entries() : []) {
      const isValid = noGrad(() => holds(tensors[i], tensors));
      checkEverywhere(op, filledWith(isValid, 1), `${name} must be ${demand}`);
    }
    this.stored = family.prepare?.(...tensors) ?? tensors.map((x, i) => (typeof given[i] === "number" ? given[i] : x));
  }

  /** Draws of shape [...shape, ...batchShape, ...eventShape], through which no gradient passes. */
  sample(shape?: Shape | number | null, options?: DrawOptions): Tensor {
    const x = noGrad(() => this.drawn("sample", shape, options));
    return masked(stopGradient(masked(x, null)), x.invalid);
  }

  /** The logarithm of the density or the probability, which is −Infinity outside the support. Masks are kept. */
  logProb(value: TensorLike): Tensor {
    const op = `${this.family.name}.logProb`;
    const typed = isTyped(value) ? refuseComplex(op, asTensor(op, value)) : null;
    const dtype = floatAmong([this.floatDtype, typed?.dtype ?? null]) ?? getDefaultDtype();
    const device = typed?.device ?? this.device;
    const x = asDtype(op, typed ?? value, this.workingFor(dtype, device, typed), device);
    if (this.family.isMultivariate && refuseMask(op, x).shape.at(-1) !== this.eventShape[0]) {
      throw misuse(op)`the last axis of the value must have length ${this.eventShape[0]}, got ${x}`;
    }
    const own = x.shape.slice(0, x.ndim - this.eventShape.length);
    const shape = broadcastShapes(op, [{ shape: own }, { shape: this.batchShape }]);
    return finished(this.family.logProb(x, ...this.parametersIn(x.dtype, device)), shape, dtype);
  }

  /** The entropy of each distribution, in nats. */
  entropy(): Tensor {
    return this.summary(this.family.entropy, this.batchShape);
  }

  get mean(): Tensor {
    return this.summary(this.family.mean);
  }

  get variance(): Tensor {
    return this.summary(this.family.variance);
  }

  get stddev(): Tensor {
    return this.summary((...parameters) => this.family.variance(...parameters).sqrt());
  }

  /** @internal */
  parametersIn(dtype: DType, device: Device): Tensor[] {
    return this.stored.map((x) => asDtype(this.family.name, x, dtype, device));
  }

  /** A function of the parameters, broadcast to a shape unless that is `null`. @internal */
  protected summary(
    f: (...parameters: Tensor[]) => Tensor,
    shape: Shape | null = [...this.batchShape, ...this.eventShape],
  ): Tensor {
    const dtype = this.floatDtype ?? getDefaultDtype();
    const parameters = this.parametersIn(this.workingFor(dtype, this.device), this.device);
    const result = f(...parameters);
    // A result must not share its memory with a parameter.
    return maskedLike(
      finished(parameters.includes(result) ? result.clone() : result, shape ?? result.shape, dtype),
      parameters,
    );
  }

  /** @internal */
  protected drawn(method: string, given: Shape | number | null | undefined, options?: DrawOptions): Tensor {
    const op = `${this.family.name}.${method}`;
    const { generator } = checkOptions(op, options, ["generator"]);
    const shape = checkShape(op, [...checkShape(op, given ?? []), ...this.batchShape, ...this.eventShape]);
    const { device } = this;
    const resultDtype = this.floatDtype ?? getDefaultDtype();
    const dtype = this.workingFor(resultDtype, device);
    const parameters = this.parametersIn(dtype, device);
    const request = { shape, resultDtype, options: { dtype, device, generator } };
    const x = this.family.draw(request, ...parameters.map((y) => filledWith(y, 1)));
    return maskedLike(isInexact(x.dtype) ? converted(x, resultDtype) : x, parameters);
  }

  /** @internal */
  private workingFor(dtype: DType, device: Device, value?: Tensor | null): DType {
    const given = [...this.stored, value].flatMap((x) => (x instanceof Tensor ? x.dtype : []));
    return this.family.cancels ? widestOn(device) : computingDtype(dtype, given, device);
  }
}

/** A result that is invalid wherever a parameter is. */
function maskedLike(x: Tensor, parameters: readonly Tensor[]): Tensor {
  const mask = unionOf(
    parameters.map(({ invalid }) => invalid),
    x.shape,
  );
  return mask ? masked(stopGradientWhere(masked(x, null), mask), mask.clone()) : x;
}

/** A distribution whose draws are smooth functions of its parameters. */
export abstract class ReparameterizedDistribution extends Distribution {
  /** `sample`, with gradients for the parameters. */
  rsample(shape?: Shape | number | null, options?: DrawOptions): Tensor {
    return this.drawn("rsample", shape, options);
  }
}
