/** Linear algebra on matrices and stacks of them, with gradients. It computes in float64, whatever the dtype. */
export { cholesky, eigh, qr, svd } from "./decompositions.js";
export type { CutoffOptions } from "./least-squares.js";
export { lstsq, pinv } from "./least-squares.js";
export { det, inv, slogdet, solve, solveTriangular } from "./systems.js";
