// The numbers of the fields in onnx.proto, by message.

/** ModelProto. */
export const MODEL = { graph: 7, opsets: 8, functions: 25 } as const;
/** OperatorSetIdProto. */
export const OPSET = { domain: 1, version: 2 } as const;
/** FunctionProto. */
export const FUNCTION = {
  name: 1,
  inputs: 4,
  outputs: 5,
  nodes: 7,
  opsets: 9,
  domain: 10,
  defaults: 11,
  overload: 13,
} as const;
/** GraphProto. */
export const GRAPH = {
  nodes: 1,
  initializers: 5,
  inputs: 11,
  outputs: 12,
  innerValues: 13,
  sparseInitializers: 15,
  metadata: 16,
} as const;
/** NodeProto. */
export const NODE = { inputs: 1, outputs: 2, name: 3, operator: 4, attributes: 5, domain: 7, overload: 8 } as const;
/** AttributeProto. */
export const ATTRIBUTE = {
  name: 1,
  float: 2,
  integer: 3,
  text: 4,
  tensor: 5,
  graph: 6,
  floats: 7,
  integers: 8,
  texts: 9,
  kind: 20,
  reference: 21,
} as const;
/** ValueInfoProto. */
export const VALUE = { name: 1, type: 2, metadata: 4 } as const;
/** TypeProto. */
export const TYPE = { tensor: 1 } as const;
/** TypeProto.Tensor. */
export const TENSOR_TYPE = { elements: 1, shape: 2 } as const;
/** TensorShapeProto. */
export const SHAPE = { axes: 1 } as const;
/** TensorShapeProto.Dimension. */
export const AXIS = { size: 1, name: 2 } as const;
/** TensorProto. */
export const TENSOR = {
  shape: 1,
  type: 2,
  floats: 4,
  int32s: 5,
  int64s: 7,
  name: 8,
  bytes: 9,
  doubles: 10,
  uint64s: 11,
  external: 13,
  isExternal: 14,
} as const;
