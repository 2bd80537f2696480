/** Layers, losses and the functions that they are made of. Names, layouts and defaults are PyTorch's. */
export type { StateDict } from "../ops/state.js";
export {
  Dropout,
  dropout,
  GELU,
  gelu,
  LeakyReLU,
  leakyRelu,
  ReLU,
  Sigmoid,
  SiLU,
  Softmax,
  silu,
  softplus,
  Tanh,
} from "./activations.js";
export { scaledDotProductAttention } from "./attention.js";
export { crossEntropy, nllLoss } from "./classification.js";
export { Flatten, type Layer, Sequential } from "./containers.js";
export { Conv1d, Conv2d, ConvTranspose2d } from "./conv-layers.js";
export { conv1d, conv2d, convTranspose2d } from "./convolution.js";
export { Embedding, embedding, Linear, linear, oneHot } from "./linear.js";
export { binaryCrossEntropy, binaryCrossEntropyWithLogits, huberLoss, l1Loss, mseLoss } from "./losses.js";
export { Module } from "./module.js";
export { BatchNorm1d, BatchNorm2d, GroupNorm, LayerNorm, RMSNorm } from "./norm-layers.js";
export { groupNorm, layerNorm, rmsNorm } from "./normalization.js";
export { parameter } from "./parameter.js";
export { AvgPool2d, avgPool2d, MaxPool2d, maxPool2d } from "./pooling.js";
export { GRU, LSTM, RNN } from "./recurrent.js";
export { MultiheadAttention, TransformerEncoderLayer } from "./transformer.js";
