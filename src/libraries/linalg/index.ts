/** Linear algebra on real or complex matrices and stacks of them, with gradients. Factorizations compute in float64. */
export { cholesky, lu, qr } from "./decompositions.js";
export { det, slogdet } from "./determinants.js";
export { eig, eigh, eigvals, eigvalsh, type HermitianOptions } from "./eigen.js";
export { expm, matrixPower } from "./functions.js";
export { type CutoffOptions, lstsq, pinv } from "./least-squares.js";
export { cond, type MatrixOrder, matrixNorm, matrixRank, type RankOptions, vecdot } from "./measures.js";
export { svd, svdvals } from "./singular.js";
export { choSolve, inv, solve, solveTriangular } from "./systems.js";
