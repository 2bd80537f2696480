import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { cast } from "../../../primitives/map.js";
import { det } from "../../linalg/index.js";
import type { NodeCall, Operators } from "../operator.js";

const transposedIf = (node: NodeCall, flag: string, x: Tensor): Tensor =>
  node.flag(flag) && x.ndim > 1 ? x.swapaxes(-1, -2) : x;
const scaled = (x: Tensor, factor: number): Tensor => (factor === 1 ? x : x.mul(factor));

/** alpha A B + beta C, with the factors transposed as the node says. */
export function gemm(node: NodeCall, a: Tensor, b: Tensor, c?: Tensor): Tensor {
  const product = scaled(
    transposedIf(node, "transA", a).matmul(transposedIf(node, "transB", b)),
    node.number("alpha", 1),
  );
  const beta = node.number("beta", 1);
  return cast(c && beta !== 0 ? product.add(scaled(c, beta)) : product, a.dtype);
}

/** Products of matrices. */
export const PRODUCTS: Operators = {
  MatMul: (_, a, b) => a.matmul(b),
  Gemm: gemm,
  "com.microsoft.FusedMatMul"(node, a, b) {
    if (node.flag("transBatchA") || node.flag("transBatchB")) throw node.fail`transposed batches are not supported`;
    return gemm(node, a, b);
  },
  GroupedMatMul(node, x, weights, groups, bias?: Tensor) {
    const chosen = transposedIf(node, "transB", weights).take(groups, 0);
    const y = x.get(":", null, null).matmul(chosen).squeeze(2);
    return bias ? y.add(bias.take(groups, 0)) : y;
  },
  Einsum: (node, ...operands) => cast(pb.einsum(node.text("equation"), ...operands), operands[0].dtype),
  Det: (_, x) => det(x),
};
