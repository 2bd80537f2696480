import * as pb from "pullback";
import * as nn from "pullback/nn";
import { Op } from "pullback/ops";
import { expect, test, vi } from "vitest";
import { assertClose } from "../support/tensors.js";

const leaf = (values: pb.TensorLike) => pb.array(values, { requiresGrad: true });

test("leaves accumulate in memory of their own, and an intermediate holds its latest gradient", () => {
  const [a, b] = [leaf([1, 2]), leaf([3, 4])];
  const sum = a.add(b);
  for (const _ of [0, 1]) sum.mul(3).backward();
  a.grad.set(0, 0);
  expect([a, b, sum].map((x) => x.grad!.toArray())).toEqual([
    [0, 6],
    [6, 6],
    [3, 3],
  ]);
});

test("a pass that reaches a parameter lets go of the graph, unless it is retained", () => {
  const w = nn.parameter([1, 2]);
  const loss = w.square().sum();
  loss.backward(null, { retainGraph: true });
  loss.backward();
  expect(() => loss.backward()).toThrow("retainGraph: true");
  expect(w.grad.toArray()).toEqual([4, 8]);
});

test("a stale saved value throws, and changes no gradient", () => {
  const [w, x] = [leaf([1, 2]), pb.array([3, 4])];
  const loss = w.mul(x).add(w).sum();
  x.get(":1").set(0);
  expect(() => loss.backward()).toThrow("changed in place");
  expect(w.grad.toArray()).toEqual([0, 0]);
});

test("memory that a training pass uses again is never memory that the program holds", () => {
  const seen: pb.Tensor[] = [];
  class Spy extends Op {
    forward = (x: pb.Tensor) => x;
    backward = (grad: pb.Tensor) => seen[seen.push(grad) - 1];
  }
  const w = nn.parameter(pb.ones([4096]));
  const gradients = [1, 2, 3].map((factor) => {
    w.zeroGrad();
    new Spy().call(w.mul(2)).mul(factor).sum().backward();
    return w.grad;
  });
  expect([...seen, ...gradients].map((x) => x.mean().item())).toEqual([1, 2, 3, 2, 4, 6]);
});

test("backward on a transform's result reaches what the function captured", () => {
  const w = leaf(3);
  pb.grad((x: pb.Tensor) => x.square().mul(w.square()))(pb.array(5)).backward();
  expect(w.grad.item()).toBe(60);
  expect(pb.noGrad(() => pb.grad((x: pb.Tensor) => x.pow(3))(pb.array(2))).item()).toBe(12);
});

test.each([
  ["eager", (f: any) => f],
  ["compiled", pb.compile],
])("checkpoint repeats the random draws, %s", (_, wrap) => {
  const w = nn.parameter(pb.randn([50]));
  let runs = 0;
  const block = (x: pb.Tensor) => (runs++, nn.dropout(x.mul(w).tanh(), 0.5, { training: true }).square());
  const [plain, saving] = [block, pb.checkpoint(pb.checkpoint(block))].map((f) => {
    pb.manualSeed(2);
    w.zeroGrad();
    wrap(() =>
      f(pb.ones([50]))
        .sum()
        .backward(),
    )();
    return [w.grad, pb.rand([1])];
  });
  for (const i of [0, 1]) assertClose(saving[i], plain[i], 1e-6);
  expect(runs).toBe(2);
});

test("a name stays text in a graph, whatever it holds", () => {
  const x = pb.tensor([1], { requiresGrad: true, name: '"]; evil -> <b>\\\n&lt;' });
  expect(pb.toDot(x.exp())).toContain(
    String.raw`n0 [label="\"]; evil -> <b>\\\n&amp;lt;\nfloat32[1]", shape=ellipse];`,
  );
  expect(pb.toMermaid(x.exp())).toBe(
    'flowchart TD\n  n0("#34;#93;#59; evil #45;#62; #60;b#62;#92;#10;#38;lt#59;<br/>float32[1]")\n  n1["exp<br/>float32[1]"]\n  n0 --> n1\n',
  );
});

test("hasAux hands a second result past the gradient", () => {
  const f = (x: pb.Tensor) => [x.square().sum(), { twice: x.mul(2), label: "kept" }] as const;
  const [[value, aux], gradient] = pb.valueAndGrad(f, { hasAux: true })(pb.tensor([1, 2]));
  expect([value.item(), aux.twice.toArray(), aux.label, gradient.toArray()]).toEqual([5, [2, 4], "kept", [2, 4]]);
  expect(
    pb
      .compile(pb.grad(f, { hasAux: true }))(pb.tensor([3]))[1]
      .twice.toArray(),
  ).toEqual([6]);
  expect(() => pb.grad(((x: pb.Tensor) => x.sum()) as never, { hasAux: true })(pb.ones([2]))).toThrow("hasAux");
});

test("vmap's entries draw the same or different numbers, and it warns once if that is not said", () => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const distinct = (randomness?: "same" | "different") =>
    new Set(pb.vmap((x) => x.add(pb.rand([])), { randomness })(pb.zeros([4])).data).size;
  expect([distinct("same"), distinct("different"), warn.mock.calls.length]).toEqual([1, 4, 0]);
  expect([distinct(), distinct(), warn.mock.calls.length]).toEqual([1, 1, 1]);
  warn.mockRestore();
});

test("the gradients of many small reads are summed, where they overlap too", () => {
  const x = pb.zeros([50, 3], { requiresGrad: true });
  const reads = [...x, x.get(0), x.get(":2", 1), x.take([4, 4], 0), x.reshape(150).get(149)];
  reads.reduce((total, part) => total.add(part.sum()), pb.tensor(0)).backward();
  const expected = [
    [2, 3, 2],
    [1, 2, 1],
    [3, 3, 3],
    [1, 1, 1],
    [1, 1, 2],
  ];
  expect(x.grad.take([0, 1, 4, 5, 49], 0).toArray()).toEqual(expected);
});
