// ONNX Runtime's weights of a few bits, packed into bytes, with a scale for each block of neighbours.
import { range } from "../../../core/shape.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { cast } from "../../../primitives/map.js";
import { narrow } from "../../../primitives/slices.js";
import * as nn from "../../nn/index.js";
import { isWidened } from "../format/tensors.js";
import { fixing, type NodeCall, type Operators } from "../operator.js";

/** Splits the bytes along the last axis into integers of the node's `bits` each, the lowest first. */
function unpacked(node: NodeCall, bytes: Tensor): Tensor {
  const bits = node.number("bits", 4);
  if (![2, 4, 8].includes(bits)) throw node.fail`only weights of 2, 4 or 8 bits are supported`;
  const parts = range(8 / bits).map((i) => pb.bitwiseAnd(pb.rightShift(bytes, i * bits), 2 ** bits - 1));
  return pb.stack(parts, -1).reshape(bytes.shape.with(-1, bytes.shape[bytes.ndim - 1] * parts.length));
}

/** The zero point of unsigned codes that have none of their own. */
const middleCode = (node: NodeCall): number => 2 ** (node.number("bits", 4) - 1);

/** A product with weights [columns, blocks, bytes]. */
function blockProduct(node: NodeCall, x: Tensor, packed: Tensor, scales: Tensor, ...optional: Tensor[]): Tensor {
  const [zeros, groups, bias]: (Tensor | undefined)[] = optional;
  if (groups) throw node.fail`only blocks that lie in order are supported`;
  const [depth, columns] = [node.number("K"), node.number("N")];
  const blocks = Math.ceil(depth / node.number("block_size"));
  const perBlock = (setting: Tensor): Tensor => setting.reshape(columns, -1).get(":", `:${blocks}`, null);
  const zero = zeros && perBlock(zeros.dtype === "uint8" ? unpacked(node, zeros.reshape(columns, -1)) : zeros);
  const codes = cast(unpacked(node, packed.reshape(columns, blocks, -1)), scales.dtype);
  const weight = codes.sub(zero ?? middleCode(node)).mul(perBlock(scales));
  return nn.linear(x, narrow(weight.reshape(columns, -1), 1, 0, depth), bias);
}

/** Entries of a table. Only those that are picked are expanded. */
function blockGather(node: NodeCall, table: Tensor, indices: Tensor, scales: Tensor, zeros?: Tensor): Tensor {
  const [axis, blockAxis] = [
    node.axis(table, 0, table.ndim, "gather_axis"),
    node.axis(table, 1, table.ndim, "quantize_axis"),
  ];
  if (axis >= blockAxis) throw node.fail`only blocks along a later axis than the gathered one are supported`;
  // A table of ONNX's own 4-bit type was unpacked when it was read.
  const isPacked = !isWidened(table);
  const picked = (x: Tensor): Tensor => x.take(indices, axis);
  const codesOf = (x: Tensor): Tensor => cast(isPacked ? unpacked(node, picked(x)) : picked(x), scales.dtype);
  const [codes, along] = [codesOf(table), blockAxis - table.ndim];
  const perEntry = (setting: Tensor): Tensor =>
    narrow(
      setting.repeat(node.number("block_size", 128), along),
      codes.ndim + along,
      0,
      codes.shape[codes.ndim + along],
    );
  const zero = zeros ? perEntry(codesOf(zeros)) : isPacked ? middleCode(node) : 0;
  return codes.sub(zero).mul(perEntry(picked(scales)));
}

const FLOAT4_SIZES = [0, 1 / 192, 2 / 3, 1, 1 / 3, 1 / 2, 1 / 6, 1 / 4];

/** What the codes of bitsandbytes stand for: 4-bit floats, or quantiles of the normal distribution (Dettmers, 2023). */
const CODEBOOKS = [
  [...FLOAT4_SIZES, ...FLOAT4_SIZES.map((size) => -size)],
  [
    -1, -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.09105004, 0, 0.0795803, 0.1609302, 0.2461123,
    0.33791524, 0.44070983, 0.562617, 0.72295684, 1,
  ],
];

/** A product with weights [columns × depth] in such codes, the first of two in the high bits of its byte. */
function codebookProduct(node: NodeCall, x: Tensor, packed: Tensor, scales: Tensor): Tensor {
  const [depth, columns, codebook] = [node.number("K"), node.number("N"), CODEBOOKS[node.number("quant_type")]];
  if (!codebook || !node.flag("transB", true)) throw node.fail`only the types 0 and 1, with transB, are supported`;
  const codes = unpacked(node, packed.reshape(-1, 1)).flip(1).flatten();
  const values = pb.tensor(codebook, { dtype: scales.dtype, device: x.device }).take(codes);
  const [units, sizes] = [values, scales.repeat(node.number("block_size"))].map((y) =>
    narrow(y, 0, 0, columns * depth),
  );
  return nn.linear(x, units.mul(sizes).reshape(columns, depth));
}

/** Operators on such weights. Gradients pass through the products to their input. */
export const PACKED_WEIGHTS: Operators = {
  "com.microsoft.MatMulNBits": fixing([1, 2, 3, 4], blockProduct),
  "com.microsoft.MatMulBnb4": fixing([1, 2], codebookProduct),
  "com.microsoft.GatherBlockQuantized": fixing([0, 2, 3], blockGather),
};
