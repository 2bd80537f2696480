// Making tensors.
import { context } from "../context.js";
import { checkFlag, checkOptions } from "../core/checks.js";
import { checkDtype, DTYPES, type DType, getDefaultDtype } from "../core/dtype.js";
import { misuse, quote } from "../core/errors.js";
import { isInteger } from "../core/limits.js";
import { checkShape, type Shape, type Spec, sizeOf } from "../core/shape.js";
import type { Device } from "../core/storage.js";
import { checkDevice, fromArray } from "../dispatch/devices.js";
import { type DataOptions, type Made, type Making, Tensor, type TensorLike } from "../dispatch/tensor.js";
import { broadcast, reshape, stopGradient } from "../primitives/layout.js";
import { copy, fill } from "../primitives/map.js";
import { checkFit, type FlatData, flattenData, tensorFromFlat } from "./convert.js";
import { setRequiresGrad } from "./gradients.js";
import { checkMask, rearranged, unionOf } from "./masks.js";
import { asDtype, asTensor, defaultDtypeFor } from "./operands.js";
import { transferred } from "./transfer.js";

/** The names in `CreationOptions`. */
export const CREATION_KEYS = ["dtype", "requiresGrad", "name", "mask", "device"] as const;

/** Checks the options, has `make` compute the values, and applies the rest of the options to them. */
export function create<Grad extends boolean>(
  op: string,
  options: Making<Grad> | undefined,
  defaults: { readonly dtype: DType; readonly device?: Device },
  make: (dtype: DType, device: Device) => Tensor,
): Made<Grad> {
  if (typeof options === "number")
    throw misuse(op)`expected options, got ${options}. A shape is one array, as in zeros([2, 3]).`;
  const {
    dtype = defaults.dtype,
    device = defaults.device,
    requiresGrad,
    name,
    mask,
  } = checkOptions(op, options, CREATION_KEYS);
  const x = make(checkDtype(op, dtype), checkDevice(op, device));
  if (mask !== undefined && mask !== null) x.invalid = unionOf([x.invalid, checkMask(op, mask, x)], x.shape);
  if (name !== undefined) x.name = name;
  if (checkFlag(op, "requiresGrad", requiresGrad)) setRequiresGrad(x, true, op);
  return x as Made<Grad>;
}

function fromData<Grad extends boolean>(
  op: string,
  data: TensorLike,
  options: Making<Grad, DataOptions> | undefined,
  naturalDtype: (source: Tensor | FlatData) => DType,
): Made<Grad> {
  const { shape: given, ...others } = checkOptions(op, options, [...CREATION_KEYS, "shape"]);
  const source = data instanceof Tensor ? data : flattenData(op, data);
  const shape = given === undefined ? source.shape : checkShape(op, given);
  if (sizeOf(shape) !== sizeOf(source.shape)) {
    throw misuse(op)`${sizeOf(source.shape)} values do not make shape ${shape}`;
  }
  const defaults = { dtype: naturalDtype(source), device: source instanceof Tensor ? source.device : undefined };
  return create(op, others as Making<Grad>, defaults, (dtype, device) => {
    if (!(source instanceof Tensor)) return tensorFromFlat(op, { ...source, shape }, dtype, device);
    const carry = (x: Tensor, own: DType): Tensor => {
      const values = asDtype(op, reshape(stopGradient(x), shape), own, device);
      return values.device === device ? copy(values) : transferred(op, values, device);
    };
    return Object.assign(carry(source, dtype), { invalid: source.invalid && carry(source.invalid, "bool") });
  });
}

Tensor.fromData = (data, options) => fromData("Tensor", data, options, () => "float64");

/** A copy of the data in its own precision: numbers are float64. */
export function array<Grad extends boolean = false>(data: TensorLike, options?: Making<Grad, DataOptions>): Made<Grad> {
  return fromData("array", data, options, ({ dtype }) => dtype ?? "float64");
}

/**
 * A copy of the data. Numbers take the default dtype; typed arrays and tensors keep theirs.
 * @example pb.tensor([[1, 2], [3, 4]], { requiresGrad: true })
 */
export function tensor<Grad extends boolean = false>(
  data: TensorLike,
  options?: Making<Grad, DataOptions>,
): Made<Grad> {
  return fromData("tensor", data, options, (source) =>
    source instanceof Tensor ? source.dtype : defaultDtypeFor(source),
  );
}

/** A number that fills a tensor. */
export type Filler = number | boolean | bigint | { re: number; im: number } | Tensor;

/** Smaller zeros are written, which costs less than asking the system for clear memory. */
const LEAST_UNTOUCHED_SIZE = 2 ** 16;

/** Zeros that nothing has written. The system gives memory only to the parts that are, as to a cache's used slots. */
function untouchedZeros(op: string, spec: Spec): Tensor {
  const { Array: Stored, width } = DTYPES[spec.dtype];
  try {
    return fromArray(new Stored(sizeOf(spec.shape) * width), spec.dtype, spec.shape);
  } catch {
    throw misuse(op)`no memory for ${spec}`;
  }
}

function constant<Grad extends boolean>(
  op: string,
  like: Spec & { device?: Device },
  value: Filler,
  options?: Making<Grad>,
): Made<Grad> {
  return create(op, options, like, (dtype, device) => {
    if (typeof value === "number") {
      if (isInteger(dtype)) checkFit(op, [value], dtype);
      const isLargeBlank = Object.is(value, 0) && sizeOf(like.shape) >= LEAST_UNTOUCHED_SIZE;
      if (isLargeBlank && device === "cpu" && !context.tracer) return untouchedZeros(op, { shape: like.shape, dtype });
      return fill({ shape: like.shape, dtype }, value, device);
    }
    const one = asDtype(op, value, dtype, device);
    if (one.ndim > 0) throw misuse(op)`the value must be one number, got ${quote(value)}`;
    // A new leaf cannot have a history too.
    return rearranged(one, (y) => copy(broadcast(options?.requiresGrad ? stopGradient(y) : y, like.shape)));
  });
}

const ofShape = (op: string, shape: Shape | number): Spec => ({
  shape: checkShape(op, shape),
  dtype: getDefaultDtype(),
});

/** Zeros. */
export const zeros = <Grad extends boolean = false>(shape: Shape | number, options?: Making<Grad>): Made<Grad> =>
  constant("zeros", ofShape("zeros", shape), 0, options);
/** Ones. */
export const ones = <Grad extends boolean = false>(shape: Shape | number, options?: Making<Grad>): Made<Grad> =>
  constant("ones", ofShape("ones", shape), 1, options);

/** One value everywhere. A number takes the default dtype, a boolean bool and a bigint int64. A tensor keeps its gradient. */
export function full<Grad extends boolean = false>(
  shape: Shape | number,
  value: Filler,
  options?: Making<Grad>,
): Made<Grad> {
  const { dtype, device } =
    typeof value === "number" ? { dtype: getDefaultDtype(), device: undefined } : asTensor("full", value);
  return constant("full", { shape: checkShape("full", shape), dtype, device }, value, options);
}

/** Zeros with the shape, dtype and device of `x`. */
export const zerosLike = <Grad extends boolean = false>(x: TensorLike, options?: Making<Grad>): Made<Grad> =>
  constant("zerosLike", asTensor("zerosLike", x), 0, options);
/** Ones with the shape, dtype and device of `x`. */
export const onesLike = <Grad extends boolean = false>(x: TensorLike, options?: Making<Grad>): Made<Grad> =>
  constant("onesLike", asTensor("onesLike", x), 1, options);
/** One value everywhere, with the shape, dtype and device of `x`. */
export const fullLike = <Grad extends boolean = false>(
  x: TensorLike,
  value: Filler,
  options?: Making<Grad>,
): Made<Grad> => constant("fullLike", asTensor("fullLike", x), value, options);
