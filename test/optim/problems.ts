// Classic test problems, with the evaluations that SciPy 1.18.1's L-BFGS-B takes by default, given exact gradients.
import * as pb from "pullback";

type Problem = {
  start: number[];
  loss: (x: pb.Tensor) => pb.Tensor;
  bounds?: (number | null)[];
  scipy: number;
  least?: number;
};

const rosenbrock = (x: pb.Tensor) =>
  pb.expr`100 * (${x.get("1:")} - ${x.get(":-1")} ** 2) ** 2 + (1 - ${x.get(":-1")}) ** 2`.sum();

export const PROBLEMS: Record<string, Problem> = {
  "Rosenbrock 2": { start: [-1.2, 1], loss: rosenbrock, scipy: 44 },
  "Rosenbrock 10": { start: Array(5).fill([-1.2, 1]).flat(), loss: rosenbrock, scipy: 88 },
  "Rosenbrock 100": { start: Array(100).fill(0), loss: rosenbrock, scipy: 597 },
  "Rosenbrock in a box": { start: [-1.2, 1], loss: rosenbrock, bounds: [-2, 0.5], scipy: 4, least: 0.25 },
  Beale: {
    start: [1, 1],
    loss: ([a, b]) => pb.expr`(${[1.5, 2.25, 2.625]} - ${a} * (1 - ${pb.stack([b, b.pow(2), b.pow(3)])})) ** 2`.sum(),
    scipy: 16,
  },
  "Powell's singular function": {
    start: [3, -1, 0, 1],
    loss: ([a, b, c, d]) =>
      pb.expr`(${a} + 10 * ${b}) ** 2 + 5 * (${c} - ${d}) ** 2 + (${b} - 2 * ${c}) ** 4 + 10 * (${a} - ${d}) ** 4`,
    scipy: 30,
  },
  Wood: {
    start: [-3, -1, -3, -1],
    loss: ([
      a,
      b,
      c,
      d,
    ]) => pb.expr`100 * (${b} - ${a} ** 2) ** 2 + (1 - ${a}) ** 2 + 90 * (${d} - ${c} ** 2) ** 2 + (1 - ${c}) ** 2
      + 10 * (${b} + ${d} - 2) ** 2 + 0.1 * (${b} - ${d}) ** 2`,
    // By default SciPy stops after 20, on a saddle where the loss is 7.88. With ftol 1e-10 it reaches the optimum.
    scipy: 115,
  },
  Himmelblau: {
    start: [0, 0],
    loss: ([a, b]) => pb.expr`(${a} ** 2 + ${b} - 11) ** 2 + (${a} + ${b} ** 2 - 7) ** 2`,
    scipy: 16,
  },
  "Brown's badly scaled function": {
    start: [1, 1],
    loss: ([a, b]) => pb.expr`(${a} - 1e6) ** 2 + (${b} - 2e-6) ** 2 + (${a} * ${b} - 2) ** 2`,
    scipy: 25,
  },
  "an ill-conditioned bowl": {
    start: Array(50).fill(0),
    loss: (x) => x.sub(1).mul(pb.arange(1, 51)).square().sum(),
    scipy: 214,
  },
  "non-negative smoothing": {
    start: Array(30).fill(0.5),
    loss: (x) =>
      x
        .get("1:")
        .sub(x.get(":-1"))
        .square()
        .sum()
        .add(x.sub(pb.arange(30).astype("float64").sin()).square().sum()),
    bounds: [0, null],
    scipy: 13,
    least: 9.608859619585983,
  },
};
