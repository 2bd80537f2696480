import { isInexact } from "../../../core/dtype.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { cast } from "../../../primitives/map.js";
import * as nn from "../../nn/index.js";
import { fixing, type NodeCall, type Operator, type Operators, roundingOnce } from "../operator.js";

const unary =
  (op: (x: Tensor) => Tensor): Operator =>
  (_, x) =>
    op(x);
const binary =
  (op: (a: Tensor, b: Tensor) => Tensor): Operator =>
  (_, a, b) =>
    op(a, b);
const variadic =
  (op: (a: Tensor, b: Tensor) => Tensor): Operator =>
  (_, ...inputs) =>
    inputs.reduce((a, b) => op(a, b));

/** Integers divide toward zero. */
const divided = (a: Tensor, b: Tensor): Tensor => (isInexact(a.dtype) ? a.div(b) : a.sub(pb.fmod(a, b)).floorDiv(b));

function power(node: NodeCall, x: Tensor, exponent: Tensor): Tensor {
  const isPlainNumber =
    isInexact(x.dtype) && exponent.size === 1 && exponent.ndim <= x.ndim && node.around.isKnown(exponent);
  if (isPlainNumber) return x.pow(node.scalar(1));
  const base = !isInexact(x.dtype) && isInexact(exponent.dtype) ? cast(x, "float64") : x;
  return cast(base.pow(exponent), x.dtype);
}

function clipped(node: NodeCall, x: Tensor, least?: Tensor, most?: Tensor): Tensor {
  const bound = (given: Tensor | undefined, name: string) =>
    given ?? (node.attribute(name) === undefined ? null : node.number(name));
  const [low, high] = [bound(least, "min"), bound(most, "max")];
  return low === null && high === null ? x : x.clip(low, high);
}

const gelu = (node: NodeCall, x: Tensor): Tensor =>
  nn.gelu(x, { approximate: node.choice("approximate", { none: "none", tanh: "tanh" } as const, "none") });
const swish = (x: Tensor, alpha: number): Tensor => (alpha === 1 ? nn.silu(x) : x.mul(x.mul(alpha).sigmoid()));
const biased = (x: Tensor, bias?: Tensor): Tensor => (bias ? x.add(bias) : x);

/** Functions of each element, and of broadcast pairs. */
export const ELEMENTWISE: Operators = {
  Abs: unary(pb.abs),
  Acos: unary(pb.arccos),
  Acosh: unary(pb.arccosh),
  Asin: unary(pb.arcsin),
  Asinh: unary(pb.arcsinh),
  Atan: unary(pb.arctan),
  Atanh: unary(pb.arctanh),
  BitwiseNot: unary(pb.invert),
  Ceil: unary(pb.ceil),
  Cos: unary(pb.cos),
  Cosh: unary(pb.cosh),
  Erf: unary(pb.erf),
  Exp: unary(pb.exp),
  Expm1: unary(pb.expm1),
  Floor: unary(pb.floor),
  IsNaN: unary(pb.isnan),
  Log: unary(pb.log),
  Log1p: unary(pb.log1p),
  Neg: unary(pb.neg),
  Not: unary(pb.logicalNot),
  Reciprocal: unary(pb.reciprocal),
  Round: unary(pb.round),
  Sign: unary(pb.sign),
  Sin: unary(pb.sin),
  Sinh: unary(pb.sinh),
  Sqrt: unary(pb.sqrt),
  Tan: unary(pb.tan),
  Tanh: unary(pb.tanh),
  IsInf: (node, x) =>
    pb.where(x.less(0), node.flag("detect_negative", true), node.flag("detect_positive", true)).logicalAnd(x.isinf()),

  Add: binary(pb.add),
  Sub: binary(pb.sub),
  Mul: binary(pb.mul),
  Div: binary(divided),
  Mod: (node, a, b) => (node.flag("fmod") ? pb.fmod(a, b) : a.mod(b)),
  Pow: power,
  Equal: binary(pb.equal),
  Greater: binary(pb.greater),
  GreaterOrEqual: binary(pb.greaterEqual),
  Less: binary(pb.less),
  LessOrEqual: binary(pb.lessEqual),
  And: binary(pb.logicalAnd),
  Or: binary(pb.logicalOr),
  Xor: binary(pb.logicalXor),
  BitwiseAnd: binary(pb.bitwiseAnd),
  BitwiseOr: binary(pb.bitwiseOr),
  BitwiseXor: binary(pb.bitwiseXor),
  BitShift: (node, x, by) => node.choice("direction", { LEFT: pb.leftShift, RIGHT: pb.rightShift })(x, by),
  Max: variadic(pb.maximum),
  Min: variadic(pb.minimum),
  Sum: variadic(pb.add),
  Mean: roundingOnce((_, ...inputs) => inputs.reduce((a, b) => a.add(b)).div(inputs.length)),
  Where: (_, condition, a, b) => pb.where(condition, a, b),
  Clip: fixing([1, 2], clipped),

  Identity: unary((x) => x),
  Cast: (node, x) => cast(x, node.dtype("to")),
  CastLike: (_, x, like) => cast(x, like.dtype),

  Relu: unary(pb.relu),
  Sigmoid: unary(pb.sigmoid),
  Softplus: unary(nn.softplus),
  HardSwish: unary(nn.hardswish),
  Mish: unary(nn.mish),
  Gelu: gelu,
  LeakyRelu: (node, x) => nn.leakyRelu(x, node.number("alpha", 0.01)),
  PRelu: (_, x, slope) => pb.where(x.greater(0), x, x.mul(slope)),
  Elu: (node, x) => nn.elu(x, node.number("alpha", 1)),
  Selu: roundingOnce((node, x) => nn.elu(x, node.number("alpha", 1.6732632)).mul(node.number("gamma", 1.050701))),
  Celu: roundingOnce((node, x) => nn.elu(x.div(node.number("alpha", 1))).mul(node.number("alpha", 1))),
  Softsign: roundingOnce((_, x) => x.div(x.abs().add(1))),
  HardSigmoid: roundingOnce((node, x) => x.mul(node.number("alpha", 0.2)).add(node.number("beta", 0.5)).clip(0, 1)),
  ThresholdedRelu: (node, x) => pb.where(x.greater(node.number("alpha", 1)), x, 0),
  Shrink: roundingOnce((node, x) =>
    pb.where(x.abs().greater(node.number("lambd", 0.5)), x.sub(x.sign().mul(node.number("bias", 0))), 0),
  ),
  Swish: roundingOnce((node, x) => swish(x, node.number("alpha", 1))),
  SwiGLU: roundingOnce((node, gate, x) => swish(gate, node.number("alpha", 1)).mul(x)),
  GeGLU: roundingOnce((node, gate, x) => gelu(node, gate).mul(x)),
  "com.microsoft.Gelu": gelu,
  "com.microsoft.BiasGelu": roundingOnce((_, x, bias) => nn.gelu(x.add(bias))),
  "com.microsoft.FastGelu": roundingOnce((_, x, bias) => nn.gelu(biased(x, bias), { approximate: "tanh" })),
  "com.microsoft.QuickGelu": roundingOnce((node, x) => swish(x, node.number("alpha", 1.702))),
};
