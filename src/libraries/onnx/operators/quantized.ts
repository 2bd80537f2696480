// Quantized tensors stand for (x − zero point) × scale. Rounding has no gradient, so these operators run but do not train.
import type { DType } from "../../../core/dtype.js";
import { range } from "../../../core/shape.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { cast } from "../../../primitives/map.js";
import { narrow } from "../../../primitives/slices.js";
import * as nn from "../../nn/index.js";
import { isWidened } from "../format/tensors.js";
import { type Compute, type NodeCall, type Operator, type Operators, widened, withTraits } from "../operator.js";
import { gemm } from "./products.js";
import { convolution } from "./windows.js";

/** A scale or zero point for the whole tensor, for each entry of an axis or for each block of it, lined up with `x`. */
function linedUp(x: Tensor, setting: Tensor, axis: () => number, blockSize = 0): Tensor {
  if (setting.size === 1) return setting.reshape([]);
  if (blockSize > 0) return narrow(setting.repeat(blockSize, axis()), axis(), 0, x.shape[axis()]);
  return setting.ndim === 1 ? setting.reshape(x.shape.map((_, i) => (i === axis() ? -1 : 1))) : setting;
}

/** The integers less their zero point. */
const centered = (x: Tensor, zero: Tensor | undefined, dtype: DType, axis = 0): Tensor =>
  zero
    ? cast(x, dtype).sub(
        cast(
          linedUp(x, zero, () => axis),
          dtype,
        ),
      )
    : cast(x, dtype);

const dequantized = (x: Tensor, scale: Tensor, zero?: Tensor, axis = 0): Tensor =>
  centered(x, zero, "float32", axis).mul(linedUp(x, widened(scale), () => axis));

/** Rounds what is in units of the scale, and saturates. */
function rounded(
  node: NodeCall,
  units: Tensor,
  zero: Tensor | undefined,
  dtype: DType = zero?.dtype ?? "uint8",
): Tensor {
  if (!["uint8", "int8", "int16"].includes(dtype)) throw node.fail`it gives only uint8, int8 and int16`;
  const { min, max } = pb.iinfo(dtype);
  return cast(
    pb
      .round(widened(units))
      .add(zero ?? 0)
      .clip(Number(min), Number(max)),
    dtype,
  );
}

const quantized = (node: NodeCall, x: Tensor, scale: Tensor, zero?: Tensor): Tensor =>
  rounded(node, x.div(widened(scale)), zero);

const settingsOf = (node: NodeCall, x: Tensor, settings: readonly Tensor[]): Tensor[] =>
  settings.map((setting) => setting && linedUp(x, setting, () => node.axis(x, 1), node.number("block_size", 0)));

const quantize = withTraits({ fixed: [1, 2] }, (node, x, ...settings) => {
  const [scale, zero] = settingsOf(node, x, settings);
  const precision = node.dtype("precision", scale.dtype);
  if (isWidened(settings[1])) throw node.fail`it gives only uint8, int8 and int16`;
  return rounded(
    node,
    cast(x, precision).div(cast(scale, precision)),
    zero,
    zero?.dtype ?? node.dtype("output_dtype", "uint8"),
  );
});

const dequantize = withTraits({ fixed: [1, 2] }, (node, x, ...settings) => {
  const [scale, zero] = settingsOf(node, x, settings);
  const working = scale.dtype === "float64" ? "float64" : "float32";
  const units = zero ? cast(x, working).sub(cast(zero, working)) : cast(x, working);
  return cast(units.mul(scale), node.dtype("output_dtype", scale.dtype));
});

/** Bytes, their scale and their zero point, for a range that holds all of `x` and 0. */
function dynamicallyQuantized(node: NodeCall, given: Tensor): Tensor[] {
  const x = cast(given, "float32");
  const [low, high] = [x.min().minimum(0), x.max().maximum(0)];
  const scale = pb.where(high.equal(low), 1, high.sub(low).div(255));
  const zero = rounded(node, low.neg().div(scale), undefined);
  return [quantized(node, x, scale, zero), scale, zero];
}

/** The exact product of the centered factors. Zero points may be for each row of `a`, and each column of `b`. */
const integerProduct = (a: Tensor, b: Tensor, aZero?: Tensor, bZero?: Tensor): Tensor =>
  centered(a, aZero, "int32", a.ndim - 2).matmul(centered(b, bZero, "int32", b.ndim - 1));

function productAsFloats(
  a: Tensor,
  b: Tensor,
  aScale: Tensor,
  bScale: Tensor,
  aZero?: Tensor,
  bZero?: Tensor,
  bias?: Tensor,
): Tensor {
  const scale = widened(linedUp(a, aScale, () => a.ndim - 2)).mul(linedUp(b, bScale, () => b.ndim - 1));
  const y = integerProduct(a, b, aZero, bZero).mul(scale);
  return bias ? y.add(bias) : y;
}

/** Float32 holds the sums exactly if they cannot pass 2^24. */
function integerConvolution(node: NodeCall, x: Tensor, weight: Tensor, xZero?: Tensor, weightZero?: Tensor): Tensor {
  const dtype = (weight.size / weight.shape[0]) * 255 ** 2 < 2 ** 24 ? "float32" : "float64";
  return cast(convolution(node, centered(x, xZero, dtype), centered(weight, weightZero, dtype)), "int32");
}

/** Splits the bytes along the last axis into integers of `bits` each, the lowest first. */
function unpacked(bytes: Tensor, bits: number): Tensor {
  const parts = range(8 / bits).map((i) => pb.bitwiseAnd(pb.rightShift(bytes, i * bits), 2 ** bits - 1));
  return pb.stack(parts, -1).reshape([...bytes.shape.slice(0, -1), -1]);
}

/** A product with weights of a few bits, [columns, blocks, bytes], which have a scale for each block. */
function blockProduct(
  node: NodeCall,
  x: Tensor,
  packed: Tensor,
  scales: Tensor,
  zeros?: Tensor,
  groups?: Tensor,
  bias?: Tensor,
): Tensor {
  const [depth, columns, bits, blockSize] = [
    node.number("K"),
    node.number("N"),
    node.number("bits", 4),
    node.number("block_size"),
  ];
  if (groups || ![2, 4, 8].includes(bits)) throw node.fail`only blocks in order, of 2, 4 or 8 bits, are supported`;
  const blocks = Math.ceil(depth / blockSize);
  const perBlock = (setting: Tensor): Tensor => setting.reshape(columns, -1).get(":", `:${blocks}`, null);
  const zero = zeros
    ? perBlock(zeros.dtype === "uint8" ? unpacked(zeros.reshape(columns, -1), bits) : zeros)
    : 2 ** (bits - 1);
  const weight = cast(unpacked(packed.reshape(columns, blocks, -1), bits), scales.dtype)
    .sub(zero)
    .mul(perBlock(scales));
  return nn.linear(x, weight.reshape(columns, -1).get(":", `:${depth}`), bias);
}

/** A row whose inputs from `first` on are settings or quantized weights. */
const fixedFrom = (first: number, compute: Compute, last = 8): Operator =>
  withTraits({ fixed: range(last + 1).slice(first) }, compute);

/** An elementwise function between quantized tensors. Each operand, and then the result, has a scale and a zero point. */
const between = (count: number, compute: (node: NodeCall, ...operands: Tensor[]) => Tensor): Operator =>
  withTraits({ fixed: [...range(count).map((i) => 3 * i + 1), 3 * count] }, (node, ...inputs) => {
    const operands = range(count).map((i) => dequantized(inputs[3 * i], inputs[3 * i + 1], inputs[3 * i + 2]));
    return rounded(node, compute(node, ...operands).div(inputs[3 * count]), inputs[3 * count + 1], inputs[0].dtype);
  });

/** Operators on quantized tensors. */
export const QUANTIZED: Operators = {
  QuantizeLinear: quantize,
  DequantizeLinear: dequantize,
  "com.microsoft.QuantizeLinear": quantize,
  "com.microsoft.DequantizeLinear": dequantize,
  DynamicQuantizeLinear: dynamicallyQuantized,
  MatMulInteger: (_, a, b, aZero, bZero) => integerProduct(a, b, aZero, bZero),
  ConvInteger: integerConvolution,
  QLinearMatMul: fixedFrom(1, (node, a, aScale, aZero, b, bScale, bZero, scale, zero) =>
    quantized(node, productAsFloats(a, b, aScale, bScale, aZero, bZero), scale, zero),
  ),
  QLinearConv: fixedFrom(1, (node, x, xScale, xZero, weight, weightScale, weightZero, scale, zero, bias?: Tensor) => {
    const sums = integerConvolution(node, x, weight, xZero, weightZero);
    const perFilter = (setting: Tensor): Tensor => linedUp(sums, setting, () => 1);
    return rounded(
      node,
      (bias ? sums.add(perFilter(bias)) : sums).mul(perFilter(xScale.mul(weightScale).div(scale))),
      zero,
    );
  }),
  "com.microsoft.MatMulIntegerToFloat": fixedFrom(
    2,
    (_, a, b, aScale, bScale, aZero, bZero, bias) =>
      cast(productAsFloats(a, b, aScale, bScale, aZero, bZero, bias), aScale.dtype),
    5,
  ),
  "com.microsoft.DynamicQuantizeMatMul": fixedFrom(
    1,
    (node, x, b, bScale, bZero, bias) => {
      const [a, aScale, aZero] = dynamicallyQuantized(node, x);
      return productAsFloats(a, b, aScale, bScale, aZero, bZero, bias);
    },
    3,
  ),
  "com.microsoft.MatMulNBits": fixedFrom(1, blockProduct, 4),
  "com.microsoft.QGemm": fixedFrom(
    1,
    (node, a, aScale, aZero, b, bScale, bZero, bias?: Tensor, scale?: Tensor, zero?: Tensor) => {
      const weight = dequantized(b, bScale, bZero, node.flag("transB") ? 0 : 1);
      const y = gemm(
        node,
        dequantized(a, aScale, aZero),
        weight,
        bias?.mul(aScale.mul(bScale)).mul(node.number("alpha", 1)),
      );
      return scale ? quantized(node, y, scale, zero) : y;
    },
  ),
  "com.microsoft.QLinearAdd": between(2, (_, a, b) => a.add(b)),
  "com.microsoft.QLinearMul": between(2, (_, a, b) => a.mul(b)),
  "com.microsoft.QLinearSigmoid": between(1, (_, x) => x.sigmoid()),
  "com.microsoft.QLinearLeakyRelu": between(1, (node, x) => nn.leakyRelu(x, node.number("alpha", 0.01))),
  "com.microsoft.QLinearGlobalAveragePool": between(1, (node, x) => {
    const axes = range(x.ndim).slice(...(node.flag("channels_last") ? [1, -1] : [2]));
    return x.mean(axes, { keepdims: true });
  }),
  "com.microsoft.QLinearConcat": withTraits(
    { fixed: [0, ...range(32).map((i) => 3 * i + 3)] },
    (node, scale, zero, ...inputs) => {
      const parts = range(inputs.length / 3).map((i) =>
        dequantized(inputs[3 * i], inputs[3 * i + 1], inputs[3 * i + 2]),
      );
      return quantized(node, pb.concatenate(parts, node.number("axis")), scale, zero);
    },
  ),
};
