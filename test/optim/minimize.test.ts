import * as pb from "pullback";
import { cholesky } from "pullback/linalg";
import { minimize } from "pullback/optim";
import { expect, test } from "vitest";
import { PROBLEMS } from "./problems.js";

const leaf = (values: pb.TensorLike, dtype: pb.DType = "float64") => pb.array(values, { dtype, requiresGrad: true });
const rosenbrock = PROBLEMS["Rosenbrock 2"].loss;

test.each(Object.entries(PROBLEMS))(
  "%s is solved in at most 1.5 times SciPy's evaluations",
  (_, { start, loss, bounds, scipy, least = 0 }) => {
    const x = leaf(start);
    const result = minimize(() => loss(x), [x], { bounds: bounds && [bounds] });
    expect(result.success, result.message).toBe(true);
    expect(result.loss - least).toBeLessThan(1e-5);
    expect(result.evaluations).toBeLessThanOrEqual(1.5 * scipy);
  },
);

test("it goes on where SciPy takes a stall for convergence", () => {
  const x = leaf([0, 0, 0]);
  expect(minimize(() => rosenbrock(x), [x], { bounds: [[-1, 0.5]] }).success).toBe(true);
  expect(pb.allclose(x, [0.5, 0.25743, 0.06627], { rtol: 0, atol: 1e-5 }), `${x}`).toBe(true);
});

test("masked entries and every grad are left alone, and a complex parameter is two reals", () => {
  const [x, z] = [pb.array([5, 5], { mask: [0, 1], requiresGrad: true }), leaf([0], "complex128")];
  minimize(
    () =>
      x
        .square()
        .sum()
        .add(z.sub(pb.complex(1, 2)).abs().square().sum()),
    [x, z],
  );
  expect([pb.allclose(x.data, [0, 5], { atol: 1e-5 }), pb.allclose(z, pb.complex(1, 2)), x.grad.any().item()]).toEqual([
    true,
    true,
    0,
  ]);
});

test("float32 converges as far as its rounding allows", () => {
  const x = leaf([-1.2, 1], "float32");
  expect(minimize(() => rosenbrock(x).add(10), [x]).success).toBe(true);
  expect(pb.allclose(x, [1, 1], { atol: 1e-2 })).toBe(true);
});

test.each<[string, (x: pb.Tensor) => pb.Tensor, object?]>([
  ["NaN or infinite at the starting point", (x) => x.sub(9).log().sum()],
  ["NaN or infinite in the direction of descent", (x) => x.add(x.detach().sub(1).sqrt().mul(0)).sum()],
  ["stalled", (x) => x.detach().square().mul(2).sub(x.square()).sum()],
  ["limit of 2 iterations", rosenbrock, { maxIter: 2 }],
  ["onIteration", rosenbrock, { onIteration: () => false }],
])("a failure says %s, and leaves the best point", (message, loss, options) => {
  const x = leaf([3, 2]);
  const result = minimize(() => loss(x), [x], options);
  expect([result.success, result.loss]).toEqual([false, loss(x).item()]);
  expect(result.message).toContain(message);
});

test("a trial point that an op refuses is stepped back from, but a program's own error ends the fit", () => {
  const x = pb.array([[0.5]], { requiresGrad: true });
  expect(minimize(() => cholesky(x).log().mul(-2).add(x.mul(10)).sum(), [x]).success).toBe(true);
  expect(x.item()).toBeCloseTo(0.1, 5);
  expect(minimize(() => cholesky(x).sum(), [x]).success).toBe(false);
  const failing = () => (x.item() < 0 ? JSON.parse("{") : x.sum());
  expect(() => minimize(failing, [x])).toThrow(SyntaxError);
});
