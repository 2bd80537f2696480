// A physics-informed net. It learns the motion of a damped spring, u'' + 2ζω u' + ω² u = 0, from that equation and
// the starting state alone. Run it with `npm run example:physics`.
import * as pb from "pullback";
import { progress } from "pullback/data";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";
import { plot, saveFigure } from "./support/chart.js";

pb.setDefaultDtype("float64");
pb.manualSeed(0);
const [OMEGA, ZETA] = [12, 0.15];

const net = new nn.Sequential(
  new nn.Linear(1, 24),
  new nn.Tanh(),
  new nn.Linear(24, 24),
  new nn.Tanh(),
  new nn.Linear(24, 1),
);
const position = (t: pb.Tensor) => net.forward(t.sub(0.5).mul(6).reshape(1)).squeeze();
const velocity = pb.grad(position);
const acceleration = pb.grad(velocity);
const residual = (t: pb.Tensor) =>
  pb.expr`${acceleration(t)} / ${OMEGA ** 2} + ${(2 * ZETA) / OMEGA} * ${velocity(t)} + ${position(t)}`;

const [times, zero] = [pb.linspace(0, 1, 64), pb.tensor(0)];
const lossOf = pb.compile(
  () =>
    pb.expr`${pb.vmap(residual)(times).square().mean()} + (${position(zero)} - 1) ** 2 + (${velocity(zero)} / ${OMEGA}) ** 2`,
);

// Adam finds the valley, and L-BFGS-B its floor.
const optimizer = new optim.Adam(net.parameters(), { lr: 5e-3 });
const losses: number[] = [];
for (const _ of progress(Array(1000), { label: "Adam", note: () => `loss ${losses.at(-1)?.toExponential(2)}` })) {
  optimizer.zeroGrad();
  const loss = lossOf();
  loss.backward();
  optimizer.step();
  losses.push(loss.item());
}
const result = optim.minimize(lossOf, net.parameters(), {
  maxIter: 2000,
  onIteration: ({ loss }) => losses.push(loss),
});
console.log(`L-BFGS-B ${result.message}, with a loss of ${result.loss.toExponential(2)}`);

const [grid, damped] = [pb.linspace(0, 1, 200), OMEGA * Math.sqrt(1 - ZETA ** 2)];
const exact = pb.expr`${grid.mul(-ZETA * OMEGA).exp()} * (${grid.mul(damped).cos()} + ${(ZETA * OMEGA) / damped} * ${grid.mul(damped).sin()})`;
const learned = pb.noGrad(() => pb.vmap(position)(grid));
const curves = [
  { x: grid.toArray(), y: learned.toArray(), label: "net" },
  { x: grid.toArray(), y: exact.toArray(), label: "exact", dashed: true },
];
const panels = [
  plot(curves, { title: "A damped spring", xLabel: "time" }),
  plot([{ y: losses }], { title: "Loss", xLabel: "iteration", logY: true }),
];
console.log(
  `The largest error is ${learned.sub(exact).abs().max().item().toExponential(1)}. The picture is in ${saveFigure("out/physics.svg", panels)}.`,
);
