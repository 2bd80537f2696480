/** ONNX models as modules, which run, compile, differentiate and save again. */
export { load, save } from "./files.js";
export { type ForwardOptions, OnnxModel, type ValueInfo } from "./model.js";
