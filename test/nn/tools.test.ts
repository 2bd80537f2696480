import * as pb from "pullback";
import * as nn from "pullback/nn";
import { clipGradNorm } from "pullback/optim";
import { afterEach, expect, test, vi } from "vitest";

afterEach(() => vi.restoreAllMocks());

class Net extends nn.Module {
  embed = new nn.Embedding(4, 2);
  blocks = [new nn.Sequential(new nn.Linear(2, 2), new nn.ReLU())];
  head = new nn.Linear(2, 4, { bias: false });
  cache = nn.buffer(pb.ones([3]), { persistent: false });
  steps = nn.buffer(7);

  constructor() {
    super();
    this.head.weight = this.embed.weight;
  }

  forward(ids: number[]) {
    return this.head.forward(this.blocks[0].forward(this.embed.forward(ids)));
  }
}

const keysOf = (entries: [string, unknown][]) => entries.map(([key]) => key);
const sequence = () => pb.linspace(-1, 1, 24).reshape(2, 3, 4);
const first = (output: any): pb.Tensor => (Array.isArray(output) ? output[0] : output);

const LAYERS: [string, (options?: nn.DtypeOption) => any, (() => unknown[])?][] = [
  ["Linear", (o) => new nn.Linear(4, 2, o)],
  ["Embedding", (o) => new nn.Embedding(4, 2, { paddingIdx: 1, ...o }), () => [[0, 1]]],
  ["Conv1d", (o) => new nn.Conv1d(3, 2, 2, { stride: 2, ...o })],
  ["ConvTranspose2d", (o) => new nn.ConvTranspose2d(2, 2, 2, o)],
  ["BatchNorm1d", (o) => new nn.BatchNorm1d(3, o)],
  ["LayerNorm", (o) => new nn.LayerNorm(4, o)],
  ["RMSNorm", (o) => new nn.RMSNorm(4, o)],
  ["GroupNorm", (o) => new nn.GroupNorm(1, 3, o)],
  ["LSTM", (o) => new nn.LSTM(4, 2, { bidirectional: true, ...o })],
  ["MultiheadAttention", (o) => new nn.MultiheadAttention(4, 2, o), () => [sequence(), sequence(), sequence()]],
  ["TransformerEncoderLayer", (o) => new nn.TransformerEncoderLayer(4, 2, { dimFeedforward: 3, dropout: 0, ...o })],
];

test.each(LAYERS)(
  "%s takes a dtype, skips its initial values, and can be cloned",
  (_, make, inputs = () => [sequence()]) => {
    pb.manualSeed(1);
    const layer = make({ dtype: "bfloat16" });
    pb.manualSeed(1);
    expect(JSON.stringify(layer.stateDict())).toBe(JSON.stringify(make().astype("bfloat16").stateDict()));
    expect(first(layer.forward(...inputs())).dtype).toBe("bfloat16");
    expect(() => make({ dtype: "int32" })).toThrow(/must be a float/);
    for (const x of nn.skipInit(make).parameters()) expect([x.any().item(), x.requiresGrad]).toEqual([0, true]);
    expect(first(nn.clone(layer).forward(...inputs())).toArray()).toEqual(first(layer.forward(...inputs())).toArray());
  },
);

test.each(LAYERS)("%s trains each parameter alone, with all others frozen", (_, make, inputs = () => [sequence()]) => {
  const layer = make();
  const parameters: pb.Tensor[] = layer.parameters();
  const backward = () =>
    first(layer.forward(...inputs()))
      .sin()
      .sum()
      .backward();
  backward();
  const expected = parameters.map((x) => x.grad!.clone());
  for (const [i, trained] of parameters.entries()) {
    for (const x of parameters) x.requiresGrad = x === trained;
    for (const run of [backward, pb.compile(backward)]) {
      trained.zeroGrad();
      run();
      expect(pb.allclose(trained.grad!, expected[i], { atol: 1e-4 })).toBe(true);
    }
  }
});

test("no layer has #private members, which clone cannot copy", () => {
  for (let kind of Object.values<any>(nn).filter((value) => value.prototype instanceof nn.Module)) {
    for (; kind !== nn.Module; kind = Object.getPrototypeOf(kind)) expect(`${kind}`).not.toContain("this.#");
  }
});

test("skipInit gives zeros whatever a constructor does, and leaves the random state", () => {
  const before = pb.getRngState().toArray();
  const made = nn.skipInit(() => [
    nn.parameter(pb.randn([3])),
    nn.init.normal(nn.parameter(pb.ones([3]))),
    nn.parameter(pb.ones([3])).set(2),
    nn.buffer(pb.ones([3])),
  ]);
  expect(made.map((x) => x.abs().sum().item())).toEqual([0, 0, 0, 3]);
  expect(pb.getRngState().toArray()).toEqual(before);
  expect(() => nn.skipInit(() => new nn.Linear(0, 1))).toThrow(pb.TensorError);
  expect(nn.parameter([1]).item()).toBe(1);
});

test("a state dict needs one key of a tied parameter, and no transient buffer", () => {
  const net = new Net();
  const { "head.weight": tied, ...dict } = new Net().stateDict();
  expect(Object.keys(dict)).toEqual(["embed.weight", "blocks.0.0.weight", "blocks.0.0.bias", "steps"]);
  expect(net.loadStateDict(dict).head.weight.toArray()).toEqual(tied.toArray());
  const odd = { "head.weight": tied.mul(2), cache: pb.ones([3]), steps: pb.ones([2]) };
  expect(net.compareStateDict(odd)).toEqual({
    missing: ["blocks.0.0.weight", "blocks.0.0.bias"],
    unexpected: ["cache"],
    misshapen: ["steps"],
  });
  expect(() => net.loadStateDict(odd, { strict: false })).toThrow(/"steps" must be like/);
  expect(net.embed.weight.toArray()).toEqual(tied.toArray());
  net.loadStateDict({ ...odd, steps: pb.tensor(1) }, { strict: false });
  expect([net.embed.weight.toArray(), net.steps.item()]).toEqual([tied.mul(2).toArray(), 1]);
});

test.each<[string, (x: pb.Tensor) => unknown]>([
  ["set", (x) => x.set(5)],
  ["a write to one entry", (x) => x.set(5, 0, 0)],
  ["a write to a view", (x) => x.T.set([5, 5], 0)],
  ["data", (x) => x.data.fill(5)],
  ["a compiled function", (x) => pb.compile(() => x.set(5))()],
  ["another load", (x) => Object.assign(new nn.Module(), { x }).loadStateDict({ x: pb.full([2, 2], 5) })],
])("loaded weights are in memory once, until either side is changed by %s", (_, write) => {
  for (const side of [0, 1, 2]) {
    const net = Object.assign(new nn.Module(), { a: nn.parameter(pb.zeros([2, 2])), b: pb.zeros([2, 2]) });
    const all = [pb.ones([2, 2]), net.a, net.b];
    const corners = pb.compile(() => pb.stack(all.map((x) => x.get(0, 0))));
    corners();
    net.loadStateDict({ a: all[0], b: all[0] });
    expect(new Set(all.map((x) => x.storage.array)).size).toBe(1);
    pb.noGrad(() => write(all[side]));
    expect(corners().toArray()).toEqual([1, 1, 1].with(side, 5));
  }
});

test("the parameters that skipInit leaves are each their own", () => {
  const layers = nn.skipInit(() => [0, 1, 2].map(() => new nn.Linear(2, 2)));
  nn.init.ones(layers[0].weight);
  layers[2].weight.data.fill(2);
  expect(layers.map(({ weight }) => weight.sum().item())).toEqual([4, 0, 8]);
});

test("a load goes into the data that a program holds, and is not changed through the source's", () => {
  const [net, source] = [Object.assign(new nn.Module(), { a: pb.zeros([2]), b: pb.zeros([2]) }), pb.ones([2])];
  const [held, sourceData] = [net.a.data, source.data];
  net.loadStateDict({ a: pb.ones([2]), b: source });
  sourceData.fill(5);
  expect([[...held], net.b.toArray()]).toEqual([
    [1, 1],
    [1, 1],
  ]);
});

test("a buffer is a copy, also of zeros", () => {
  for (const value of [0, -0, 1]) {
    const source = pb.full([2 ** 16], value, { dtype: "bfloat16" });
    const copy = nn.buffer(source);
    source.set(2);
    expect([copy.dtype, copy.shape, copy.get(-1).item()]).toEqual(["bfloat16", [2 ** 16], value]);
  }
});

test("modules and buffers are listed once, and apply visits children first", () => {
  const net = Object.assign(new Net(), { again: {} });
  net.again = [net.head, net];
  expect(keysOf(net.namedModules())).toEqual(["", "embed", "blocks.0", "blocks.0.0", "blocks.0.1", "head"]);
  expect(keysOf(net.namedBuffers())).toEqual(["cache", "steps"]);
  const visited: string[] = [];
  expect(net.apply((module) => visited.push(module.constructor.name))).toBe(net);
  expect(visited).toEqual(["Embedding", "Linear", "ReLU", "Sequential", "Linear", "Net"]);
});

test("hooks see and replace outputs until they are removed", () => {
  const net = new Net();
  const plain = net.forward([1, 2]);
  const seen = new Map<unknown, unknown>();
  const removers = [
    net.registerForwardHook((_module, _inputs, output) => output.mul(2)),
    net.registerForwardHook((module, inputs, output) => seen.set(module, [inputs, output.toArray()])),
  ];
  expect(net.forward([1, 2]).toArray()).toEqual(plain.mul(2).toArray());
  expect(seen.get(net)).toEqual([[[1, 2]], plain.mul(2).toArray()]);
  expect(nn.clone(net).forward([1, 2]).toArray()).toEqual(plain.toArray());
  for (const remove of [...removers, ...removers]) remove();
  expect([net.forward([1, 2]).toArray(), Object.hasOwn(net, "forward")]).toEqual([plain.toArray(), false]);
  expect(() => new nn.Module().registerForwardHook(() => {})).toThrow(/no forward/);
});

test("a compiled function follows hooks that come and go", () => {
  const layer = new nn.ReLU();
  const compiled = pb.compile((x) => layer.forward(x));
  const result = () => compiled(pb.ones([1])).item();
  const [before, remove] = [result(), layer.registerForwardHook((_module, _inputs, y) => y.add(1))];
  const during = result();
  remove();
  expect([before, during, result()]).toEqual([1, 2, 1]);
});

test("a clone shares nothing, and keeps ties, roles, frozen weights and the mode", () => {
  const net = new Net().eval();
  net.embed.weight.requiresGrad = false;
  const copy = nn.clone(net);
  expect([copy instanceof Net, copy.blocks[0].training, copy.head.weight === copy.embed.weight]).toEqual([
    true,
    false,
    true,
  ]);
  expect(copy.parameters().map((x) => x.requiresGrad)).toEqual([false, true, true]);
  const before = JSON.stringify(net.stateDict());
  expect(JSON.stringify(copy.stateDict())).toBe(before);
  for (const x of copy.train().parameters()) x.set(0);
  expect([JSON.stringify(net.stateDict()), net.training]).toEqual([before, false]);
});

test("clone refuses what would go on using the original", () => {
  class Hidden extends nn.Module {
    #scale = 2;
    forward(x: pb.Tensor) {
      return x.mul(this.#scale);
    }
  }
  class Arrow extends nn.Module {
    fc = new nn.Linear(1, 1);
    forward = (x: pb.Tensor) => this.fc.forward(x);
  }
  expect(() => nn.clone(new Hidden())).toThrow(/#private members of Hidden/);
  expect(() => nn.clone(new Arrow())).toThrow(/field "forward"/);
});

test("a subclass may use the names of the tools for its own ends", () => {
  const names = ["apply", "namedModules", "namedBuffers", "compareStateDict", "registerForwardHook"];
  const net = Object.assign(new nn.Module(), Object.fromEntries(names.map((name) => [name, new nn.Linear(1, 1)])));
  const copy = nn.clone(net).loadStateDict(net.stateDict()).eval();
  expect(copy.parameters()).toHaveLength(10);
});

test("a weight that requires a gradient is not left out in silence", () => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const layer = Object.assign(new nn.Linear(2, 2), { last: pb.ones([1], { requiresGrad: true }).exp() });
  layer.parameters();
  expect(warn).not.toHaveBeenCalled();
  layer.weight = pb.ones([2, 2], { requiresGrad: true });
  Object.assign(layer, { bias: layer.bias!.mul(2) }).zeroGrad();
  layer.parameters();
  expect(warn.mock.calls.map(([text]) => /"(\w+)".*nn\.parameter/.exec(text)?.[1])).toEqual(["weight", "bias"]);
});

const [FAN_IN, FAN_OUT] = [50 * 4, 100 * 4];
test.each([
  ["uniform", { a: 1, b: 3 }, 2, 2 / Math.sqrt(12), 1],
  ["normal", { mean: 1, std: 2 }, 1, 2, Infinity],
  ["truncNormal", {}, 0, 0.8796, 2],
  ["truncNormal", { mean: 1, std: 2, a: 7, b: 9 }, 1 + 2 * 3.2604, 2 * 0.222, 1.48],
  ["xavierUniform", { gain: 2 }, 0, 2 * Math.sqrt(2 / (FAN_IN + FAN_OUT)), 2 * Math.sqrt(6 / (FAN_IN + FAN_OUT))],
  ["xavierNormal", {}, 0, Math.sqrt(2 / (FAN_IN + FAN_OUT)), Infinity],
  ["kaimingUniform", { a: Math.sqrt(5) }, 0, (3 * FAN_IN) ** -0.5, FAN_IN ** -0.5],
  ["kaimingNormal", { mode: "fanOut", nonlinearity: "tanh" }, 0, 5 / 3 / Math.sqrt(FAN_OUT), Infinity],
])("init.%s has PyTorch's distribution", (name, options, mean, std, reach) => {
  pb.manualSeed(0);
  const x = nn.parameter(pb.zeros([100, 50, 2, 2]));
  expect((nn.init as any)[name](x, options)).toBe(x);
  expect(Math.abs(x.mean().item() - mean) / std).toBeLessThan(0.03);
  expect(x.std().item() / std).toBeCloseTo(1, 1);
  expect(x.sub(mean).abs().max().item()).toBeLessThanOrEqual(reach * (1 + 1e-6));
});

test("init fills with constants and orthogonal matrices, and refuses what has no fans", () => {
  const x = pb.zeros([2]);
  expect([nn.init.ones(x).toArray(), nn.init.constant(x, 3).toArray(), nn.init.zeros(x).toArray()]).toEqual([
    [1, 1],
    [3, 3],
    [0, 0],
  ]);
  const [wide, tall] = [
    [3, 2, 4],
    [8, 3],
  ].map((shape) => nn.init.orthogonal(pb.zeros(shape), { gain: 2 }).reshape(shape[0], -1));
  for (const m of [wide, tall.T]) expect(pb.allclose(m.matmul(m.T), pb.eye(3).mul(4), { atol: 1e-5 })).toBe(true);
  expect(() => nn.init.xavierNormal(x)).toThrow(/two or more axes/);
  expect(() => nn.init.normal(pb.arange(3))).toThrow(/real floats/);
});

test.each(["uniform", "normal", "truncNormal", "xavierUniform", "kaimingNormal", "orthogonal"] as const)(
  "init.%s draws from a generator, and leaves the default stream",
  (name) => {
    pb.manualSeed(4);
    const expected = nn.init[name](pb.zeros([3, 2])).toArray();
    const state = pb.getRngState().toArray();
    expect(nn.init[name](pb.zeros([3, 2]), { generator: new pb.Generator(4) }).toArray()).toEqual(expected);
    expect(pb.getRngState().toArray()).toEqual(state);
  },
);

test.each<[string, (...args: any[]) => unknown, unknown[]]>([
  ["oneHot", nn.oneHot, [[1], 3]],
  ["init.zeros", nn.init.zeros, [pb.ones([1])]],
  ["clipGradNorm", clipGradNorm, [[], 1]],
])("%s refuses options", (name, f, args) => {
  expect(() => f(...args, { other: 1 })).toThrow(`${name}: it does not take the options`);
});
