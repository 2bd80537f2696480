import { isInexact } from "../../../core/dtype.js";
import { range, rowMajorSteps, type Shape, sizeOf } from "../../../core/shape.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { cast } from "../../../primitives/map.js";
import { narrow } from "../../../primitives/slices.js";
import { type NodeCall, type Operators, reading, roundingOnce } from "../operator.js";

/** 0, 1, 2, … along one axis of a shape, with length 1 along the others. */
export const positionsAlong = (shape: Shape, axis: number, device: pb.Device): Tensor =>
  pb.arange(0, shape[axis], 1, { device }).reshape(shape.map((length, i) => (i === axis ? length : 1)));

/** Where coordinates lie in row-major order. Each is checked by itself, and a negative one counts from the end. */
function flatIndices(coordinates: readonly Tensor[], shape: Shape): Tensor {
  const steps = rowMajorSteps(shape);
  const offsets = coordinates.map((index, axis) =>
    pb.arange(0, shape[axis], 1, { device: index.device }).take(index).mul(steps[axis]),
  );
  return offsets.reduce((a, b) => a.add(b));
}

/** The columns of a tensor whose last axis lists coordinates. */
const componentsOf = (indices: Tensor): Tensor[] =>
  range(indices.shape[indices.ndim - 1]).map((i) => indices.get("...", i));

function gathered(node: NodeCall, x: Tensor, indices: Tensor): Tensor {
  const axis = node.axis(x, 0);
  const isOneKnown = indices.ndim === 0 && node.around.isKnown(indices);
  return isOneKnown ? x.get(...Array<string>(axis).fill(":"), node.scalar(1)) : x.take(indices, axis);
}

function gatheredElements(node: NodeCall, x: Tensor, indices: Tensor): Tensor {
  const axis = node.axis(x, 0);
  const cropped = x.shape.reduce(
    (y, length, i) => (i === axis ? y : narrow(y, i, 0, Math.min(indices.shape[i], length))),
    x,
  );
  return cropped.takeAlongAxis(indices, axis);
}

function gatheredSlices(node: NodeCall, x: Tensor, indices: Tensor): Tensor {
  const places = indices.shape.slice(0, -1);
  const batches = range(node.number("batch_dims", 0)).map((axis) => positionsAlong(places, axis, x.device));
  const coordinates = [...batches, ...componentsOf(indices)];
  const [indexed, rest] = [x.shape.slice(0, coordinates.length), x.shape.slice(coordinates.length)];
  return x.reshape([sizeOf(indexed), ...rest]).take(flatIndices(coordinates, indexed), 0);
}

/** Combines updates into rows [count, width] at indices [updates]. */
type Scatter = (rows: Tensor, indices: Tensor, updates: Tensor) => Tensor;

const added: Scatter = (rows, indices, updates) => rows.scatterAdd(indices.unsqueeze(1), updates, 0);

/** Sorts the updates and scans those of each index by doubling. Of repeated indices, the last one's write stays. */
const combining =
  (combine: (a: Tensor, b: Tensor) => Tensor): Scatter =>
  (rows, given, updates) => {
    const order = given.argsort();
    const indices = given.take(order);
    const positions = positionsAlong(indices.shape, 0, rows.device);
    let totals = updates.take(order, 0);
    for (let gap = 1; gap < indices.size; gap *= 2) {
      const isSame = indices.equal(indices.roll(gap, 0)).logicalAnd(positions.greaterEqual(gap));
      totals = pb.where(isSame.unsqueeze(1), combine(totals, totals.roll(gap, 0)), totals);
    }
    return rows.with(combine(rows.take(indices, 0), totals), indices);
  };

const SCATTERS: Readonly<Record<string, Scatter>> = {
  none: (rows, indices, updates) => rows.with(updates, indices),
  add: added,
  mul: combining(pb.mul),
  max: combining(pb.maximum),
  min: combining(pb.minimum),
  mean(rows, indices, updates) {
    const counts = added(pb.onesLike(rows, { dtype: "int32" }), indices, pb.onesLike(updates, { dtype: "int32" }));
    if (isInexact(rows.dtype)) return added(rows, indices, updates).div(counts);
    return added(cast(rows, "int64"), indices, cast(updates, "int64")).floorDiv(counts);
  },
};

function scattered(node: NodeCall, x: Tensor, coordinates: readonly Tensor[], places: Shape, updates: Tensor): Tensor {
  const [indexed, width] = [x.shape.slice(0, coordinates.length), sizeOf(x.shape.slice(coordinates.length))];
  const indices =
    coordinates.length > 0 ? flatIndices(coordinates, indexed) : pb.zeros([], { dtype: "int32", device: x.device });
  const rows = x.reshape(sizeOf(indexed), width);
  const scatter = node.choice("reduction", SCATTERS, "none");
  return scatter(rows, indices.broadcastTo(places).flatten(), updates.reshape(sizeOf(places), width)).reshape(x.shape);
}

const scatteredElements = roundingOnce((node, x, indices, updates) => {
  const coordinates = range(x.ndim).map((axis) =>
    axis === node.axis(x, 0) ? indices : positionsAlong(indices.shape, axis, x.device),
  );
  return scattered(node, x, coordinates, indices.shape, updates);
});

/** Writes new entries of each sequence into a cache, from a position of the sequence's own on. */
function writtenInto(node: NodeCall, cache: Tensor, update: Tensor, starts?: Tensor): Tensor {
  const axis = node.axis(cache, -2);
  const places = update.shape.slice(0, axis + 1);
  const coordinates = places.map((_, i) => positionsAlong(places, i, cache.device));
  const shifted = starts
    ? coordinates[axis].add(starts.reshape(places.map((_, i) => (i === 0 ? -1 : 1))))
    : coordinates[axis];
  const wraps = node.choice("mode", { linear: false, circular: true }, "linear");
  const slots = wraps ? shifted.mod(cache.shape[axis]) : shifted;
  return scattered(node, cache, coordinates.with(axis, slots), places, update);
}

function oneHot(node: NodeCall, given: Tensor, _: Tensor, values: Tensor): Tensor {
  const depth = Math.trunc(node.scalar(1));
  const axis = node.axis(given, -1, given.ndim + 1);
  const indices = node.asIndices(given).unsqueeze(axis);
  const classes = positionsAlong(indices.shape.with(axis, depth), axis, given.device);
  return pb.where(indices.equal(classes).logicalOr(indices.equal(classes.sub(depth))), values.get(1), values.get(0));
}

function reversedSequences(node: NodeCall, x: Tensor, lengths: Tensor): Tensor {
  const [time, batch] = [node.number("time_axis", 0), node.number("batch_axis", 1)];
  const steps = positionsAlong(x.shape, time, x.device);
  const ends = lengths.reshape(x.shape.map((_, axis) => (axis === batch ? -1 : 1)));
  return x.takeAlongAxis(pb.where(steps.less(ends), ends.sub(steps).sub(1), steps), time);
}

function unique(node: NodeCall, given: Tensor): Tensor[] {
  const hasAxis = node.attribute("axis") !== undefined;
  const [x, axis] = hasAxis ? [given, node.axis(given)] : [given.flatten(), 0];
  const [, firsts, inverse, counts] = pb.unique(x, axis, {
    returnIndex: true,
    returnInverse: true,
    returnCounts: true,
  });
  const order = node.flag("sorted", true) ? pb.arange(firsts.size) : firsts.argsort();
  const indices = [firsts.take(order), order.argsort().take(inverse), counts.take(order)];
  return [x.take(indices[0], axis), ...indices.map((y) => node.asIndices(y))];
}

/** Operators that pick or replace elements. */
export const INDEXING: Operators = {
  Gather: gathered,
  GatherElements: gatheredElements,
  GatherND: gatheredSlices,
  Scatter: scatteredElements,
  ScatterElements: scatteredElements,
  ScatterND: roundingOnce((node, x, indices, updates) =>
    scattered(node, x, componentsOf(indices), indices.shape.slice(0, -1), updates),
  ),
  TensorScatter: writtenInto,
  OneHot: reading([1], oneHot),
  ReverseSequence: reversedSequences,
  NonZero: (node, x) =>
    node.asIndices(x.ndim > 0 ? pb.stack(x.nonzero()) : pb.stack(x.reshape(1).nonzero()).get("0:0")),
  Compress: reading([1], (node, x) => {
    const picks = Int32Array.from(node.requiredNumbers(1).flatMap((flag, i) => (flag ? i : [])));
    return x.take(picks, node.attribute("axis") === undefined ? null : node.axis(x));
  }),
  Unique: unique,
};
