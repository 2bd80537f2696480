// What a tensor shows of reverse mode.

import { backwardFrom, resetGraph } from "../autodiff/backward.js";
import { exposedGradient, setGradient } from "../autodiff/gradients.js";
import { context } from "../context.js";
import { strict } from "../core/calls.js";
import { callSynchronously, checkFlag, checkOptions, isPlainObject } from "../core/checks.js";
import { isInexact } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { broadcastsTo, sameShape } from "../core/shape.js";
import { unboxed } from "../dispatch/level.js";
import { unrecorded } from "../dispatch/no-grad.js";
import { Variable } from "../dispatch/tape.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { isInBody } from "../dispatch/tracing.js";
import { replaceWhere } from "../primitives/arithmetic.js";
import { broadcastConstant } from "../primitives/constants.js";
import { broadcast, stopGradient } from "../primitives/layout.js";
import { copy } from "../primitives/map.js";
import { filledWith } from "./masks.js";
import { asDtype } from "./operands.js";

/** The variables of leaves that are frozen for now, so that thawing one gives back what `compile` knew it by. */
const dormant = new WeakMap<Tensor, Variable>();

/** Whether a tensor was computed from one that requires a gradient. */
export const hasHistory = (x: Tensor): boolean => x.box !== null || Boolean(x.variable?.node);

/** Makes a tensor a leaf of the graph, or takes it out. */
export function setRequiresGrad(x: Tensor, value: boolean, op = "requiresGrad"): void {
  context.watcher?.notice(x);
  if (checkFlag(op, "requiresGrad", value ?? null) === (x.variable !== null)) return;
  if (hasHistory(x)) {
    throw misuse(op)`${x} has a history, which decides whether it requires a gradient. Use detach() first.`;
  }
  if (!isInexact(x.dtype)) throw misuse(op)`only float and complex tensors can require a gradient, not ${x}`;
  if (x.variable) {
    setGradient(x.variable, null);
    dormant.set(x, x.variable);
    x.variable = null;
    return;
  }
  const earlier = dormant.get(x);
  x.variable = earlier?.dtype === x.dtype && earlier.device === x.device ? earlier : new Variable(x);
  x.variable.isParameter ||= earlier?.isParameter ?? false;
  x.variable.name = x.name;
}

/** A tensor's place in the graph, noted by any trace. */
export function variableOf(x: Tensor): Variable | null {
  context.watcher?.notice(x);
  return x.variable;
}

/** The getter of `grad`. */
export function getGrad(x: Tensor): Tensor | null {
  const variable = variableOf(x);
  return variable && exposedGradient(variable);
}

/** The setter of `grad`. It takes a copy; `null` resets. */
export function setGrad(x: Tensor, value: TensorLike | null): void {
  const variable = variableOf(x);
  if (value === null) {
    zeroGrad(x);
    return;
  }
  if (!variable) throw misuse("grad")`${x} does not require a gradient. Set requiresGrad first.`;
  setGradient(variable, copy(broadcast(asGradient("grad", value, x, broadcastsTo), x.shape)));
}

function asGradient(op: string, given: TensorLike, x: Tensor, fits: typeof sameShape): Tensor {
  const gradient = filledWith(asDtype(op, given, x.dtype, x.device), 0);
  if (gradient.device !== x.device) {
    throw misuse(op)`the gradient is on ${gradient.device}, and the tensor on ${x.device}`;
  }
  if (!fits(gradient.shape, x.shape)) {
    throw misuse(op)`a gradient of ${x} must have its shape, got shape ${gradient.shape}`;
  }
  return stopGradient(unboxed(op, gradient));
}

/**
 * Adds the gradient of this tensor to the `grad` of every leaf that it was computed from. The seed defaults to ones.
 * A pass that reaches an `nn.parameter` lets go of the graph's values, unless `retainGraph` is true.
 */
export function backward(given: Tensor, gradient?: TensorLike | null, options?: { retainGraph?: boolean }): void {
  if (isPlainObject(gradient) && "retainGraph" in gradient)
    throw misuse("backward")`the seed comes first: backward(null, { retainGraph: true })`;
  const { retainGraph } = checkOptions("backward", options, ["retainGraph"]);
  checkFlag("backward", "retainGraph", retainGraph);
  if (given.box?.level.isOpen || isInBody()) {
    throw misuse("backward")`it cannot be called inside a transform, a loop or a branch. Use pb.grad() there.`;
  }
  const x = unboxed("backward", given);
  const variable = variableOf(x);
  if (!variable) {
    throw misuse("backward")`${x} was not computed from a tensor with requiresGrad, or was computed inside noGrad()`;
  }
  const fits: typeof sameShape = (a, b) => sameShape(a, b) || typeof gradient === "number";
  const seed =
    gradient === undefined || gradient === null
      ? broadcastConstant(x, 1, x.device)
      : copy(asGradient("backward", gradient, x, fits));
  const whole = broadcast(seed, x.shape);
  backwardFrom(variable, given.invalid ? replaceWhere(whole, given.invalid, 0) : whole, retainGraph);
}

/** Makes an intermediate result keep its gradient in a pass that reaches a parameter, and returns it. */
export function retainGrad(x: Tensor): Tensor {
  const variable = variableOf(x);
  if (!variable) throw misuse("retainGrad")`${x} does not require a gradient, so no backward pass will give it one`;
  variable.retainsGradient = true;
  return x;
}

/** Resets this tensor's gradient to zeros. */
export function zeroGrad(x: Tensor): void {
  const variable = variableOf(x);
  if (variable) setGradient(variable, null);
}

/** Resets the gradient of this tensor, and of every tensor that it was computed from. */
export function zeroGradAll(x: Tensor): void {
  const variable = variableOf(x);
  if (variable) resetGraph(variable);
}

/**
 * Runs a function without recording it for `backward`, and returns its result.
 * @example const predictions = pb.noGrad(() => model.forward(x));
 */
export const noGrad = /* @__PURE__ */ strict(
  "noGrad",
  <T>(work: () => T): T => unrecorded(() => callSynchronously("noGrad", work)),
);
