// The values that kernels are written with.
export { Int } from "./int.js";
export { IntVector } from "./int-vector.js";
export { Mask } from "./mask.js";
export { Pointer } from "./pointer.js";
export type { IntLike, IntVectorLike, VectorLike } from "./value.js";
export { Vector } from "./vector.js";
