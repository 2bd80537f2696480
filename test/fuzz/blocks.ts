// The parts that random models are made of. Each is a module as a user might write it, from [batch, width] to the same.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import { Op } from "pullback/ops";
import type { Dice } from "../support/tensors.js";

export type Block = nn.Module & nn.Layer;

/** What a block may do where it stands. */
export interface Leeway {
  /** A loop's body may write in place, but not assign to fields. Under vmap it may do neither. */
  readonly state: "fields" | "in place" | "none";
  /** An Op with its own backward has no tangent. */
  readonly hasTangent: boolean;
  readonly depth: number;
}

/** Compiles a function in the compiled twin of a program, and leaves it alone in the other. */
export type Wrap = <F extends (...args: any[]) => any>(f: F) => F;

/** A module with these fields, whose `forward` is given the module itself. */
function block<Fields extends object>(fields: Fields, forward: (self: Fields, x: pb.Tensor) => pb.Tensor): Block {
  class Custom extends nn.Module {
    forward(x: pb.Tensor) {
      return forward(this as unknown as Fields, x);
    }
  }
  return Object.assign(new Custom(), fields);
}

class Noisy extends Op {
  noise!: pb.Tensor;
  forward(x: pb.Tensor) {
    this.noise = pb.rand(x.shape).add(0.5);
    return x.mul(this.noise).sin();
  }
  backward(grad: pb.Tensor) {
    return grad.mul(this.noise).mul(pb.rand(grad.shape));
  }
}

class Ring {
  recent: pb.Tensor[];
  constructor(width: number) {
    this.recent = [pb.zeros([width]), pb.ones([width])];
  }
}

interface Kind {
  readonly needs?: (leeway: Leeway) => boolean;
  readonly make: (width: number, inner: (changes?: Partial<Leeway>) => Block, dice: Dice, wrap: Wrap) => Block;
}

const assigns = ({ state }: Leeway) => state === "fields";
const writes = ({ state }: Leeway) => state !== "none";
const nests = ({ depth }: Leeway) => depth < 2;
const summary = (x: pb.Tensor) => x.detach().mean(0);
const weights = (width: number) => nn.parameter(pb.randn([width]).mul(0.5));

export const KINDS: Record<string, Kind> = {
  linear: { make: (width) => new nn.Sequential(new nn.Linear(width, width), new nn.Tanh()) },
  scale: { make: (width) => block({ w: weights(width), factor: 1.5 }, (m, x) => x.mul(m.w).mul(m.factor).sin()) },
  dropout: { make: () => new nn.Dropout(0.25) },
  layerNorm: { make: (width) => new nn.LayerNorm(width, { eps: 0.1 }) },
  softmax: { make: () => block({}, (_, x) => x.softmax().add(x.get(":", "::-1").logSoftmax())) },
  rows: {
    make: () =>
      block({}, (_, x) =>
        x
          .add(x.get(0).mul(x.get(-1)))
          .add(x.take([1, 1], 0).sum(0))
          .tanh(),
      ),
  },
  masked: { make: () => block({}, (_, x) => x.sub(x.withMask(x.greater(5)).mean(0).filled(0))) },
  lstm: { make: (width) => block({ rnn: new nn.LSTM(width, width) }, (m, x) => m.rnn.forward(x)[0]) },
  noisy: { needs: (leeway) => !leeway.hasTangent, make: () => block({ op: new Noisy() }, (m, x) => m.op.call(x)) },
  // Under vmap, a branch takes all that a loop in it uses as batched, and so refuses to write to it.
  local: {
    needs: nests,
    make: () =>
      block({}, (_, x) => {
        const table = pb.tensor([1, 2]);
        table.set(table.get(1).mul(0.25), 0);
        return x.mul(table.sum().mul(0.5));
      }),
  },
  batchNorm: { needs: writes, make: (width) => new nn.BatchNorm1d(width, { eps: 0.1 }) },
  average: {
    needs: writes,
    make: (width) =>
      block({ mean: pb.zeros([width]) }, (m, x) => (m.mean.set(m.mean.mul(0.5).add(summary(x))), x.cos())),
  },
  counter: {
    needs: assigns,
    make: (width) =>
      block({ total: pb.zeros([width]) }, (m, x) => ((m.total = m.total.add(summary(x)).tanh()), x.add(m.total))),
  },
  lazy: {
    needs: assigns,
    make: (width) =>
      block({ table: null as pb.Tensor | null }, (m, x) => x.add((m.table ??= pb.arange(width).mul(0.5).sin()))),
  },
  stash: { needs: assigns, make: () => block({ last: pb.zeros([1]) }, (m, x) => ((m.last = summary(x)), x.mul(0.5))) },
  ring: {
    needs: assigns,
    make: (width) =>
      block({ ring: new Ring(width) }, ({ ring }, x) => (ring.recent.push(summary(x)), x.add(ring.recent.shift()!))),
  },
  checkpoint: {
    needs: nests,
    make: (_, inner) => block({ f: inner() }, (m, x) => pb.checkpoint((y) => m.f.forward(y).tanh())(x)),
  },
  compiled: {
    needs: nests,
    make(_, inner, __, wrap) {
      const f = inner();
      const run = wrap((x: pb.Tensor) => f.forward(x));
      return block({ f }, (_, x) => run(x));
    },
  },
  scan: {
    needs: nests,
    make(width, inner, dice) {
      const options = { length: dice.pick([1, 3, 9]), reverse: dice.chance(0.5) };
      return block({ f: inner({ state: "in place" }), w: weights(width) }, (m, x) => {
        const pass = (h: pb.Tensor, t: pb.Tensor) => [m.f.forward(h).mul(m.w.tanh()).add(t).tanh(), h.sum(0)] as const;
        const [last, sums] = pb.scan(pass, x, pb.linspace(0, 1, options.length), options);
        return last.add(sums.mean(0).mul(0.1));
      });
    },
  },
  cond: {
    needs: nests,
    make: (_, inner) =>
      block({ a: inner({ state: "none" }), b: inner({ state: "none" }) }, (m, x) =>
        pb.cond(
          x.sum().greater(0.125),
          (y) => m.a.forward(y),
          (y) => m.b.forward(y.neg()),
          x,
        ),
      ),
  },
  whileLoop: {
    make: () =>
      block({}, (_, x) =>
        x.mul(
          pb.whileLoop(
            (s) => s.greater(0.7),
            (s) => s.mul(0.6),
            x.detach().abs().sum().add(0.1),
          ),
        ),
      ),
  },
  grad: {
    needs: nests,
    make: (_, inner) =>
      block({ f: inner({ state: "none" }) }, (m, x) =>
        pb
          .grad((y) => m.f.forward(y).sin().sum())(x)
          .tanh(),
      ),
  },
  jvp: {
    needs: nests,
    make: (_, inner) =>
      block({ f: inner({ state: "none", hasTangent: true }) }, (m, x) =>
        pb.jvp((y) => m.f.forward(y), [x], [x.cos()])[1].tanh(),
      ),
  },
  vmap: {
    needs: nests,
    make(_, inner, dice) {
      const randomness = dice.pick(["same", "different"] as const);
      return block({ f: inner({ state: "none" }) }, (m, x) =>
        pb
          .vmap((y) => m.f.forward(y), { randomness })(pb.stack([x, x.cos()]))
          .mean(0),
      );
    },
  },
};

/** A random block. `names` is told the kinds in it. */
export function makeBlock(width: number, leeway: Leeway, dice: Dice, wrap: Wrap, names: string[]): Block {
  const [name, kind] = dice.pick(Object.entries(KINDS).filter(([, { needs }]) => needs?.(leeway) ?? true));
  const inner = (changes: Partial<Leeway> = {}) => {
    const state = leeway.state === "none" ? "none" : (changes.state ?? leeway.state);
    return makeBlock(width, { ...leeway, ...changes, state, depth: leeway.depth + 1 }, dice, wrap, names);
  };
  names.push(name);
  return kind.make(width, inner, dice, wrap);
}
