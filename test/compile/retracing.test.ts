// Which calls of a compiled function are traced, and which run uncompiled.
import * as pb from "pullback";
import { Normal } from "pullback/distributions";
import { Dim, type NamedTensor, named, softmax } from "pullback/named";
import * as nn from "pullback/nn";
import { SGD } from "pullback/optim";
import { expect, test, vi } from "vitest";
import { Graph } from "../../src/graph/graph.js";

test("searching a module depends on no field without tensors, until it gets one", () => {
  const model = Object.assign(new nn.Linear(1, 1), { steps: 0, log: [] as unknown[] });
  const body = vi.fn(() => pb.tensor(model.parameters().length));
  const count = pb.compile(body);
  for (const step of [1, 2, 3]) {
    model.steps = model.log.push(step);
    expect(count().item()).toBe(2);
  }
  expect(body).toHaveBeenCalledTimes(1);
  model.log.push(nn.parameter([1]));
  expect(count().item()).toBe(3);
});

test("new instances share a trace, as arguments and as results", () => {
  const body = vi.fn((prior: Normal) => new Normal(prior.mean.add(1), 1));
  const shift = pb.compile(body);
  let belief = new Normal(0, 1);
  for (const mean of [1, 2, 3, 4]) {
    belief = shift(belief);
    expect(belief).toBeInstanceOf(Normal);
    expect(belief.mean.item()).toBe(mean);
  }
  expect(body).toHaveBeenCalledTimes(2);
});

test("named tensors pass in and out", () => {
  const feature = new Dim("feature", 2);
  const body = vi.fn((x: NamedTensor<"feature">) => softmax(x, feature));
  const f = pb.compile(body);
  for (const odds of [1, 3, 7]) {
    const y = f(named(pb.tensor([0, Math.log(odds)]), [feature]));
    expect(y.rawTensor.get(0).item()).toBeCloseTo(1 / (1 + odds));
  }
  expect(body).toHaveBeenCalledTimes(2);
});

test("a function whose calls all differ is seldom traced, and is compiled again once they settle", () => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const f = pb.compile((x: pb.Tensor, factor: number) => x.mul(factor));
  const isCompiled = (factor: number): boolean => {
    expect(f(pb.ones([]), factor).item()).toBe(factor);
    return !f.explain().includes("keep changing");
  };
  expect(Array.from({ length: 200 }, (_, i) => isCompiled(i)).filter(Boolean)).toHaveLength(67);
  expect(Array.from({ length: 65 }, () => isCompiled(-1)).at(-1)).toBe(true);
  warn.mockRestore();
});

test("a graph keeps a bounded number of what is derived from it", () => {
  const [graph, make] = [new Graph([], [], []), vi.fn()];
  for (const _ of [0, 1]) graph.derive("first", make);
  for (let size = 0; size < 100; size++) graph.derive(`vmap ${size}`, () => size);
  graph.derive("first", make);
  expect(make).toHaveBeenCalledTimes(2);
});

class Tally {
  #count = 0;
  next() {
    return ++this.#count;
  }
}

const HIDDEN_COUNTERS: Record<string, new () => { next(): number }> = {
  "an object in a #private field": class extends nn.Module {
    #state = { count: 0 };
    next = () => (this.#state.count += 1);
  },
  "a #private Map": class extends nn.Module {
    #counts = new Map<string, number>();
    next() {
      return this.#counts.set("calls", (this.#counts.get("calls") ?? 0) + 1).get("calls") as number;
    }
  },
  "a #private method": class extends nn.Module {
    #count = 0;
    next() {
      return this.#advance();
    }
    #advance() {
      [this.#count] = [this.#count + 1];
      return this.#count;
    }
  },
  "a helper with a #private field": class extends nn.Module {
    tally = new Tally();
    next() {
      return this.tally.next();
    }
  },
  "a WeakMap": class extends nn.Module {
    counts = new WeakMap<object, number>();
    next() {
      return this.counts.set(this, (this.counts.get(this) ?? 0) + 1).get(this) as number;
    }
  },
};

test.each(Object.entries(HIDDEN_COUNTERS))("a module that counts in %s runs uncompiled", (_, Counter) => {
  const counter = new Counter();
  const f = pb.compile(() => pb.tensor(counter.next()));
  expect([1, 2, 3].map(() => f().item())).toEqual([1, 2, 3]);
  expect(f.explain()).toMatch(/^It ran uncompiled/);
});

test("a #private field that is only read leaves a function compiled", () => {
  class Scaled extends nn.Module {
    #factor: pb.Tensor;
    constructor() {
      super();
      this.#factor = pb.tensor(2);
    }
    forward(x: pb.Tensor) {
      return this.#factor.add(x);
    }
  }
  const module = new Scaled();
  const f = pb.compile((x) => module.forward(x));
  expect(f(pb.ones([])).item()).toBe(3);
  expect(f.explain()).not.toContain("uncompiled");
});

test("a branch may not assign a learning rate", () => {
  const optimizer = new SGD([nn.parameter([1])], { lr: 1 });
  const decay = () => (optimizer.lr = 0.5);
  const choose = () => pb.cond(false, decay, () => 0);
  for (const f of [choose, pb.compile(choose)]) expect(f).toThrow("lr cannot be assigned inside a loop or a branch");
  expect(optimizer.lr).toBe(1);
});
