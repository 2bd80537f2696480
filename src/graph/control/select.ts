import type { Tensor } from "../../dispatch/tensor.js";
import type { Value } from "../../formulas/complex.js";
import type { Expr } from "../../formulas/expr.js";
import { choose } from "../../primitives/arithmetic.js";
import { mapper } from "../../primitives/map.js";

const choice = /* @__PURE__ */ mapper("where", (holds: Expr, a: Value, b: Value) => choose(holds, a, b));

/** `a` if the 0-d bool holds, else `b`: how each entry of a batch takes its own branch. */
export const select = (holds: Tensor, a: Tensor, b: Tensor): Tensor => choice([holds, a, b]);
