import { broadcastShapes, sizeOf } from "../../core/shape.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { zeros } from "../../ops/creation.js";
import { filledWith, masked } from "../../ops/masks.js";
import { multinomial } from "../../ops/sampling.js";
import { gather } from "../../primitives/indexing.js";
import { stopGradient } from "../../primitives/layout.js";
import type { Chances } from "./counts.js";
import { Distribution, type DistributionOptions } from "./distribution.js";
import { type Constraint, entropyTerm, type Family, formula, guardedLog, NONNEGATIVE } from "./family.js";
import { spelled } from "./spellings.js";

const logOf = /* @__PURE__ */ formula("logits", guardedLog);

/** A value as an index that can be trusted: 0 unless it is one of the classes. */
const nearestClass = /* @__PURE__ */ formula("Categorical.logProb", (x, count) =>
  x.greaterEqual(0).and(x.less(count)).select(x, 0).cast("int32"),
);
const ofClassOnly = /* @__PURE__ */ formula("Categorical.logProb", (x, index, log) =>
  x.isNaN().select(Number.NaN, x.equal(index).select(log, -Infinity)),
);

function logProbOf(value: Tensor, logs: Tensor): Tensor {
  const count = logs.shape[logs.ndim - 1];
  const shape = broadcastShapes("Categorical.logProb", [value, { shape: logs.shape.slice(0, -1) }]);
  const x = stopGradient(filledWith(value, 0));
  const index = nearestClass(x, count).broadcastTo(shape);
  const picked = gather(logs.broadcastTo([...shape, count]), index.unsqueeze(-1), shape.length).squeeze(-1);
  return ofClassOnly(masked(x, value.invalid), index, picked);
}

/** As in PyTorch, classes have no mean. */
const notANumber = (x: Tensor): Tensor => stopGradient(x).get("...", 0).mul(Number.NaN);

function familyBy(
  spelling: string,
  constraint: Constraint,
  logsOf: (x: Tensor) => Tensor,
  weightsOf: (x: Tensor) => Tensor,
): Family {
  return {
    name: "Categorical",
    parameters: { [spelling]: constraint },
    ranks: [1],
    canonical: (x) => [logsOf(x)],
    draw({ shape, options: { generator, device } }, x) {
      if (sizeOf(shape) === 0) return zeros(shape, { dtype: "int32", device });
      const rows = weightsOf(x).reshape(-1, x.shape[x.ndim - 1]);
      return multinomial(rows, sizeOf(shape) / rows.shape[0], { replacement: true, generator })
        .T.contiguous()
        .reshape(shape);
    },
    logProb: (value, x) => logProbOf(value, logsOf(x)),
    entropy: (x) => entropyTerm(logsOf(x)).sum(-1),
    mean: notANumber,
    variance: notANumber,
  };
}

const sharesOf = (weights: Tensor): Tensor => weights.div(weights.sum(-1, { keepdims: true }));

const FAMILIES = {
  probs: /* @__PURE__ */ familyBy(
    "probs",
    { demand: "finite, from 0 up and not all 0", holds: (p) => NONNEGATIVE.holds(sharesOf(p.abs()).mul(p.sign()), []) },
    (p) => logOf(sharesOf(p)),
    (p) => p,
  ),
  logits: /* @__PURE__ */ familyBy(
    "logits",
    { demand: "below Infinity and not all -Infinity", holds: (x) => x.max(-1).isfinite() },
    (x) => x.logSoftmax(-1),
    (x) => x.softmax(-1),
  ),
};

/** The distribution of int32 classes from 0 up, with a weight or a logit for each along the last axis. */
export class Categorical extends Distribution {
  constructor(chances: Chances, options?: DistributionOptions) {
    const [spelling, value, checked] = spelled("Categorical", ["probs", "logits"], chances, options);
    super(FAMILIES[spelling], [value], checked);
  }

  /** The probabilities, which add up to 1. */
  get probs(): Tensor {
    return this.summary((x) => ("probs" in this.family.parameters ? sharesOf(x) : x.softmax(-1)), null);
  }

  /** Their logarithms. */
  get logits(): Tensor {
    return this.summary((x) => ("probs" in this.family.parameters ? logOf(sharesOf(x)) : x.logSoftmax(-1)), null);
  }
}
