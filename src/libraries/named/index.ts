/** Tensors whose axes have names, and may be padded. */
export { type Backend, type Combination, type Comparison, registerBackend } from "./backend.js";
export { Dim } from "./dim.js";
export { combine, compare, contract, permute, rangeOverDim, reduce, softmax } from "./functions.js";
export { NamedTensor, named } from "./named-tensor.js";
export { tensorBackend } from "./tensor-backend.js";
