// Seeded programs as users write them, each run twice: once as it is and once compiled. After every call the two must
// agree on the results, on any error, and on all state. They use float64, so that rounding stays far from the tolerance.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";
import { assertClose, Dice, ENGINES } from "../support/tensors.js";
import { type Block, type Leeway, makeBlock, type Wrap } from "./blocks.js";

class Batch {
  x!: pb.Tensor;
  ids!: pb.Tensor;
}

/** The ways to hand a batch over: a function that packs it, and one that unpacks it. */
const PACKINGS: Record<string, () => [(x: pb.Tensor, ids: pb.Tensor) => any, (packed: any) => pb.Tensor[]]> = {
  array: () => [(x, ids) => [x, ids], (packed) => packed],
  object: () => [(x, ids) => ({ x, more: { ids } }), ({ x, more }) => [x, more.ids]],
  map: () => [(x, ids) => new Map(Object.entries({ x, ids })), (map) => [map.get("x"), map.get("ids")]],
  instance(batch = new Batch()) {
    return [(x, ids) => Object.assign(batch, { x, ids }), ({ x, ids }) => [x, ids]];
  },
};

class Momentum extends optim.Optimizer {
  // Made here, since tracing a step would make them even for a call that then throws.
  velocities = this.groups[0].params.map((p) => this.bufferFor(p, "velocity"));

  step() {
    for (const group of this.groups) {
      for (const p of group.params.filter((x) => x.requiresGrad)) {
        const velocity = this.bufferFor(p, "velocity");
        velocity.set(velocity.mul(0.5).add(p.grad!));
        pb.noGrad(() => p.set(p.sub(velocity.mul(this.rateOf(group)))));
      }
    }
  }
}

const OPTIMIZERS: ((params: pb.Tensor[]) => optim.Optimizer)[] = [
  (params) => new optim.SGD(params, { lr: 0.1, momentum: 0.5 }),
  (params) =>
    new optim.AdamW([{ params: params.slice(0, 1), lrScale: 0.5 }, { params: params.slice(1) }], {
      lr: 0.05,
      eps: 1e-3,
    }),
  (params) => new Momentum(params, { lr: 0.1 }),
];

class Model extends nn.Module {
  embedding: nn.Embedding;
  head: nn.Linear;

  constructor(
    width: number,
    public before: Block[],
    public after: Block[],
  ) {
    super();
    this.embedding = new nn.Embedding(5, width);
    this.head = new nn.Linear(width, 2);
  }

  /** A bad id throws between the two lists of blocks. */
  forward(x: pb.Tensor, ids: pb.Tensor) {
    const through = (blocks: Block[], y: pb.Tensor) => blocks.reduce((z, block) => block.forward(z), y);
    const hidden = through(this.after, through(this.before, x).add(this.embedding.forward(ids)));
    return { loss: this.head.forward(hidden).square().mean(), hidden, root: hidden.mul(0).sqrt() };
  }
}

type Unpack = (packed: any) => pb.Tensor[];

interface Usage {
  readonly leeway: Omit<Leeway, "depth">;
  /** Gives the function that makes one call, and gives what is to be compared. */
  readonly make: (twin: Twin, wrap: Wrap, unpack: Unpack, dice: Dice) => (packed: any) => pb.Tensor[];
}

const FREE = { state: "fields", hasTangent: false } as const;
const forwardOf =
  ({ model }: Twin, unpack: Unpack) =>
  (packed: any) =>
    model.forward(...(unpack(packed) as [pb.Tensor, pb.Tensor]));

export const USAGES: Record<string, Usage> = {
  step: {
    leeway: FREE,
    make(twin, wrap, unpack, dice) {
      const [zeroesFirst, clips, decays, retains] = [0.5, 0.3, 0.2, 0.3].map((p) => dice.chance(p));
      const { optimizer, model } = twin;
      const step = wrap((packed: any) => {
        if (zeroesFirst) optimizer.zeroGrad();
        const { loss, hidden } = forwardOf(twin, unpack)(packed);
        if (!zeroesFirst) model.zeroGrad();
        if (retains) hidden.retainGrad();
        loss.backward();
        if (clips) optim.clipGradNorm(model.parameters(), 0.5);
        if (decays) optimizer.groups[0].lr *= 0.5;
        optimizer.step();
        return [loss, hidden];
      });
      return (packed) => ((results) => (retains ? [...results, results[1].grad!] : results))(step(packed));
    },
  },
  separate: {
    leeway: FREE,
    make(twin, wrap, unpack) {
      const accumulate = wrap((packed: any) =>
        ((loss) => (loss.backward(), loss))(forwardOf(twin, unpack)(packed).loss),
      );
      const update = wrap(() => (twin.optimizer.step(), twin.optimizer.zeroGrad()));
      let calls = 0;
      return (packed) => ((loss) => (++calls % 2 === 0 && update(), [loss]))(accumulate(packed));
    },
  },
  outerBackward: {
    leeway: FREE,
    make(twin, wrap, unpack, dice) {
      const forward = wrap(forwardOf(twin, unpack));
      return (packed) => {
        const { loss, hidden, root } = forward(packed);
        const retainGraph = dice.chance(0.5);
        dice
          .pick([() => loss, () => hidden.sum(), () => loss.add(hidden.mean())])()
          .backward(null, { retainGraph });
        if (dice.chance(0.5)) twin.optimizer.step();
        return [loss, hidden, root, ...(retainGraph ? [hidden.grad!] : [])];
      };
    },
  },
  inference: {
    leeway: FREE,
    make(twin, wrap, unpack) {
      const forward = wrap(forwardOf(twin, unpack));
      return (packed) => Object.values(pb.noGrad(() => forward(packed)));
    },
  },
  transformed: {
    leeway: { state: "none", hasTangent: true },
    make({ model }, wrap, unpack, dice) {
      const f = wrap((x: pb.Tensor, ids: pb.Tensor) => model.forward(x, ids).loss);
      const batched = pb.vmap(pb.grad(f), { inAxes: [0, null], randomness: "different" });
      const transform = dice.pick([
        (x: pb.Tensor, ids: pb.Tensor) => pb.valueAndGrad(f)(x, ids),
        (x: pb.Tensor, ids: pb.Tensor) => pb.jvp((y) => f(y, ids), [x], [x.cos()]),
        (x: pb.Tensor, ids: pb.Tensor) => [batched(pb.stack([x, x.sin()]), ids)],
        (x: pb.Tensor, ids: pb.Tensor) => pb.jvp((y) => pb.grad(f)(y, ids), [x], [x.cos()]),
      ]);
      return (packed) => {
        const results = transform(...(unpack(packed) as [pb.Tensor, pb.Tensor]));
        results[0].sum().backward();
        return results;
      };
    },
  },
};

/** What a program may do between two calls. */
export const CHANGES: Record<string, (twin: Twin, dice: Dice) => unknown> = {
  nothing() {},
  mode: ({ model }) => model.train(!model.training),
  rate: ({ optimizer }, dice) => (optimizer.lr = dice.pick([0.2, 0.01])),
  head: ({ model, width }) => (model.head = new nn.Linear(width, 2)),
  weight: ({ model, width }) => (model.head.weight = nn.parameter(pb.randn([2, width]))),
  block: (twin) => (twin.model.after[0] = twin.newBlock()),
  freeze: ({ model }) => (model.head.weight.requiresGrad = !model.head.weight.requiresGrad),
  holdGradient: ({ model, held }) => held.push(model.head.bias!.grad),
  writeWeight: ({ model }) => (model.head.bias!.data[0] += 1),
  batchSize: (twin, dice) => (twin.batch = dice.pick([2, 3, 5])),
  numbers({ model }) {
    for (const [, module] of model.namedModules()) if ("factor" in module) module.factor = -0.5;
  },
};

/** One of the two copies of a program. */
class Twin {
  readonly names: string[] = [];
  readonly width: number;
  batch: number;
  readonly model: Model;
  readonly optimizer: optim.Optimizer;
  readonly held: pb.Tensor[] = [];
  readonly newBlock: () => Block;
  private readonly dice: Dice;
  private readonly run: (x: pb.Tensor, ids: pb.Tensor) => pb.Tensor[];
  private random: pb.Tensor;

  constructor(seed: number, wrap: Wrap) {
    const dice = (this.dice = new Dice(seed));
    const pickFrom = <T>(table: Record<string, T>): T =>
      ((name) => (this.names.push(name), table[name]))(dice.pick(Object.keys(table)));
    pb.manualSeed(seed);
    [this.width, this.batch] = dice.chance(0.1) ? [33, 40] : [3, 4];
    const [usage, [pack, unpack]] = [pickFrom(USAGES), pickFrom(PACKINGS)()];
    this.newBlock = () => makeBlock(this.width, { ...usage.leeway, depth: 0 }, dice, wrap, this.names);
    this.model = new Model(this.width, dice.chance(0.6) ? [this.newBlock()] : [], [this.newBlock()]);
    this.optimizer = dice.pick(OPTIMIZERS)(this.model.parameters());
    const call = usage.make(this, wrap, unpack, dice);
    this.run = (x, ids) => call(pack(x, ids));
    this.random = pb.getRngState();
  }

  /** Makes a call and a change, and gives all that can be seen after the call. */
  advance(): Record<string, pb.Tensor> | string {
    const { dice, model } = this;
    pb.setRngState(this.random);
    const [x, isBad] = [pb.randn([this.batch, this.width]), dice.chance(0.1)];
    let results: pb.Tensor[] = [];
    try {
      results = this.run(x, pb.randint(0, 5, [this.batch]).add(isBad ? 5 : 0));
    } catch (error) {
      if (!(error instanceof pb.TensorError)) throw error;
      if (!isBad || !error.message.includes("out of range")) return `${error.stack}`;
      this.names.push("throws");
    }
    const gradients = model
      .namedParameters()
      .flatMap(([key, p]) => (p.variable?.gradient ? [[`${key}.grad`, p.variable.gradient.clone()]] : []));
    const tensors = { ...results, ...model.stateDict(), ...Object.fromEntries(gradients), random: pb.getRngState() };
    const others = [
      ...Object.entries(this.optimizer.stateDict()),
      ...this.held.map((g, i) => [`held ${i}`, g.clone()]),
    ];
    const change = dice.pick(Object.keys(CHANGES));
    this.names.push(change);
    CHANGES[change](this, dice);
    this.random = pb.getRngState();
    return {
      ...tensors,
      ...Object.fromEntries(others),
      flags: pb.tensor([0, ...results.map((y) => Number(y.requiresGrad))]),
    };
  }
}

/** Tensors that no program touches, of the sizes that programs release. */
const bystandersFor = ({ width, batch }: Twin) =>
  [1, 2, width, width * width, width * batch].map((size) => pb.ones([size]).mul(size));

const CALLS = 4;

function check(seed: number, twins: Twin[]): void {
  pb.configure({ engine: ENGINES[Math.max(0, (seed % 4) - 1) % ENGINES.length] });
  twins.push(new Twin(seed, (f) => f), new Twin(seed, (f) => pb.compile(f) as never));
  const [bystanders, seen] = [[] as pb.Tensor[], [] as Record<string, pb.Tensor>[][]];
  for (let call = 0; call < CALLS; call++) {
    const [expected, actual] = twins.map((twin) => twin.advance());
    if (typeof expected === "string" || typeof actual === "string") {
      throw new Error(
        `call ${call} threw, eager: ${typeof expected === "string" && expected}; compiled: ${typeof actual === "string" && actual}`,
      );
    }
    bystanders.push(...bystandersFor(twins[0]));
    seen.push([expected, actual]);
  }
  // Compared last, so that what later calls do to earlier results shows.
  for (const [call, [expected, actual]] of seen.entries()) {
    if (`${Object.keys(actual)}` !== `${Object.keys(expected)}`)
      throw new Error(`call ${call} left ${Object.keys(actual)}, not ${Object.keys(expected)}`);
    for (const key in expected) {
      if (expected[key].isnan().any().item()) throw new Error(`${key} has a NaN after eager call ${call}`);
      assertClose(actual[key], expected[key], 1e-8, `${key} after call ${call}`);
    }
  }
  for (const x of bystanders) if (x.notEqual(x.size).any().item()) throw new Error(`a bystander became ${x}`);
}

/** Checks the programs with these seeds. Gives a report for each that fails, and the name of each part that was used. */
export function fuzzUsers(first: number, count: number): { reports: string[]; used: Set<string> } {
  const [reports, used, dtype] = [[] as string[], new Set<string>(), pb.getDefaultDtype()];
  pb.setDefaultDtype("float64");
  for (let seed = first; seed < first + count; seed++) {
    const twins: Twin[] = [];
    try {
      check(seed, twins);
    } catch (error) {
      const { message, stack } = error as Error;
      reports.push(
        `seed ${seed} (${twins[0]?.names.join(" ")}): ${(error as Error).constructor === Error ? message : stack}`,
      );
    }
    for (const name of twins[0]?.names ?? []) used.add(name);
  }
  pb.setDefaultDtype(dtype);
  return { reports, used };
}
