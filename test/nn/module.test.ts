import * as pb from "pullback";
import { batches, progress, trainTestSplit } from "pullback/data";
import * as nn from "pullback/nn";
import { expect, test, vi } from "vitest";

class Net extends nn.Module {
  embed = new nn.Embedding(4, 2);
  blocks = [new nn.Sequential(new nn.BatchNorm1d(2, { affine: false }), new nn.Dropout())];
  head = new nn.Linear(2, 4);
  steps = pb.zeros([], { dtype: "int32" });
  owner: nn.Module = this;

  constructor() {
    super();
    this.head.weight = this.embed.weight;
  }
}

test("a tied parameter is listed once and saved under every key, beside the buffers", () => {
  const net = new Net();
  expect(net.namedParameters().map(([key]) => key)).toEqual(["embed.weight", "head.bias"]);
  const buffers = ["running_mean", "running_var", "num_batches_tracked"].map((name) => `blocks.0.0.${name}`);
  expect(Object.keys(net.stateDict())).toEqual(["embed.weight", ...buffers, "head.weight", "head.bias", "steps"]);
  expect(net.eval().blocks[0].layers.map((layer: any) => layer.training)).toEqual([false, false]);
});

test("loadStateDict is all or nothing", () => {
  const [net, other] = [new Net(), new Net().stateDict()];
  const before = JSON.stringify(net.stateDict());
  const { steps: _, ...incomplete } = other;
  for (const dict of [incomplete, { ...other, extra: other.steps }, { ...other, steps: pb.zeros([2]) }]) {
    expect(() => net.loadStateDict(dict)).toThrow(pb.TensorError);
  }
  expect(JSON.stringify(net.stateDict())).toBe(before);
  expect(JSON.stringify(net.loadStateDict(other).stateDict())).toBe(JSON.stringify(other));
});

test("astype keeps each parameter's identity, and layers cast their input", () => {
  const net = new Net();
  const { bias } = net.head;
  expect([net.astype("float64").head.bias === bias, bias!.grad.dtype, net.steps.dtype]).toEqual([
    true,
    "float64",
    "int32",
  ]);
  expect(net.head.forward(pb.ones([2])).dtype).toBe("float64");
});

test("a recurrent layer stops at each length, whatever the padding holds", () => {
  const [lstm, x] = [new nn.LSTM(2, 3, { bidirectional: true }), pb.randn([4, 2, 2]).with(NaN, "2:", 1)];
  const [[output, [h]], [short, [shortH]]] = [lstm.forward(x, null, { lengths: [4, 2] }), lstm.forward(x.get(":2", 1))];
  expect([
    pb.allclose(output.get(":2", 1), short, { atol: 1e-6 }),
    pb.allclose(h.get(":", 1), shortH, { atol: 1e-6 }),
  ]).toEqual([true, true]);
  expect(output.get("2:", 1).abs().sum().item()).toBe(0);
  output.sum().backward();
  expect(lstm.weight_ih_l0.grad.isfinite().all().item()).toBe(1);
});

const listed = (source: Iterable<pb.Tensor[]>) => Array.from(source, ([x]) => x.toArray<number[]>());

test("batches keep samples together, and cover them once in a new order each epoch", () => {
  const x = pb.arange(7);
  expect(listed(batches([x], { size: 3 }))).toEqual([[0, 1, 2], [3, 4, 5], [6]]);
  expect(batches([x], { size: 3, dropLast: true }).length).toBe(2);
  pb.manualSeed(0);
  const shuffled = batches([x, x.neg()], { size: 3, shuffle: true });
  for (const [a, b] of shuffled) expect(a.add(b).any().item()).toBe(0);
  const [first, second] = [listed(shuffled).flat(), listed(shuffled).flat()];
  expect(first).not.toEqual(second);
  expect(first.toSorted()).toEqual(x.toArray());
});

test("ranks share each batch evenly", () => {
  const shares = [0, 1].map((rank) => listed(batches([pb.arange(7)], { size: 2, rank, worldSize: 2 })));
  expect(shares).toEqual([
    [[0, 1], [4]],
    [[2, 3], [5]],
  ]);
});

test("trainTestSplit divides the samples, and progress passes them on", () => {
  const [[train], [held]] = trainTestSplit([pb.arange(100)], { testSize: 0.07 });
  expect([held.size, pb.concatenate([train, held]).sort().toArray()]).toEqual([7, pb.arange(100).toArray()]);
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  expect([...progress("ab", { label: "letters" })]).toEqual(["a", "b"]);
  expect(write.mock.calls[0][0]).toMatch(/letters +█+ 2\/2/);
  write.mockRestore();
});

test("modules in a Map are found under its keys", () => {
  const net = Object.assign(new nn.Module(), { members: new Map([["tags", new nn.Linear(2, 2)]]) });
  expect(Object.keys(net.stateDict())).toEqual(["members.tags.weight", "members.tags.bias"]);
});
