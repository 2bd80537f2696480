// Operators on quantized tensors. Rounding has no gradient, so they run but do not train.
import { range } from "../../../core/shape.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { cast } from "../../../primitives/map.js";
import { narrow } from "../../../primitives/slices.js";
import * as nn from "../../nn/index.js";
import { isWidened } from "../format/tensors.js";
import {
  type Compute,
  fixing,
  type NodeCall,
  type Operator,
  type Operators,
  widened,
  withTraits,
} from "../operator.js";
import { gemm } from "./products.js";
import { centered, dequantized, dynamicallyQuantized, linedUp, quantized, rounded } from "./quantization.js";
import { alongAxisOrRest, REDUCTIONS } from "./reductions.js";
import { convolution, WINDOWS } from "./windows.js";

/** A scale or zero point that may also be for each block of the node's axis, lined up with `x`. */
function settingFor(node: NodeCall, x: Tensor, setting: Tensor): Tensor {
  if (setting.size === 1) return setting.reshape([]);
  const [axis, blockSize] = [node.axis(x, 1), node.number("block_size", 0)];
  return blockSize > 0 ? narrow(setting.repeat(blockSize, axis), axis, 0, x.shape[axis]) : linedUp(x, setting, axis);
}

const quantize = fixing([1, 2], (node, x, scale, zero?: Tensor) => {
  if (zero && isWidened(zero)) throw node.fail`it gives only uint8, int8 and int16`;
  const precision = node.dtype("precision", scale.dtype);
  const units = cast(x, precision).div(cast(settingFor(node, x, scale), precision));
  return rounded(node, units, zero && settingFor(node, x, zero), zero?.dtype ?? node.dtype("output_dtype", "uint8"));
});

const dequantize = fixing([1, 2], (node, x, scale, zero?: Tensor) => {
  const units = centered(x, zero && settingFor(node, x, zero), scale.dtype === "float64" ? "float64" : "float32");
  return cast(units.mul(settingFor(node, x, scale)), node.dtype("output_dtype", scale.dtype));
});

/** The exact product of the centered factors. Zero points may be for each row of `a`, and each column of `b`. */
const integerProduct = (a: Tensor, b: Tensor, aZero?: Tensor, bZero?: Tensor): Tensor =>
  centered(a, aZero, "int32", a.ndim - 2).matmul(centered(b, bZero, "int32", b.ndim - 1));

/** Integers with their scale and their zero point. */
type Quantized = readonly [x: Tensor, scale: Tensor, zero?: Tensor];

function productAsFloats([a, aScale, aZero]: Quantized, [b, bScale, bZero]: Quantized, bias?: Tensor): Tensor {
  const scale = widened(linedUp(a, aScale, a.ndim - 2)).mul(linedUp(b, bScale, b.ndim - 1));
  const y = integerProduct(a, b, aZero, bZero).mul(scale);
  return bias ? y.add(bias) : y;
}

/** Float32 holds the sums exactly if they cannot pass 2^24. */
function integerConvolution(node: NodeCall, x: Tensor, weight: Tensor, xZero?: Tensor, weightZero?: Tensor): Tensor {
  const dtype = (weight.size / weight.shape[0]) * 255 ** 2 < 2 ** 24 ? "float32" : "float64";
  return cast(convolution(node, centered(x, xZero, dtype), centered(weight, weightZero, dtype)), "int32");
}

/** A row all of whose inputs are quantized, or are scales and zero points. */
const frozen = (compute: Compute): Operator => withTraits({ isFixed: () => true }, compute);

/** The floats of operands that are each followed by their scale and their zero point. */
const floatsOf = (inputs: readonly Tensor[], count = inputs.length / 3): Tensor[] =>
  range(count).map((i) => dequantized(inputs[3 * i], inputs[3 * i + 1], inputs[3 * i + 2]));

/** A function of floats between quantized tensors. The result's scale and zero point come after the operands. */
const between = (count: number, compute: Compute): Operator =>
  frozen((node, ...inputs) => {
    const [y] = [compute(node, ...floatsOf(inputs, count))].flat() as Tensor[];
    return quantized(node, y, inputs[3 * count], inputs[3 * count + 1], inputs[0].dtype);
  });

/** The same for pooling, whose channels may come last. */
const pooling = (pool: Compute): Operator =>
  between(1, (node, x) => {
    const axis = node.flag("channels_last") ? -1 : 1;
    const [y] = [pool(node, x.moveaxis(axis, 1))].flat() as Tensor[];
    return y.moveaxis(1, axis);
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
  QLinearMatMul: frozen((node, a, aScale, aZero, b, bScale, bZero, scale, zero) =>
    quantized(node, productAsFloats([a, aScale, aZero], [b, bScale, bZero]), scale, zero),
  ),
  QLinearConv: frozen((node, x, xScale, xZero, weight, weightScale, weightZero, scale, zero, bias?: Tensor) => {
    const sums = integerConvolution(node, x, weight, xZero, weightZero);
    const factors = linedUp(sums, xScale.mul(weightScale).div(scale), 1);
    return rounded(node, (bias ? sums.add(linedUp(sums, bias, 1)) : sums).mul(factors), zero);
  }),
  "com.microsoft.MatMulIntegerToFloat": fixing([2, 3, 4, 5], (_, a, b, aScale, bScale, aZero, bZero, bias) =>
    cast(productAsFloats([a, aScale, aZero], [b, bScale, bZero], bias), aScale.dtype),
  ),
  "com.microsoft.DynamicQuantizeMatMul": fixing([1, 2, 3], (node, x, b, bScale, bZero, bias) =>
    productAsFloats(dynamicallyQuantized(node, x), [b, bScale, bZero], bias),
  ),
  "com.microsoft.QGemm": frozen((node, a, aScale, aZero, b, bScale, bZero, ...optional) => {
    const [bias, scale, zero]: (Tensor | undefined)[] = optional;
    const weight = dequantized(b, bScale, bZero, node.flag("transB") ? 0 : 1);
    const shift = bias?.mul(aScale.mul(bScale)).mul(node.number("alpha", 1));
    const y = gemm(node, dequantized(a, aScale, aZero), weight, shift);
    return scale ? quantized(node, y, scale, zero) : y;
  }),
  "com.microsoft.QLinearAdd": between(2, (_, a, b) => a.add(b)),
  "com.microsoft.QLinearMul": between(2, (_, a, b) => a.mul(b)),
  "com.microsoft.QLinearSigmoid": between(1, (_, x) => x.sigmoid()),
  "com.microsoft.QLinearLeakyRelu": between(1, (node, x) => nn.leakyRelu(x, node.number("alpha", 0.01))),
  "com.microsoft.QLinearSoftmax": between(1, (node, x) =>
    alongAxisOrRest(pb.softmax, x, node.axis(x, -1), node.number("opset")),
  ),
  "com.microsoft.QLinearAveragePool": pooling(WINDOWS.AveragePool),
  "com.microsoft.QLinearGlobalAveragePool": pooling(REDUCTIONS.GlobalAveragePool),
  "com.microsoft.QLinearWhere": frozen((node, condition, ...inputs) => {
    const [a, b] = floatsOf(inputs, 2);
    return quantized(node, pb.where(condition, a, b), inputs[6], inputs[7]);
  }),
  "com.microsoft.QLinearConcat": frozen((node, scale, zero, ...inputs) =>
    quantized(node, pb.concatenate(floatsOf(inputs), node.number("axis")), scale, zero),
  ),
};
