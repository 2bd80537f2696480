// Exchanges of tensors. All ranks must make the same calls in the same order, with equal shapes and dtypes.
import { checkChoice, checkInteger } from "../../core/checks.js";
import { type DType, isInexact, realOf } from "../../core/dtype.js";
import { misuse, show } from "../../core/errors.js";
import { isContiguous } from "../../core/view.js";
import { allocate } from "../../dispatch/devices.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { hasHistory } from "../../ops/gradients.js";
import { refuseMask } from "../../ops/masks.js";
import "../../ops/methods.js";
import { asTensor, refuseComplex, workingDtype } from "../../ops/operands.js";
import { dataOf } from "../../ops/values.js";
import { copyInto } from "../../primitives/in-place.js";
import { stopGradient } from "../../primitives/layout.js";
import { cast, copy } from "../../primitives/map.js";
import type { WireType } from "./mpi.js";
import { meet, rank, worldSize } from "./world.js";

function asMessage(op: string, given: TensorLike): Tensor {
  const x = refuseMask(op, asTensor(op, given));
  if (x.device !== "cpu") throw misuse(op)`${x} is on ${x.device}. Use await x.read() first.`;
  return x;
}

/** The dtype in which elements travel to be reduced. */
export const wireDtype = (dtype: DType): DType =>
  isInexact(dtype) || dtype === "int64" ? workingDtype(dtype) : "int32";

/** A new tensor, without a history, that has on every rank the sum, mean or maximum over all of them. */
export function allReduce(given: TensorLike, kind: "sum" | "mean" | "max" = "sum"): Tensor {
  const op = "allReduce";
  const x = asMessage(op, given);
  if (checkChoice(op, "the kind", kind, ["sum", "mean", "max"]) === "max") refuseComplex(op, x);
  const world = meet(op, `${show(x)}, ${kind}`);
  const wire = kind === "mean" && !isInexact(x.dtype) ? "int64" : wireDtype(x.dtype);
  let result = copy(stopGradient(x), wire);
  // MPI's maximum may drop a NaN, so those are counted apart.
  const nans = world && kind === "max" && isInexact(wire) ? cast(result.isnan(), "int32") : null;
  world?.allReduce(dataOf(op, result), realOf(wire) as WireType, kind === "max" ? "max" : "sum");
  if (nans) {
    world?.allReduce(dataOf(op, nans), "int32", "max");
    result = result.maskedFill(nans, Number.NaN);
  }
  if (kind !== "mean") return cast(result, x.dtype);
  return isInexact(x.dtype) ? cast(result.div(worldSize()), x.dtype) : result.div(worldSize());
}

/**
 * Overwrites `x` on every rank with what it is on the rank `root`, and returns it. A tensor that cannot be written,
 * as it has a history or is a broadcast view, stays as it is, and a new one is returned.
 */
export function broadcast(given: TensorLike, root = 0): Tensor {
  const x = asMessage("broadcast", given);
  if (checkInteger("broadcast", "root", root, 0) >= worldSize()) {
    throw misuse("broadcast")`there is no rank ${root} among ${worldSize()}`;
  }
  const world = meet("broadcast", `${show(x)}, ${root}`);
  const isWritable = !hasHistory(x) && !x.steps.some((step, axis) => step === 0 && x.shape[axis] > 1);
  const message = isWritable && isContiguous(x) ? x : copy(stopGradient(x));
  world?.broadcast(dataOf("broadcast", message), root);
  if (!isWritable) return message;
  if (rank() !== root && message !== x) copyInto(message, x);
  else if (rank() !== root) x.storage.version++;
  return x;
}

/** The tensors of all ranks, stacked along a new first axis in the order of the ranks. */
export function allGather(given: TensorLike): Tensor {
  const x = asMessage("allGather", given);
  const world = meet("allGather", show(x));
  const all = allocate("allGather", { shape: [worldSize(), ...x.shape], dtype: x.dtype }, "cpu");
  copyInto(stopGradient(x), all.get(rank()));
  for (let root = 0; root < worldSize(); root++) world?.broadcast(dataOf("allGather", all.get(root)), root);
  return all;
}

/** Returns once every rank has called it. */
export function barrier(): void {
  meet("barrier", "");
}
