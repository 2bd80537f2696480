// The ops that have one main tensor. Each is a function of the package and a method of Tensor.
export {
  add,
  arctan2,
  div,
  equal,
  floorDiv,
  fmod,
  greater,
  greaterEqual,
  hypot,
  less,
  lessEqual,
  logaddexp,
  logicalAnd,
  logicalOr,
  logicalXor,
  maximum,
  minimum,
  mod,
  mul,
  notEqual,
  pow,
  squaredDifference,
  sub,
} from "./binary.js";
export * from "./bitwise.js";
export { isclose } from "./closeness.js";
export { astype, clone, contiguous, detach } from "./copies.js";
export { diag, diagonal, trace, tril, triu } from "./diagonals.js";
export { rearrange, reducePattern, repeatPattern } from "./einops.js";
export { copysign, nanToNum, nextafter, signbit } from "./floats.js";
export { get, withEntries as with } from "./indexing.js";
export { split } from "./joining.js";
export { filled, withMask } from "./masks.js";
export { norm } from "./norm.js";
export { pad } from "./pad.js";
export { dot, matmul, outer, tensordot } from "./products.js";
export { shuffle } from "./random.js";
export { all, any, argmax, argmin, max, min, prod, sum } from "./reductions.js";
export { repeat, roll, tile } from "./repeating.js";
export { round } from "./rounding.js";
export { cumprod, cumsum } from "./scans.js";
export { broadcastTo, flatten, flip, moveaxis, reshape, squeeze, swapaxes, transpose, unsqueeze } from "./shape.js";
export { logSoftmax, softmax } from "./softmax.js";
export { argsort, sort, topk } from "./sorting.js";
export * from "./special.js";
export { logsumexp, mean, std, variance as var } from "./statistics.js";
export { nonzero, scatterAdd, take, takeAlongAxis } from "./take.js";
export * from "./unary.js";
export { clip, maskedFill } from "./where.js";
