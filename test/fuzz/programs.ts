// Seeded random programs. Inputs are small multiples of 1/4, so that many results are exact, and those must be equal on
// every engine. All values are scaled to stay small, so that one tolerance suits every result that is rounded.
import * as pb from "pullback";
import { assertClose, Dice, ENGINES, numbersOf, scrambled } from "../support/tensors.js";
import { MOVES, type Move } from "./moves.js";

/** No finite value of a program, and no gradient, is larger. */
const LARGEST = 16;
/** A rounded value may be off by this share of `LARGEST`, in a program that has 32-bit floats and in one that has not. */
const TOLERANCE = { single: 1e-5, double: 1e-12 };
/** A larger value is no operand. */
const MOST_ELEMENTS = 100_000;

function shapeFor(dice: Dice): number[] {
  if (dice.chance(0.004)) return dice.pick([[70_001], [300, 257], [3, 130, 190], [1100, 3]]);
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

/** The sizes of the entries, with 0 for those that are invalid or not finite. */
const finiteSizesOf = (x: pb.Tensor) => numbersOf(x.filled(0)).map((v) => (Number.isFinite(v) ? Math.abs(v) : 0));

/** The power of two, at most 1, that brings these tensors within `LARGEST`. */
function scaleFor(tensors: readonly pb.Tensor[]): number {
  const largest = Math.max(...tensors.map((x) => finiteSizesOf(x).reduce((a, b) => Math.max(a, b), LARGEST)));
  return 2 ** -Math.ceil(Math.log2(largest / LARGEST));
}

/** Whether float32 holds every sum of these entries, and what a move that keeps exactness makes of it. */
function sumsExactly(operands: readonly pb.Tensor[]): boolean {
  let [total, grain] = [0, 1 / 4];
  for (const x of operands) {
    for (const size of finiteSizesOf(x)) {
      while (!Number.isInteger(size / grain)) grain /= 2;
      total += size;
    }
  }
  return total / grain < 2 ** 21;
}

interface Step {
  readonly move: Move;
  readonly operands: readonly number[];
  readonly seed: number;
  /** What the result is multiplied by. */
  readonly scale: number;
}

function take({ move, operands, seed, scale }: Step, values: readonly pb.Tensor[]): pb.Tensor {
  const result = move.build(values[operands[0]], values[operands[1]], new Dice(seed));
  return scale === 1 ? result : result.mul(scale);
}

/** A program, with the inputs that it was grown on. */
class Program {
  readonly steps: Step[] = [];
  private readonly inputs: pb.Tensor[];
  private readonly isFinite: boolean;
  private readonly isExact = [true, true];
  private tolerance = TOLERANCE.double;
  private seedScale = 1;

  constructor(private readonly dice: Dice) {
    const [shape, dtype] = [shapeFor(dice), dice.pick(["float32", "float32", "float64", "int32"] as const)];
    this.isFinite = dtype === "int32" || dice.chance(0.85);
    const other = dice.chance(0.6)
      ? shape
      : shape.slice(dice.int(0, 1)).map((length) => (dice.chance(0.3) ? 1 : length));
    this.inputs = [shape, other].map((own) => inputFor(dice, own, dtype, !this.isFinite));
  }

  /** Adds steps, and runs each as it comes. One that throws is a fault. */
  grow(): void {
    const { dice, isExact } = this;
    const values = [...this.inputs];
    for (const length = dice.int(2, 7); this.steps.length < length; ) {
      const [move, last] = [dice.pick(MOVES), values.length - 1];
      const operands = [dice.chance(0.7) ? last : dice.int(0, last), dice.int(0, last)];
      const [x, y] = operands.map((i) => values[i]);
      const areExact = operands.every((i) => isExact[i]);
      if (Math.max(x.size, y.size) > MOST_ELEMENTS || !move.suits(x, y, this.isFinite)) continue;
      if (move.exactness === "needs" && !areExact) continue;
      const step = { move, operands, seed: dice.int(0, 1e9), scale: 1 };
      this.steps.push(step);
      const result = take(step, values);
      step.scale = scaleFor([result]);
      values.push(step.scale === 1 ? result : result.mul(step.scale));
      isExact.push(areExact && move.exactness !== "rounds" && sumsExactly([x, y]));
    }
    if (values.some(({ dtype }) => dtype === "float32" || dtype === "complex64")) this.tolerance = TOLERANCE.single;
    this.seedScale = scaleFor(this.run(...this.leaves()));
  }

  /** The last two values, and the gradients of the last if it has any. */
  private readonly run = (...inputs: pb.Tensor[]): pb.Tensor[] => {
    const values = [...inputs];
    for (const step of this.steps) values.push(take(step, values));
    const last = values[values.length - 1];
    if (!last.requiresGrad) return values.slice(-2);
    last.backward(pb.arange(last.size).mod(3).sub(1).mul(this.seedScale).reshape(last.shape));
    return [...values.slice(-2), ...inputs.map((x) => x.grad!)].map((x) => x.detach());
  };

  /** Fresh leaves. Which entries of a gradient an infinity turns to NaN is not defined, so those have none. */
  private leaves(): pb.Tensor[] {
    return this.inputs.map((x) => Object.assign(x.get("..."), { requiresGrad: this.isFinite && x.dtype !== "int32" }));
  }

  /** Throws unless each engine, eager and compiled, agrees with the js engine's plain loops. */
  check(): void {
    const expected = this.run(...this.leaves());
    const areExact = this.isExact.slice(-2);
    for (const engine of ENGINES) {
      pb.configure({ engine });
      const modes = { ...(engine !== "js" && { eager: this.run }), compiled: pb.compile(this.run) };
      for (const [mode, run] of Object.entries(modes)) {
        for (const [i, actual] of run(...this.leaves()).entries()) {
          const what = `result ${i}, ${mode} on ${engine},`;
          if (actual.dtype !== expected[i].dtype)
            throw new Error(`${what} is ${actual.dtype}, not ${expected[i].dtype}`);
          assertClose(actual, expected[i], areExact[i] ? 0 : this.tolerance, what, LARGEST);
        }
      }
    }
  }

  toString(): string {
    const inputs = this.inputs.map((x) => `${x.dtype}[${x.shape}]`);
    return `${inputs.join(", ")}: ${this.steps.map(({ move, operands }) => `${move.name}(${operands})`).join(", ")}`;
  }
}

/** Checks the programs with these seeds. Gives a report for each that fails, and the moves that none of them made. */
export function fuzz(first: number, count: number): { failures: string[]; unusedMoves: string[] } {
  const failures: string[] = [];
  const unused = new Set(MOVES);
  for (let seed = first; seed < first + count; seed++) {
    pb.configure({ engine: "js" });
    const program = new Program(new Dice(seed));
    try {
      program.grow();
      program.check();
    } catch (error) {
      failures.push(`seed ${seed}: ${(error as Error).message}\n${program}`);
    }
    for (const { move } of program.steps) unused.delete(move);
  }
  return { failures, unusedMoves: [...unused].map(({ name }) => name) };
}
