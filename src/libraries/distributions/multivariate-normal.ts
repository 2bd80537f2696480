import { misuse } from "../../core/errors.js";
import { sizeOf } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { randn } from "../../ops/random.js";
import { eye } from "../../ops/ranges.js";
import { swapLast } from "../../primitives/layout.js";
import { diagonalOf } from "../linalg/algebra.js";
import { cholesky, solveTriangular } from "../linalg/index.js";
import { type DistributionOptions, ReparameterizedDistribution } from "./distribution.js";
import { type Constraint, type Family, FINITE, LOG_ROOT_TWO_PI } from "./family.js";
import { type OneOf, spelled } from "./spellings.js";

const SPELLINGS = ["covarianceMatrix", "precisionMatrix", "scaleTril"] as const;

/** One of `{ covarianceMatrix }`, `{ precisionMatrix }` and `{ scaleTril }`. A bare value is the covariance. */
export type Covariance = OneOf<"covarianceMatrix" | "precisionMatrix" | "scaleTril">;

/** Half the logarithm of the covariance's determinant. */
export const logVolume = (factor: Tensor): Tensor => diagonalOf(factor).log().sum(-1);

/** The squared length of vectors, in units of the factor. */
export function squaredDistance(x: Tensor, factor: Tensor): Tensor {
  // Vectors that share a factor become the columns of one system.
  const shared = Math.max(x.ndim + 1 - factor.ndim, 0);
  const columns = x.reshape([sizeOf(x.shape.slice(0, shared)), ...x.shape.slice(shared)]).moveaxis(0, -1);
  const squares = solveTriangular(factor, columns, { upper: false }).square().sum(-2);
  return squares.moveaxis(-1, 0).reshape([...x.shape.slice(0, shared), ...squares.shape.slice(0, -1)]);
}

/** Any vectors as rows of one product, where the factor is shared. */
const stretched = (z: Tensor, factor: Tensor): Tensor =>
  factor.ndim === 2 ? z.matmul(factor.T) : factor.matmul(z.unsqueeze(-1)).squeeze(-1);

/** With the axes reversed, the Cholesky factor of the precision is upper triangular, and its inverse is what is wanted. */
function factorOfInverse(precision: Tensor): Tensor {
  const inverse = swapLast(cholesky(precision.flip([-2, -1])).flip([-2, -1]));
  return solveTriangular(inverse, eye(inverse.shape[inverse.ndim - 1], { dtype: inverse.dtype }), { upper: false });
}

function checkSizes(loc: Tensor, matrix: Tensor): Tensor {
  const length = loc.shape[loc.ndim - 1];
  if (matrix.shape.slice(-2).every((size) => size === length)) return matrix;
  throw misuse("MultivariateNormal")`loc ${loc} needs a ${length} × ${length} matrix, got ${matrix}`;
}

const SYMMETRIC: Constraint = {
  demand: "finite and symmetric",
  holds(a, [loc]) {
    const roots = diagonalOf(checkSizes(loc, a)).abs().sqrt();
    return a
      .sub(swapLast(a))
      .abs()
      .lessEqual(roots.unsqueeze(-1).mul(roots.unsqueeze(-2)).mul(1e-4));
  },
};

const TRIANGULAR: Constraint = {
  demand: "finite and lower triangular, with a diagonal above 0",
  holds: (a, [loc]) => checkSizes(loc, a).sub(a.tril()).equal(0).logicalAnd(diagonalOf(a).greater(0).unsqueeze(-1)),
};

const familyBy = (spelling: string, constraint: Constraint, factorOf: (matrix: Tensor) => Tensor): Family => ({
  name: "MultivariateNormal",
  parameters: { loc: FINITE, [spelling]: constraint },
  ranks: [1, 2],
  isMultivariate: true,
  prepare: (loc, matrix) => [loc, factorOf(checkSizes(loc, matrix))],
  draw: ({ shape, options }, loc, factor) => stretched(randn(shape, options), factor).add(loc),
  logProb: (x, loc, factor) =>
    squaredDistance(x.sub(loc), factor)
      .mul(-0.5)
      .sub(logVolume(factor).add(loc.shape[loc.ndim - 1] * LOG_ROOT_TWO_PI)),
  entropy: (loc, factor) => logVolume(factor).add(loc.shape[loc.ndim - 1] * (LOG_ROOT_TWO_PI + 0.5)),
  mean: (loc) => loc,
  variance: (_, factor) => factor.square().sum(-1),
});

const FAMILIES = {
  covarianceMatrix: /* @__PURE__ */ familyBy("covarianceMatrix", SYMMETRIC, (a) => cholesky(a)),
  precisionMatrix: /* @__PURE__ */ familyBy("precisionMatrix", SYMMETRIC, factorOfInverse),
  scaleTril: /* @__PURE__ */ familyBy("scaleTril", TRIANGULAR, (a) => a.tril()),
};

/**
 * The normal distribution of vectors along the last axis. A matrix that is not positive definite throws.
 * @example new MultivariateNormal(pb.zeros([n]), kernel).logProb(observed)
 */
export class MultivariateNormal extends ReparameterizedDistribution {
  constructor(loc: TensorLike, covariance: Covariance, options?: DistributionOptions) {
    const [spelling, matrix, checked] = spelled("MultivariateNormal", SPELLINGS, covariance, options);
    super(FAMILIES[spelling], [loc, matrix], checked);
  }

  get loc(): Tensor {
    return this.summary((loc) => loc);
  }

  /** The Cholesky factor of the covariance. */
  get scaleTril(): Tensor {
    return this.summary((_, factor) => factor, [...this.batchShape, ...this.eventShape, ...this.eventShape]);
  }

  get covarianceMatrix(): Tensor {
    const factor = this.scaleTril;
    return factor.matmul(swapLast(factor));
  }
}
