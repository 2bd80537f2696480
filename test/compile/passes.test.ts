// Each pass on a small graph: which calls it leaves. The fuzzers check that the values stay the same.
import * as pb from "pullback";
import { expect, test } from "vitest";
import { nameOf } from "../../src/dispatch/primitive.js";
import type { Graph } from "../../src/graph/graph.js";
import { fuse } from "../../src/graph/passes/fuse.js";
import { lower } from "../../src/graph/passes/lower.js";
import { withoutDeadCalls, withoutRepeats } from "../../src/graph/passes/prune.js";
import { scalarize } from "../../src/graph/passes/scalarize.js";
import { replay } from "../../src/graph/replay.js";
import { traceGraph } from "../../src/graph/trace.js";

type F = (x: pb.Tensor, y: pb.Tensor) => pb.Tensor[];

const graphOf = (f: F, shape = [4, 4]) => traceGraph([pb.ones(shape), pb.ones(shape)], ([x, y]) => f(x, y));
const namesIn = (graph: Graph) => graph.calls.map(nameOf);
const after = (pass: (graph: Graph) => Graph, f: F) => namesIn(pass(lower(graphOf(f))));

test("a graph is replayed on other tensors, and under a transform", () => {
  const graph = graphOf((x, y) => [x.mul(y).sum()], [2]);
  expect(
    pb
      .grad((x) => replay(graph, [x, pb.tensor([3, 4])])[0])(pb.ones([2]))
      .toArray(),
  ).toEqual([3, 4]);
});

test.each<[string, F, string[]]>([
  ["drops views", (x) => [x.T.get("1:").exp()], ["exp"]],
  ["copies an output that is a view", (x) => [x.exp().T], ["exp", "copy"]],
  ["copies an output that comes twice", (x) => Array(2).fill(x.exp()), ["exp", "copy"]],
])("lowering %s", (_, f, names) => expect(after((graph) => graph, f)).toEqual(names));

test.each<[string, F, string[]]>([
  ["drops what nothing reads", (x) => (x.exp().sum(), [x.sin()]), ["sin"]],
  ["keeps a write to an input", (x, y) => (x.set(y.exp()), []), ["exp", "copy"]],
  ["drops a write to what nothing reads", (x, y) => (x.exp().set(y), []), []],
])("pruning %s", (_, f, names) => expect(after(withoutDeadCalls, f)).toEqual(names));

test("pruning keeps a draw, which moves the random state", () => {
  expect(withoutDeadCalls(lower(graphOf(() => (pb.rand([2]), [])))).hasEffect).toBe(true);
});

test.each<[string, F, string[]]>([
  ["is done once", (x) => [x.exp().add(x.exp())], ["exp", "add"]],
  ["stays if its numbers differ", (x) => [x.mul(2).add(x.mul(3))], ["mul", "mul", "add"]],
  ["stays after a write", (x, y) => [x.exp().add((x.set(y), x.exp()))], ["exp", "copy", "exp", "add"]],
])("a repeated call %s", (_, f, names) => expect(after(withoutRepeats, f)).toEqual(names));

test.each<[string, F, number]>([
  ["joins maps", (x, y) => [x.mul(y).tanh().add(x)], 1],
  ["gives a reduction its prologue", (x, y) => [x.sub(y).square().sum(0)], 1],
  ["gives a product its epilogue", (x, y) => [x.matmul(y).add(x).relu()], 1],
  ["does not repeat work that is broadcast", (x, y) => [x.get(0).exp().add(y)], 2],
  ["does not move a read past a write", (x, y) => ((z) => (x.set(y), [z.sin()]))(x.exp()), 3],
])("fusion %s", (_, f, count) => expect(after(fuse, f)).toHaveLength(count));

test("a tiny graph becomes one formula, unless it is large or has an effect", () => {
  const f: F = (x, y) => [x.matmul(y).sin().sum(0)];
  expect(scalarize(graphOf(f, [2, 2]))?.formula.inputs).toHaveLength(8);
  expect(scalarize(graphOf(f, [20, 20]))).toBeNull();
  expect(scalarize(graphOf((x, y) => (x.set(y), [y]), [2]))).toBeNull();
});
