import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { type NodeCall, type Operators, roundingOnce } from "../operator.js";
import { logSoftmax } from "./reductions.js";

function negativeLogLikelihood(node: NodeCall, logProbabilities: Tensor, labels: Tensor, weights?: Tensor): Tensor {
  const isIgnored =
    node.attribute("ignore_index") === undefined
      ? pb.zerosLike(labels, { dtype: "bool" })
      : labels.equal(node.number("ignore_index"));
  const classes = pb.where(isIgnored, 0, labels);
  const picked = logProbabilities.takeAlongAxis(classes.unsqueeze(1), 1).squeeze(1);
  const shares = pb.where(isIgnored, 0, weights ? weights.take(classes) : pb.onesLike(picked));
  const losses = pb.where(isIgnored, 0, picked.neg()).mul(shares);
  const reductions = { none: () => losses, sum: () => losses.sum(), mean: () => losses.sum().div(shares.sum()) };
  return node.choice("reduction", reductions, "mean")();
}

/** Losses, with the classes along axis 1. */
export const LOSSES: Operators = {
  NegativeLogLikelihoodLoss: roundingOnce(negativeLogLikelihood),
  SoftmaxCrossEntropyLoss: roundingOnce((node, scores, labels, weights) => {
    const logProbabilities = logSoftmax(scores, 1);
    return [negativeLogLikelihood(node, logProbabilities, labels, weights), logProbabilities];
  }),
};
