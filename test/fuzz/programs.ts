// Seeded random programs. Inputs are small multiples of 1/4, so that many ops are exact on every engine. Ops with jumps
// or kinks take only such exact values: on others, a difference in the last bit could rightly change the answer.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import { assertClose, Dice, ENGINES, numbersOf, scrambled } from "../support/tensors.js";

type Build = (x: pb.Tensor, y: pb.Tensor, dice: Dice) => pb.Tensor;

interface Move {
  readonly build: Build;
  /** "keeps": exact if its operands are. "needs": only for exact operands. "rounds": never exact. */
  readonly exactness: "keeps" | "needs" | "rounds";
}

const axisOf = (x: pb.Tensor, dice: Dice) => dice.int(-x.ndim, x.ndim - 1);
const axesOf = (x: pb.Tensor, dice: Dice) => x.shape.flatMap((_, axis) => (dice.chance(0.5) ? [axis] : []));
const sliceOf = (dice: Dice) => dice.pick([":", "1:", ":-1", "::2", "::-1", "-2::-3"]);
const moves = (exactness: Move["exactness"], builds: Build[]): Move[] => builds.map((build) => ({ build, exactness }));

const MOVES = [
  ...moves("keeps", [
    (x, y) => x.add(y),
    (x, y) => x.sub(y),
    (x) => x.neg(),
    (x, _, dice) => x.mul(dice.pick([2, -0.5, 3])),
    (x, _, dice) => x.add(dice.pick([1, -0.25])),
    (x) => x.T,
    (x, _, dice) => x.swapaxes(axisOf(x, dice), axisOf(x, dice)),
    (x, _, dice) => x.reshape(dice.pick([[-1], [1, -1], x.shape.toReversed()])),
    (x, _, dice) => x.get(...x.shape.map(() => sliceOf(dice))),
    (x, _, dice) => x.unsqueeze(0).broadcastTo([dice.int(1, 3), ...x.shape]),
    (x, _, dice) => x.take([0, -1, 0, dice.int(-1, 0)], axisOf(x, dice)),
    (x, y, dice) => pb.concatenate([x, y], axisOf(x, dice)),
    (x, _, dice) => x.pad([[dice.int(0, 2), dice.int(0, 1)]], { mode: dice.pick(["constant", "edge"] as const) }),
    (x, _, dice) => x.roll(dice.int(-3, 3), axisOf(x, dice)),
    (x, _, dice) => x.sum(axesOf(x, dice), { keepdims: dice.chance(0.5) }),
    (x, _, dice) => x.cumsum(axisOf(x, dice)),
    (x, _, dice) => x.with(1, sliceOf(dice)),
    (x, y, dice) => x.detach().set(y.filled(0).detach().get("::-1").get(0), sliceOf(dice)),
    (x, y, dice) => x.with(y.sum(), "...", [0, -1, dice.int(-1, 0)]),
    (x, _, dice) => x.detach().set(x.filled(0).detach().take([-1, 0], 0), pb.array([0, dice.int(-1, 0)])),
    (x, y, dice) => x.scatterAdd(pb.zerosLike(x, { dtype: "int32" }).sub(dice.int(0, 1)), y, axisOf(x, dice)),
    (x, y, dice) => pb.stack([x, y, x], axisOf(x, dice)),
    (x, _, dice) =>
      x.add(
        pb
          .arange(0, 2 * x.size, 2)
          .reshape(x.shape)
          .mod(dice.int(2, 5)),
      ),
    (x, _, dice) => x.add(pb.randint(-2, 3, x.shape, { generator: new pb.Generator(dice.int(0, 99)) })),
    (x) => x.tril(),
    (x) => x.filled(1),
  ]),
  ...moves("needs", [
    (x) => x.relu(),
    (x) => x.abs(),
    (x) => x.floor(),
    (x, y) => x.maximum(y),
    (x, y) => pb.where(x.greater(y), x, y.neg()),
    (x, y) => x.lessEqual(y),
    (x) => x.clip(-1, 1),
    (x) => x.mod(2),
    (x) => x.withMask(x.less(0).filled(true)),
    (x, _, dice) => x.max(axesOf(x, dice)),
    (x, _, dice) => x.argmin(axisOf(x, dice)),
    (x, _, dice) => x.sort(axisOf(x, dice)),
    (x, _, dice) => x.argsort(axisOf(x, dice), { descending: dice.chance(0.5) }),
    (x, _, dice) => x.topk(1, axisOf(x, dice), { largest: dice.chance(0.5) }).values,
    (x, y, dice) => pb.searchsorted(y.flatten().sort(), x, { side: dice.pick(["left", "right"] as const) }),
    (x, _, dice) => dice.pick([pb.cummax, pb.cummin])(x, axisOf(x, dice)),
    (x, _, dice) => x.any(axesOf(x, dice)),
    (x, _, dice) =>
      x
        .clip(-100, 100)
        .astype(dice.pick(["float32", "float64", "int32", "int8", "int64", "bool", "float16", "complex64"] as const)),
  ]),
  ...moves("rounds", [
    (x, y) => x.mul(y),
    (x, y) => x.div(y.mul(y.conj()).add(1)),
    (x, y) => x.matmul(y.swapaxes(-1, -2)),
    (x, y) => nn.linear(x, y.reshape(-1, x.shape[x.ndim - 1]).get(":40")),
    (x, _, dice) => x.mean(axesOf(x, dice)),
    (x, _, dice) => x.var(axesOf(x, dice)),
    (x, _, dice) => x.softmax(axisOf(x, dice)),
    (x, _, dice) => x.logsumexp(axesOf(x, dice)),
    (x, _, dice) => pb[dice.pick(["tanh", "sigmoid", "erf", "arctan"] as const)](x.real()),
    (x) => x.real().tanh().exp(),
    (x) => x.real().square().add(1).log(),
    (x, _, dice) => x.real().tanh().cumprod(axisOf(x, dice)),
    (x, _, dice) => pb.logcumsumexp(x, axisOf(x, dice)),
    (x) => nn.gelu(x),
    (x) => nn.layerNorm(x, x.shape.slice(-1), { eps: 0.5 }),
  ]),
];

const MOST_ELEMENTS = 400_000;

function shapeFor(dice: Dice): number[] {
  if (dice.chance(0.004)) return dice.pick([[70_001], [300, 257], [3, 130, 190]]);
  const lengths = dice.chance(0.25) ? [1, 7, 16, 17, 33] : [1, 2, 3, 4, 5, 9, ...(dice.chance(0.1) ? [0] : [])];
  return Array.from({ length: dice.int(0, 3) }, () => dice.pick(lengths));
}

function inputFor(dice: Dice, shape: number[], dtype: pb.DType, hasSpecials: boolean): pb.Tensor {
  const size = shape.reduce((a, b) => a * b, 1);
  const values = Float64Array.from({ length: size }, () =>
    hasSpecials && dice.chance(0.05) ? dice.pick([NaN, Infinity, -Infinity, -0]) : dice.int(-8, 8) / 4,
  );
  const x = pb.array(values, { shape }).astype(dtype);
  return dice.chance(0.3) ? scrambled(x) : x;
}

interface Step {
  readonly move: Move;
  readonly operands: readonly number[];
  readonly seed: number;
}

/** A program, with the inputs that it was grown on. */
export class Program {
  readonly inputs: pb.Tensor[];
  private readonly steps: Step[] = [];
  private readonly hasSpecials: boolean;
  /** The largest value on the way, which rounding is measured against. */
  private scale = 1;
  private tolerance = 1e-11;

  constructor(readonly seed: number) {
    const dice = new Dice(seed);
    const [shape, dtype] = [shapeFor(dice), dice.pick(["float32", "float32", "float64", "int32"] as const)];
    this.hasSpecials = dtype !== "int32" && dice.chance(0.15);
    const other = dice.chance(0.6)
      ? shape
      : shape.slice(dice.int(0, 1)).map((length) => (dice.chance(0.3) ? 1 : length));
    this.inputs = [shape, other].map((own) => inputFor(dice, own, dtype, this.hasSpecials));
    const [values, isExact] = [[...this.inputs], [true, true]];
    for (let tries = dice.int(2, 9); tries > 0; tries--) {
      const operands = [
        dice.chance(0.7) ? values.length - 1 : dice.int(0, values.length - 1),
        dice.int(0, values.length - 1),
      ];
      const step = { move: dice.pick(MOVES), operands, seed: dice.int(0, 1e9) };
      const areExact = operands.every((i) => isExact[i]);
      const isLarge = operands.some((i) => values[i].shape.some((length) => length > 1000));
      if (
        (step.move.exactness === "needs" && !areExact) ||
        (isLarge && step.move.exactness === "rounds" && step.move.build.length === 2)
      )
        continue;
      const result = this.attempt(step, values);
      if (!result) continue;
      this.steps.push(step);
      values.push(result);
      isExact.push(areExact && step.move.exactness !== "rounds" && this.scale < 2 ** 9);
    }
  }

  /** The step's result, or `null` if its operands do not suit it. */
  private attempt(step: Step, values: readonly pb.Tensor[]): pb.Tensor | null {
    try {
      const result = Program.take(step, values);
      // The bits of a complex infinity, and overflow in float16, depend on the order of operations.
      if (result.size > MOST_ELEMENTS || (this.hasSpecials && result.dtype.startsWith("complex"))) return null;
      const largest = numbersOf(result).reduce(
        (most, value) => (Number.isFinite(value) ? Math.max(most, Math.abs(value)) : most),
        0,
      );
      if (largest > (result.dtype === "float16" ? 100 : 1e5)) return null;
      this.scale = Math.max(this.scale, largest);
      this.tolerance = Math.max(
        this.tolerance,
        { float32: 2e-5, complex64: 2e-5, float16: 4e-3 }[result.dtype as string] ?? 0,
      );
      return result;
    } catch (error) {
      if (error instanceof pb.TensorError) return null;
      throw error;
    }
  }

  private static take({ move, operands, seed }: Step, values: readonly pb.Tensor[]): pb.Tensor {
    return move.build(values[operands[0]], values[operands[1]], new Dice(seed));
  }

  /** The last two values, and the gradients of the last if it has any. */
  readonly run = (...inputs: pb.Tensor[]): pb.Tensor[] => {
    const values = [...inputs];
    for (const step of this.steps) values.push(Program.take(step, values));
    const last = values[values.length - 1];
    if (!last.requiresGrad) return values.slice(-2);
    last.backward(pb.arange(last.size).mod(3).sub(1).reshape(last.shape));
    return [...values.slice(-2), ...inputs.map((x) => x.grad!)].map((x) => x.detach());
  };

  /** Fresh leaves. Which entries of a gradient an infinity turns to NaN is not defined, so those have none. */
  leaves(): pb.Tensor[] {
    return this.inputs.map((x) =>
      Object.assign(x.get("..."), { requiresGrad: !this.hasSpecials && x.dtype !== "int32" }),
    );
  }

  /** Throws unless each engine, eager and compiled, agrees with the js engine's plain loops. */
  check(engines: readonly pb.EngineName[] = ENGINES): void {
    pb.configure({ engine: "js" });
    const expected = this.run(...this.leaves());
    const scale = expected.reduce(
      (most, x) => numbersOf(x).reduce((a, b) => (Number.isFinite(b) ? Math.max(a, Math.abs(b)) : a), most),
      this.scale,
    );
    const tolerance = Math.max(this.tolerance, this.inputs[0].dtype === "float32" ? 2e-5 : 0);
    for (const engine of engines) {
      pb.configure({ engine });
      for (const [mode, run] of Object.entries({
        ...(engine !== "js" && { eager: this.run }),
        compiled: pb.compile(this.run),
      })) {
        for (const [i, actual] of run(...this.leaves()).entries()) {
          const what = `result ${i} of program ${this.seed}, ${mode} on ${engine},`;
          if (actual.dtype !== expected[i].dtype)
            throw new Error(`${what} is ${actual.dtype}, not ${expected[i].dtype}`);
          assertClose(actual, expected[i], tolerance, what, scale);
        }
      }
    }
  }

  toString(): string {
    const inputs = this.inputs.map((x) => `${x.dtype}[${x.shape}]`);
    return [inputs.join(", "), ...this.steps.map(({ move, operands }) => `${operands}: ${move.build}`)].join("\n");
  }
}

/** Checks the programs with these seeds, and returns a report for each that fails. */
export function fuzz(first: number, count: number): string[] {
  const reports: string[] = [];
  for (let seed = first; seed < first + count; seed++) {
    pb.configure({ engine: "js" });
    let program: Program | undefined;
    try {
      program = new Program(seed);
      program.check();
    } catch (error) {
      reports.push(`seed ${seed}: ${(error as Error).message}\n${program ?? (error as Error).stack}`);
    }
  }
  return reports;
}
