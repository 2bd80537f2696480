/** Probability distributions that can be sampled and differentiated. Names and parameters are PyTorch's. */
export { Categorical } from "./categorical.js";
export { Bernoulli, Binomial, type Chances, Poisson } from "./counts.js";
export { Distribution, type DistributionOptions, ReparameterizedDistribution } from "./distribution.js";
export { klDivergence } from "./divergence.js";
export { Beta, Dirichlet, Gamma } from "./gamma-family.js";
export { type Covariance, MultivariateNormal } from "./multivariate-normal.js";
export { Exponential, LogNormal, Normal, Uniform } from "./simple.js";
export { StudentT } from "./student.js";
