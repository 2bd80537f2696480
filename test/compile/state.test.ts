// A compiled function does to modules, optimizers and gradients what the function does.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import { Op } from "pullback/ops";
import { SGD } from "pullback/optim";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { Arena } from "../../src/memory/arena.js";
import { ENGINES } from "../support/tensors.js";

vi.hoisted(() => vi.stubEnv("PULLBACK_POISON", "1"));

type Wrap = (f: (...args: any[]) => any) => (...args: any[]) => any;

class Counter extends nn.Module {
  total = pb.zeros([1]);
  forward(x: pb.Tensor) {
    this.total = this.total.add(x);
    return this.total;
  }
}

function descent() {
  const weight = nn.parameter([1]);
  const optimizer = new SGD([weight], { lr: 0.5 });
  const step = () => (optimizer.zeroGrad(), weight.sum().backward(), optimizer.step());
  return { weight, optimizer, step };
}

const PROGRAMS: Record<string, [run: (wrap: Wrap) => unknown, expected: unknown]> = {
  "a parameter is replaced": [
    (wrap) => {
      const layer = new nn.Linear(2, 1, { bias: false });
      const f = wrap((x) => layer.forward(x));
      return [1, 5].map((value) => ((layer.weight = nn.parameter([[value, value]])), f(pb.ones([2])).item()));
    },
    [2, 10],
  ],
  "a layer is replaced": [
    (wrap) => {
      const model = new nn.Sequential(new nn.ReLU());
      const f = wrap((x) => model.forward(x));
      return [new nn.ReLU(), new nn.Sigmoid()].map((layer) => {
        (model.layers as unknown[])[0] = layer;
        return f(pb.zeros([1])).item();
      });
    },
    [0, 0.5],
  ],
  "a buffer is reassigned": [
    (wrap) => {
      const counter = new Counter();
      const f = wrap((x) => counter.forward(x));
      return [[1, 2, 3].map((value) => f(pb.tensor([value])).item()), counter.total.item()];
    },
    [[1, 3, 6], 6],
  ],
  "a #private field is reassigned": [
    (wrap) => {
      const counter = new (class extends nn.Module {
        #total = pb.zeros([]);
        forward = () => this.count();
        count() {
          return (this.#total = this.#total.add(1));
        }
      })();
      const f = wrap(() => counter.forward());
      return [1, 2, 3].map(() => f().item());
    },
    [1, 2, 3],
  ],
  "a field of an Op changes": [
    (wrap) => {
      const op = new (class extends Op {
        factor = 1;
        forward(x: pb.Tensor) {
          return x.mul(this.factor);
        }
      })();
      const f = wrap((x) => op.call(x));
      return [2, 3].map((factor) => ((op.factor = factor), f(pb.ones([1])).item()));
    },
    [2, 3],
  ],
  "an optimizer is made in each call": [
    (wrap) => {
      const weight = nn.parameter([0]);
      const f = wrap(
        () => (weight.zeroGrad(), weight.sum().backward(), new SGD([weight], { lr: 1, momentum: 0.5 }).step()),
      );
      return [1, 2].map(() => (f(), weight.item()));
    },
    [-1, -2],
  ],
  "a rate comes from an argument": [
    (wrap) => {
      const { weight, optimizer, step } = descent();
      const f = wrap((lr) => ((optimizer.groups[0].lr = lr), step()));
      return [0.5, 0.125, 0.5].map((lr) => (f(lr), weight.item()));
    },
    [0.5, 0.375, -0.125],
  ],
  "a rate decays inside": [
    (wrap) => {
      const { weight, optimizer, step } = descent();
      const f = wrap(() => (step(), (optimizer.lr *= 0.5)));
      return [0, 1].flatMap(() => (f(), [weight.item(), optimizer.lr]));
    },
    [0.5, 0.25, 0.25, 0.125],
  ],
  "a rate is read inside": [
    (wrap) => {
      const { optimizer } = descent();
      const f = wrap((x) => x.mul(optimizer.lr));
      return [1, 2].map((lr) => ((optimizer.lr = lr), f(pb.ones([1])).item()));
    },
    [1, 2],
  ],
  "a Map or an instance is refilled": [
    (wrap) => {
      const [map, instance] = [new Map(), new (class Batch {})()];
      const f = wrap((a, b) => a.get("x").add(b.x));
      return [1, 2].map((v) => f(map.set("x", pb.tensor(v)), Object.assign(instance, { x: pb.tensor(10 * v) })).item());
    },
    [11, 22],
  ],
  "an instance changes inside": [
    (wrap) => {
      class Scale {
        factor = 1;
      }
      const settings = new (class Settings {
        scale = new Scale();
        typed = Float32Array.of(1);
        long = Array(300).fill(1);
      })();
      const f = wrap(({ scale, typed, long }) => pb.tensor(scale.factor * typed[0] * long[0]));
      const changes = [
        () => {},
        () => (settings.scale.factor = 2),
        () => settings.typed.fill(3),
        () => settings.long.fill(5),
      ];
      return changes.map((change) => (change(), f(settings).item()));
    },
    [1, 2, 6, 30],
  ],
  "a module's settings change inside, and it gains a field": [
    (wrap) => {
      const module = new (class extends nn.Module {
        config = new (class Config {
          factor = 1;
        })();
        typed = Float32Array.of(1);
      })();
      const f = wrap(() => pb.tensor(module.config.factor * module.typed[0] * ("extra" in (module as object) ? 5 : 1)));
      const changes = [
        () => {},
        () => (module.config.factor = 2),
        () => module.typed.fill(3),
        () => Object.assign(module, { extra: 1 }),
      ];
      return changes.map((change) => (change(), f().item()));
    },
    [1, 2, 6, 30],
  ],
  "an argument has #private state": [
    (wrap) => {
      const counter = new (class {
        #count = 1;
        next() {
          return this.#count++;
        }
      })();
      const f = wrap((own) => pb.tensor(own.next()));
      return [1, 2, 3].map(() => f(counter).item());
    },
    [1, 2, 3],
  ],
  "a module's #private list grows": [
    (wrap) => {
      const module = new (class extends nn.Module {
        #parts = [pb.ones([1])];
        grow() {
          this.#parts.push(pb.ones([1]));
        }
        total() {
          return pb.stack(this.#parts).sum();
        }
      })();
      const f = wrap(() => module.total());
      return [1, 2].map(() => (module.grow(), f().item()));
    },
    [2, 3],
  ],
  "a Map is keyed by parameters": [
    (wrap) => {
      const weight = nn.parameter([1]);
      return wrap((rates) => weight.mul(rates.get(weight) ?? 0))(new Map([[weight, 3]])).item();
    },
    3,
  ],
  "one module's state is loaded into another": [
    (wrap) => {
      const [online, target] = [new nn.Linear(1, 1), new nn.Linear(1, 1)];
      const update = wrap(() => void target.loadStateDict(online.stateDict()));
      return [5, 7].map((bias) => (online.bias!.set(bias), update(), target.bias!.item()));
    },
    [5, 7],
  ],
  "a returned intermediate gets its gradient": [
    (wrap) => {
      const w = pb.tensor([1, 2], { requiresGrad: true });
      const [loss, hidden] = wrap(() => ((h) => [h.square().sum(), h])(w.mul(1)))();
      loss.backward();
      return hidden.grad.toArray();
    },
    [2, 4],
  ],
  "a gradient that the program holds is added to": [
    (wrap) => {
      const w = nn.parameter([1, 2]);
      const held = w.grad;
      wrap(() => w.square().sum().backward())();
      return held.toArray();
    },
    [2, 4],
  ],
  "an activation retains its gradient": [
    (wrap) => {
      const w = nn.parameter([1]);
      return wrap(() => ((h) => (h.mul(3).sum().backward(), h.grad))(w.mul(2).retainGrad()))().toArray();
    },
    [3],
  ],
  "a value is written to two tensors": [
    (wrap) => {
      const [a, b] = [pb.zeros([2]), pb.ones([2])];
      const f = wrap((x) => ((y) => (a.set(y), b.set(b.add(y))))(x.mul(2)));
      for (const _ of [0, 1]) f(pb.tensor([1, 2]));
      return [a.toArray(), b.toArray()];
    },
    [
      [2, 4],
      [5, 9],
    ],
  ],
  "a Date argument changes, and a module is asked what it has": [
    (wrap) => {
      const [date, module] = [new Date(1), new nn.Module()];
      const f = wrap((own) => pb.tensor(own.getTime() * (Object.hasOwn(module, "extra") ? 5 : 1)));
      const changes = [() => {}, () => date.setTime(2), () => Object.assign(module, { extra: 1 })];
      return changes.map((change) => (change(), f(date).item()));
    },
    [1, 2, 10],
  ],
  "only the dtype of a weight is read": [
    (wrap) => {
      const layer = new nn.Linear(1, 1);
      const f = wrap((x) => x.astype(layer.weight.dtype));
      return (["float32", "float64"] as const).map((dtype) => (layer.astype(dtype), f(pb.ones([1])).dtype));
    },
    ["float32", "float64"],
  ],
  "an argument is also a field": [
    (wrap) => {
      const module = Object.assign(new nn.Module(), { state: { total: pb.zeros([]) } });
      const f = wrap((state) => ((state.total = state.total.add(1)), module.state.total.mul(1)));
      return [1, 2].map(() => f(module.state).item());
    },
    [1, 2],
  ],
  "a contiguous copy of a transposed argument is written": [
    (wrap) => {
      const x = pb.zeros([2, 2]);
      return [wrap((own) => own.contiguous().set(1).sum())(x.T).item(), x.sum().item()];
    },
    [4, 0],
  ],
  "it is a module's method": [
    (wrap) => {
      const forward = wrap(Counter.prototype.forward);
      const [a, b] = [0, 1].map(() => Object.assign(new Counter(), { forward }));
      return [a, b, a].map((counter) => counter.forward(pb.ones([1])).item());
    },
    [1, 1, 2],
  ],
  "a step throws before its backward pass, and zeros that were read stay unreached": [
    (wrap) => {
      const [early, late] = [nn.parameter(pb.ones([2])), nn.parameter(pb.ones([2]))];
      const accumulate = wrap((ids) => (early.sum().backward(), late.take(ids).sum().backward()));
      const held = [early.grad, late.grad];
      expect(() => accumulate(pb.tensor([7], { dtype: "int32" }))).toThrow("out of range");
      new SGD([early, late], { lr: 0.25, weightDecay: 1 }).step();
      return [early, late, ...held].map((x) => x.get(0).item());
    },
    [0.5, 1, 1, 0],
  ],
  "an output goes unused": [
    (wrap) => {
      const lstm = new nn.LSTM(32, 32);
      const f = wrap((x) => lstm.forward(x));
      for (const _ of [0, 1])
        f(pb.ones([6, 32, 32]))[0]
          .square()
          .mean()
          .backward();
      return [2, 3, 4].map((value) => pb.ones([1024]).mul(value)).map((x) => x.mean().item());
    },
    [2, 3, 4],
  ],
};

describe.each(ENGINES)("on %s", (engine) => {
  beforeAll(() => pb.configure({ engine }));

  test.each(Object.entries(PROGRAMS))("%s", (_, [run, expected]) => {
    expect(run((f) => f)).toEqual(expected);
    expect(run(pb.compile)).toEqual(expected);
  });

  test("values are checked in every call", () => {
    const sample = pb.compile((p) => pb.multinomial(p, 1));
    expect(sample(pb.tensor([0, 1])).toArray()).toEqual([1]);
    expect(() => sample(pb.tensor([Number.NaN, 1]))).toThrow(pb.TensorError);
  });
});

test("a tensor that escapes from a trace throws when it is used", () => {
  let kept!: pb.Tensor;
  pb.compile((x) => (kept = x.exp()).sum())(pb.ones([8]));
  for (const use of [() => kept.data, () => kept.add(1), () => pb.compile((x) => x.add(kept))(pb.ones([8]))]) {
    expect(use).toThrow("made inside a compiled function");
  }
});

test("the gradient of an activation that training let go of throws, and says what to do", () => {
  const hidden = nn.parameter([1]).mul(2);
  hidden.sum().backward();
  expect(() => hidden.grad).toThrow("retainGrad()");
});

test("the traces of one function share an arena", () => {
  pb.configure({ engine: "js" });
  const reserve = vi.spyOn(Arena.prototype, "reserve");
  const f = pb.compile((x: pb.Tensor) => x.cumsum(0).sum());
  expect([1, 2, 3].map((length) => f(pb.ones([length])).item())).toEqual([1, 3, 6]);
  expect(new Set(reserve.mock.contexts).size).toBe(1);
  reserve.mockRestore();
});

test("a transform keeps a function compiled, and explain says why another call was not", () => {
  const body = vi.fn((x: pb.Tensor) => x.sin().mul(x).sum());
  const [f, x] = [pb.compile(body), pb.ones([4])];
  for (const _ of [0, 1]) {
    for (const run of [pb.grad(f), pb.vmap(pb.grad(f)), (y: pb.Tensor) => pb.jvp(f, [y], [y])[1]]) run(x);
  }
  expect(body).toHaveBeenCalledTimes(2);
  expect(f.explain()).not.toContain("uncompiled");
  pb.detectAnomaly(() => f(x));
  expect(f.explain()).toBe("It ran uncompiled: detectAnomaly must see each op.");
  const write = pb.compile((a: pb.Tensor, b: pb.Tensor) => (a.set(0), b.sum()));
  expect(write(x, x.get("1:")).item()).toBe(0);
  expect(write.explain()).toMatch(/^It ran uncompiled: .*memory/);
});
