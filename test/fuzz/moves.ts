// The steps that random programs are made of. Each says which operands suit it, and must not throw for those.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import type { Dice } from "../support/tensors.js";

/** What a move is offered. `staysFinite` holds if the program has no NaN or infinity. */
type Condition = (x: pb.Tensor, y: pb.Tensor, staysFinite: boolean) => boolean;
type Build = (x: pb.Tensor, y: pb.Tensor, dice: Dice) => pb.Tensor;

export interface Move {
  readonly name: string;
  readonly suits: Condition;
  readonly build: Build;
  /** "keeps": exact if its operands are. "needs": has a jump or a kink, so only for exact ones. "rounds": never exact. */
  readonly exactness: "keeps" | "needs" | "rounds";
}

const isComplex = (x: pb.Tensor) => x.dtype.startsWith("complex");
const lengthOf = (x: pb.Tensor, axis: number) => x.shape.at(axis) ?? 1;

const CONDITIONS: Record<string, Condition> = {
  axis: (x) => x.ndim >= 1,
  matrix: (x) => x.ndim >= 2,
  filled: (x, y) => x.size > 0 && y.size > 0,
  real: (x, y) => !isComplex(x) && !isComplex(y),
  number: (x, y) => x.dtype !== "bool" && y.dtype !== "bool",
  unmasked: (x, y) => !x.mask && !y.mask,
  finite: (_x, _y, staysFinite) => staysFinite,
  // Only `y` may be broadcast, or both where they are small.
  broadcast: (x, y) =>
    y.shape.every((length, i) => [1, length].includes(lengthOf(x, i - y.ndim)) || length === 1) &&
    (x.size * y.size < 1e5 || y.shape.every((length, i) => [1, lengthOf(x, i - y.ndim)].includes(length))),
  twin: (x, y) => `${x.shape}` === `${y.shape}`,
  dtype: (x, y) => x.dtype === y.dtype,
  short: (x, y) => [...x.shape, ...y.shape].every((length) => length <= 300),
  rows: (x, y) => y.size % lengthOf(x, -1) === 0,
};

const axisOf = (x: pb.Tensor, dice: Dice) => dice.int(-x.ndim, x.ndim - 1);
const axesOf = (x: pb.Tensor, dice: Dice) => x.shape.flatMap((_, axis) => (dice.chance(0.5) ? [axis] : []));
const sliceOf = (dice: Dice) => dice.pick([":", "1:", ":-1", "::2", "::-1", "-2::-3"]);

/** Each row is the names of its conditions, and the move. */
function moves(exactness: Move["exactness"], rows: Record<string, [conditions: string, build: Build]>): Move[] {
  return Object.entries(rows).map(([name, [conditions, build]]) => {
    const all = conditions.split(" ").flatMap((word) => (word ? CONDITIONS[word] : []));
    return { name, build, exactness, suits: (...offer) => all.every((holds) => holds(...offer)) };
  });
}

const KEEPING = moves("keeps", {
  add: ["broadcast", (x, y) => x.add(y)],
  sub: ["broadcast number", (x, y) => x.sub(y)],
  neg: ["number", (x) => x.neg()],
  scale: ["", (x, _, dice) => x.mul(dice.pick([2, -0.5, 3]))],
  shift: ["", (x, _, dice) => x.add(dice.pick([1, -0.25]))],
  transpose: ["", (x) => x.T],
  swapaxes: ["axis", (x, _, dice) => x.swapaxes(axisOf(x, dice), axisOf(x, dice))],
  reshape: ["", (x, _, dice) => x.reshape(dice.pick([[-1], [1, -1], x.shape.toReversed()]))],
  slice: ["", (x, _, dice) => x.get(...x.shape.map(() => sliceOf(dice)))],
  broadcastTo: ["", (x, _, dice) => x.unsqueeze(0).broadcastTo([dice.int(1, 3), ...x.shape])],
  take: ["axis filled", (x, _, dice) => x.take([0, -1, 0, dice.int(-1, 0)], axisOf(x, dice))],
  "get by lists": ["matrix filled", (x, _, dice) => x.get([0, -1, dice.int(-1, 0)], [-1, 0, 0])],
  takeAlongAxis: [
    "axis filled",
    (x, _, dice) => {
      const [axis, generator] = [axisOf(x, dice), new pb.Generator(dice.int(0, 99))];
      return x.takeAlongAxis(pb.randint(0, lengthOf(x, axis), x.shape, { generator }), axis);
    },
  ],
  concatenate: ["axis twin", (x, y, dice) => pb.concatenate([x, y], axisOf(x, dice))],
  stack: ["twin", (x, y, dice) => pb.stack([x, y, x], dice.int(0, x.ndim))],
  pad: [
    "axis filled",
    (x, _, dice) => x.pad([[dice.int(0, 2), dice.int(0, 1)]], { mode: dice.pick(["constant", "edge"] as const) }),
  ],
  roll: ["axis", (x, _, dice) => x.roll(dice.int(-3, 3), axisOf(x, dice))],
  sum: ["", (x, _, dice) => x.sum(axesOf(x, dice), { keepdims: dice.chance(0.5) })],
  cumsum: ["axis", (x, _, dice) => x.cumsum(axisOf(x, dice))],
  "with a slice": ["axis", (x, _, dice) => x.with(1, sliceOf(dice))],
  "with a list": ["axis filled dtype", (x, y, dice) => x.with(y.flatten().get(0), "...", [0, -1, dice.int(-1, 0)])],
  "set a slice": [
    "axis filled twin dtype",
    (x, y, dice) => x.detach().set(y.filled(0).detach().get(-1), sliceOf(dice)),
  ],
  "set a list": [
    "axis filled",
    (x, _, dice) => x.detach().set(x.filled(0).detach().take([-1, 0], 0), pb.array([0, dice.int(-1, 0)])),
  ],
  scatterAdd: [
    "axis filled twin dtype",
    (x, y, dice) => x.scatterAdd(pb.zerosLike(x, { dtype: "int32" }).sub(dice.int(0, 1)), y, axisOf(x, dice)),
  ],
  arange: ["", (x, _, dice) => x.add(pb.mod(pb.arange(0, 2 * x.size, 2).reshape(x.shape), dice.int(2, 5)))],
  randint: ["", (x, _, dice) => x.add(pb.randint(-2, 3, x.shape, { generator: new pb.Generator(dice.int(0, 99)) }))],
  tril: ["matrix", (x) => x.tril()],
  filled: ["", (x) => x.filled(1)],
});

const CASTS = ["float32", "float64", "int32", "int16", "int8", "int64", "bool"] as const;

const JUMPING = moves("needs", {
  relu: ["real number", (x) => x.relu()],
  abs: ["real", (x) => x.abs()],
  floor: ["real", (x) => x.floor()],
  maximum: ["real broadcast", (x, y) => x.maximum(y)],
  where: ["real number broadcast", (x, y) => pb.where(x.greater(y), x, y.neg())],
  lessEqual: ["real broadcast", (x, y) => x.lessEqual(y)],
  clip: ["real", (x) => x.clip(-1, 1)],
  mod: ["real", (x) => x.mod(2)],
  withMask: ["real", (x) => x.withMask(x.less(0).filled(true))],
  max: ["real filled", (x, _, dice) => x.max(axesOf(x, dice))],
  argmin: ["real axis filled", (x, _, dice) => x.argmin(axisOf(x, dice))],
  sort: ["real axis unmasked", (x, _, dice) => x.sort(axisOf(x, dice))],
  argsort: ["real axis unmasked", (x, _, dice) => x.argsort(axisOf(x, dice), { descending: dice.chance(0.5) })],
  topk: ["real axis filled unmasked", (x, _, dice) => x.topk(1, axisOf(x, dice), { largest: dice.chance(0.5) }).values],
  searchsorted: [
    "real unmasked",
    (x, y, dice) => pb.searchsorted(y.flatten().sort(), x, { side: dice.pick(["left", "right"] as const) }),
  ],
  cummax: ["real axis", (x, _, dice) => dice.pick([pb.cummax, pb.cummin])(x, axisOf(x, dice))],
  any: ["", (x, _, dice) => x.any(axesOf(x, dice))],
  astype: ["real", (x, _, dice) => x.astype(dice.pick(CASTS))],
  // The bits of a complex infinity depend on the order of operations.
  "to complex": ["finite", (x) => x.astype("complex64")],
  // Detached, since rounding a gradient to 16 bits would need a tolerance of its own.
  "through 16 bits": [
    "real",
    (x, _, dice) => pb.astype(x.detach(), dice.pick(["float16", "bfloat16"] as const)).astype("float32"),
  ],
});

const ROUNDING = moves("rounds", {
  mul: ["broadcast", (x, y) => x.mul(y)],
  div: ["broadcast number", (x, y) => x.div(y.real().mul(0.5).square().add(1))],
  matmul: ["matrix twin short", (x, y) => x.matmul(y.swapaxes(-1, -2))],
  linear: ["axis filled rows short", (x, y) => nn.linear(x, y.reshape(-1, lengthOf(x, -1)).get(":40"))],
  mean: ["", (x, _, dice) => x.mean(axesOf(x, dice))],
  var: ["", (x, _, dice) => x.var(axesOf(x, dice))],
  softmax: ["real axis", (x, _, dice) => x.softmax(axisOf(x, dice))],
  logsumexp: ["real", (x, _, dice) => x.logsumexp(axesOf(x, dice))],
  squash: ["", (x, _, dice) => pb[dice.pick(["tanh", "sigmoid", "erf", "arctan"] as const)](x.real())],
  exp: ["", (x) => x.real().tanh().exp()],
  log: ["number", (x) => x.real().mul(0.5).square().add(1).log()],
  cumprod: ["axis short", (x, _, dice) => x.real().tanh().cumprod(axisOf(x, dice))],
  logcumsumexp: ["real axis", (x, _, dice) => pb.logcumsumexp(x, axisOf(x, dice))],
  gelu: ["real", (x) => nn.gelu(x)],
  layerNorm: ["real axis", (x) => nn.layerNorm(x, x.shape.slice(-1), { eps: 0.5 })],
});

/** Every move. */
export const MOVES: readonly Move[] = [...KEEPING, ...JUMPING, ...ROUNDING];
