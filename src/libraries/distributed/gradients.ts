import { isReached, reachedGradient, setGradient } from "../../autodiff/gradients.js";
import { type DType, realOf } from "../../core/dtype.js";
import { misuse, quote, show } from "../../core/errors.js";
import { allocate } from "../../dispatch/devices.js";
import type { Variable } from "../../dispatch/tape.js";
import { Tensor } from "../../dispatch/tensor.js";
import { castValue, fromParts, partsOf, type Value } from "../../formulas/complex.js";
import { scalar } from "../../formulas/expr.js";
import { defineFormula, perDtype } from "../../formulas/formula.js";
import { dataOf } from "../../ops/values.js";
import { copyInto, mapInto } from "../../primitives/in-place.js";
import { reshape } from "../../primitives/layout.js";
import { fill } from "../../primitives/map.js";
import { cut } from "../../primitives/partition.js";
import { narrow } from "../../primitives/slices.js";
import { wireDtype } from "./collectives.js";
import type { WireType } from "./mpi.js";
import { meet } from "./world.js";

/** Gradients travel together in messages of up to this many elements, unless one alone has more. */
const BUCKET_ELEMENTS = 2 ** 23;

const division = perDtype((dtype) => {
  const wire = wireDtype(dtype);
  return defineFormula("average", [wire], (sum: Value) => [
    castValue(
      fromParts(wire, (part) => partsOf(sum)[part].div(scalar(0, realOf(wire)))),
      dtype,
    ),
  ]);
});

/** Kept from step to step, since fresh memory costs more than the copy into it. */
const buffers = new Map<DType, Tensor>();

function bufferFor(dtype: DType, size: number): Tensor {
  let buffer = buffers.get(dtype);
  if (!buffer || buffer.size < size) buffer = allocate("averageGradients", { shape: [size], dtype }, "cpu");
  if (size <= BUCKET_ELEMENTS) buffers.set(dtype, buffer);
  return narrow(buffer, 0, 0, size);
}

function bucketsOf(gradients: readonly Tensor[]): Tensor[][] {
  const buckets: Tensor[][] = [];
  const open: Map<DType, { members: Tensor[]; size: number }> = new Map();
  for (const gradient of gradients) {
    let bucket = open.get(gradient.dtype);
    if (!bucket || bucket.size + gradient.size > BUCKET_ELEMENTS) {
      bucket = { members: [], size: 0 };
      open.set(gradient.dtype, bucket);
      buckets.push(bucket.members);
    }
    bucket.members.push(gradient);
    bucket.size += gradient.size;
  }
  return buckets;
}

/**
 * Replaces the gradient of each parameter with its mean over the ranks. A rank whose pass did not reach a parameter
 * counts as zeros, and one that no rank reached stays unreached.
 */
export function averageGradients(params: Iterable<Tensor>): void {
  const op = "averageGradients";
  const tensors = params instanceof Tensor || !params?.[Symbol.iterator] ? [null] : [...new Set(params)];
  if (!tensors.every((x): x is Tensor => x instanceof Tensor && x.device === "cpu" && !x.variable?.node)) {
    throw misuse(op)`expected an array of parameters on the CPU, got ${quote(params)}`;
  }
  const leaves = tensors.flatMap((x) => x.variable ?? []);
  const world = meet(op, leaves.map((leaf) => show(leaf)).join(" "));
  if (!world) return;
  const reached = Int32Array.from(leaves, (leaf) => Number(isReached(leaf)));
  world.allReduce(reached, "int32", "max");
  const gradientOf = (leaf: Variable): Tensor => {
    if (!isReached(leaf)) setGradient(leaf, fill(leaf, 0, "cpu"));
    return reachedGradient(leaf) as Tensor;
  };
  for (const bucket of bucketsOf(leaves.filter((_, i) => reached[i]).map(gradientOf))) {
    const { dtype } = bucket[0];
    const sizes = bucket.map(({ size }) => size);
    const total = sizes.reduce((a, b) => a + b);
    const buffer = bufferFor(wireDtype(dtype), total);
    const parts = cut(buffer, 0, sizes).map((part, i) => reshape(part, bucket[i].shape));
    for (const [i, part] of parts.entries()) copyInto(bucket[i], part);
    world.allReduce(dataOf(op, buffer), realOf(buffer.dtype) as WireType, "sum");
    for (const [i, part] of parts.entries()) {
      mapInto({ formula: division(dtype), scalars: [world.size] }, [part], [bucket[i]]);
    }
  }
}
