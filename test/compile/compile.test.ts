import * as pb from "pullback";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";
import { expect, test, vi } from "vitest";
import { makeMlp } from "../../examples/support/models.js";

test("it traces again for each change that matters, and for no other", () => {
  const [layer, captured] = [new nn.Dropout(), pb.ones([2])];
  let traces = 0;
  const f = pb.compile((x: pb.Tensor, factor: number) => (traces++, layer.forward(x).mul(captured).mul(factor)));
  const tracesFor = (call: () => unknown) => -traces + (call(), call(), traces);
  const x = pb.ones([2]);
  const changes = [
    () => f(x, 1),
    () => f(x, 2),
    () => f(pb.ones([3, 2]), 1),
    () => f(x.astype("float64"), 1),
    () => f(x.withMask([0, 1]), 1),
    () => f(pb.ones([2], { requiresGrad: true }), 1),
    () => pb.noGrad(() => f(x, 1)),
    () => (layer.eval(), f(x, 1)),
    () => {
      captured.requiresGrad = true;
      f(x, 1);
    },
  ];
  expect(changes.map(tracesFor)).toEqual(changes.map(() => 1));
  captured.requiresGrad = false;
  captured.set(5);
  expect(tracesFor(() => expect(f(pb.eye(2).get(":", 0), 1).toArray()).toEqual([5, 0]))).toBe(0);
});

test("it warns once about constant retracing", () => {
  const [warn, f] = [
    vi.spyOn(console, "warn").mockImplementation(() => {}),
    pb.compile((n: number) => pb.ones([n]).sum()),
  ];
  for (let n = 0; n < 100; n++) expect(f(n).item()).toBe(n);
  expect(warn).toHaveBeenCalledOnce();
});

test("a tensor made and written inside starts anew in each call", () => {
  const f = pb.compile((x: pb.Tensor) => {
    const sums = pb.tensor([1, 2]);
    return sums.set(sums.add(x));
  });
  expect([f(pb.tensor(1)), f(pb.tensor(10))].map((y) => y.toArray())).toEqual([
    [2, 3],
    [11, 12],
  ]);
});

test("arguments that share memory behave as they do uncompiled", () => {
  const [f, x] = [pb.compile((a: pb.Tensor, b: pb.Tensor) => (a.set(7), b.clone())), pb.zeros([2])];
  expect([f(pb.zeros([2]), pb.zeros([2])), f(x, x)].map((y) => y.toArray())).toEqual([
    [0, 0],
    [7, 7],
  ]);
});

test("a result that is not used gives no gradient, not even NaN", () => {
  const x = pb.zeros([1], { requiresGrad: true });
  pb.compile((v: pb.Tensor) => [v.mul(3), v.sqrt()])(x)[0].backward();
  expect(x.grad.item()).toBe(3);
});

function makeStep() {
  const model = makeMlp(32);
  const optimizer = new optim.AdamW(model.parameters());
  const step = pb.compile((x: pb.Tensor, labels: pb.Tensor) => {
    optimizer.zeroGrad();
    const loss = nn.crossEntropy(model.forward(x), labels);
    loss.backward();
    optimizer.step();
    return loss;
  });
  return { model, optimizer, step, x: pb.randn([16, 784]), labels: pb.randint(0, 10, [16]) };
}

test("a step uses the memory of its gradients again, and shows what was fused and where the time went", () => {
  const { model, step, x, labels } = makeStep();
  const arrays = new Set();
  for (let i = 0; i < 6; i++) {
    step(x, labels);
    arrays.add(model.parameters()[0].variable!.gradient!.storage.array);
  }
  expect(arrays.size).toBe(2);
  expect(step.explain()).toContain("matmul, add, relu: float32[16, 784], float32[784, 32]");
  const profile = step.profile(x, labels);
  expect(profile.kernels.reduce((sum, { calls }) => sum + calls, 0)).toBe(step.explain().split("\n").length - 1);
  expect(`${profile}`).toContain("AdamW → float32[32, 784]");
});

test("a bad label throws, and leaves the weights and the optimizer as they were", () => {
  const { model, optimizer, step, x, labels } = makeStep();
  step(x, labels);
  const state = () => JSON.stringify([model.stateDict(), optimizer.stateDict()]);
  const before = state();
  expect(() => step(x, labels.with(10, 0))).toThrow("index 10 is out of range");
  expect(state()).toBe(before);
});

test("on wasm, rows that go in slabs and are copied meanwhile give what the fastest engine does", () => {
  const [x, labels] = [pb.randn([1301, 333]), pb.randint(0, 333, [1301])];
  const work = (total: pb.Tensor, scores: pb.Tensor) => {
    const weights = scores.softmax();
    total.set(total.add(weights));
    total.set(0, "::7");
    return [weights, total.logSoftmax(), pb.grad((y) => nn.crossEntropy(y, labels, { reduction: "sum" }))(scores)];
  };
  const runOn = (engine: pb.EngineName, f: typeof work) => {
    pb.configure({ engine });
    const total = pb.onesLike(x);
    return [...f(total, x), ...f(total, x.flip()), total];
  };
  const results = [runOn("wasm", work), runOn("wasm", pb.compile(work))];
  const expected = runOn(ENGINES[0], work);
  for (const own of results) for (const [i, y] of own.entries()) assertClose(y, expected[i], 1e-5, `${i}`, 1e-2);
});

import { assertClose, ENGINES } from "../support/tensors.js";
