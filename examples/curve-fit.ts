// Fits a damped oscillation to readings with gaps, and takes error bars from the Hessian.
// Run it with `npm run example:fit`.
import * as pb from "pullback";
import * as linalg from "pullback/linalg";
import * as optim from "pullback/optim";
import { plot, saveFigure } from "./support/chart.js";

pb.setDefaultDtype("float64");
pb.manualSeed(1);
const TRUTH = { amplitude: 2, damping: 0.3, frequency: 2.2, phase: 0.6 };
const NOISE = 0.2;

function oscillation(params: pb.Tensor, t: pb.Tensor): pb.Tensor {
  const [amplitude, damping, frequency, phase] = params;
  return amplitude.mul(damping.neg().mul(t).exp()).mul(frequency.mul(t).add(phase).cos());
}

const times = pb.linspace(0, 10, 80);
const isMissing = pb.rand([80]).less(0.15).logicalOr(times.sub(4).abs().less(0.9));
const readings = oscillation(pb.tensor(Object.values(TRUTH)), times)
  .add(pb.randn([80]).mul(NOISE))
  .maskedFill(isMissing, Number.NaN);
readings.mask = readings.isnan();

const chiSquared = pb.compile((params) => oscillation(params, times).sub(readings).div(NOISE).square().sum());
const guess = pb.tensor([1, 0.1, 2, 0], { requiresGrad: true });
const result = optim.minimize(() => chiSquared(guess), [guess], {
  bounds: [
    [
      [0, 0, 0, -Math.PI],
      [10, 5, 10, Math.PI],
    ],
  ],
});
const best = guess.detach();

const covariance = linalg.inv(pb.hessian(chiSquared)(best).div(2));
const errors = covariance.diagonal().sqrt().toArray<number[]>();
const grid = pb.linspace(0, 10, 300);
const slopes = pb.jacobian(oscillation)(best, grid);
const band = pb.einsum("ti,ij,tj->t", slopes, covariance, slopes).sqrt().mul(2);

console.log(
  `${result.message}: χ² = ${result.loss.toFixed(1)} for ${readings.flatten({ applyMask: true }).size} readings`,
);
for (const [i, [name, value]] of Object.entries(TRUTH).entries()) {
  console.log(`${name.padEnd(10)} ${best.get(i).item().toFixed(3)} ± ${errors[i].toFixed(3)}   (truly ${value})`);
}
const series = [
  { x: times.toArray(), y: readings.toArray(), error: Array(80).fill(NOISE), label: "readings", dots: true },
  { x: grid.toArray(), y: oscillation(best, grid).toArray(), error: band.toArray(), label: "fit ± 2σ" },
];
console.log(
  `The picture is in ${saveFigure("out/curve-fit.svg", [plot(series, { title: "A damped oscillation", xLabel: "time", width: 720 })])}.`,
);
