// The values of a polynomial, with coefficients from the highest power down.
import { strict } from "../../core/calls.js";
import { misuse } from "../../core/errors.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { add } from "../binary.js";
import { zerosLike } from "../creation.js";
import { elementwise } from "../elementwise.js";
import { converted, promoted } from "../operands.js";
import { computingDtype, throughFloat64 } from "../promotion.js";
import { unstack } from "./stacking.js";

const hornerStep = /* @__PURE__ */ elementwise({
  name: "polyval",
  real: (sum, x, coefficient) => sum.mul(x).add(coefficient),
  complex: (sum, x, coefficient) => sum.mul(x).add(coefficient),
});

/** The values at `x` of the polynomial whose coefficients lie along the first axis of `p`. */
export const polyval = /* @__PURE__ */ strict("polyval", (p: TensorLike, x: TensorLike): Tensor => {
  const precise = throughFloat64("polyval", [p, x], polyval);
  if (precise) return precise;
  const [coefficients, points] = promoted("polyval", [p, x]);
  if (coefficients.ndim === 0) throw misuse("polyval")`expected a vector of coefficients, got ${coefficients}`;
  const { dtype, device } = points;
  const [own, at] = [coefficients, points].map((y) => converted(y, computingDtype(dtype, [dtype], device)));
  const [highest, ...rest] = unstack(own);
  if (rest.length === 0) return converted(add(zerosLike(at, { mask: at.invalid }), highest ?? 0), dtype);
  return converted(
    rest.reduce((sum, coefficient) => hornerStep(sum, at, coefficient), highest),
    dtype,
  );
});
