import { reachedGradient } from "../../autodiff/gradients.js";
import { strict } from "../../core/calls.js";
import { checkNumber } from "../../core/checks.js";
import { realOf } from "../../core/dtype.js";
import { unrecorded } from "../../dispatch/no-grad.js";
import { Tensor } from "../../dispatch/tensor.js";
import { fromParts, partsOf, type Value } from "../../formulas/complex.js";
import type { Expr } from "../../formulas/expr.js";
import { defineFormula, perDtype } from "../../formulas/formula.js";
import { NO_SCALARS } from "../../formulas/mapping.js";
import { div } from "../../ops/binary.js";
import { zeros } from "../../ops/creation.js";
import { variableOf } from "../../ops/gradients.js";
import { stack } from "../../ops/joining.js";
import { mapInto } from "../../primitives/in-place.js";
import { cast } from "../../primitives/map.js";
import { checkParameters } from "./parameters.js";

const scaling = perDtype((dtype) =>
  defineFormula("clipGradNorm", [dtype, realOf(dtype)], (x: Value, factor: Expr) => [
    fromParts(dtype, (part) => partsOf(x)[part].mul(factor)),
  ]),
);

/** Scales the gradients down, in place, so that their joint norm is at most `max`. Returns the norm that they had. */
export const clipGradNorm = /* @__PURE__ */ strict("clipGradNorm", (params: Iterable<Tensor>, max: number): Tensor => {
  checkNumber("clipGradNorm", "max", max, 0);
  const tensors = checkParameters("clipGradNorm", params instanceof Tensor ? [params] : params);
  const gradients = tensors.map(variableOf).flatMap((variable) => (variable && reachedGradient(variable)) ?? []);
  if (gradients.length === 0) return zeros([], { device: tensors[0]?.device });
  return unrecorded(() => {
    const norm = stack(gradients.map((gradient) => gradient.norm())).norm();
    const factor = div(max, norm.add(1e-6)).clip(null, 1);
    for (const gradient of gradients) {
      const { dtype } = gradient;
      mapInto({ formula: scaling(dtype), scalars: NO_SCALARS }, [gradient, cast(factor, realOf(dtype))], [gradient]);
    }
    return norm;
  });
});
