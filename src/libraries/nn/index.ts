/** Layers, losses and the functions that they are made of. Names, layouts and defaults are PyTorch's. */
export type { StateDict } from "../../ops/state.js";
export type { GeluOptions } from "./activations.js";
export {
  ELU,
  elu,
  GELU,
  GLU,
  gelu,
  glu,
  Hardswish,
  hardswish,
  Identity,
  LeakyReLU,
  leakyRelu,
  Mish,
  mish,
  ReLU,
  ReLU6,
  relu6,
  Sigmoid,
  SiLU,
  Softmax,
  silu,
  softplus,
  Tanh,
} from "./activations.js";
export type { AttentionOptions } from "./attention.js";
export { scaledDotProductAttention } from "./attention.js";
export type { BatchNormOptions } from "./batch-norm.js";
export { BatchNorm1d, BatchNorm2d } from "./batch-norm.js";
export { type CellOptions, GRUCell, LSTMCell } from "./cell-layers.js";
export type { CrossEntropyOptions, LabelLossOptions } from "./classification.js";
export { crossEntropy, nllLoss } from "./classification.js";
export { clone } from "./clone.js";
export { Flatten, type Layer, Sequential } from "./containers.js";
export { Conv1d, Conv2d, Conv3d, ConvTranspose1d, ConvTranspose2d } from "./conv-layers.js";
export type { ConvOptions, ConvTransposeOptions } from "./convolution.js";
export { conv1d, conv2d, conv3d, convTranspose1d, convTranspose2d } from "./convolution.js";
export { Dropout, Dropout2d, dropout } from "./dropout.js";
export type { EmbeddingOptions } from "./embedding.js";
export { Embedding, embedding, oneHot } from "./embedding.js";
export { type GridSampleOptions, gridSample } from "./grid-sample.js";
export { init, type KaimingOptions } from "./init.js";
export { InstanceNorm2d, type InstanceNormOptions } from "./instance-norm.js";
export { type InterpolateOptions, interpolate, Upsample } from "./interpolate.js";
export { Linear, linear } from "./linear.js";
export type { LoadOptions, StateDifference } from "./loading.js";
export type { KlDivOptions, LogitLossOptions, Loss, LossOptions, WeightedLossOptions } from "./losses.js";
export {
  binaryCrossEntropy,
  binaryCrossEntropyWithLogits,
  huberLoss,
  klDiv,
  l1Loss,
  mseLoss,
  smoothL1Loss,
} from "./losses.js";
export { type ForwardHook, Module } from "./module.js";
export type { MultiheadForwardOptions, MultiheadOptions } from "./multihead.js";
export { MultiheadAttention } from "./multihead.js";
export { GroupNorm, LayerNorm, RMSNorm } from "./norm-layers.js";
export type { NormOptions } from "./normalization.js";
export { groupNorm, layerNorm, rmsNorm } from "./normalization.js";
export { buffer, type DtypeOption, parameter, skipInit } from "./parameter.js";
export type { AvgPoolOptions, MaxPoolOptions } from "./pooling.js";
export {
  AdaptiveAvgPool2d,
  AvgPool1d,
  AvgPool2d,
  adaptiveAvgPool2d,
  avgPool1d,
  avgPool2d,
  MaxPool1d,
  MaxPool2d,
  maxPool1d,
  maxPool2d,
} from "./pooling.js";
export { type QuantizeOptions, quantize } from "./quantize.js";
export { type QuantizationOptions, QuantizedEmbedding, QuantizedLinear } from "./quantized-layers.js";
export type { RecurrentForwardOptions, RecurrentOptions } from "./recurrent.js";
export { GRU, LSTM, RNN } from "./recurrent.js";
export { cosineSimilarity, normalize } from "./similarity.js";
export type { TransformerDecoderForwardOptions, TransformerEncoderOptions } from "./transformer.js";
export { TransformerDecoderLayer, TransformerEncoderLayer } from "./transformer.js";
