// Fits a growth curve to a CSV file with gaps, by Hamiltonian Monte Carlo. Run it with `npm run example:bayes`.
// The heights are simulated, with a final height of 180 cm, a rate of 0.11 a day, a midpoint at day 42 and 8% of noise.
import * as pb from "pullback";
import { Normal, StudentT } from "pullback/distributions";
import * as io from "pullback/io";
import { plot, saveFigure } from "../support/chart.js";
import { sample, splitRHat } from "./hmc.js";

pb.setDefaultDtype("float64");
pb.manualSeed(1);
const [CHAINS, DRAWS] = [4, 1000];

const table = await io.loadTable(new URL("sunflowers.csv", import.meta.url));
const beds = table.names.slice(1);
const days = table.numbers("day");
// The gaps are masked, so the sum over the likelihood leaves them out.
const heights = table.numbers(beds);

/** All four are positive, so the sampler works on their logarithms. */
const NAMES = ["final height", "rate", "midpoint", "noise"];
const prior = new Normal(pb.log([150, 0.1, 40, 0.1]), 1);

function growth(logs: pb.Tensor, t: pb.Tensor): pb.Tensor {
  const [height, rate, midpoint] = logs.exp();
  return t.sub(midpoint).mul(rate).sigmoid().mul(height);
}

function logPosterior(logs: pb.Tensor): pb.Tensor {
  // The heavy tails forgive a misread ruler. A trajectory that diverges must be rejected, and not throw.
  const errors = new StudentT(4, growth(logs, days).log().unsqueeze(1), logs.get(3).exp(), { validateArgs: false });
  return errors.logProb(heights.log()).filled(0).sum().add(prior.logProb(logs).sum());
}

const { draws, acceptance } = sample(logPosterior, prior.loc.add(pb.randn([CHAINS, NAMES.length]).mul(0.3)), DRAWS);
const pooled = draws.reshape(-1, NAMES.length);

const readings = heights.flatten({ applyMask: true }).size;
console.log(
  `${readings} readings and ${heights.size - readings} gaps; ${(100 * acceptance).toFixed(0)}% of proposals accepted`,
);
const [low, middle, high] = pb.quantile(pooled.exp(), [0.025, 0.5, 0.975], 0).toArray<number[][]>();
const agreement = splitRHat(draws).toArray<number[]>();
for (const [i, name] of NAMES.entries()) {
  const [from, median, to] = [low, middle, high].map((values) => values[i].toPrecision(3));
  console.log(
    `${name.padEnd(13)} ${median.padStart(6)}   95% in ${from} to ${to}`.padEnd(50),
    `R̂ ${agreement[i].toFixed(3)}`,
  );
}

const grid = pb.linspace(0, 90, 200);
const curves = pb.vmap(growth, { inAxes: [0, null] })(pooled, grid);
const fit = [
  ...beds.map((bed) => ({ x: days.toArray(), y: table.numbers(bed).toArray(), label: bed, dots: true })),
  { x: grid.toArray(), y: curves.mean(0).toArray(), error: curves.std(0).mul(2).toArray(), label: "posterior ± 2σ" },
];
const chains = [...draws.exp()].map((chain, i) => ({ chain, label: `chain ${i + 1}` }));
const traces = chains.map(({ chain, label }) => ({ y: chain.get(":200", 0).toArray(), label }));
const joint = chains.map(({ chain, label }) => ({
  x: chain.get("::10", 2).toArray(),
  y: chain.get("::10", 0).toArray(),
  label,
  dots: true,
}));
const path = saveFigure("out/bayes.svg", [
  plot(fit, { title: "Sunflowers", xLabel: "day", yLabel: "height in cm" }),
  plot(traces, { title: "The first draws", xLabel: "draw", yLabel: "final height in cm", width: 440 }),
  plot(joint, { title: "The posterior", xLabel: "midpoint in days", yLabel: "final height in cm", width: 440 }),
]);
console.log(`The picture is in ${path}.`);
