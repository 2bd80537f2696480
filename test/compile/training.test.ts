// Seeded random training programs, run eagerly and compiled, must leave the same state.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";
import { describe, test, vi } from "vitest";
import { assertClose, Dice, ENGINES } from "../support/tensors.js";

function train(seed: number, wrap: <F extends (...args: any[]) => any>(f: F) => F): pb.Tensor[] {
  const dice = new Dice(seed);
  pb.manualSeed(seed);
  const middle = [new nn.BatchNorm1d(12), new nn.Dropout(0.3), new nn.LayerNorm(12), new nn.GELU()].filter(() =>
    dice.chance(0.7),
  );
  const model = new nn.Sequential(
    new nn.Linear(6, 12, { bias: false }),
    ...middle,
    new nn.Tanh(),
    new nn.Linear(12, 3),
  ).astype("float64");
  const params = model.parameters();
  const optimizer = dice.pick([
    () => new optim.SGD(params, { momentum: 0.9, dampening: 0.1 }),
    () => new optim.AdamW(params, { amsgrad: true }),
    () => new optim.RMSprop(params),
  ])();
  const [history, scale] = [pb.zeros([4], { dtype: "float64" }), pb.ones([6], { dtype: "float64" })];

  const lossOf = (x: pb.Tensor, labels: pb.Tensor) => nn.crossEntropy(model.forward(x.mul(scale).filled(0)), labels);
  const accumulate = (x: pb.Tensor, labels: pb.Tensor) => {
    const loss = lossOf(x, labels);
    loss.backward();
    history.set(history.get(":-1"), "1:").set(loss.detach(), 0);
    return loss;
  };
  const update = () => {
    const norm = optim.clipGradNorm(params, 0.5);
    optimizer.step();
    return norm;
  };
  const [outside, compiledAccumulate, compiledUpdate, zero] = [
    wrap(lossOf),
    wrap(accumulate),
    wrap(update),
    wrap(() => optimizer.zeroGrad()),
  ];
  const whole = wrap(
    (x: pb.Tensor, labels: pb.Tensor) => (
      optimizer.zeroGrad(), [accumulate(x, labels), update(), params[0].grad?.clone()]
    ),
  );
  const clamp = wrap((x: pb.Tensor) => x.set(x.clip(-1, 1).flip(-1)));

  const batch = (): [pb.Tensor, pb.Tensor] => {
    const size = dice.pick([8, 8, 5]);
    const x = dice.chance(0.3)
      ? pb.randn([6, size], { dtype: "float64" }).T
      : pb.randn([size + 1, 6], { dtype: "float64" }).get("1:");
    return [dice.chance(0.2) ? x.withMask(x.less(-1)) : x, pb.randint(0, 3, [size])];
  };
  const actions: (() => unknown)[] = [
    () => whole(...batch()),
    () => whole(...batch()),
    () => compiledAccumulate(...batch()),
    () => accumulate(...batch()),
    () => outside(...batch()).backward(),
    () => pb.noGrad(() => outside(...batch())),
    compiledUpdate,
    update,
    zero,
    () => params.at(-1)!.grad.clone(),
    () => (optimizer.lr = dice.next() / 20),
    () => model.train(dice.chance(0.6)),
    () => (params[0].requiresGrad = dice.chance(0.7)),
    () => clamp(scale.set(scale.mul(1.1), "...")).clone(),
    () => clamp(batch()[0].filled(0).T),
  ];
  // Results are read only at the end, so one that a later call overwrote would show.
  const seen = Array.from({ length: 30 }, () => dice.pick(actions)()).flat();
  const state = [
    history,
    scale,
    pb.getRngState(),
    ...Object.values(model.stateDict()),
    ...Object.values(optimizer.stateDict()),
    ...params.map((x) => x.grad),
  ];
  return [...seen, ...state].filter((x) => x instanceof pb.Tensor);
}

describe.each(ENGINES)("on %s", (engine) => {
  test.each(Array.from({ length: 20 }, (_, seed) => seed))(
    "program %i ends in the same state eager and compiled",
    (seed) => {
      pb.configure({ engine });
      vi.spyOn(console, "warn").mockImplementation(() => {});
      const own = seed + 100 * ENGINES.indexOf(engine);
      const [expected, actual] = [train(own, (f) => f), train(own, pb.compile as any)];
      for (const [i, x] of expected.entries()) assertClose(actual[i], x, 1e-7, `tensor ${i}`);
    },
  );
});
