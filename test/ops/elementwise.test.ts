import * as pb from "pullback";
import * as nn from "pullback/nn";
import { type Row, testTable } from "./harness.js";

const POSITIVE = [0.3, 2] as const;
const sigmoid = (x: number) => 1 / (1 + Math.exp(-x));

const unary = (op: (x: pb.Tensor) => pb.Tensor, f?: (x: number) => unknown, range?: Row["range"]): Row => ({
  op,
  range,
  shapes: [[2, 3]],
  large: [[[7, 83]]],
  reference: f && ((x: number[][]) => x.map((row) => row.map((value) => f(value)))),
});

const binary = (op: Row["op"], f?: (a: number, b: number) => unknown, range?: Row["range"]): Row => ({
  op,
  range,
  shapes: [[2, 1], [3]],
  large: [[[7, 83], [83]]],
  reference: f && ((a: number[][], b: number[]) => a.map(([x]) => b.map((y) => f(x, y)))),
});

const fromMath = (names: string[], range?: Row["range"]) =>
  Object.fromEntries(
    names.map((name) => [name, unary((pb as any)[name], (Math as any)[name.replace("arc", "a")], range)]),
  );

const ON_COMPLEX = [
  "abs",
  "angle",
  "sign",
  "sqrt",
  "rsqrt",
  "exp",
  "expm1",
  "log",
  "log1p",
  "sin",
  "cos",
  "tan",
  "arcsin",
  "arccos",
  "arctan",
  "sinh",
  "cosh",
  "tanh",
  "sigmoid",
  "conj",
];

testTable({
  ...fromMath([
    "abs",
    "sign",
    "exp",
    "expm1",
    "sin",
    "cos",
    "arctan",
    "sinh",
    "cosh",
    "tanh",
    "floor",
    "ceil",
    "round",
    "trunc",
  ]),
  ...fromMath(["sqrt", "log", "log2", "log10", "log1p"], POSITIVE),
  ...fromMath(["arcsin", "arccos", "tan"], [-0.9, 0.9]),
  neg: unary(pb.neg, (x) => -x),
  square: unary(pb.square, (x) => x * x),
  rsqrt: unary(pb.rsqrt, (x) => x ** -0.5, POSITIVE),
  reciprocal: unary(pb.reciprocal, (x) => 1 / x, POSITIVE),
  relu: unary(pb.relu, (x) => Math.max(x, 0)),
  sigmoid: unary(pb.sigmoid, sigmoid),
  erf: unary(pb.erf),
  cube: unary(
    (x) => x.pow(3),
    (x) => x ** 3,
  ),
  clip: unary(
    (x) => x.clip(-0.5, 1),
    (x) => Math.min(Math.max(x, -0.5), 1),
  ),
  gelu: unary(nn.gelu),
  "gelu with tanh": unary(
    (x) => nn.gelu(x, { approximate: "tanh" }),
    (x) => (x / 2) * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3))),
  ),
  silu: unary(nn.silu, (x) => x * sigmoid(x)),
  softplus: unary(nn.softplus, (x) => Math.log1p(Math.exp(x))),
  leakyRelu: unary(nn.leakyRelu, (x) => Math.max(x, x / 100)),

  add: binary(pb.add, (a, b) => a + b),
  sub: binary(pb.sub, (a, b) => a - b),
  mul: binary(pb.mul, (a, b) => a * b),
  div: binary(pb.div, (a, b) => a / b, POSITIVE),
  floorDiv: binary(pb.floorDiv, (a, b) => Math.floor(a / b), POSITIVE),
  mod: binary(pb.mod, (a, b) => a % b, POSITIVE),
  pow: binary(pb.pow, Math.pow, POSITIVE),
  maximum: binary(pb.maximum, Math.max),
  minimum: binary(pb.minimum, Math.min),
  squaredDifference: binary(pb.squaredDifference, (a, b) => (a - b) ** 2),
  arctan2: binary(pb.arctan2, Math.atan2),
  hypot: binary(pb.hypot, Math.hypot),
  logaddexp: binary(pb.logaddexp, (a, b) => Math.log(Math.exp(a) + Math.exp(b))),
  less: binary(pb.less, (a, b) => a < b),
  logicalXor: binary(
    (a, b) => a.relu().logicalXor(b.relu()),
    (a, b) => a > 0 !== b > 0,
  ),
  where: binary(
    (a, b) => pb.where(a.less(b), a, b.square()),
    (a, b) => (a < b ? a : b * b),
  ),
  "a masked logarithm": binary(
    (a, b) => a.withMask(a.less(0)).log().mul(b).filled(0),
    (a, b) => (a < 0 ? 0 : Math.log(a) * b),
  ),

  ...Object.fromEntries(
    ON_COMPLEX.map((name) => [
      `complex ${name}`,
      binary((a, b) => (pb as any)[name](pb.complex(a, b)), undefined, [0.2, 0.8]),
    ]),
  ),
  "complex product": binary(
    (a, b) => pb.complex(a, b).mul(pb.complex(b, 2)),
    (a, b) => ({ re: a * b - 2 * b, im: 2 * a + b * b }),
  ),
  "complex quotient and power": binary(
    (a, b) => pb.complex(a, b).div(pb.complex(2, b)).pow(pb.complex(b, a)),
    undefined,
    POSITIVE,
  ),
});
